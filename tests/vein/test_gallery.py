from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fvdevice.errors import BadInput
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.vein import gallery as module
from fvdevice.vein.gallery import Candidate, Gallery
from fvdevice.vein.template import compare, extract
from harness.pictures import moved


@cache
def template(seed, placement=0):
    return extract(synthetic_finger(seed, placement))


def crowd(fingers):
    gallery = Gallery()
    for n in range(fingers):
        gallery.add(f"crowd-{n}", "index", [template(100 + n % 40)] * 3)
    return gallery


def test_a_finger_scores_as_its_best_sample():
    gallery, probe = crowd(5), template(1, 3)
    samples = [template(1, n) for n in range(3)]
    gallery.add("alice", "index", samples)
    found = gallery.search(probe, limit=4)
    assert found[0] == Candidate("alice", "index", max(compare(probe, s) for s in samples))
    assert [c.score for c in found] == sorted((c.score for c in found), reverse=True)
    assert (len(found), len(gallery), gallery.samples) == (4, 6, 18)
    assert gallery.verify(probe, "alice") == found[:1]
    assert gallery.verify(probe, "nobody") == Gallery().search(probe) == []


def test_the_sketches_find_a_finger_on_any_page_after_any_removal():
    gallery = crowd(3000)
    for seed in range(6):
        gallery.add(f"user-{seed}", "index", [template(seed)])
    probes = [extract(moved(synthetic_finger(s, 1), slide_px=16 * s - 40)) for s in range(6)]
    for gone in range(0, 3000, 500):
        assert [gallery.search(p)[0].user for p in probes] == [f"user-{s}" for s in range(6)]
        gallery.remove(f"crowd-{gone}")


def test_a_removed_finger_leaves_no_sketch_behind():
    gallery = crowd(3)
    for n in (1, 0, 2):
        gallery.remove(f"crowd-{n}")
    assert not np.any(gallery._pages)


def test_a_bad_addition_changes_nothing():
    gallery = crowd(1)
    for templates in ([], [b"bytes"]):
        with pytest.raises(BadInput):
            gallery.add("crowd-0", "index", templates)
    assert gallery.samples == 3


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.sampled_from([None, "x", "y"]), st.integers(0, 3))
    )
)
def test_the_gallery_follows_any_history(history):
    gallery, expected = Gallery(), {}
    for user, finger, count in history:
        if finger and count:
            seed = ord(user) * 2 + ord(finger)
            gallery.add(user, finger, [template(seed)] * count)
            expected[user, finger] = seed, count
        else:
            gallery.remove(user, finger)
            gone = [(user, name) for name in "xy" if finger in (None, name)]
            expected = {name: value for name, value in expected.items() if name not in gone}
    assert (len(gallery), gallery.samples) == (len(expected), sum(n for _, n in expected.values()))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "SHORTLIST", 1)
        for name, (seed, _) in expected.items():
            (found,) = gallery.search(template(seed, 1), limit=1)
            assert (found.user, found.finger) == name
