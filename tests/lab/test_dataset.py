from pathlib import Path

import pytest

from fvdevice.errors import BadInput
from fvdevice.lab import dataset
from fvdevice.lab.dataset import find_dataset


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def test_a_fresh_sdumla_download(tmp_path):
    top = "SDUMLA-HMT/Finger Vein Database"
    pictures = [
        f"{top}/001/left/index_1.bmp",
        f"{top}/001/left/INDEX_2.BMP",
        f"{top}/001/left/ring_1.bmp",
        f"{top}/001/Right/index_1.bmp",
        f"{top}/001/right/Index_2.Bmp",
        f"{top}/002/left/index_1.bmp",
    ]
    strays = ["SDUMLA-HMT/logo.png", f"{top}/001/left/index_1 - Copy.bmp"]
    litter = [
        f"{top}/001/left/Thumbs.db",
        f"{top}/001/left/._index_1.bmp",
        f"__MACOSX/{top}/001/left/index_1.bmp",
        ".Trash/003/left/index_1.bmp",
        "readme.txt",
    ]
    found = find_dataset(touch(tmp_path, *pictures, *strays, *litter))
    assert list(map(str, found.paths)) == pictures
    assert list(found.fingers) == [0, 0, 1, 2, 2, 3]
    assert list(found.people) == [0, 0, 0, 0, 0, 1]
    assert set(map(str, found.passed_over)) == set(strays)


@pytest.mark.parametrize(("start", "fingers"), [("001", [0, 0, 1, 2]), ("001/left", [0, 0, 1])])
def test_a_part_of_sdumla(tmp_path, start, fingers):
    names = ["left/index_1.bmp", "left/index_2.bmp", "left/ring_1.bmp", "right/ring_1.bmp"]
    touch(tmp_path / "001", *names)
    found = find_dataset(tmp_path / start)
    assert list(found.fingers) == fingers


def test_one_folder_a_finger_in_natural_order(tmp_path):
    names = ["set/a b/2.png", "set/a b/10.png", "set/b/1.jpg", "set/b/2.JPG"]
    found = find_dataset(touch(tmp_path, *names, "cover.png"))
    assert list(map(str, found.paths)) == names
    assert list(found.fingers) == list(found.people) == [0, 0, 1, 1]
    assert found.passed_over == [Path("cover.png")]


def test_links_are_followed_but_not_round_in_circles(tmp_path):
    touch(tmp_path, "set/a/1.png", "set/a/2.png", "elsewhere/1.png")
    (tmp_path / "set/b").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "set/a/again").symlink_to(tmp_path / "set")
    assert list(find_dataset(tmp_path / "set").fingers) == [0, 0, 1]


def test_a_folder_that_is_linked_twice_counts_once(tmp_path):
    touch(tmp_path, "a/1.png", "a/2.png", "b/1.png")
    (tmp_path / "c").symlink_to(tmp_path / "a")
    found = find_dataset(tmp_path)
    assert list(found.fingers) == [0, 0, 1]
    assert found.passed_over == [Path("c/1.png"), Path("c/2.png")]


@pytest.mark.parametrize(
    "names", [[], ["1.png", "2.png"], ["a/1.png", "a/2.png"], ["a/1.png", "b/1.png"]]
)
def test_nothing_to_compare_names_the_layouts(tmp_path, names):
    with pytest.raises(BadInput, match=r"SDUMLA's layout .* one folder a finger"):
        find_dataset(touch(tmp_path, *names))


def test_too_many_pictures(tmp_path, monkeypatch):
    monkeypatch.setattr(dataset, "MAX_PICTURES", 2)
    with pytest.raises(BadInput, match="over 2 pictures"):
        find_dataset(touch(tmp_path, "a/1.png", "a/2.png", "b/1.png"))


def test_a_sample_keeps_whole_fingers(tmp_path):
    touch(tmp_path, *(f"{finger}/{n}.png" for finger in range(10) for n in range(3)))
    sample = find_dataset(tmp_path).sample(6)
    assert [path.parent.name for path in sample.paths] == list("000555")
    assert list(sample.fingers) == [0, 0, 0, 1, 1, 1]
