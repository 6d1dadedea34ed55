"""A folder of pictures, labelled by finger and by person from their names."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fvdevice.errors import BadInput
from fvdevice.lab.arrays import Ints
from fvdevice.picture_files import pictures_under

# Every pair is scored, so memory grows with the square of this.
MAX_PICTURES = 12_000

LAYOUTS = (
    "Expected SDUMLA's layout (PERSON/left/index_1.bmp) or one folder a finger (FINGER/1.png), "
    "with two fingers or more and two pictures or more of some finger."
)
_HAND = re.compile(r"(left|right)([ _-]?hand)?", re.IGNORECASE)
_SAMPLE = re.compile(r"(thumb|index|middle|ring|little)[ _-]?\d+", re.IGNORECASE)


@dataclass(frozen=True)
class Dataset:
    """Pictures in natural order, each finger's together. Labels count up from 0."""

    folder: Path
    paths: list[Path]  # relative to the folder
    fingers: Ints
    people: Ints
    passed_over: list[Path]  # pictures that belong to no finger

    def sample(self, pictures: int) -> "Dataset":
        """Whole fingers, evenly spread, that together have about this many pictures."""
        sizes = np.bincount(self.fingers)
        fullest_first = np.argsort(-sizes, kind="stable")  # so that there is a true pair
        step = max(1, min(len(self.paths) // pictures, len(sizes) // 2))
        kept = np.flatnonzero(np.isin(self.fingers, fullest_first[::step]))
        paths = [self.paths[index] for index in kept]
        return Dataset(
            self.folder, paths, _number(self.fingers[kept]), _number(self.people[kept]), []
        )


def find_dataset(folder: Path) -> Dataset:
    """Label the pictures at any depth under a folder. Raises BadInput if none can be compared."""
    found = pictures_under(folder, MAX_PICTURES)
    in_sdumla = [p for p in found if _HAND.fullmatch(p.parent.name) and _SAMPLE.fullmatch(p.stem)]
    by_person = 2 * len(in_sdumla) > len(found)
    paths = (
        in_sdumla if by_person else [p for p in found if p.parent.name or _SAMPLE.fullmatch(p.stem)]
    )
    labels = _number(_finger(path, by_person) for path in paths)
    paths = [paths[index] for index in np.argsort(labels, kind="stable")]
    fingers = np.sort(labels)
    count = len(np.unique(fingers))
    if not 2 <= count < len(paths):
        raise BadInput(
            "nothing_to_compare",
            f"Nothing to compare in {folder}: {len(found)} picture(s), {count} finger(s). "
            + LAYOUTS,
        )
    people = _number(path.parent.parent for path in paths) if by_person else fingers
    return Dataset(folder, paths, fingers, people, sorted(set(found) - set(paths)))


def _finger(path: Path, by_person: bool) -> Hashable:
    named = _SAMPLE.fullmatch(path.stem)
    place = (path.parent.parent, path.parent.name.lower()) if by_person else path.parent
    return place, named[1].lower() if named else None


def _number(keys: Iterable[Hashable]) -> Ints:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int32)
