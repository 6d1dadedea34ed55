"""A picture that has passed the door's quality gate, and the form in which it is stored."""

from dataclasses import dataclass

import cv2
import numpy as np

from fvdevice.vein.frame import Floats, Unusable, working_frame
from fvdevice.vein.outline import finger_mask
from fvdevice.vein.pictures import Pixels, Tip, decode_picture, tip_to_right
from fvdevice.vein.template import Template, encode

MAX_PICTURE_BYTES = 16_000


@dataclass(frozen=True)
class Poor:
    """A picture too poor to judge, with a stable hint for the person at the scanner."""

    hint: str


@dataclass(frozen=True, eq=False)
class Sample:
    """A usable picture with its template. `quality` runs from 0 to 1."""

    template: Template
    picture: Floats
    quality: float
    cropped: bool

    def pack(self) -> tuple[bytes, bytes]:
        """The code and the picture, as they are stored."""
        for quality in (92, 80, 60, 30, 5):
            options = [cv2.IMWRITE_JPEG_QUALITY, quality]
            jpeg = cv2.imencode(".jpg", self.picture.astype(np.uint8), options)[1]
            if len(jpeg) + 2 <= MAX_PICTURE_BYTES:
                break
        return self.template.to_bytes(), bytes([1, self.cropped]) + jpeg.tobytes()


def take_sample(image: Pixels, *, tip: Tip = "right", cropped: bool = False) -> Sample | Poor:
    """Extract a template, if the picture is good enough for a door."""
    try:
        frame = working_frame(tip_to_right(image, tip))
        template = encode(frame, cropped)
    except Unusable as error:
        return Poor(error.reason)
    quality = np.unpackbits(np.frombuffer(template.data[1024:], np.uint8)).mean()
    return Sample(template, frame, float(quality), cropped)


def rebuild(picture: bytes) -> bytes:
    """Today's code for a stored picture."""
    return encode(working_frame(decode_picture(picture[2:])), bool(picture[1])).to_bytes()


def stages(image: Pixels) -> dict[str, Pixels]:
    """A picture of each stage of extraction, in order."""
    frame = working_frame(image).astype(np.uint8)
    return {"frame": frame, "outline": frame * finger_mask(frame)}
