"""Requests under way. Each has an owner, and each claim on the scanner has a deadline."""

import itertools
import logging
import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from fvdevice.access.events import TaskEnded
from fvdevice.access.state import Enrolling, Job, Maintaining, Verifying
from fvdevice.api.messages import Progress, Working
from fvdevice.api.requests import Enroll, Maintenance, Verify
from fvdevice.api.simulation import SimAction
from fvdevice.daemon.people_admin import Errand, PeopleAdmin
from fvdevice.daemon.server import AnyRequest, Caller, Server
from fvdevice.errors import BadInput, Problem, Refused, Unavailable
from fvdevice.store.store import Store

MAX_OPEN = 16
_TASK_GRACE_S = 3.0  # a technician's task ends itself on time; this is for one that does not

log = logging.getLogger(__name__)


@dataclass
class Ticket:
    caller: Caller
    request: AnyRequest
    deadline: float  # infinite once the admin has it: a change is made whole or not at all


class PendingRequests:
    def __init__(
        self, server: Server, store: Store, admin: PeopleAdmin, report: Callable[[TaskEnded], None]
    ) -> None:
        self._server = server
        self._store = store
        self._admin = admin
        self._report = report
        self._worker = ThreadPoolExecutor(1, "admin")
        self._numbers = itertools.count(1)
        self.tickets: dict[int, Ticket] = {}

    def accept(self, caller: Caller, request: AnyRequest, now: float) -> Job | None:
        """Returns the job, if the request needs the scanner. Raises a Problem to refuse it."""
        if len(self.tickets) >= MAX_OPEN:
            raise Unavailable("busy", "Too many requests are under way. Try again shortly.")
        number, actor = next(self._numbers), caller.key.name
        job: Job | None = None
        if isinstance(request, Verify):
            if self._store.person(request.user) is None:
                raise BadInput("unknown_user", f"Nobody has the id {request.user!r}.")
            job, seconds = Verifying(number, request.user, request.id), request.seconds
        elif isinstance(request, Maintenance):
            self._store.record("maintenance", actor, why=str(request.__struct_config__.tag))
            job, seconds = Maintaining(number), request.seconds + _TASK_GRACE_S
        elif isinstance(request, Enroll) and not request.images:
            job, seconds = Enrolling(number, request.user), request.seconds
        elif isinstance(request, SimAction):
            self.hand_over(number, lambda: self.simulate(request))
            seconds = math.inf
        else:
            assert isinstance(request, Errand)
            self.hand_over(number, lambda: self._admin.handle(request, actor))
            seconds = math.inf
        self.tickets[number] = Ticket(caller, request, now + seconds)
        return job

    def commit(self, job: Enrolling) -> None:
        ticket = self.tickets[job.number]
        request, actor = ticket.request, ticket.caller.key.name
        assert isinstance(request, Enroll)
        ticket.deadline = math.inf
        self.hand_over(job.number, lambda: self._admin.enrol(request, actor, job.samples))

    def hand_over(self, number: int, work: Callable[[], dict[str, Any]]) -> None:
        def run() -> None:
            result: dict[str, Any] | Problem
            try:
                result = work()
            except Problem as problem:
                result = problem
            except Exception:
                log.exception("A request failed unexpectedly")
                result = Unavailable("internal_error", "That failed. See the daemon's log.")
            self._report(TaskEnded(number, result))

        self._worker.submit(run)

    def tell(self, number: int, data: dict[str, Any]) -> None:
        if ticket := self.tickets.get(number):
            self._server.send(ticket.caller, Progress(ticket.request.id, data))

    def answer(self, number: int, result: dict[str, Any] | Problem) -> None:
        if ticket := self.tickets.pop(number, None):
            self._server.answer(ticket.caller, result)

    def lapsed(self, now: float) -> Iterator[tuple[int, Problem]]:
        """Reassures every owner, and yields the claims that have lost theirs or their time."""
        for number, ticket in list(self.tickets.items()):
            present = self._server.send(ticket.caller, Working(ticket.request.id))
            if now > ticket.deadline or not (present or math.isinf(ticket.deadline)):
                yield number, Refused("timeout", "The time ran out. Nothing changed; try again.")

    def close(self) -> None:
        """Lets the change in hand finish, and drops those that wait."""
        self._worker.shutdown(cancel_futures=True)
