"""Reads the layouts of a folder of fingers, from the names alone, and ignores the litter."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from fvdevice.errors import BadInput

SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
HANDS, DIGITS = "left|right", "thumb|index|middle|ring|little"

_HAND = rf"({HANDS})(?:[-_ ]?hand)?"
_NAMED = re.compile(rf"(?:^|/)([^/]+)/{_HAND}[-_ /]({DIGITS})(?![a-z])", re.IGNORECASE)
_SAMPLE = re.compile(rf"({DIGITS})[-_ ]?\d+", re.IGNORECASE)


@dataclass(frozen=True)
class Finger:
    """What the path of a picture says. Pictures whose paths say the same show one finger."""

    folder: Path  # absolute; a hand's is in lower case, since SDUMLA has both spellings
    person: Path | None  # the person's folder, if the path names a finger
    name: str | None  # such as right-index
    digit: str | None  # if the file is named like index_1.bmp

    @property
    def is_sdumla(self) -> bool:
        return bool(self.person and self.digit and re.fullmatch(_HAND, self.folder.name))


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not _is_litter(path.name)


def read_fingers(folder: Path, limit: int) -> dict[Finger, list[Path]]:
    """Each finger's pictures at any depth, relative to the folder, with 2.png before 10.png.

    A dead end, which is a broken link or a last folder without pictures, has an empty list.
    """
    found = list(islice(_walk(folder, Path(), ()), limit + 1))
    if len(found) > limit:
        message = f"{folder} has over {limit:,} pictures. Take a part of it at a time."
        raise BadInput("too_many_pictures", message)
    root = folder.resolve()
    fingers: dict[Finger, list[Path]] = {}
    for holder, file in sorted(found, key=lambda place: _natural(Path(*place))):
        pictures = fingers.setdefault(_finger(root, holder, file), [])
        pictures += [holder / file] if file else []
    return fingers


def pictures_under(folder: Path, limit: int) -> list[Path]:
    return [path for paths in read_fingers(folder, limit).values() for path in paths]


def _finger(root: Path, holder: Path, file: str) -> Finger:
    folder, sample = root / holder, _SAMPLE.fullmatch(Path(file).stem)
    digit = sample[1].lower() if sample else None
    if not (named := _NAMED.search(f"{root.name}/{holder / file}")):
        return Finger(folder, None, None, digit)
    if re.fullmatch(_HAND, folder.name.lower()):
        folder = folder.with_name(folder.name.lower())
    person = root.parent / named.string[: named.end(1)]
    return Finger(folder, person, f"{named[2]}-{named[3]}".lower(), digit)


def _walk(root: Path, here: Path, above: tuple[Path, ...]) -> Iterator[tuple[Path, str]]:
    """Each picture's folder and name. A dead end has no name."""
    above = (*above, (root / here).resolve())
    try:
        entries = [entry for entry in (root / here).iterdir() if not _is_litter(entry.name)]
    except OSError as error:
        message = f"Cannot list {error.filename}: {error.strerror}. Check its name and permissions."
        raise BadInput("unreadable_folder", message) from error
    dead_end = True
    for entry in entries:
        if os.path.isdir(entry):  # noqa: PTH112 (Path.is_dir raises where access is denied)
            if entry.resolve() not in above:  # or it is a link that leads back
                dead_end = False
                yield from _walk(root, here / entry.name, above)
        elif is_picture(entry):
            dead_end = False
            yield here, entry.name
        elif not os.access(entry, os.F_OK):
            yield here / entry.name, ""
    if dead_end:
        yield here, ""


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _natural(path: Path) -> tuple[str, Path]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path).lower()), path
