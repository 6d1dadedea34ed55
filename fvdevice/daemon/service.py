"""The service thread: feeds the state machine, and carries out its effects."""

import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from fvdevice.access.enrolment import take
from fvdevice.access.events import (
    HardwareDown,
    HardwareUp,
    ScannerEvent,
    SelfCheck,
    TaskEnded,
    TaskProgress,
    Tried,
)
from fvdevice.access.machine import step
from fvdevice.access.prompt import lamp, prompt
from fvdevice.access.state import (
    Abort,
    Announce,
    AuditForgery,
    Commit,
    Effect,
    Enrolling,
    Event,
    Finding,
    JobEnded,
    Judge,
    Judged,
    Maintain,
    Maintaining,
    PeopleFault,
    Placed,
    Scan,
    State,
    TakePulse,
    Tell,
    Tick,
    Verifying,
)
from fvdevice.api.maintenance import LedsOff, Task
from fvdevice.api.messages import HEARTBEAT_S, Health, Prompt
from fvdevice.api.requests import Cancel, Clock, Diagnose, Status
from fvdevice.api.results import Result, Verified, VerifyProgress
from fvdevice.capture.scanner import Scanner
from fvdevice.daemon.health import HealthMonitor
from fvdevice.daemon.identifier import Identifier
from fvdevice.daemon.inbox import Inbox
from fvdevice.daemon.pending import PendingRequests
from fvdevice.daemon.publisher import Publisher
from fvdevice.daemon.scanner_log import ScannerLog
from fvdevice.daemon.server import AnyRequest, Caller, Server
from fvdevice.errors import Problem, Refused
from fvdevice.store.audit import new_event
from fvdevice.store.faults import StoreFault
from fvdevice.store.memory import FAILURES, FAILURES_LATELY
from fvdevice.store.store import Store

_TICK_S = 0.1
_NEWCOMER_WAITS_S = 0.02


