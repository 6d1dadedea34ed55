"""A finger's template: how one is made from a picture, and how alike two are."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fvdevice.errors import BadInput
from fvdevice.vein.align import roll_of, score_codes
from fvdevice.vein.bits import Words, pack_columns
from fvdevice.vein.code import CODE_WORDS, redundancy
from fvdevice.vein.frame import Unusable as Unusable
from fvdevice.vein.lines import Lines, find_lines
from fvdevice.vein.pictures import Pixels, Tip, tip_to_right
from fvdevice.vein.quality import Traits, measure, why_unusable
from fvdevice.vein.unroll import View, locate, unroll

CODE_VERSION = 4
SKETCH_WORDS = 32
_TAIL = struct.Struct("<fI")  # the score's weight, and CODE_VERSION
WORDS = CODE_WORDS + SKETCH_WORDS + 1


@dataclass(frozen=True, slots=True)
class Template:
    """The code that is compared, then the small sketch that is searched, then `_TAIL`."""

    data: bytes = field(repr=False)

    def to_bytes(self) -> bytes:
        return self.data

    @classmethod
    def from_bytes(cls, data: bytes) -> "Template":
        if len(data) == 8 * WORDS:
            weight, version = _TAIL.unpack(data[-_TAIL.size :])
            if version == CODE_VERSION and 0 < weight < 2:
                return cls(bytes(data))
        message = f"This is no template of version {CODE_VERSION}. Extract it from its picture."
        raise BadInput("bad_template", message)


def extract(image: Pixels, *, tip: Tip = "right", cropped: bool = False) -> Template:
    """The template of a grey or colour picture. Raises Unusable if it holds no usable finger.

    `tip` is where the fingertip points. `cropped` says that the picture shows nothing but finger.
    """
    template, traits = encode(locate(tip_to_right(image, tip), cropped))
    if reason := why_unusable(traits):
        raise Unusable.because(reason)
    return template


def encode(view: View) -> tuple[Template, Traits]:
    """The template of a finger already found, however poor, and the means to judge it."""
    skin = unroll(view)
    lines = find_lines(skin)
    template, repeats = keep_signs(lines)
    return template, measure(view, skin, lines, repeats)


def keep_signs(lines: Lines) -> tuple[Template, float]:
    """A template and its redundancy. Signs do not change with the light, as strengths do."""
    signs = lines.fine > 0
    planes = signs[:2], signs[2:], np.stack([lines.valid] * 2)
    code = np.concatenate([pack_columns(plane) for plane in planes])
    # The oblique lines of a finger are the least like other fingers', and bear a coarse shift best.
    oblique = lines.coarse[1::2, ::2, ::2] > 0
    sketch = pack_columns(np.concatenate([oblique, np.roll(oblique, -2, axis=2)]))
    repeats = max(redundancy(code), 4)
    tail = _TAIL.pack((10 / repeats) ** 0.25, CODE_VERSION)
    return Template(code.tobytes() + sketch.tobytes() + tail), repeats


def compare(a: Template, b: Template) -> float:
    """How alike two templates are: about 0.2 for strangers, 0.7 for one finger. Symmetric."""
    return float(score_matrix([a], [b])[0, 0])


def roll_between(a: Template, b: Template) -> float:
    """How far one finger has rolled between two templates, in rows of 4.3 degrees."""
    return roll_of(*as_words([a, b]))


def score_matrix(probes: Sequence[Template], references: Sequence[Template]) -> NDArray[np.float32]:
    """`compare` for every pair, as (probes, references). Releases the GIL."""
    a, b = as_words(probes), as_words(references)
    return score_codes(a, a.view(np.float32)[:, -2].copy(), b, b.view(np.float32)[:, -2].copy())


def as_words(templates: Sequence[Template]) -> Words:
    """(templates, WORDS)."""
    if not all(isinstance(template, Template) for template in templates):
        raise BadInput("bad_template", "Pass templates, not pictures: call extract() on each.")
    return np.frombuffer(b"".join([t.data for t in templates]), np.uint64).reshape(-1, WORDS)
