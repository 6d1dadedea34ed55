import struct

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fvdevice.errors import BadInput
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.vein.pictures import decode_picture, read_picture, tip_to_right

FINGER = synthetic_finger(1)


def encoded(picture, suffix=".png"):
    return cv2.imencode(suffix, picture)[1].tobytes()


@pytest.mark.parametrize("suffix", [".png", ".bmp", ".tif"])
def test_a_colour_file_reads_as_its_grey(tmp_path, suffix):
    path = tmp_path / f"doigt é 1{suffix.upper()}"
    path.write_bytes(encoded(np.dstack([FINGER] * 3), suffix))
    assert np.array_equal(read_picture(path), FINGER)


@pytest.mark.parametrize("suffix", [".png", ".pgm", ".tif"])
def test_sixteen_bits_are_kept(suffix):
    deep = FINGER.astype(np.uint16) * 250
    assert np.array_equal(decode_picture(encoded(deep, suffix)), deep)


@pytest.mark.parametrize("side", [6000, 60_000])
def test_a_huge_picture_is_refused_from_its_header(side):
    bmp = encoded(FINGER, ".bmp")
    with pytest.raises(BadInput, match="megapixels"):
        decode_picture(bmp[:18] + struct.pack("<ii", side, side) + bmp[26:])


@given(st.sampled_from([".png", ".bmp", ".pgm"]), st.integers(0, 2000))
def test_a_file_cut_short_is_refused(suffix, length):
    with pytest.raises(BadInput, match="damaged"):
        decode_picture(encoded(FINGER, suffix)[:length])


def test_errors_name_the_cause(tmp_path):
    with pytest.raises(BadInput, match=r"absent\.png"):
        read_picture(tmp_path / "absent.png")
    with pytest.raises(BadInput, match="sideways"):
        tip_to_right(FINGER, "sideways")