@dataclass
class Service:
    state: State
    inbox: Inbox[ScannerEvent]
    server: Server
    scanner: Scanner
    store: Store
    identifier: Identifier
    health: HealthMonitor
    pending: PendingRequests
    publisher: Publisher
    _events: deque[Event] = field(default_factory=deque)
    _log: ScannerLog = field(default_factory=ScannerLog)
    _beaten_at: float = 0.0
    _admitted: bool = False  # in this turn

    def turn(self) -> None:
        """One pass: wait a moment, deal with all that has come, and say how things stand."""
        timeout_s = _NEWCOMER_WAITS_S if self.server.newcomer else _TICK_S
        for caller, request in self.server.poll(timeout_s):
            self._serve(caller, request)
        fault = self.health.people_fault()
        self._feed(PeopleFault(fault) if fault != self.state.people_fault else Tick())
        for event in self.inbox.drain():
            self._hear(event)
        self._show(time.monotonic())
        if self._admitted:
            self._admitted = False
            self.identifier.learn()

    def finish(self) -> None:
        """Before a stop: tells each administrator what became of their change."""
        self.pending.close()
        for event in self.inbox.drain():
            if isinstance(event, TaskEnded):
                self.pending.answer(event.job, event.result)

    def _serve(self, caller: Caller, request: AnyRequest) -> None:
        if isinstance(request, Status):
            self.server.answer(caller, self.health.status(self.state, time.monotonic()))
        elif isinstance(request, Diagnose):
            self.server.answer(caller, self._log.diagnosis())
        elif isinstance(request, Clock):
            self.server.answer(caller, self.server.clock())
        elif isinstance(request, Cancel):
            for number, problem in self.pending.cancel(caller):
                self._abort(number, problem)
            self.server.answer(caller, {})
        else:
            try:
                job = self.pending.accept(caller, request, time.monotonic())
            except Problem as problem:
                self.server.answer(caller, problem)
            else:
                if isinstance(request, LedsOff) and isinstance(self.state.job, Maintaining):
                    self._abort(self.state.job.number, Refused("cancelled", "Ended by `leds off`."))
                self._feed(job or Tick())

    def _hear(self, event: ScannerEvent) -> None:
        self._log.hear(event)
        match event:
            case Tried():
                pass
            case TaskProgress(number, data):
                self.pending.tell(number, data)
            case TaskEnded(number, result):
                self.health.people_fault()  # a change shows before its reply
                self._finish(number, result)
                self._feed(Tick())
            case HardwareUp() | HardwareDown():
                self._feed(event)
                self.health.hardware(event)
            case SelfCheck():
                self._feed(event)
                self.health.self_check(event)
            case _:
                self._feed(event)

    def _show(self, now: float) -> None:
        beat = now - self._beaten_at >= (_NEWCOMER_WAITS_S if self.server.newcomer else HEARTBEAT_S)
        if beat:
            self._beaten_at, self.server.newcomer = now, False
            for number, problem in self.pending.lapsed(now):
                self._abort(number, problem)
        shown = prompt(self.state, now)
        self.scanner.show(lamp(shown["show"]))
        self.publisher.current(Prompt, shown, again=beat)
        self.publisher.current(Health, self.health.wellbeing(self.state), again=beat)

    def _feed(self, event: Event) -> None:
        """Steps through the event, and through those that its effects give rise to."""
        self._events.append(event)
        while self._events:
            failures = self.state.lockout.failures
            self.state, effects = step(self.state, self._events.popleft(), time.monotonic())
            for effect in effects:
                self._perform(effect)
            if self.state.lockout.failures != failures and not self.health.store_down:
                self._remember_failures()

    def _remember_failures(self) -> None:
        try:
            with self.store.transaction() as transaction:
                transaction.memory.remember(FAILURES, b"%d" % self.state.lockout.failures)
                transaction.memory.remember(FAILURES_LATELY, b"%f" % self.state.lockout.lately)
        except StoreFault as fault:
            self._store_failed(fault)

    def _perform(self, effect: Effect) -> None:
        match effect:
            case Scan(placement):
                self.scanner.scan(placement)
            case TakePulse(placement):
                self.scanner.take_pulse(placement)
            case Judge(attempt):
                try:
                    self._events.append(Judged(attempt.placement, self._judge(effect)))
                except StoreFault as fault:
                    self._store_failed(fault)
            case Announce():
                self._announce(effect)
            case AuditForgery(reason):
                self.health.audit_when_possible(new_event("forgery", "scanner", None, reason, {}))
            case Tell(number, data):
                self.pending.tell(number, data)
            case Commit(job):
                self.pending.commit(job)
            case Maintain(number):
                task = self.pending.open[number].request
                assert isinstance(task, Task)
                self.scanner.maintain(number, task)
            case Abort(number, problem):
                self._abort(number, problem)

    def _judge(self, judge: Judge) -> Finding:
        job, sample = judge.attempt.job, judge.sample
        self.publisher.quality(sample.quality)
        if isinstance(job, Enrolling):
            return Placed(*take(job.taken, sample))
        risk_share = self.state.lockout.risk_share(time.monotonic())
        return self.identifier.identify(sample, job.user if job else None, risk_share)

    def _announce(self, announce: Announce) -> None:
        try:
            verdict = self.publisher.verdict(announce)
        except StoreFault as fault:
            announce = Announce(announce.attempt, "fault", fault.reason)
            verdict = self.publisher.unaudited_fault(announce)
            self._store_failed(fault)
        job, outcome, reason = announce.attempt.job, announce.outcome, announce.reason
        self._admitted = outcome == "match"
        if isinstance(job, Verifying) and outcome in ("match", "no_match", "locked_out"):
            self._finish(job.number, Verified(outcome=outcome, reason=reason, user=verdict.user))
        elif isinstance(job, Verifying):
            self.pending.tell(job.number, VerifyProgress(hint=reason))

    def _store_failed(self, fault: StoreFault) -> None:
        self.health.store_failed(fault)
        self._events.append(PeopleFault(fault.reason))

    def _abort(self, number: int, problem: Problem) -> None:
        if (pending := self.pending.open.get(number)) and isinstance(pending.request, Task):
            self.scanner.cancel(number)
        self._finish(number, problem)

    def _finish(self, number: int, result: Result | Problem) -> None:
        self.pending.answer(number, result)
        failure: Any = result.reason if isinstance(result, Problem) else None
        self._events.append(JobEnded(number, failure))
