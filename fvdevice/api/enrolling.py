"""Enrolment from picture files: one finger's, or a whole folder's."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fvdevice.api.client import Client
from fvdevice.api.requests import REQUESTS_PER_S, Enroll, check_image_sizes
from fvdevice.errors import BadInput, Problem, Refused
from fvdevice.picture_files import pictures_under

MAX_PICTURES = 1_000_000
SAMPLES_A_FINGER = 3
_LAYOUTS = "Use USER/right-index/1.png, USER/right/index_1.bmp, or USER/1.png with --finger."
_NAMED = re.compile(
    r"(?:^|/)([^/]+)/(left|right)[-_ /](thumb|index|middle|ring|little)(?![a-z])", re.IGNORECASE
)


@dataclass(frozen=True)
class FingerFiles:
    user: str
    finger: str
    files: Sequence[Path]


def read_images(files: Sequence[Path]) -> tuple[bytes, ...]:
    for file in files:
        if not file.is_file():
            raise BadInput("unreadable_picture", f"{file} is not a file. Check the name.")
    check_image_sizes([file.stat().st_size for file in files])
    return tuple(file.read_bytes() for file in files)


def enrol_files(
    client: Client,
    user: str,
    finger: str,
    files: Sequence[Path],
    on_progress: Callable[[dict[str, Any]], object] = lambda _: None,
    **options: Any,
) -> dict[str, Any]:
    """With no files, enrols at the scanner. The daemon numbers pictures; this names them."""
    try:
        return client.request(Enroll(user, finger, read_images(files), **options), on_progress)
    except (BadInput, Refused) as problem:
        named = re.sub(r"^Picture (\d)", lambda at: str(files[int(at[1]) - 1]), problem.message)
        raise type(problem)(problem.reason, named) from None


def find_fingers(folder: Path, finger: str | None) -> list[FingerFiles]:
    """`finger` is for pictures whose paths name none; their folder then names the user."""
    folder = folder.resolve()
    found: defaultdict[tuple[str, str], list[Path]] = defaultdict(list)
    for relative in pictures_under(folder, MAX_PICTURES):
        path = folder / relative
        if named := _NAMED.search(f"{folder.name}/{relative}"):
            found[named[1], f"{named[2]}-{named[3]}".lower()].append(path)
        else:
            found[path.parent.name, finger or ""].append(path)
    if not any(name for _, name in found):
        raise BadInput("no_fingers", f"No fingers were found in {folder}. {_LAYOUTS}")
    return [FingerFiles(*names, files[:SAMPLES_A_FINGER]) for names, files in found.items()]


def enrol_all(
    client: Client, fingers: Iterable[FingerFiles], **options: Any
) -> Iterator[tuple[FingerFiles, Problem | None]]:
    """Yields each finger with its refusal, if any. Stops only if the daemon is unavailable."""
    for found in fingers:
        next_at, problem = time.monotonic() + 1 / REQUESTS_PER_S, None
        try:
            if not found.finger:
                raise BadInput("bad_finger", f"{found.files[0]} names no finger. {_LAYOUTS}")
            enrol_files(client, found.user, found.finger, found.files, **options)
        except (BadInput, Refused) as refusal:
            problem = refusal
        except OSError as error:
            problem = BadInput("unreadable_picture", f"{error}. Check its permissions.")
        yield found, problem
        time.sleep(max(0.0, next_at - time.monotonic()))
