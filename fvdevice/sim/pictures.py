"""Picture files for the simulator to place."""

import secrets
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fvdevice.errors import BadInput
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.vein.pictures import QUARTER_TURNS, Pixels, Tip, decode_picture, png, tip_to_right


def synthetic_picture(seed: int, placement: int) -> bytes:
    return png(synthetic_finger(seed, placement))


def new_pose(seed: int) -> bytes:
    """A synthetic finger, never twice the same way, as with a real hand."""
    return synthetic_picture(seed, secrets.randbelow(10**6))


def write_fingers(folder: Path, people: int, samples: int) -> Iterator[Path]:
    """Yields each finger's folder as it is finished."""
    if folder.exists() and any(folder.iterdir()):
        raise BadInput("not_empty", f"{folder} is not empty. Name a new folder.")
    for seed in range(1, people + 1):
        finger = folder / f"person-{seed}" / "right-index"
        finger.mkdir(parents=True)
        for placement in range(samples):
            (finger / f"{placement + 1}.png").write_bytes(synthetic_picture(seed, placement))
        yield finger


def turned(picture: bytes, tip: Tip, towards: Tip) -> bytes:
    return png(pointing(tip_to_right(decode_picture(picture), tip), towards))


def pointing(image: Pixels, tip: Tip) -> Pixels:
    """The inverse of `tip_to_right`."""
    return np.ascontiguousarray(np.rot90(image, -QUARTER_TURNS[tip]))
