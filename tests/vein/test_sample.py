import cv2
import numpy as np
import pytest

from fvdevice.errors import BadInput
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.vein.sample import MAX_PICTURE_BYTES, Poor, rebuild, stages, take_sample
from fvdevice.vein.template import Template, compare, extract
from harness.pictures import X, grey, noisy

FINGER = synthetic_finger(1)


@pytest.mark.parametrize(
    ("picture", "hint"),
    [
        (FINGER // 30, "too_dark"),
        (noisy(FINGER / 8, 7), "too_dark"),
        (grey(FINGER * 4.0), "too_bright"),
        (np.minimum(FINGER, 65), "too_bright"),
        (cv2.GaussianBlur(FINGER, (0, 0), 5), "hold_still"),
        (cv2.blur(FINGER, (1, 25)), "hold_still"),
        (grey(FINGER * (1 + 0.1 * np.sin(X / 3))), "clean_window"),
        (noisy(FINGER, 30), "no_veins"),
        (FINGER[::16, ::16], "too_small"),
        (np.full_like(FINGER, 90), "no_finger"),
    ],
)
def test_a_poor_picture_gets_its_hint(picture, hint):
    assert take_sample(picture) == Poor(hint)


@pytest.mark.parametrize(
    ("picture", "hint"),
    [
        (FINGER, None),
        (noisy(FINGER / 8, 2), "too_dark"),
        (np.minimum(FINGER, 92), "too_bright"),
        (noisy(FINGER, 16), "no_veins"),
        (cv2.GaussianBlur(FINGER, (0, 0), 4), "hold_still"),
    ],
)
def test_a_weak_picture_is_worth_a_try_and_knows_its_weakness(picture, hint):
    assert take_sample(picture).weakness == hint


def test_a_sample_has_the_template_that_extract_gives():
    sample = take_sample(FINGER)
    assert sample.template == extract(FINGER)
    assert 1 >= sample.quality > take_sample(noisy(FINGER, 8)).quality > 0


@pytest.mark.parametrize(
    ("picture", "cropped"),
    [
        (FINGER, False),
        (noisy(FINGER, 10), False),
        (FINGER // 4, False),
        (noisy(np.pad(FINGER, ((100, 140), (200, 120))), 3), False),
        (FINGER[90:180], True),
    ],
)
def test_the_stored_picture_is_small_and_gives_the_code_again(picture, cropped):
    code, stored = take_sample(picture, cropped=cropped).pack()
    assert len(stored) <= MAX_PICTURE_BYTES
    assert compare(Template.from_bytes(code), Template.from_bytes(rebuild(stored))) > 0.7


def test_a_picture_from_a_later_release_is_refused():
    _, stored = take_sample(FINGER).pack()
    with pytest.raises(BadInput, match="later release"):
        rebuild(b"\x02" + stored[1:])


def test_each_stage_is_a_picture():
    pictures = stages(FINGER)
    assert list(pictures) == ["frame", "outline", "unrolled", "flattened", "code"]
    assert all(p.dtype == np.uint8 and p.ndim == 2 and p.std() > 5 for p in pictures.values())


@pytest.mark.parametrize("seed", range(4))
def test_glare_is_known_even_after_the_light_has_been_evened_out(seed):
    clipped = np.minimum(synthetic_finger(seed) * 3.5, 255)
    found = take_sample(noisy(0.4 * clipped * (1 + 0.1 * np.sin(X / 40)), 0.5))
    assert (found.hint if isinstance(found, Poor) else found.weakness) == "too_bright"


def test_a_finger_that_lies_across_the_frame_is_not_found():
    for seed in range(6):
        tip_in_view = np.pad(synthetic_finger(seed)[::2, ::2], ((100, 100), (0, 80)), "linear_ramp")
        assert take_sample(np.rot90(tip_in_view, -1).copy()) == Poor("no_finger")
