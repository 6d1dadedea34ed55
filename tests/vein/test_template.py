import pickle

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from fvdevice.access.threshold import prior_threshold
from fvdevice.errors import BadInput
from fvdevice.lab.dataset import find_dataset
from fvdevice.lab.metrics import Trials
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.vein.outline import finger_mask
from fvdevice.vein.pictures import read_picture
from fvdevice.vein.template import Template, Unusable, compare, encode, extract, score_matrix
from fvdevice.vein.unroll import locate, unroll
from harness.pictures import X, Y, fingerless, grey, moved, noisy

DOOR = prior_threshold(1e-5, 1000)


def backlit(picture):
    return np.where(finger_mask(picture), picture // 2, 230).astype(np.uint8)


CHANGES = {
    "turned": lambda p: moved(p, degrees=20),
    "turned back": lambda p: moved(p, degrees=-25),
    "slid": lambda p: moved(p, slide_px=40),
    "slid back": lambda p: moved(p, slide_px=-40),
    "noisy": lambda p: noisy(p, 8),
    "dim": lambda p: p // 4,
    "small": lambda p: cv2.resize(p, (160, 120), interpolation=cv2.INTER_AREA),
    "large": lambda p: cv2.resize(p, (1600, 1200)),
    "in a corner": lambda p: np.pad(p, ((10, 230), (300, 20))),
    "padded with its own edge": lambda p: np.pad(p, ((60, 180), (250, 70)), "edge"),
    "in a white surround": lambda p: np.pad(p, 100, constant_values=250),
    "in a thin grey border": lambda p: np.pad(p, 20, constant_values=120),
    "far away": lambda p: np.pad(p, ((240, 240), (320, 320))),
    "washed out": lambda p: grey(0.2 * p + 150),
    "against the light": backlit,
}
FORMS = {
    "colour": lambda p: np.dstack([p] * 3),
    "colour and alpha": lambda p: np.dstack([p] * 3 + [np.full_like(p, 255)]),
    "one channel": lambda p: p[..., None],
    "16 bits": lambda p: p.astype(np.uint16) * 257,
    "12 bits in 16": lambda p: p.astype(np.uint16) * 16,
    "big-endian": lambda p: (p.astype(np.uint16) * 257).astype(">u2"),
    "0 to 1": lambda p: p / 255,
    "int64": lambda p: p.astype(np.int64),
    "column-major": np.asfortranarray,
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_finger_is_known_however_it_lies(change):
    references = [extract(synthetic_finger(seed)) for seed in range(4)]
    probes = [extract(CHANGES[change](synthetic_finger(seed, 1))) for seed in range(4)]
    assert np.array_equal(score_matrix(probes, references) > DOOR, np.eye(4))


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_the_array_does_not_matter(form):
    picture = synthetic_finger(1)
    template = extract(picture)
    assert compare(extract(FORMS[form](picture)), template) > 0.97 * compare(template, template)


@pytest.mark.parametrize(("tip", "turns"), [("up", 1), ("left", 2), ("down", 3)])
def test_the_tip_may_point_any_way(tip, turns):
    picture = synthetic_finger(1)
    assert extract(np.rot90(picture, turns), tip=tip) == extract(picture)


def test_crops_match_crops():
    first, second = (
        [extract(synthetic_finger(seed, n)[90:180, 20:280], cropped=True) for seed in range(4)]
        for n in (0, 1)
    )
    assert np.array_equal(score_matrix(first, second) > DOOR, np.eye(4))


def test_compare_is_symmetric_and_agrees_with_the_matrix():
    templates = [extract(synthetic_finger(seed // 2, seed)) for seed in range(6)]
    scores = score_matrix(templates, templates)
    assert np.array_equal(scores, scores.T)
    assert scores.tolist() == [[compare(a, b) for b in templates] for a in templates]
    assert score_matrix([], templates).shape == (0, 6)


@pytest.mark.parametrize("seed", range(12))
def test_a_frame_without_a_finger_gives_no_template(seed):
    for name, frame in fingerless(seed).items():
        with pytest.raises(ValueError, match=r"no_finger|no_veins|too_|hold_still"):
            extract(frame)
            pytest.fail(name)


@pytest.mark.parametrize("name", ["black", "white", "grey", "noise", "gradient", "texture 1"])
def test_nor_does_it_as_a_crop(name):
    with pytest.raises(Unusable):
        extract(fingerless(1)[name], cropped=True)


def test_fingers_lost_in_the_same_glare_do_not_match_on_what_is_left():
    def glaring(seed):
        picture = synthetic_finger(seed)
        picture[:, :170][finger_mask(picture)[:, :170]] = 200
        return encode(locate(np.minimum(picture, 200), cropped=False))[0]

    templates = [glaring(seed) for seed in range(12)]
    assert np.triu(score_matrix(templates, templates), 1).max() < prior_threshold(1e-4, 1)


@settings(max_examples=150)
@given(
    arrays(st.sampled_from(list("BHhfd?")), array_shapes(min_dims=0, max_dims=3, max_side=70)),
    st.booleans(),
)
def test_any_array_gives_a_template_or_a_reason(array, cropped):
    try:
        template = extract(array, cropped=cropped)
    except Unusable as error:
        assert error.reason
    else:
        assert np.isfinite(compare(template, template))


def test_a_template_survives_storage_and_damage_is_refused():
    template = extract(synthetic_finger(1))
    data = template.to_bytes()
    assert Template.from_bytes(data) == pickle.loads(pickle.dumps(template)) == template
    no_weight = data[:-8] + np.float32("nan").tobytes() + data[-4:]
    for damaged in (b"", data[:-1], data[:-4] + b"\x63\0\0\0", no_weight):
        with pytest.raises(BadInput):
            Template.from_bytes(damaged)


def test_the_mask_covers_the_finger_at_any_size():
    rows = np.arange(240)[:, None]
    finger = np.abs(rows - 130) < np.linspace(70, 50, 320)
    for size in ((160, 120), (320, 240), (640, 480)):
        picture = cv2.resize(noisy(10 + 100 * finger, 1), size)
        assert (finger_mask(picture) == (picture > 60)).mean() > 0.975


def test_real_fingers_are_told_apart(sdumla):
    dataset = find_dataset(sdumla).sample(360)
    templates = [extract(read_picture(sdumla / path)) for path in dataset.paths]
    assert Trials.of_matrix(score_matrix(templates, templates), dataset.fingers).eer() < 0.002


def rows_of(picture):
    rows = np.flatnonzero(finger_mask(picture).any(axis=1))
    return rows[0], rows[-1]


def in_a_lit_housing(picture):
    housing = np.tile(np.linspace(170, 250, 520).astype(np.uint8), (440, 1))
    housing[100:340, 100:420] = picture
    return housing


def with_its_tip(picture, ground):
    """Every finger gets the same tip, in the same place."""
    top, bottom = rows_of(picture)
    beyond = np.maximum(X - 230, 0) ** 2 + ((Y - (top + bottom) / 2) * (X > 230)) ** 2 > 62**2
    finger = cv2.GaussianBlur((finger_mask(picture) & ~beyond).astype("f4"), (0, 0), 1)
    return grey(finger * picture + (1 - finger) * ground)


def between_dark_bands(picture):
    return grey(picture * np.where((X < 30) | (X > 285), 0.15, 1))


SCANNERS = {
    "cut to its outline": lambda p: p[rows_of(p)[0] + 3 : rows_of(p)[1] - 2],
    "leaving the frame": lambda p: p[rows_of(p)[0] + 25 :],
    "leaving it aslant": lambda p: moved(p, degrees=9)[: rows_of(p)[1] - 8],
    "in a lit housing": in_a_lit_housing,
    "tip on a dark ground": lambda p: with_its_tip(p, 12),
    "tip on a white ground": lambda p: with_its_tip(p // 2, 255),
    "between dark bands": between_dark_bands,
}


@pytest.mark.parametrize("scanner", SCANNERS)
def test_the_finger_is_found_on_any_scanner_and_what_all_fingers_share_is_not_coded(scanner):
    first, second = (
        [extract(SCANNERS[scanner](synthetic_finger(seed, n))) for seed in range(10)]
        for n in (0, 1)
    )
    scores = score_matrix(first, second)
    strangers = scores[~np.eye(10, dtype=bool)]
    assert scores.diagonal().min() > DOOR and strangers.max() < 0.3 and strangers.mean() < 0.2


@pytest.mark.parametrize(
    ("widen", "lengthen", "shear"), [(0.85, 1, 0), (1.18, 1, 0), (1, 0.85, 0), (1, 1, 0.09)]
)
def test_a_crop_is_known_at_another_scale_or_shear(widen, lengthen, shear):
    def crop(seed, placement, move):
        picture = synthetic_finger(seed, placement)
        move = np.column_stack([move, [160, 135] - np.dot(move, [120, 40])])
        return extract(
            cv2.warpAffine(picture, move, (240, 80), flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR),
            cropped=True,
        )

    for seed in range(4):
        changed = crop(seed, 0, [[lengthen, 0], [shear, widen]])
        assert compare(crop(seed, 0, np.eye(2)), changed) > 0.6


def test_only_what_is_clipped_is_taken_for_glare():
    dim = grey(synthetic_finger(1) * (0.3 + 0.4 * np.exp(-(((X - 200) / 70) ** 2))))
    assert unroll(locate(dim, cropped=False)).glare == 0
    assert unroll(locate(np.minimum(dim, 60), cropped=False)).glare > 0.05


@pytest.mark.parametrize("degrees", [-14, 14])
def test_a_crop_that_was_cut_askew_is_cut_again_along_the_side_that_it_shows(degrees):
    for seed in range(4):
        picture = synthetic_finger(seed)
        askew = moved(picture, degrees)[70:160, 40:280]
        level = extract(picture[90:180, 40:280], cropped=True)
        assert compare(extract(askew, cropped=True), level) > 0.45
