"""A folder of pictures, labelled by finger and by person from their names."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fvdevice.errors import BadInput
from fvdevice.lab.arrays import Ints
from fvdevice.picture_files import Finger, read_fingers

# Every pair is scored, so memory grows with the square of this.
MAX_PICTURES = 12_000

LAYOUTS = (
    "Expected SDUMLA's layout (PERSON/left/index_1.bmp) or one folder a finger (FINGER/1.png), "
    "with two fingers or more and two pictures or more of some finger."
)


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
    found, root = read_fingers(folder, MAX_PICTURES), folder.resolve()
    every = [path for paths in found.values() for path in paths]
    by_person = 2 * sum(len(found[finger]) for finger in found if finger.is_sdumla) > len(every)
    kept: dict[Hashable, Finger] = {}  # a folder that links lead to again counts once
    for finger, paths in found.items():
        labelled = finger.folder != root or finger.name or finger.digit
        if paths and (finger.is_sdumla if by_person else labelled):
            kept.setdefault(((root / paths[0]).parent.resolve(), paths[0].name), finger)
    paths = [path for finger in kept.values() for path in found[finger]]
    owners = [finger for finger in kept.values() for _ in found[finger]]
    fingers, count = _number(owners), len(kept)
    if not 2 <= count < len(paths):
        raise BadInput(
            "nothing_to_compare",
            f"Nothing to compare in {folder}: {len(every)} picture(s), {count} finger(s). "
            + LAYOUTS,
        )
    people = _number(finger.folder.parent for finger in owners) if by_person else fingers
    return Dataset(folder, paths, fingers, people, sorted(set(every) - set(paths)))


def _number(keys: Iterable[Hashable]) -> Ints:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int32)
