"""Picture files to grey arrays, within stated limits."""

import io
import warnings
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fvdevice.config import Tip as Tip
from fvdevice.errors import BadInput

Pixels = NDArray[Any]

MAX_FILE_BYTES = 64_000_000
MAX_PIXELS = 25_000_000

_FORMATS = ("BMP", "JPEG", "PNG", "PPM", "TIFF", "WEBP")
QUARTER_TURNS = {"right": 0, "down": 1, "left": 2, "up": 3}


def read_picture(path: Path | str) -> Pixels:
    """The picture in a file as a (rows, columns) grey array of the file's own depth."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        message = f"Cannot read {path}: {error.strerror}. Check the name and its permissions."
        raise BadInput("unreadable_picture", message) from error
    return decode_picture(data, name=str(path))


def decode_picture(data: bytes, name: str = "The picture") -> Pixels:
    """The contents of a picture file as a (rows, columns) grey array of the file's own depth."""
    too_large = BadInput(
        "picture_too_large",
        f"{name} is over the limit of {MAX_FILE_BYTES // 10**6} MB or {MAX_PIXELS // 10**6} "
        "megapixels. Scale it down; 640 x 480 is plenty.",
    )
    unreadable = BadInput(
        "unreadable_picture",
        f"{name} is damaged, or is not a BMP, PNG, JPEG, TIFF, PGM or WebP file. Save it again.",
    )
    if len(data) > MAX_FILE_BYTES:
        raise too_large
    # Pillow reads the size without decoding. OpenCV decodes, since it keeps 16-bit colour.
    try:
        with warnings.catch_warnings(action="ignore"):
            width, height = Image.open(io.BytesIO(data), formats=_FORMATS).size
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, ValueError) as error:
        raise unreadable from error
    if width * height > MAX_PIXELS:
        raise too_large
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH)
    except cv2.error as error:
        raise unreadable from error
    if image is None:
        raise unreadable
    return image


def tip_to_right(image: Pixels, tip: Tip) -> Pixels:
    """Turn a picture whose fingertip points towards `tip` so that it points right."""
    if tip not in QUARTER_TURNS:
        raise BadInput("bad_tip", f"The tip must be right, left, up or down, not {tip!r}.")
    turns = QUARTER_TURNS[tip] if np.ndim(image) >= 2 else 0
    return np.ascontiguousarray(np.rot90(image, turns) if turns else image)


def png(picture: Pixels) -> bytes:
    return cv2.imencode(".png", picture)[1].tobytes()
