import pytest

from fvdevice.api.folders import find_fingers
from fvdevice.errors import BadInput
from tests.lab.test_dataset import touch

INDEX = "right-index"
ZOE = "zoe/left-ring/1.png"


def outcomes(folder, finger=None):
    return [
        (found.user, found.finger, found.problem and found.problem.reason)
        for found in find_fingers(folder, finger)
    ]


@pytest.mark.parametrize(
    ("pattern", "finger"),
    [
        ("alice/right-index/{}.png", None),
        ("sales/alice/Right_Index/{}.PNG", None),
        ("alice/right/index_{}.bmp", None),
        ("alice/RIGHT HAND/Index {}.BMP", None),
        ("alice/right/index/{}.png", None),
        ("alice/right_index {}.png", None),
        ("alice/right-index/{}.png", "left-ring"),
        ("alice/{}.png", "Right Index"),
        ("alice/IMG_{}.jpg", INDEX),
    ],
)
def test_each_layout_gives_its_first_three_pictures_among_litter(tmp_path, pattern, finger):
    names = [pattern.format(number) for number in (1, 2, 10, 11)]
    first = tmp_path / names[0]
    litter = [first.with_name("Thumbs.db"), first.with_name(f"._{first.name}"), "notes.txt"]
    touch(tmp_path, *names, *litter, f"__MACOSX/{names[0]}", f".Trash/{names[0]}")
    (found,) = find_fingers(tmp_path, finger)
    assert (found.user, found.finger, found.problem) == ("alice", INDEX, None)
    assert found.files == [tmp_path / name for name in names[:3]]


def test_the_folder_may_be_one_persons(tmp_path):
    touch(tmp_path, "alice/right-index/1.png", "alice/left/ring_1.png", "bob/1.png")
    assert outcomes(tmp_path / "alice") == [("alice", "left-ring", None), ("alice", INDEX, None)]
    assert outcomes(tmp_path / "bob", INDEX) == [("bob", INDEX, None)]


def test_letter_case_tells_people_apart_and_not_fingers(tmp_path):
    touch(tmp_path, "Jo/Right/INDEX_1.png", "Jo/right/index_2.png", "jo/right-index/1.png")
    fingers = find_fingers(tmp_path, None)
    assert {(f.user, len(f.files), f.problem) for f in fingers} == {
        ("Jo", 2, None),
        ("jo", 1, None),
    }


@pytest.mark.parametrize(
    ("first", "second", "finger"),
    [
        ("sales/john/right-index", "it/john/right-index", None),
        ("sales/john/right-index", "it/john/left-ring", None),
        ("alice/scans/right-index", "bob/scans/right-index", None),
        ("alice/scans", "bob/scans", INDEX),
        ("sales/john", "it/john/left-ring", INDEX),
        ("Jos\u00e9/right-index", "Jose\u0301/left-ring", None),
        ("john/right-index", "john /left-ring", None),
    ],
)
def test_two_folders_never_make_one_user(tmp_path, first, second, finger):
    touch(tmp_path, f"{first}/1.png", f"{second}/1.png", ZOE)
    *clashing, other = find_fingers(tmp_path, finger)
    assert [found.problem.reason for found in clashing] == ["ambiguous_folder"] * 2
    for found in clashing:
        assert all(
            str(tmp_path / p.split("/")[0]) in found.problem.message for p in (first, second)
        )
    assert (other.user, other.problem) == ("zoe", None)


@pytest.mark.parametrize(
    "names",
    [
        ["staff/right-index/alice/1.png", "staff/right-index/bob/1.png"],
        ["staff/right-index/alice_1.png", "staff/right-index/bob_1.png"],
        ["staff/001_01.png", "staff/002_01.png"],
        ["staff/index_4.png", "staff/ring_5.png"],
        ["staff/left.png", "staff/RIGHT.png"],
        ["staff/1.png", "staff/right-index/1.png"],
        ["staff/right-index-old/1.png", "staff/right-index/1.png"],
    ],
)
def test_several_fingers_are_never_taken_as_one(tmp_path, names):
    touch(tmp_path, *names, ZOE)
    assert outcomes(tmp_path, INDEX) == [
        ("staff", INDEX, "ambiguous_folder"),
        ("zoe", "left-ring", None),
    ]


def test_poses_times_and_copies_are_one_finger(tmp_path):
    poses = [f"a/right-index/{pose}.png" for pose in ("left", "middle", "right")]
    times = ["b/20260101_120001.png", "b/20260102_120001.png"]
    touch(tmp_path, *poses, *times, "c/right/index_1.bmp", "c/right/index_1 - Copy.bmp")
    assert outcomes(tmp_path, INDEX) == [(user, INDEX, None) for user in "abc"]


@pytest.mark.parametrize("shared", ["", "right-index", "right-index/1.png"])
def test_people_who_share_pictures_by_a_link_are_both_refused(tmp_path, shared):
    touch(tmp_path, "bob/right-index/1.png", ZOE)
    link = tmp_path / "alice" / shared
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(tmp_path / "bob" / shared)
    refused = [(user, INDEX, "ambiguous_folder") for user in ("alice", "bob")]
    assert outcomes(tmp_path) == [*refused, ("zoe", "left-ring", None)]


def test_links_are_followed_but_not_round_in_circles(tmp_path):
    touch(tmp_path, "elsewhere/right-index/1.png", f"staff/{ZOE}")
    (tmp_path / "staff/alice").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "staff/zoe/all").symlink_to(tmp_path / "staff")
    assert outcomes(tmp_path / "staff") == [("alice", INDEX, None), ("zoe", "left-ring", None)]


def test_a_finger_or_person_without_pictures_is_reported(tmp_path):
    touch(tmp_path, "a/right-index/1.heic", "c/1.gif", ZOE, "zoe/papers/consent.pdf")
    (tmp_path / "b").symlink_to(tmp_path / "unmounted")
    zoe = ("zoe", "left-ring", None)
    assert outcomes(tmp_path) == [("a", INDEX, "no_samples"), ("b", "", "no_samples"), zoe]
    assert outcomes(tmp_path, INDEX) == [*((user, INDEX, "no_samples") for user in "abc"), zoe]


def test_a_picture_that_names_no_finger_costs_nobody_else(tmp_path):
    touch(tmp_path, "it/zoe/portrait.png", ZOE)
    assert outcomes(tmp_path) == [("zoe", "", "bad_finger"), ("zoe", "left-ring", None)]
    with pytest.raises(BadInput, match="No fingers were found"):
        find_fingers(tmp_path / "it", None)


def test_a_clash_of_many_has_a_short_message(tmp_path):
    touch(tmp_path, *(f"{number}/scans/1.png" for number in range(50)))
    fingers = find_fingers(tmp_path, INDEX)
    assert ["and 45 more" in found.problem.message for found in fingers] == [True] * 50
