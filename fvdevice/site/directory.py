"""Where changes to people go: to the site first if this unit has joined one, else to the store."""

import logging
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Self

from fvdevice.config import Config
from fvdevice.errors import Problem, Unavailable
from fvdevice.people.draft import Draft, Edit
from fvdevice.site.staleness import Age, load_age
from fvdevice.store.census import StoreCensus
from fvdevice.store.faults import StoreFault
from fvdevice.store.membership import Membership, load_membership
from fvdevice.store.moments import now
from fvdevice.store.store import Store
from fvdevice.store.writing import write_alone

if TYPE_CHECKING:
    from fvdevice.site.follower import Follower

POLL_S = 0.2
_BREATH_S = 0.005  # between batches, for verdicts and administrators
_RETRY_S = 1.0
_FIRST_LOOK_S = 2.0
_PATIENCE_S = 4.0
_SAVE_AGE_EVERY_S = 30.0

log = logging.getLogger(__name__)


class Directory:
    """While entered, a thread follows the site, and notices `site join` and `site leave`."""

    def __init__(self, store: Store, config: Config, census: StoreCensus) -> None:
        self._census = census
        self._store = store
        self._config = config
        self._turn = threading.Lock()
        self._stopping = threading.Event()
        self._looked = threading.Event()
        self._thread = threading.Thread(target=self._follow, name="site", daemon=True)
        self._membership: Membership | None = None
        self._follower: Follower | None = None
        self._age: Age | None = None
        self._saved: Age | None = None
        self.problem: Problem | None = None  # why the site cannot be followed just now

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join(_RETRY_S)  # a stop does not wait for a silent network

    def await_first_look(self) -> None:
        """For the start-up: a unit that was off through a removal should hear of it before its
        first scan. Returns at once without a site, and within two seconds with a silent one."""
        self._looked.wait(_FIRST_LOOK_S)

    def staleness_s(self) -> float | None:
        """None without a site; infinite if the copy may be any age, or is known to be wrong."""
        if (membership := load_membership(self._store)) is None:
            return None
        known = self._age if membership == self._membership else None
        return (known or load_age(self._store)).at(now()).seconds

    def write(self, edit: Edit, actor: str, why: str) -> Draft:
        """Returns what was written. If it raises, nothing was, unless the error says otherwise."""
        with self._my_turn(_PATIENCE_S) as follower:
            if follower:
                return follower.write(self._census, edit, actor, why)
            return write_alone(self._store, self._census, edit, actor, why)

    def close(self) -> None:
        if self._follower:
            self._follower.close()
        self._follower = None

    @contextmanager
    def _my_turn(self, patience_s: float) -> Iterator["Follower | None"]:
        if not self._turn.acquire(timeout=patience_s if self._membership else -1):
            raise Unavailable(
                "site_unreachable", "The site's database is slow to answer. Try again soon."
            )
        try:
            self._notice_membership()
            if self._membership and not self._follower:
                self._follower = self._new_follower(self._membership)
            yield self._follower
        finally:
            self._turn.release()

    def _notice_membership(self) -> None:
        membership = load_membership(self._store)
        if membership != self._membership:
            self.close()
            self._age = self._saved = load_age(self._store) if membership else None
            self._membership = membership

    def _new_follower(self, membership: Membership) -> "Follower":
        try:
            from fvdevice.site.follower import Follower
        except ImportError as error:
            raise Unavailable(
                "missing_extra", 'Following a site needs psycopg. Run: pip install ".[site]"'
            ) from error
        return Follower(self._store, self._config, membership, self._note_age)

    def _note_age(self, age: Age) -> None:
        self._age = age

    def _follow(self) -> None:
        pause_s = 0.0
        while not self._stopping.wait(pause_s):
            problem = None
            try:
                self._store.scrub()
                with self._my_turn(-1) as follower:
                    pause_s = _BREATH_S if follower and follower.step() else POLL_S
            except Problem as error:
                problem, pause_s = error, _RETRY_S
            except Exception as error:  # the database may hold anything; the thread must outlive it
                message = f"The site cannot be followed: {type(error).__name__}: {error}"
                problem, pause_s = Unavailable("site_refused", message), _RETRY_S
            self._looked.set()
            self._save_age(at_once=self._report(problem))
        with self._turn:
            self._save_age(at_once=True)
            self.close()

    def _report(self, problem: Problem | None) -> bool:
        """Logs an outage once, and its end. Returns whether this was news."""
        news = (problem and problem.reason) != (self.problem and self.problem.reason)
        if news and self._membership:
            log.log(logging.WARNING if problem else logging.INFO, "%s", problem or "Site is back")
        self.problem = problem
        return news

    def _save_age(self, *, at_once: bool) -> None:
        """Not at every poll, which would wear out an SD card. An older figure errs safely."""
        age, saved = self._age, self._saved
        if age is None or saved is None:
            return
        current = age.at(now())
        if math.isinf(current.seconds) and not math.isinf(age.seconds):
            return  # the clock is behind after a reboot, and may yet be put right
        if (
            at_once
            or current.moment.boot != saved.moment.boot
            or current.moment.uptime_s - saved.moment.uptime_s >= _SAVE_AGE_EVERY_S
            or math.isinf(current.seconds) != math.isinf(saved.seconds)
        ):
            with suppress(StoreFault):  # the daemon meets and reports that by itself
                current.save(self._store)
                self._saved = current
            if current.moment.boot != age.moment.boot:
                self._age = current  # from here on the uptime counts, wherever the clock goes
