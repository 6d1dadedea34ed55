"""The chapter's functions against drawn figures, known properties and worked examples."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from skimage.filters import gabor_kernel

from fvdevice.lab.yang import codes, enhance, fusion, region
from fvdevice.sim.fingers import synthetic_finger

Y, X = np.mgrid[:180, :100]
VEIN = np.exp(-((X - 40) ** 2) / 8).astype(np.float32)


@pytest.mark.parametrize(("joint", "middle"), [(190, 110), (240, 135)])
def test_the_region_hangs_on_the_distal_joint(joint, middle):
    y, x = np.mgrid[:240, :320]
    light = 80 + 40 * np.exp(-((x - joint) ** 2) / 200) + 90 * np.exp(-((x - 40) ** 2) / 200)
    frame = np.where(abs(y - middle) < 60, light - 20 * (abs(y - middle) < 2), 10)
    found = region.from_frame(frame.astype(np.uint8))
    assert found.shape == (180, 100)
    assert found.mean(axis=1).argmax() == pytest.approx(120, abs=3)
    assert found.mean(axis=0).argmin() == pytest.approx(50, abs=3)
    assert found.min() > 0.2  # nothing but finger


def test_removing_scattering_undoes_most_of_a_known_veil():
    def contrast(picture):
        return 1 - picture[90, 40] / picture[90, 80]

    scene = 0.5 - 0.3 * VEIN
    hazy = scene * 0.3 + 0.7
    assert contrast(hazy) < 0.2 * contrast(scene)
    assert contrast(enhance.remove_scattering(hazy)) > contrast(scene)


def test_gamma_lifts_shadows_tames_highlights_and_keeps_order():
    levels = np.linspace(0, 1, 101)
    corrected = enhance.correct_gamma(levels)
    assert (np.diff(corrected) > 0).all()
    assert (corrected[1:50] > levels[1:50]).all()
    assert (corrected[51:100] < levels[51:100]).all()


def test_enhancing_evens_the_light_and_makes_a_vein_brightest():
    noise = np.random.default_rng(0).normal(0, 0.002, Y.shape)
    found = enhance.enhance(0.3 + 0.4 * Y / 180 - 0.05 * VEIN + noise)
    assert found[10:-10, 40].min() > 0.9
    assert found[20:60].mean() == pytest.approx(found[120:160].mean(), abs=0.1)


@pytest.mark.parametrize("scale", [1, 2, 3, 4])
def test_the_bank_is_scikit_images_even_gabor_less_its_dc(scale):
    bank, sigma = codes.gabor_bank(scale), codes.SIGMAS_PX[scale]
    frequency = np.sqrt(np.log(2) / 2) / np.pi * 5 / 3 / sigma  # equation 6 at two octaves
    assert len(bank) == 8
    for k, kernel in enumerate(bank):
        theirs = gabor_kernel(frequency, k * np.pi / 8, bandwidth=2, n_stds=6)
        middle = slice(len(theirs) // 2 - 4 * sigma, len(theirs) // 2 + 4 * sigma + 1)
        even = theirs.real - theirs.real.sum() * abs(theirs)
        assert kernel == pytest.approx(even[middle, middle], abs=1e-4 * even.max())
        assert abs(kernel.sum()) < 1e-3


@pytest.mark.parametrize("k", range(8))
def test_each_filter_answers_to_its_own_orientation(k):
    wave = np.cos((X * np.cos(k * np.pi / 8) + Y * np.sin(k * np.pi / 8)) / 2).astype(np.float32)
    assert np.abs(codes.gabor_responses(wave, 3))[:, 40:140, 30:70].sum(axis=(1, 2)).argmax() == k


def test_block_deviations_restore_the_missing_absolute_value():
    responses = np.zeros((8, 180, 100))
    responses[5, 20:25, 70:80], responses[5, 25:30, 70:80] = -1, 5
    expected = np.zeros((18, 10, 8))
    expected[2, 7, 5] = 2
    assert codes.block_deviations(responses) == pytest.approx(expected)


def test_local_codes_are_lengths_and_global_codes_are_angles():
    deviations = np.array([[[3, 0], [2, 2], [0, 5.0]]])
    assert codes.local_code(deviations) == pytest.approx([3, np.sqrt(8), 5])
    assert codes.global_code(deviations) == pytest.approx([np.pi / 4] * 2)


def test_the_cosine_distance_is_scipys():
    a, b = np.random.default_rng(0).random((2, 4, 9))
    assert codes.cosine_distance(a, b) == pytest.approx(cdist(a, b, "cosine"))


masses = st.tuples(st.floats(0, 1), st.floats(0, 0.99)).map(
    lambda drawn: fusion.Mass(drawn[0] * drawn[1], (1 - drawn[0]) * drawn[1])
)


@given(masses, masses)
def test_combining_is_dempsters_rule_over_sets(a, b):
    def by_set(mass):
        sets = map(frozenset, ("s", "d", "sd"))
        return list(zip(sets, (mass.same, mass.different, mass.either), strict=True))

    met = [(x & y, p * q) for (x, p), (y, q) in product(by_set(a), by_set(b))]
    agreed = sum(mass for common, mass in met if common)
    both = fusion.combine(a, b)
    assert both.belief == pytest.approx(sum(m for c, m in met if c == {"s"}) / agreed)
    assert both.plausibility == pytest.approx(sum(m for c, m in met if "s" in c) / agreed)


def test_a_fitted_mass_model_gives_the_posterior_of_two_normal_distributions():
    noise = np.random.default_rng(0).normal(0, 1, 50_000)
    model = fusion.MassModel.fit(2 + noise, 6 + noise)
    mass = model.mass(np.array([3.5]))
    assert mass.same / mass.different == pytest.approx(np.exp((2.5**2 - 1.5**2) / 2), rel=0.05)
    assert mass.either == pytest.approx(2 * 0.0228, abs=0.005)


def test_fusion_accepts_a_finger_and_rejects_a_stranger():
    frame = synthetic_finger(1)
    own, again, stranger = (
        codes.fvcodes(enhance.enhance(enhance.remove_scattering(region.from_frame(picture))))
        for picture in (frame, np.roll(frame, (6, 8), (0, 1)), synthetic_finger(2))
    )
    assert [len(code) for code in own] == [180, 180, 162, 162]
    mass = fusion.fuse([own], [again, stranger])
    assert mass.accepted.tolist() == [[True, False]]
    assert (mass.belief < mass.plausibility).all()
