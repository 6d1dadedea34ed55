"""Everyone's fingers in a gallery that follows the store, and what is wrong with any of them."""

import threading
from collections.abc import Callable, Collection
from contextlib import suppress

from fvdevice.access import stored
from fvdevice.access.threshold import threshold
from fvdevice.config import DEFAULT_RISK
from fvdevice.people.census import Likeness
from fvdevice.people.records import DamagedEntry, Entry, Record, Samples
from fvdevice.reasons import Flaw
from fvdevice.store.faults import StoreFault
from fvdevice.store.migration import code_version, up_to_date
from fvdevice.store.rows import Codes
from fvdevice.store.store import Store
from fvdevice.vein.gallery import Gallery

_LOOK_CLOSER = 0.1  # below the bar: another pair of the two fingers' samples may still reach it
_SAVE_PATIENCE_S = 0.05


class Fingers:
    """Hold `lock` while using `gallery`.

    `incoming` are the entries of a backup or a site that is being merged in. Those that were
    compared with each other there stay out of the gallery, which keeps a restore linear.
    """

    def __init__(self, store: Store, incoming: Collection[Entry] = ()) -> None:
        self.lock = threading.RLock()
        self.gallery = Gallery()
        self.flaws: dict[str, set[Flaw]] = {}
        self._store = store
        self._opening = self._revision = 0
        self._versions: dict[str, bytes] = {}
        self._usable: dict[str, dict[str, list[int]]] = {}  # places of the codes, if not all
        self._incoming_samples = sum(f.samples for e in incoming for f in e.fingers.values())
        self._left_out = {entry.version for entry in incoming if entry.compared}

    def refresh(self, still_working: Callable[[], None] = lambda: None) -> None:
        with self.lock:
            if (opening := self._store.opening()) != self._opening:
                for user in self._versions:
                    self.gallery.remove(user)
                self._opening, self._revision = opening, 0
                self._versions, self._usable, self.flaws = {}, {}, {}
            if self._store.revision() == self._revision:
                return
            for revision, entry, version, codes in self._store.codes(self._revision):
                if version not in (0, code_version()):
                    entry, codes = self._rebuild(entry.user)
                self._load(entry, codes)
                self._revision = revision
                still_working()

    def version(self, user: str) -> bytes:
        """Of the entry whose fingers are in the gallery."""
        return self._versions.get(user, b"")

    def pictures(self, user: str, finger: str) -> list[bytes]:
        """One for each of the finger's templates."""
        pictures = self._store.pictures(user, finger)
        usable = self._usable.get(user, {}).get(finger, range(len(pictures)))
        return [picture for place, picture in enumerate(pictures) if place in usable]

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
        return threshold(DEFAULT_RISK, max(self.gallery.samples, self._incoming_samples, 3))

    def _rebuild(self, user: str) -> tuple[Entry, Codes]:
        """Rebuilds the codes that another recogniser made, and saves them if it can."""
        record = up_to_date(self._store.read(user))
        with suppress(StoreFault):
            self._store.resample(record, _SAVE_PATIENCE_S)
        return record.entry, {f: [code for code, _ in s] for f, s in record.samples.items()}

    def _load(self, entry: Entry, codes: Codes) -> None:
        user, flaws = entry.user, _entry_flaws(entry)
        self.gallery.remove(user)
        self._usable.pop(user, None)
        self._versions[user] = entry.version
        for finger, own in () if entry.version in self._left_out else codes.items():
            if len(templates := stored.templates_of(own)) < len(own):
                flaws |= stored.code_flaws(own)
                pictures = self._store.pictures(user, finger)
                templates = stored.usable_templates(list(zip(own, pictures, strict=False)))
                self._usable.setdefault(user, {})[finger] = list(templates)
            if templates:
                self.gallery.add(user, finger, templates.values())
        if "picture_damaged" in self.flaws.get(user, ()):
            self.inspect(user)
        else:
            self._note(user, flaws)

    def _note(self, user: str, flaws: set[Flaw]) -> None:
        if flaws:
            self.flaws[user] = flaws
        else:
            self.flaws.pop(user, None)


def flaws_of(record: Record) -> set[Flaw]:
    if record.code_version:  # or the codes are lost, which rebuilding them would hide
        record = up_to_date(record)
    return _entry_flaws(record.entry).union(*map(stored.flaws_of, record.samples.values()))


def _entry_flaws(entry: Entry) -> set[Flaw]:
    if isinstance(entry, DamagedEntry):
        return {"entry_damaged"}
    return {"entry_newer"} if entry.person and entry.person.unknown_fields else set()
