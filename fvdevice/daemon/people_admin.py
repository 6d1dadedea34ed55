"""An administrator's requests, which may be slow: pictures, long lists, the network."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass

from fvdevice.access.trend import trend_of
from fvdevice.api import requests as rq
from fvdevice.api import results
from fvdevice.daemon.identifier import Identifier
from fvdevice.errors import Refused
from fvdevice.people.changes import Enrol, Remove, Update, changed_meanwhile
from fvdevice.people.draft import Draft, Edit
from fvdevice.people.records import Entry, Person
from fvdevice.site.directory import Directory
from fvdevice.store.census import StoreCensus
from fvdevice.store.clock import confirm_clock, local_time, read_clock
from fvdevice.store.migration import code_version
from fvdevice.store.store import Store
from fvdevice.vein.pictures import decode_picture
from fvdevice.vein.sample import Poor, Sample, take_sample

_INSPECTED_FOR_A_LIST = 100  # people. With more, a list shows what housekeeping has found


@dataclass(frozen=True)
class Asker:
    actor: str
    cancelled: threading.Event


def cancelled() -> Refused:
    return Refused("cancelled", "It was called off, and nothing was changed.")


class PeopleAdmin:
    """It holds no rule: those are in `people`, and run under the lock that writes."""

    def __init__(
        self, store: Store, census: StoreCensus, directory: Directory, identifier: Identifier
    ) -> None:
        self._store = store
        self._census = census
        self._directory = directory
        self._identifier = identifier

    def handle(self, request: rq.AdminRequest, asker: Asker) -> results.Result:
        match request:
            case rq.Enroll():
                before = self.begin(request)
                return self.enrol(request, asker, before, _samples(request))
            case rq.LookUp():
                return self._look_up(request.user)
            case rq.ListUsers():
                return self._list()
            case rq.RemoveUser():
                return self._remove(request, asker)
            case rq.UpdateUser():
                return self._update(request, asker)
            case rq.ConfirmWallClock():
                confirm_clock(self._store, asker.actor, request.why)
        clock = read_clock(self._store)
        time_ = local_time(clock.wall_s)
        return results.WallClock(time=time_, credible=not clock.doubt, message=clock.complaint)

    def begin(self, request: rq.Enroll) -> Entry:
        """The entry that the enrolment starts from."""
        entry = self._store.entry(request.user)
        if request.version not in (None, entry.version.hex()):
            raise changed_meanwhile(request.user)
        return entry

    def enrol(
        self, request: rq.Enroll, asker: Asker, before: Entry, samples: Sequence[Sample]
    ) -> results.Enrolled:
        user, finger = request.user, request.finger
        self._identifier.check_samples(user, finger, samples)
        weak = [sample.weakness for sample in samples if sample.weakness]
        samples = [sample for sample in samples if not sample.weakness]
        change = Enrol(
            user,
            finger,
            [sample.pack() for sample in samples],
            code_version(),
            time.time(),
            duress=request.duress,
            replace=request.replace,
            revive=request.revive,
            began_from=before,
        )
        draft = self._write(change, asker, request.why)
        person, flaws = draft.entry(user).person, dict(self._identifier.fingers.flaws)
        assert person
        draft.notes += [f"A picture was left out as too weak ({hint})." for hint in weak]
        if unread := [other for other, found in flaws.items() if "entry_damaged" in found]:
            draft.notes.append(
                f"It could not be compared with {', '.join(unread)}: see `fvdevice doctor`."
            )
        return {
            "user": user,
            "finger": finger,
            "samples": len(samples),
            "duress": person.fingers[finger].duress,
            "new_person": before.person is None,
            "name": person.name,
            "notes": draft.notes,
        }

    def _remove(self, request: rq.RemoveUser, asker: Asker) -> results.Removed:
        draft = self._write(Remove(request.user, request.finger), asker, request.why)
        return {
            "user": request.user,
            "finger": request.finger,
            "also_removed": [{"user": user, "finger": name} for user, name in draft.also_removed],
            "notes": draft.notes,
        }

    def _update(self, request: rq.UpdateUser, asker: Asker) -> results.Updated:
        change = Update(request.user, request.name, request.enabled, request.last_day, request.card)
        draft = self._write(change, asker, request.why)
        return {**self._details(draft.entry(request.user)), "notes": draft.notes}

    def _write(self, change: Edit, asker: Asker, why: str) -> Draft:
        def edit(draft: Draft) -> None:
            change(draft)
            if asker.cancelled.is_set():  # the last moment at which it can be
                raise cancelled()

        return self._directory.write(edit, asker.actor, why)

    def _look_up(self, user: str) -> results.IdInUse:
        entry = self._store.entry(user)
        return {
            "user": user,
            "version": entry.version.hex(),
            "person": self._details(entry) if entry.person else None,
            "removed": entry.removed,
            "other_case": [other for other in self._census.similar_ids(user) if other != user],
        }

    def _list(self) -> results.Users:
        fingers = self._identifier.fingers
        fingers.refresh()
        entries = [entry for entry in self._store.entries() if not entry.removed]
        for entry in entries:
            if len(entries) <= _INSPECTED_FOR_A_LIST or entry.person is None:
                fingers.inspect(entry.user)
        with self._store.usage() as usage:
            seen = usage.users_with("margins")
        return {"users": [self._details(entry, entry.user in seen) for entry in entries]}

    def _details(self, entry: Entry, seen: bool = True) -> results.PersonDetails:
        """`seen` may be false for someone who has never matched here, and saves looking."""
        person = entry.person or Person(entry.user, enabled=False)
        return {
            "user": person.user,
            "name": person.name,
            "enabled": person.enabled,
            "last_day": person.last_day.isoformat() if person.last_day else None,
            "card": person.card,
            "fingers": {name: self._finger(entry, name, seen) for name in person.fingers},
            "flaws": sorted(self._identifier.fingers.flaws.get(person.user, ())),
        }

    def _finger(self, entry: Entry, name: str, seen: bool) -> results.FingerDetails:
        finger, margins = entry.fingers[name], []
        if seen:
            with self._store.usage() as usage:
                margins = usage.margins(entry, name)
        return {
            "duress": finger.duress,
            "samples": finger.samples,
            "enrolled_at": finger.enrolled_at,
            "trend": trend_of(margins),
            "added_samples": self._identifier.fingers.added(entry.user, name) if margins else 0,
        }


def _samples(request: rq.Enroll) -> list[Sample]:
    samples, names = [], dict(enumerate(request.image_names))
    for place, data in enumerate(request.images):
        name = names.get(place, f"Picture {place + 1}")
        sample = take_sample(decode_picture(data, name), tip=request.tip, cropped=request.cropped)
        if isinstance(sample, Poor):
            raise Refused(
                sample.hint,
                f"{name} is too poor to enrol ({sample.hint}). Use another, and check --tip and "
                "--cropped.",
            )
        samples.append(sample)
    return samples
