"""Calibrations that an earlier release saved."""

from base64 import b64decode
from typing import Any

import numpy as np

from fvdevice.capture.calibration.file import DARK_SCALE
from fvdevice.vein.pictures import decode_picture, png


def from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """It had a gamma for a tone curve, and was measured on YUYV's luma stretched to full range."""
    camera = fields["camera"]
    start, scale = (16, 219 / 255) if " YUYV " in camera else (0, 1)
    dark = decode_picture(b64decode(fields["dark_png"])) / DARK_SCALE
    greys = np.linspace(dark.mean(), 255, 33)
    lights = 255 * np.linspace(0, 1, 33) ** fields["gamma"]
    return fields | {
        "bits": 16 if " Y16 " in camera else 8,
        "tone": np.column_stack([start + scale * greys, lights]).tolist(),
        "dark_png": png(np.rint((start + scale * dark) * DARK_SCALE).astype(np.uint16)),
    }
