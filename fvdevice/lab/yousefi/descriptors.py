"""The five shape descriptors. Each turns a binary vein pattern into non-negative numbers."""

from functools import cache

import cv2
import numpy as np
from scipy.special import eval_jacobi
from skimage.feature import hog

from fvdevice.lab.arrays import Bools, Floats, Grey, Ints

# Clockwise from the top left; the first is the lowest bit.
_NEIGHBOURS = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))
_RINGS, _SPOKES = 100, 512


def fourier_descriptors(pattern: Bools, count: int) -> Floats:
    """Magnitudes of the boundary's lowest `count` harmonics (section 3.1.5).

    A net of veins has many boundaries and the thesis puts them in no order, so their pixels are
    taken by their bearing from the centre. Equation 3.16 divides by a(0), which is the position
    and nothing else; the divisor here is a(1), the size.
    """
    contours, _ = cv2.findContours(pattern.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    points = np.concatenate(contours)[:, 0] @ np.array([1, 1j])
    points -= points.mean()
    spectrum = np.abs(np.fft.fft(points[np.lexsort((np.abs(points), np.angle(points)))]))
    index = np.arange(count)
    harmonics = np.where(index % 2, index // 2 + 2, -(index // 2) - 1)  # -1, 2, -2, 3, ...
    return np.asarray(spectrum.take(harmonics, mode="wrap") / spectrum[1], np.float32)


def zernike_moments(pattern: Bools, order: int) -> Floats:
    """|A(n, m)| for n up to `order` and each m >= 0 that it allows, by n and then by m.

    The disc is centred on the centroid and as wide as the picture's diagonal. Equation 3.24 is
    summed ring by ring, where its angular part is a Fourier transform. (Algorithm 5 has n in
    that part, for m.) Its factor n + 1 lets the noisiest moments rule every distance; the root
    of it, used here, makes the basis orthonormal.
    """
    rows, columns = np.nonzero(pattern)
    radius = np.hypot(*pattern.shape) / 2
    points, degrees, weights = _zernike_tables(order)
    x, y = radius * points + np.array([columns.mean(), rows.mean()])[:, None, None]
    rings = cv2.remap(pattern.astype(np.float32), x.astype("f4"), y.astype("f4"), cv2.INTER_LINEAR)
    angular = np.fft.rfft(np.asarray(rings, np.float32), axis=1).T[degrees]
    return np.asarray(np.abs((weights * angular).sum(axis=1)), np.float32)


@cache
def _zernike_tables(order: int) -> tuple[Floats, Ints, Floats]:
    """Points of the unit disc (2, rings, spokes), each moment's m, and its weight on each ring."""
    rho = (np.arange(_RINGS) + 0.5) / _RINGS
    theta = np.arange(_SPOKES) * 2 * np.pi / _SPOKES
    n, m = np.array([(n, m) for n in range(order + 1) for m in range(n % 2, n + 1, 2)]).T[..., None]
    # Equation 3.21 as a Jacobi polynomial: by order 40 its factorials cancel most digits away.
    radial = rho**m * eval_jacobi((n - m) // 2, 0, m, 2 * rho**2 - 1)
    area = rho * 2 * np.pi / (_RINGS * _SPOKES)
    points = np.array([np.outer(rho, np.cos(theta)), np.outer(rho, np.sin(theta))])
    return points, m[:, 0], np.sqrt((n + 1) / np.pi) * radial * area


def local_binary_codes(picture: Grey) -> Ints:
    """Equation 3.25 for each pixel that has eight neighbours.

    Algorithm 6 sets a bit for a darker neighbour; the equation, followed here, for any other.
    scikit-image offers only the circular form, which the thesis does not use.
    """
    centre = picture[1:-1, 1:-1]
    shifted = np.lib.stride_tricks.sliding_window_view(picture, centre.shape)
    bits = np.array([shifted[offset] >= centre for offset in _NEIGHBOURS], np.uint8)
    return np.asarray((bits << np.arange(8, dtype=np.uint8)[:, None, None]).sum(0, np.uint8))


def local_binary_patterns(pattern: Bools) -> Floats:
    """The share of pixels with each of the 256 codes."""
    codes = local_binary_codes(pattern)
    return np.asarray(np.bincount(codes.ravel(), minlength=256) / codes.size, np.float32)


def oriented_gradients(pattern: Bools) -> Floats:
    """HOG with nine bins (section 3.1.8).

    The thesis gives no grid: cells are 24 x 16, tall because fingers roll, in blocks of 3 x 3.
    The pattern is blurred first, since a binary picture has gradients in four orientations only.
    """
    smooth = cv2.GaussianBlur(pattern.astype(np.float32), (0, 0), 1.5)
    return np.asarray(hog(smooth, 9, pixels_per_cell=(24, 16), cells_per_block=(3, 3)), np.float32)


def global_binary_patterns(pattern: Bools, doubling_px: float = 128) -> Floats:
    """Each row, then each column, read as a number (equations 3.30 and 3.31), scaled to 0..1.

    As printed, the weight doubles at every pixel (`doubling_px=1`). A row of 160 then overflows
    any integer, and in a float only its last few pixels count. A slow doubling keeps the form and
    lets every pixel count. The equations also swap the numbers of rows and columns.
    """
    down, along = (np.exp2((np.arange(size) - size) / doubling_px) for size in pattern.shape)
    numbers = [pattern @ along / along.sum(), down @ pattern / down.sum()]
    return np.asarray(np.concatenate(numbers), np.float32)
