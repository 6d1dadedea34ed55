"""The thesis's functions against drawn figures, invariances, and its equations taken literally."""

from itertools import product
from math import factorial

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.spatial.distance import minkowski

from fvdevice.errors import BadInput
from fvdevice.lab import resilience
from fvdevice.lab.outline import prewitt_mask
from fvdevice.lab.yousefi import descriptors, distances, mismatch, patterns, prepare

Y, X = np.mgrid[:120, :160]
EVERYWHERE = np.ones((120, 160), bool)
EXTRACTORS = [patterns.line_tracking, patterns.maximum_curvature, patterns.wide_line]


def from_line(degrees):
    """Each pixel's distance from a line through the middle."""
    return np.abs((Y - 60) * np.cos(np.radians(degrees)) - (X - 80) * np.sin(np.radians(degrees)))


def blob(scale=1):
    corners = scale * np.array([[50, 40], [110, 45], [100, 60], [115, 80], [60, 75]])
    return cv2.fillPoly(np.zeros((120 * scale, 160 * scale), np.uint8), [corners], 1) > 0


def test_the_prewitt_mask_finds_a_drawn_finger_and_not_the_housing():
    finger = from_line(4) < 30
    picture = np.where(finger, 110, 10).astype(np.uint8)
    picture[12:22, 140:] = 250
    mask = prewitt_mask(cv2.resize(picture, (640, 480)))[::4, ::4]
    assert not (mask & (from_line(4) > 31)).any()
    assert mask[from_line(4) < 25].all()


def test_levelling_brings_the_midline_to_the_middle_row():
    mask = np.roll(from_line(8) < 25, 9, axis=0)
    levelled = prepare.level(prepare.Finger(mask * np.float32(100), mask)).mask
    for column in (15, 80, 145):
        assert np.flatnonzero(levelled[:, column]).mean() == pytest.approx(59.5, abs=0.6)


def test_flattening_removes_shading_along_the_finger_but_not_a_vein_across_it():
    picture = (60 + 40 * np.cos(Y / 5)) * np.where(np.abs(X - 80) < 2, 0.8, 1)
    flat = prepare.flatten(prepare.Finger(picture.astype(np.float32), EVERYWHERE)).picture
    assert np.abs(flat[:, :40] - 128).max() < 1
    assert flat[:, 80].max() < 100


@pytest.mark.parametrize("degrees", [0, 20, 45, 90, 135])
@pytest.mark.parametrize(("extractor", "reach_px"), [*zip(EXTRACTORS, [4.5, 1.5, 4], strict=True)])
def test_a_dark_line_is_found_where_it_was_drawn(extractor, reach_px, degrees):
    away = from_line(degrees)
    depth = 30 + (X + Y / 3) / 20
    inside = np.hypot(Y - 60, X - 80) < 50
    found = extractor(150 - depth * np.exp(-(away**2) / 8), inside)
    assert not found[~inside].any()
    assert (away[found] <= reach_px).mean() > 0.9
    assert (found & (away < 1)).sum() > 30


@pytest.mark.parametrize("extractor", EXTRACTORS)
def test_the_crest_of_a_bright_line_is_no_vein(extractor):
    found = extractor(100 + 40 * np.exp(-(from_line(0) ** 2) / 8), EVERYWHERE)
    assert found[60].mean() < 0.1


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_wide_line_recovers_the_whole_width(width):
    line = (Y >= 50) & (50 + width > Y)
    assert np.array_equal(patterns.wide_line(np.where(line, 90, 100), EVERYWHERE), line)


def test_maximum_curvature_finds_the_centre_whatever_the_width():
    for sigma in (1, 3, 6):
        depth = 30 + X / 8
        found = patterns.maximum_curvature(
            150 - depth * np.exp(-((Y - 47) ** 2) / (2 * sigma**2)), np.hypot(Y - 47, X - 80) < 40
        )
        assert set(np.nonzero(found)[0]) == {47}


