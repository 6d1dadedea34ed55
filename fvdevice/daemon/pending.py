"""Requests under way. Each has an owner, and each claim on the scanner has a deadline."""

import itertools
import logging
import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from fvdevice.access.events import TaskEnded
from fvdevice.access.state import Enrolling, Job, Maintaining, Verifying
from fvdevice.api.messages import Progress, Working
from fvdevice.api.requests import Cancel, Clock, Diagnose, Enroll, Maintenance, Status, Verify
from fvdevice.api.results import Result
from fvdevice.api.simulation import SimAction, SimStatus
from fvdevice.daemon.health import HealthMonitor
from fvdevice.daemon.people_admin import Asker, PeopleAdmin, cancelled
from fvdevice.daemon.server import AnyRequest, Caller, Server
from fvdevice.errors import BadInput, Problem, Refused, Unavailable
from fvdevice.people.records import Entry
from fvdevice.store.audit import new_event
from fvdevice.store.store import Store

MAX_OPEN = 16
_TASK_GRACE_S = 3.0  # a technician's task ends itself on time; this is for one that does not

log = logging.getLogger(__name__)


@dataclass
class Pending:
    caller: Caller
    request: AnyRequest
    asker: Asker
    deadline: float = math.inf  # only a claim on the scanner has one
    began_from: Entry | None = None  # for an enrolment at the scanner


def not_simulated(action: SimAction) -> SimStatus:
    raise BadInput("not_simulated", "This scanner is real, and has no simulator to work.")


class PendingRequests:
    def __init__(
        self,
        server: Server,
        store: Store,
        admin: PeopleAdmin,
        health: HealthMonitor,
        simulate: Callable[[SimAction], SimStatus],
        report: Callable[[TaskEnded], None],
    ) -> None:
        self._server = server
        self._store = store
        self._admin = admin
        self._health = health
        self._simulate = simulate
        self._report = report
        self._administration = ThreadPoolExecutor(1, "administration")
        self._simulation = ThreadPoolExecutor(1, "simulation")
        self._numbers = itertools.count(1)
        self.open: dict[int, Pending] = {}

    def accept(self, caller: Caller, request: AnyRequest, now: float) -> Job | None:
        """Returns the job, if the request needs the scanner. Raises a Problem to refuse it."""
        assert not isinstance(request, Status | Diagnose | Clock | Cancel), "answered at once"
        if len(self.open) >= MAX_OPEN:
            raise Unavailable("busy", "Too many requests are under way. Try again shortly.")
        number = next(self._numbers)
        pending = Pending(caller, request, Asker(caller.key.name, threading.Event()))
        job: Job | None = None
        if isinstance(request, Verify):
            if self._store.person(request.user) is None:
                raise BadInput("unknown_user", f"Nobody has the id {request.user!r}.")
            job = Verifying(number, request.user, request.id)
            pending.deadline = now + request.seconds
        elif isinstance(request, Maintenance):
            task = str(request.__struct_config__.tag)
            self._health.audit_when_possible(
                new_event("maintenance", caller.key.name, None, task, {})
            )
            job, pending.deadline = Maintaining(number), now + request.seconds + _TASK_GRACE_S
        elif isinstance(request, Enroll) and not request.images:
            pending.began_from = self._admin.begin(request)
            person, pending.deadline = pending.began_from.person, now + request.seconds
            name = (person and person.name) or request.user
            job = Enrolling(number, name, finger=request.finger, deadline=pending.deadline)
        elif isinstance(request, SimAction):
            self._simulation.submit(self._run, number, lambda: self._simulate(request))
        else:
            self._administer(number, lambda: self._admin.handle(request, pending.asker))
        self.open[number] = pending
        return job

    def commit(self, job: Enrolling) -> None:
        pending = self.open[job.number]
        request, asker, before = pending.request, pending.asker, pending.began_from
        assert isinstance(request, Enroll) and before
        pending.deadline = math.inf
        if not self._reassure(pending):
            asker.cancelled.set()
        self._administer(job.number, lambda: self._admin.enrol(request, asker, before, job.samples))

    def cancel(self, caller: Caller) -> Iterator[tuple[int, Problem]]:
        """Yields the connection's claims on the scanner. Its changes end as they can."""
        for number, pending in list(self.open.items()):
            if pending.caller.route == caller.route:
                pending.asker.cancelled.set()
                if math.isfinite(pending.deadline):
                    yield number, cancelled()

    def lapsed(self, now: float) -> Iterator[tuple[int, Problem]]:
        """Reassures every owner, and yields the claims that have lost theirs or their time."""
        for number, pending in list(self.open.items()):
            present = self._reassure(pending)
            if not present and math.isfinite(pending.deadline):
                yield number, cancelled()
            elif now > pending.deadline:
                yield number, Refused("timeout", "The time ran out. Nothing changed; try again.")

    def tell(self, number: int, data: Result) -> None:
        if pending := self.open.get(number):
            self._server.send(pending.caller, Progress(pending.request.id, data))

    def answer(self, number: int, result: Result | Problem) -> None:
        if pending := self.open.pop(number, None):
            self._server.answer(pending.caller, result)

    def close(self) -> None:
        """Calls off every change that can still be, and waits until each has reported its end."""
        for pending in self.open.values():
            pending.asker.cancelled.set()
        self._administration.shutdown()
        self._simulation.shutdown()

    def _reassure(self, pending: Pending) -> bool:
        """Returns whether the owner is still there."""
        return self._server.send(pending.caller, Working(pending.request.id))

    def _administer(self, number: int, work: Callable[[], Result]) -> None:
        self._administration.submit(self._run, number, work)

    def _run(self, number: int, work: Callable[[], Result]) -> None:
        result: Result | Problem
        try:
            result = work()
        except Problem as problem:
            result = problem
        except Exception:
            log.exception("A request failed unexpectedly")
            result = Unavailable("internal_error", "That failed. See the daemon's log.")
        self._report(TaskEnded(number, result))
