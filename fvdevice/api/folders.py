"""Whose fingers a folder holds, for enrolment. An ambiguous layout is refused."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from fvdevice.api.names import clean_finger
from fvdevice.errors import BadInput
from fvdevice.picture_files import DIGITS, HANDS, read_fingers

MAX_PICTURES = 1_000_000
SAMPLES_A_FINGER = 3
_LAYOUTS = "Use USER/right-index/1.png, USER/right/index_1.bmp, or USER/1.png with --finger."
_FIRST_OF_SERIES = re.compile(r"(.*?)[-_ ]*(?<!\d)0*[01]")
_MOST_LISTED = 5

_Key = tuple[Path, str]  # a person's folder, and a finger's name or ""


@dataclass(frozen=True)
class FingerFiles:
    """A finger with a `problem` must be reported and not enrolled. It may have no files."""

    user: str
    finger: str
    files: Sequence[Path]
    problem: BadInput | None = None


def find_fingers(folder: Path, finger: str | None) -> list[FingerFiles]:
    """`finger` is for pictures whose paths name none; their folder then names the user."""
    root, default = folder.resolve(), clean_finger(finger) if finger else ""
    found: defaultdict[_Key, list[Path]] = defaultdict(list)
    for label, paths in read_fingers(root, MAX_PICTURES).items():
        expected = label.name or (default and label.folder.parent == root)
        if paths or expected or not os.access(label.folder, os.F_OK):
            found[label.person or label.folder, label.name or default] += (root / p for p in paths)
    named = {key: files for key, files in found.items() if key[1] and files}
    if not named:
        raise BadInput("no_fingers", f"No fingers were found in {root}. {_LAYOUTS}")
    clashes = dict(_clashes(named))
    return [
        FingerFiles(key[0].name, key[1], files[:SAMPLES_A_FINGER], _problem(key, files, clashes))
        for key, files in found.items()
    ]


def _problem(key: _Key, files: list[Path], clashes: dict[_Key, str]) -> BadInput | None:
    person, finger = key
    if not files:
        message = f"{person} has no picture of {finger or 'a finger'}. Check its links and formats."
        return BadInput("no_samples", message)
    if not finger:
        return BadInput("bad_finger", f"{files[0]} names no finger. {_LAYOUTS}")
    if mixed := _mixed(person, files):
        message = f"{_list(mixed)} would be taken as one finger. Keep each finger apart. {_LAYOUTS}"
        return BadInput("ambiguous_folder", message)
    return BadInput("ambiguous_folder", clashes[key]) if key in clashes else None


def _clashes(fingers: dict[_Key, list[Path]]) -> Iterator[tuple[_Key, str]]:
    """The fingers that share a picture with another, or a user id with another folder."""
    by_file: defaultdict[str, set[_Key]] = defaultdict(set)
    by_user: defaultdict[str, set[_Key]] = defaultdict(set)
    for key, files in fingers.items():
        by_user[unicodedata.normalize("NFC", key[0].name).strip()].add(key)
        for file in files[:SAMPLES_A_FINGER]:
            by_file[os.path.realpath(file)].add(key)
    for keys in by_file.values():
        if len(keys) > 1:
            folders = _list([fingers[key][0].parent for key in keys])
            message = f"{folders} lead to the same pictures. Remove the links, or all but one."
            yield from ((key, message) for key in keys)
    for user, keys in by_user.items():
        if len(people := {person for person, _ in keys}) > 1:
            message = (
                f"{_list(list(people))} would all be the user {user!r}. "
                f"Give each person one folder, named with an id of their own. {_LAYOUTS}"
            )
            yield from ((key, message) for key in keys)


def _mixed(person: Path, files: list[Path]) -> list[Path]:
    """A path for each finger, if the names show that these pictures are of several."""
    stems = {file: file.stem.lower() for file in files}
    signs: list[dict[Hashable, Path]] = [
        {str(file.parent).lower(): file.parent for file in files},
        {m[1]: file for file in files if (m := _FIRST_OF_SERIES.fullmatch(stems[file]))},
    ]
    if files[0].parent == person:  # inside a finger's own folder, `left` and `middle` may be poses
        for words in (HANDS, DIGITS):
            word = re.compile(rf"(?<![a-z])({words})(?![a-z])")
            signs.append({m[1]: file for file in files if (m := word.search(stems[file]))})
    return next((list(sign.values()) for sign in signs if len(sign) > 1), [])


def _list(paths: list[Path]) -> str:
    """Bounded, since a thousand people may each have a folder called `scans`."""
    more = len(paths) - _MOST_LISTED
    return ", ".join(map(str, sorted(paths)[:_MOST_LISTED])) + f" and {more} more" * (more > 0)
