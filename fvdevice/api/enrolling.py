"""Enrolment from picture files: one finger's, or a whole folder's."""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from fvdevice.api.client import Client
from fvdevice.api.folders import FingerFiles
from fvdevice.api.requests import REQUESTS_PER_S, Enroll, check_image_sizes
from fvdevice.api.results import Enrolled
from fvdevice.errors import BadInput, Problem, Refused


def read_images(files: Sequence[Path]) -> tuple[bytes, ...]:
    for file in files:
        if not file.is_file():
            raise BadInput("unreadable_picture", f"{file} is not a file. Check the name.")
    check_image_sizes([file.stat().st_size for file in files])
    return tuple(file.read_bytes() for file in files)


def enrolment(user: str, finger: str, files: Sequence[Path], **options: Any) -> Enroll:
    """With no files, it is one at the scanner."""
    names = tuple(str(file).encode(errors="backslashreplace").decode() for file in files)
    return Enroll(user, finger, read_images(files), image_names=names, **options)


def enrol_all(
    client: Client, fingers: Iterable[FingerFiles], cancel: threading.Event, **options: Any
) -> Iterator[tuple[FingerFiles, Enrolled | Problem]]:
    """Yields what became of each finger. Stops only if cancelled, or the daemon is unavailable.

    A folder outlives the people in it, so it never brings back anyone who was removed.
    """
    for found in fingers:
        if cancel.is_set():
            raise Refused("cancelled", "It was called off. Run it again to enrol the rest.")
        next_at = time.monotonic() + 1 / REQUESTS_PER_S
        result: Enrolled | Problem
        try:
            if found.problem:
                raise found.problem
            request = enrolment(found.user, found.finger, found.files, revive=False, **options)
            result = client.request(request)
        except (BadInput, Refused) as refusal:
            result = refusal
        except OSError as error:
            result = BadInput("unreadable_picture", f"{error}. Check its permissions.")
        yield found, result
        time.sleep(max(0.0, next_at - time.monotonic()))
