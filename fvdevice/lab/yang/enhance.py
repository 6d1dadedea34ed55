"""From a hazy region to plain veins (sections 3.2 and 3.3). Grey levels run from 0 to 1."""

import cv2
import numpy as np

from fvdevice.lab.arrays import Floats


def remove_scattering(region: Floats, window_px: int = 31, share: float = 0.95) -> Floats:
    """Koschmieder's law (equation 3), solved for the scene.

    With the surroundings' luminance at 1 and the veil V = 1 - exp(-rho d), the law reads
    R = (I - V) / (1 - V). The chapter leaves V to Tarel and Hautiere's filter: a share of the
    local median less the local median deviation, and never more than the picture itself.
    """
    median = _median(region, window_px)
    floor = median - _median(np.abs(region - median), window_px)
    veil = np.clip(share * floor, 0, np.minimum(region, share))
    return np.asarray((region - veil) / (1 - veil))


def correct_gamma(region: Floats) -> Floats:
    """A gamma for each pixel, which lifts shadows, tames highlights and leaves mid-grey alone.

    The chapter only cites its curve. This one has the properties it asks for.
    """
    return np.asarray(region ** (1 - 0.5 * np.cos(np.pi * region)))


def enhance(region: Floats) -> Floats:
    """The negative less its 16 x 16 mean, equalised and median-filtered: veins come out bright."""
    negative = (1 - correct_gamma(region)).astype(np.float32)
    detail = negative - cv2.blur(negative, (16, 16))
    # Equalising by rank, since 256 bins would flatten what little contrast the detail has.
    _, level, count = np.unique(detail, return_inverse=True, return_counts=True)
    equalised = (np.cumsum(count) / detail.size).astype(np.float32)[level]
    return np.asarray(cv2.medianBlur(equalised.reshape(detail.shape), 3), np.float32)


def _median(picture: Floats, window_px: int) -> Floats:
    # OpenCV has wide medians for 8 bits only.
    return cv2.medianBlur(np.round(picture * 255).astype(np.uint8), window_px) / np.float32(255)
