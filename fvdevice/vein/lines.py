"""How strongly each part of the skin shows a dark line, in each of four directions."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from fvdevice.vein.frame import Floats, Mask
from fvdevice.vein.unroll import COLUMNS, ROWS, Skin

# Sigmas across and along a line, in points of the skin.
FINE, COARSE = (1.7, 2.6), (2.4, 4.0)
CLEAR_DB, LEAN = 13.5, 0.3  # for each decibel of clarity lacking, add so much of COARSE to FINE
_MARGIN = 8
_SHAPE = ROWS + 2 * _MARGIN, COLUMNS + 2 * _MARGIN
_ACROSS, _ALONG = np.fft.fftfreq(_SHAPE[0])[:, None], np.fft.rfftfreq(_SHAPE[1])
# The lower half of the frequencies each way: transforming only those back halves the picture.
_KEPT = np.ix_(np.r_[: _SHAPE[0] // 4, -_SHAPE[0] // 4 : 0], np.arange(_SHAPE[1] // 4 + 1))
_RADIUS = np.hypot(_ACROSS, _ALONG)
_BANDS = [np.flatnonzero(np.abs(_RADIUS - middle) < 0.025) for middle in (0.07, 0.25)]


@dataclass(frozen=True, eq=False)
class Lines:
    """Responses on a grid of 32 by 64 cells."""

    fine: Floats  # (4, 32, 64)
    coarse: Floats  # (4, 32, 64), from wider filters
    valid: Mask  # (32, 64)
    clarity: float  # power at the size of veins over power at the size of noise, in decibels


def _bank(across_sigma: float, along_sigma: float) -> NDArray[np.complex64]:
    """The spectra of a Gaussian's second derivative, at 0, 45, 90 and 135 degrees."""
    frequency = 2 * np.pi * (_ALONG + 1j * _ACROSS)[_KEPT]
    turned = frequency * np.exp(-0.25j * np.pi * np.arange(4))[:, None, None]
    along, across = turned.real * along_sigma, turned.imag * across_sigma
    to_cell_centre = np.exp(0.5j * (frequency.real + frequency.imag))
    spectra = -(across**2) * np.exp(-(along**2 + across**2) / 2) * to_cell_centre / 4
    return np.asarray(spectra, np.complex64)


_BANK = np.concatenate([_bank(*FINE), _bank(*COARSE)])


def find_lines(skin: Skin) -> Lines:
    padded = cv2.copyMakeBorder(
        skin.relief, _MARGIN, _MARGIN, _MARGIN, _MARGIN, cv2.BORDER_REFLECT_101
    )
    edge = _MARGIN // 2
    spectrum = np.fft.rfft2(padded)
    responses = np.fft.irfft2(spectrum[_KEPT] * _BANK)[:, edge:-edge, edge:-edge]
    veins, noise = (np.log10(np.abs(spectrum.take(band)) + 1e-6).mean() for band in _BANDS)
    valid = skin.valid[::2] & skin.valid[1::2]
    clarity = 20 * float(veins - noise)
    # In a noisy picture the finest detail is mostly noise, so lean on the wider filters.
    fine = responses[:4] + LEAN * max(CLEAR_DB - clarity, 0) * responses[4:]
    return Lines(fine, responses[4:], valid[:, ::2] & valid[:, 1::2], clarity)
