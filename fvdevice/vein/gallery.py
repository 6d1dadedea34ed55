"""Enrolled fingers, and the search among them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from fvdevice.errors import BadInput
from fvdevice.vein.bits import Words
from fvdevice.vein.sketches import BLOCK, likeness, new_blocks, sketch_of
from fvdevice.vein.template import Template, score_matrix

SHORTLIST = 128  # templates that the sketches pass on to be compared in full
# The sketches grow by a page at a time, so that adding a finger never copies the others.
PAGE_BLOCKS = 16


@dataclass(frozen=True)
class Candidate:
    """An enrolled finger, with the score of its best sample."""

    user: str
    finger: str
    score: float


@dataclass(slots=True, eq=False)
class _Entry:
    user: str
    finger: str
    template: Template
    place: int


class Gallery:
    """Templates by user and finger. Adding or removing one costs the same at any size.

    Searches may run side by side, but not while it is being changed.
    """

    def __init__(self) -> None:
        self._users: dict[str, dict[str, list[_Entry]]] = {}
        self._entries: list[_Entry] = []  # without gaps, in the order of their sketches
        self._pages = [new_blocks(PAGE_BLOCKS)]
        self._fingers = 0

    def __len__(self) -> int:
        """The number of fingers."""
        return self._fingers

    @property
    def samples(self) -> int:
        """The number of templates: each is one chance for a stranger."""
        return len(self._entries)

    def add(self, user: str, finger: str, templates: Iterable[Template] | Template) -> None:
        """Enrol a finger, in place of any earlier enrolment of it."""
        templates = [templates] if isinstance(templates, Template) else list(templates)
        if not templates or not all(isinstance(template, Template) for template in templates):
            raise BadInput("bad_template", "Give a finger one or more templates from extract().")
        self.remove(user, finger)
        entries = [_Entry(user, finger, t, self.samples + i) for i, t in enumerate(templates)]
        for entry in entries:
            self._entries.append(entry)
            self._write(entry.place, sketch_of(entry.template))
        self._users.setdefault(user, {})[finger] = entries
        self._fingers += 1

    def remove(self, user: str, finger: str | None = None) -> None:
        """Forget a finger, or all of a user's. It is no error if there is none."""
        fingers = self._users.get(user, {})
        for name in [name for name in fingers if finger in (None, name)]:
            for entry in fingers.pop(name):
                last = self._entries[entry.place] = self._entries[-1]
                last.place = entry.place
                self._write(last.place, sketch_of(last.template))
                self._entries.pop()
                self._write(self.samples, 0)
            self._fingers -= 1
        if not fingers:
            self._users.pop(user, None)

    def search(self, probe: Template, limit: int = 10) -> list[Candidate]:
        """The fingers most like the probe, best first."""
        entries = self._entries
        leaders = max(SHORTLIST, limit)
        if len(entries) > leaders:
            rough = likeness(probe, self._filled())
            places = np.argpartition(rough[: len(entries)], -leaders)[-leaders:]
            entries = [entries[place] for place in places]
        scores = _scores(probe, entries)
        # A sketch may put forward a finger's second-best sample, so the leaders' others count too.
        leading = (self._users[c.user][c.finger] for c in _ranked(scores)[:limit])
        scores |= _scores(probe, [e for samples in leading for e in samples if e not in scores])
        return _ranked(scores)[:limit]

    def verify(self, probe: Template, user: str) -> list[Candidate]:
        """The fingers of one user, best first."""
        return _ranked(_scores(probe, [e for es in self._users.get(user, {}).values() for e in es]))

    def templates(self, user: str, finger: str | None = None) -> list[Template]:
        """The samples of a finger, or of all a user's fingers."""
        fingers = self._users.get(user, {})
        return [e.template for name in fingers if finger in (None, name) for e in fingers[name]]

    def _filled(self) -> Iterator[Words]:
        blocks = -(-self.samples // BLOCK)
        for page, first in zip(self._pages, range(0, blocks, PAGE_BLOCKS), strict=False):
            yield page[: blocks - first]

    def _write(self, place: int, sketch: Words | int) -> None:
        page, block = divmod(place // BLOCK, PAGE_BLOCKS)
        if page == len(self._pages):
            self._pages.append(new_blocks(PAGE_BLOCKS))
        self._pages[page][block, :, place % BLOCK] = sketch


def _scores(probe: Template, entries: list[_Entry]) -> dict[_Entry, float]:
    scores = score_matrix([probe], [entry.template for entry in entries])[0]
    return dict(zip(entries, scores.tolist(), strict=True))


def _ranked(scores: dict[_Entry, float]) -> list[Candidate]:
    best: dict[tuple[str, str], float] = {}
    for entry in sorted(scores, key=scores.__getitem__, reverse=True):
        best.setdefault((entry.user, entry.finger), scores[entry])
    return [Candidate(*name, score) for name, score in best.items()]
