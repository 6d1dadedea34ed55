"""A picture that has passed the quality gate, and the form in which it is stored."""

from dataclasses import dataclass

import cv2
import numpy as np

from fvdevice.errors import BadInput
from fvdevice.reasons import Hint
from fvdevice.vein.frame import Floats, Unusable
from fvdevice.vein.lines import find_lines
from fvdevice.vein.pictures import Pixels, Tip, decode_picture, tip_to_right
from fvdevice.vein.quality import grade, why_unusable, why_weak
from fvdevice.vein.template import Template, encode
from fvdevice.vein.unroll import View, locate, unroll

MAX_PICTURE_BYTES = 16_000
# A stored picture is this byte, a byte that says whether it is a crop, its brightest grey,
# and a JPEG of the square root of the working frame, which spends the levels on the dark parts.
PICTURE_VERSION = 1


@dataclass(frozen=True)
class Poor:
    """A picture too poor to judge, with a stable hint for the person at the scanner."""

    hint: Hint


@dataclass(frozen=True, eq=False)
class Sample:
    """A usable picture with its template. `quality` runs from 0 to 1."""

    template: Template
    view: View
    quality: float
    weakness: Hint | None = None  # why it may fail to match, though it is worth a try

    @property
    def picture(self) -> Floats:
        return self.view.frame

    def pack(self) -> tuple[bytes, bytes]:
        """The code and the picture, as they are stored."""
        white = min(int(self.picture.max()) + 1, 255)
        root = cv2.convertScaleAbs(np.sqrt(self.picture / white), alpha=255)
        header = bytes([PICTURE_VERSION, self.view.cropped, white])
        for quality in (95, 90, 80, 65, 45, 25, 10, 1):
            options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
            picture = header + cv2.imencode(".jpg", root, options)[1].tobytes()
            if len(picture) <= MAX_PICTURE_BYTES:
                break
        return self.template.to_bytes(), picture


def take_sample(image: Pixels, *, tip: Tip = "right", cropped: bool = False) -> Sample | Poor:
    """Extract a template, if the picture is usable."""
    try:
        view = locate(tip_to_right(image, tip), cropped)
        template, traits = encode(view)
    except Unusable as error:
        return Poor(error.hint)
    hint = why_unusable(traits)
    return Poor(hint) if hint else Sample(template, view, grade(traits), why_weak(traits))


def unpack(picture: bytes) -> tuple[Floats, bool]:
    """A stored picture's working frame, and whether it is a crop."""
    if not _has_header(picture):
        message = "A stored picture is damaged, or from a later release. Upgrade, or enrol again."
        raise BadInput("bad_picture", message)
    root = decode_picture(picture[3:], "A stored picture").astype(np.float32) / 255
    return root * root * np.float32(picture[2]), bool(picture[1])


def is_readable(picture: bytes) -> bool:
    """As `unpack` would find, in a third of the time."""
    if not _has_header(picture):
        return False
    jpeg = np.frombuffer(picture, np.uint8, offset=3)
    return cv2.imdecode(jpeg, cv2.IMREAD_REDUCED_GRAYSCALE_8) is not None


def _has_header(picture: bytes) -> bool:
    return len(picture) >= 4 and picture[0] == PICTURE_VERSION


def rebuild(picture: bytes) -> bytes:
    """Today's code for a stored picture. It passed the gate once, and is not judged again."""
    return encode(locate(*unpack(picture)))[0].to_bytes()


def stages(image: Pixels) -> dict[str, Pixels]:
    """A picture of each stage of extraction, in order. Raises Unusable if there is no finger."""
    view = locate(image, cropped=False)
    skin = unroll(view)
    lines = find_lines(skin)
    finger = view.outline.mask(view.frame.shape).view(np.uint8)
    rim = cv2.morphologyEx(finger, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    relief = 128 + 30 * skin.relief / (np.abs(skin.relief).mean() + 1e-9)
    code = np.where(lines.valid, np.where(lines.fine > 0, 0, 255), 128)
    pictures = {
        "frame": view.frame,
        "outline": np.where(rim, 255, view.frame),
        "unrolled": skin.grey,
        "flattened": relief * skin.valid,
        "code": np.block([[code[0], code[1]], [code[2], code[3]]]),
    }
    return {name: np.clip(picture, 0, 255).astype(np.uint8) for name, picture in pictures.items()}