def test_connecting_fills_a_gap_and_drops_a_speck():
    centres = np.zeros((9, 9), np.float32)
    centres[2, [1, 2, 4, 5]] = centres[7, 7] = 3
    joined = patterns.connect_centres(centres)
    assert (joined[2, 3], joined[7, 7]) == (3, 0)


def test_line_tracking_follows_its_seed():
    noise = np.random.default_rng(0).normal(128, 5, (120, 160))
    first, again, other = (patterns.line_tracking(noise, EVERYWHERE, seed=s) for s in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_median_is_of_the_positive_scores():
    assert list(patterns.binarise(np.array([0, 0, 0, 0, 0, 1, 2, 3.0]))) == [0] * 7 + [1]


@pytest.mark.parametrize("density", [0.05, 0.5])
def test_the_mismatch_ratio_is_equations_33_to_36(density):
    probe, reference = np.random.default_rng(0).random((2, 120, 160)) < density
    centre = reference[30:90, 16:144]
    windows = (probe[t : t + 60, s : s + 128] for t, s in product(range(61), range(33)))
    best = min(windows, key=lambda window: (window != centre).sum())
    expected = (best != centre).sum() / (best.sum() + centre.sum())
    packed = mismatch.pack(probe), mismatch.pack(reference)
    assert mismatch.mismatch_ratio(*packed) == pytest.approx(expected)
    both_ways = (expected + mismatch.mismatch_ratio(*packed[::-1])) / 2
    assert mismatch.mutual_mismatch(packed, packed) == pytest.approx(both_ways * (1 - np.eye(2)))


def test_the_mismatch_ratio_forgives_shifts_up_to_its_margins():
    pattern = np.random.default_rng(0).random((120, 160)) < 0.3

    def ratio(shift):
        moved = np.roll(pattern, shift, axis=(0, 1))
        return mismatch.mismatch_ratio(mismatch.pack(moved), mismatch.pack(pattern))

    assert ratio((30, -16)) == ratio((-30, 16)) == 0
    assert min(ratio((31, 0)), ratio((0, 17))) > 0.6
    assert mismatch.mismatch_ratio(*[mismatch.pack(~EVERYWHERE)] * 2) == 1
    with pytest.raises(BadInput):
        mismatch.pack(pattern.T)


def test_fourier_descriptors_of_a_circle_and_a_square():
    assert descriptors.fourier_descriptors(np.hypot(Y - 60, X - 80) < 40, 10).max() < 0.025
    square = descriptors.fourier_descriptors((abs(Y - 60) < 30) & (abs(X - 80) < 30), 10)
    # A square has only the harmonics -3, 5, -7..., falling off as their square.
    assert square == pytest.approx([0, 0, 0, 0, 1 / 9, 0, 0, 1 / 25, 0, 0], abs=1e-3)


def test_fourier_descriptors_ignore_place_turn_and_size():
    shape = blob()
    expected = descriptors.fourier_descriptors(shape, 10)
    for changed in (
        np.roll(shape, (20, -30), (0, 1)),
        np.rot90(shape),
        blob(scale=3),
    ):
        assert descriptors.fourier_descriptors(changed, 10) == pytest.approx(expected, abs=0.01)


def test_zernike_moments_are_equations_21_and_24():
    rows, columns = np.nonzero(blob())
    z = (columns - columns.mean() + 1j * (rows - rows.mean())) / 100
    expected = []
    for n in range(13):
        for m in range(n % 2, n + 1, 2):
            radial = sum(
                (-1) ** s
                * factorial(n - s)
                * abs(z) ** (n - 2 * s)
                / (factorial(s) * factorial((n + m) // 2 - s) * factorial((n - m) // 2 - s))
                for s in range((n - m) // 2 + 1)
            )
            moment = (radial * np.exp(-1j * m * np.angle(z))).sum() / 100**2
            expected.append(np.sqrt((n + 1) / np.pi) * abs(moment))
    assert descriptors.zernike_moments(blob(), 12) == pytest.approx(expected, abs=5e-4)


def test_zernike_moments_ignore_place_and_turn():
    shape = blob()
    expected = descriptors.zernike_moments(shape, 44)
    turned = resilience.rotate(shape.astype(np.uint8), 20) > 0
    for changed in (np.roll(shape, (20, -30), (0, 1)), turned):
        assert descriptors.zernike_moments(changed, 44) == pytest.approx(expected, abs=2e-3)


def test_the_local_binary_code_of_figure_3_9():
    window = np.array([[6, 5, 9], [7, 5, 8], [1, 4, 2]])
    assert descriptors.local_binary_codes(window).item() == 1 + 2 + 4 + 8 + 128 == 143


def test_the_local_binary_histogram_of_a_line():
    counts = descriptors.local_binary_patterns(Y == 60) * 118 * 158
    assert counts[[8 + 128, 255]] == pytest.approx([158, 117 * 158])


@pytest.mark.parametrize(("degrees", "expected_bin"), [(0, 4), (40, 6), (120, 1)])
def test_oriented_gradients_point_across_a_line(degrees, expected_bin):
    bins = descriptors.oriented_gradients(from_line(degrees) < 3).reshape(-1, 9).sum(axis=0)
    assert bins.argmax() == expected_bin


def test_global_binary_patterns_as_printed_read_lines_as_binary_numbers():
    pattern = np.array([[1, 0, 1], [0, 1, 1]], bool)
    numbers = descriptors.global_binary_patterns(pattern, doubling_px=1)
    assert numbers * [7, 7, 3, 3, 3] == pytest.approx([5, 6, 1, 2, 3])


def test_every_pixel_counts_in_a_global_binary_pattern():
    full = descriptors.global_binary_patterns(EVERYWHERE)
    assert full == pytest.approx(1)
    assert (full - descriptors.global_binary_patterns(X > 0))[:120].min() > 1e-3


def test_euclidean_and_chi_square():
    x, y = np.array([[1, 0, 3, 0.0]]), np.array([[3, 2, 3, 0.0]])
    assert distances.euclidean(x, y).item() == pytest.approx(minkowski(x[0], y[0], 2))
    assert distances.chi_square(x, y).item() == pytest.approx((4 / 4 + 4 / 2) / 2)


histograms = st.lists(st.integers(0, 9), min_size=7, max_size=7).filter(any)


@given(histograms, histograms)
def test_earth_movers_distance_solves_the_transport_problem(x, y):
    ground = np.minimum(np.abs(np.subtract.outer(range(7), range(7))), 2)
    sums = np.vstack([np.kron(np.eye(7), np.ones(7)), np.kron(np.ones(7), np.eye(7))])
    masses = np.concatenate([np.divide(x, sum(x)), np.divide(y, sum(y))])
    optimum = linprog(ground.ravel(), A_eq=sums, b_eq=masses).fun
    found = distances.earth_movers(np.array([x], float), np.array([y] * 20, float))
    assert found == pytest.approx(optimum, abs=1e-5)


def test_the_disturbances_are_as_large_as_they_say():
    dot = np.zeros((121, 161), np.uint8)
    dot[59:62, 129:132] = 255
    assert np.argwhere(resilience.translate(dot, 20)).mean(axis=0) == pytest.approx([60, 150])
    clockwise = [60 + 50 * np.sin(np.radians(20)), 80 + 50 * np.cos(np.radians(20))]
    assert np.argwhere(resilience.rotate(dot, 20)).mean(axis=0) == pytest.approx(clockwise, abs=0.6)
    for white, depth in ((255, np.uint8), (65535, np.uint16)):
        grey = np.full((200, 200), white // 2, depth)
        noisy = resilience.add_noise(grey, 0.001, np.random.default_rng(0))
        assert (noisy / white).var() == pytest.approx(0.001, rel=0.05)
