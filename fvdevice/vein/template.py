"""A finger's code, and how alike two are."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from fvdevice.errors import BadInput
from fvdevice.vein.frame import Floats, working_frame
from fvdevice.vein.frame import Unusable as Unusable
from fvdevice.vein.outline import find_outline
from fvdevice.vein.pictures import Pixels, Tip, tip_to_right

CODE_VERSION = 1


@dataclass(frozen=True, slots=True)
class Template:
    """Sign bits, then validity bits, each 32 rows by 4 orientations of 64 columns."""

    data: bytes

    def to_bytes(self) -> bytes:
        return self.data

    @classmethod
    def from_bytes(cls, data: bytes) -> "Template":
        if len(data) != 2048:
            raise BadInput("bad_template", "This is not a template. Extract it again.")
        return cls(bytes(data))


def _filters() -> list[Floats]:
    y, x = np.mgrid[-7:8, -7:8]
    bank = []
    for angle in np.arange(4) * np.pi / 4:
        u, v = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        bell = np.exp(-(u**2) / 18 - v**2 / 4.5)
        kernel = (v**2 / 2.25 - 1) * bell
        bank.append((kernel - bell * kernel.sum() / bell.sum()).astype(np.float32))
    return bank


_FILTERS = _filters()


def encode(frame: Floats, cropped: bool) -> Template:
    """The template of a working frame."""
    top, bottom = np.zeros(320), np.full(320, len(frame) - 1)
    if not cropped:
        top, bottom = find_outline(frame)
    x = np.linspace(2, 317, 128)
    middle = np.interp(x, np.arange(320), (top + bottom) / 2)
    radius = np.interp(x, np.arange(320), (bottom - top) / 2)
    across = np.sin(np.linspace(-1.194, 1.194, 64))[:, None] * radius
    slope = np.polyfit(x, middle, 1)[0]
    maps = (x - across * slope).astype(np.float32), (middle + across).astype(np.float32)
    log = cv2.GaussianBlur(np.log(frame + 4), (0, 0), 0.8)
    flat = cv2.remap(log, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    flat = flat - cv2.GaussianBlur(flat, (121, 1), 30)
    lines = [cv2.filter2D(flat, -1, kernel) for kernel in _FILTERS]
    cells = np.stack([cv2.resize(r, (64, 32), interpolation=cv2.INTER_AREA) for r in lines], 1)
    valid = np.abs(cells).max(axis=1, keepdims=True).repeat(4, axis=1) > 0.004
    if valid.mean() < 0.5:
        raise Unusable("no_veins")
    return Template(np.packbits([cells > 0, valid], bitorder="little").tobytes())


def extract(image: Pixels, *, tip: Tip = "right", cropped: bool = False) -> Template:
    """The template of a picture. Raises Unusable if it holds no usable finger."""
    return encode(working_frame(tip_to_right(image, tip)), cropped)


@intrinsic
def _count(_, word):  # type: ignore[no-untyped-def]
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


@njit(cache=True, nogil=True)
def _scores(probes, references, out):  # type: ignore[no-untyped-def]
    moved = np.empty((15, 256), np.uint64)
    for p in range(len(probes)):
        for s in range(15):
            for i in range(256):
                moved[s, i] = probes[p, i] << np.uint64(max(s - 7, 0)) >> np.uint64(max(7 - s, 0))
        for r in range(len(references)):
            best = 0.0
            for roll in range(-17, 18):
                n, i, j = 128 - 4 * abs(roll), 4 * max(roll, 0), 4 * max(-roll, 0)
                b, vb = references[r, j:], references[r, 128 + j :]
                for s in range(15):
                    a, va = moved[s, i:], moved[s, 128 + i :]
                    both = differ = 0
                    for k in range(n):
                        both += _count(va[k] & vb[k])
                        differ += _count((a[k] ^ b[k]) & va[k] & vb[k])
                    best = max(best, (both - 2 * differ) / np.sqrt(8192 * max(both, 2000)))
            out[p, r] = best


def score_matrix(probes: Sequence[Template], references: Sequence[Template]) -> NDArray[np.float32]:
    """`compare` for every pair: (probes, references). Releases the GIL."""
    out = np.empty((len(probes), len(references)), np.float32)
    a, b = (np.frombuffer(b"".join(t.data for t in ts), np.uint64) for ts in (probes, references))
    _scores(a.reshape(-1, 256), b.reshape(-1, 256), out)
    return out


def compare(a: Template, b: Template) -> float:
    """How alike two templates are, up to 1."""
    return float(score_matrix([a], [b])[0, 0])
