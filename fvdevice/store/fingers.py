"""Everyone's fingers in a gallery that follows the store, and what is wrong with any of them."""

import heapq
import threading
from collections.abc import Callable, Collection

from fvdevice.access import stored
from fvdevice.access.tail import Finger
from fvdevice.access.threshold import prior_threshold
from fvdevice.config import DEFAULT_RISK
from fvdevice.people.census import Likeness
from fvdevice.people.records import LOST, DamagedEntry, Entry, Record, Samples
from fvdevice.reasons import Flaw
from fvdevice.store.migration import code_version, up_to_date
from fvdevice.store.rebuild import rebuilt
from fvdevice.store.rows import Codes
from fvdevice.store.store import Store
from fvdevice.vein.gallery import Gallery
from fvdevice.vein.template import Template

_LOOK_CLOSER = 0.07  # below the bar: another pair of the two fingers' samples may still reach it


class Fingers:
    """Hold `lock` while using `gallery`.

    `incoming` are the entries of a backup or a site that is being merged in. Those that were
    compared with each other there stay out of the gallery, which keeps a restore linear.
    """

    def __init__(self, store: Store, incoming: Collection[Entry] = ()) -> None:
        self.lock = threading.RLock()
        self.gallery = Gallery()
        self.flaws: dict[str, set[Flaw]] = {}
        self.adapting = False  # whether samples that were added at the door count too
        self._store = store
        self._opening = self._revision = 0
        self._versions: dict[str, bytes] = {}
        self._added: dict[str, dict[str, list[int]]] = {}  # places of the added codes in use
        self._usable: dict[str, dict[str, list[int]]] = {}  # places of the codes, if not all
        self._incoming_samples = sum(f.samples for e in incoming for f in e.fingers.values())
        self._left_out = {entry.version for entry in incoming if entry.compared}

    def refresh(self, still_working: Callable[[], None] = lambda: None) -> None:
        with self.lock:
            if (opening := self._store.opening()) != self._opening:
                for user in self._versions:
                    self.gallery.remove(user)
                self._opening, self._revision = opening, 0
                self._versions, self._usable, self._added, self.flaws = {}, {}, {}, {}
            if self._store.revision() == self._revision:
                return
            outdated, reached = [], self._revision
            for revision, entry, version, codes in self._store.codes(self._revision):
                reached = revision
                if version in (0, code_version()):
                    self._load(entry, codes)
                else:
                    outdated.append(entry.user)
                still_working()
            for record in rebuilt(self._store, outdated) if outdated else ():
                self._load(record.entry, _codes(record))
                still_working()
            self._revision = reached

    def reload(self, user: str) -> None:
        """After a sample has been added, which is no change to the person."""
        with self.lock:
            record = up_to_date(self._store.read(user))
            self._load(record.entry, _codes(record))

    def version(self, user: str) -> bytes:
        """Of the entry whose fingers are in the gallery."""
        return self._versions.get(user, b"")

    def samples(self, user: str, finger: str) -> tuple[list[Template], list[Template]]:
        """Those that were enrolled, and those that were added at the door."""
        templates = self.gallery.templates(user, finger)
        enrolled = len(templates) - self.added(user, finger)
        return templates[:enrolled], templates[enrolled:]

    def added(self, user: str, finger: str) -> int:
        return len(self._added.get(user, {}).get(finger, ()))

    def oldest(self, count: int) -> list[Finger]:
        """The fingers that were enrolled first, in that order."""
        entries = self._store.entries()
        ages = ((f.identity, e.user, name) for e in entries for name, f in e.fingers.items())
        first = heapq.nsmallest(count, ages)
        with self.lock:
            self.refresh()
            fingers = [(user, name, self.samples(user, name)[0]) for _, user, name in first]
        return [finger for finger in fingers if finger[2]]

    def pictures(self, user: str, finger: str) -> list[bytes]:
        """One for each of the finger's templates."""
        pictures = self._store.pictures(user, finger)
        usable = self._usable.get(user, {}).get(finger, range(len(pictures)))
        pictures = [picture for place, picture in enumerate(pictures) if place in usable]
        if places := self._added.get(user, {}).get(finger):
            added = dict(enumerate(self._added_samples(self._store.entry(user), finger)))
            pictures += [added[place][1] if place in added else LOST for place in places]
        return pictures

    def holders(
        self, samples: Samples, known: tuple[str, str] | None = None
    ) -> list[tuple[str, str]]:
        """Each user and finger that is perhaps the same, apart from one that is `known` to be.

        A known finger is one of a sweep through the gallery, which meets each pair from both
        sides. One of its samples is enough to search by.
        """
        with self.lock:
            self.refresh()
            templates = list(stored.usable_templates(samples).values())
            near = {
                (found.user, found.finger): None
                for template in (templates[: 1 if known else None] if self.gallery.samples else ())
                for found in self.gallery.search(template, 4)
                if found.score >= self._bar() - _LOOK_CLOSER
            }
        return [at for at in near if at != known and self._is_perhaps(samples, *at)]

    def _is_perhaps(self, samples: Samples, user: str, finger: str) -> bool:
        theirs = up_to_date(self._store.read(user)).samples.get(finger, [])
        return self.likeness(samples, theirs) in (Likeness.SAME, Likeness.PERHAPS)

    def likeness(self, first: Samples, second: Samples) -> Likeness:
        return stored.likeness(first, second, self._bar())

    def inspect(self, user: str) -> None:
        """Reads the user's pictures too, which loading does not."""
        record = self._store.read(user)
        flaws = flaws_of(record)
        with self.lock:
            if record.entry.version in (self.version(user), b""):
                self._note(user, flaws)

    def _bar(self) -> float:
        """Not by this door's own risk: which fingers are one must be the same at every door."""
        return prior_threshold(DEFAULT_RISK, max(self.gallery.samples, self._incoming_samples, 3))

    def _added_samples(self, entry: Entry, finger: str) -> Samples:
        with self._store.usage() as usage:
            return usage.samples(entry, finger)

    def _load(self, entry: Entry, codes: Codes) -> None:
        user, flaws = entry.user, _entry_flaws(entry)
        self.gallery.remove(user)
        self._usable.pop(user, None)
        self._added.pop(user, None)
        self._versions[user] = entry.version
        for finger, own in () if entry.version in self._left_out else codes.items():
            if len(templates := stored.templates_of(own)) < len(own):
                flaws |= stored.code_flaws(own)
                pictures = self._store.pictures(user, finger)
                templates = stored.usable_templates(list(zip(own, pictures, strict=False)))
                self._usable.setdefault(user, {})[finger] = list(templates)
            added = {}
            if self.adapting and (samples := self._added_samples(entry, finger)):
                added = stored.templates_of([code for code, _ in samples])
                self._added.setdefault(user, {})[finger] = list(added)
            if templates:
                self.gallery.add(user, finger, [*templates.values(), *added.values()])
        if "picture_damaged" in self.flaws.get(user, ()):
            self.inspect(user)
        else:
            self._note(user, flaws)

    def _note(self, user: str, flaws: set[Flaw]) -> None:
        if flaws:
            self.flaws[user] = flaws
        else:
            self.flaws.pop(user, None)


def _codes(record: Record) -> Codes:
    return {finger: [code for code, _ in samples] for finger, samples in record.samples.items()}


def flaws_of(record: Record) -> set[Flaw]:
    if record.code_version:  # or the codes are lost, which rebuilding them would hide
        record = up_to_date(record)
    return _entry_flaws(record.entry).union(*map(stored.flaws_of, record.samples.values()))


def _entry_flaws(entry: Entry) -> set[Flaw]:
    if isinstance(entry, DamagedEntry):
        return {"entry_damaged"}
    return {"entry_newer"} if entry.person and entry.person.unknown_fields else set()
