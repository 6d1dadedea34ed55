import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from fvdevice.config import Config, load_config, shipped
from fvdevice.errors import BadInput

CLEAN = "door: Büro\ncamera:\n  format: GREY\n  gain: 403\nmatching:\n  risk: 0.0001\n"


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "fvdevice.yaml"

    def load(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(path)

    return load


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("GREY", "grey").replace("camera", "Camera"),
        CLEAN.replace("ü", "u\u0308"),
        CLEAN.replace("0.0001", "1e-4"),
        CLEAN.replace("0.0001", "'.0001'  # quoted"),
        CLEAN.replace("403", "0403"),
        CLEAN.replace("403", "403.0"),
        f"---\n{CLEAN}simulated: No\nboard:\n",
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(load, saved):
    config = load(saved)
    assert config == load(CLEAN)
    assert (config.door, config.camera.gain, config.matching.risk) == ("Büro", 403, 1e-4)


@pytest.mark.parametrize("name", ["no", "22:30", "0403", "null"])
def test_a_name_stays_text(load, name):
    assert load(f"door: {name}").door == name


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("\nmatching:\n  rsik: 1e-4", "line 3: matching.rsik is not a setting. Did you mean risk?"),
        ("hue: blue", "hue is not a setting. Use device, door"),
        ("door: a\nDoor: b", "line 2: Door is given twice. Keep one"),
        ("matching: {risk: .nan}", "matching.risk cannot be '.nan'. Give a number from 1e-09"),
        ("matching: {risk: NaN}", "matching.risk cannot be 'NaN'"),
        ("matching: {risk: 0.5}", "matching.risk cannot be '0.5'"),
        ("matching:\n  risk: 0,001", "without commas or units"),
        ("camera: {fps: 29.97}", "Give a whole number from 5 to 240"),
        ("audit: {keep_days: 1.000}", "may mean 1 or 1000"),
        ("camera: {format: RGB}", "Use one of grey, mjpg"),
        ("camera: 0", "camera must hold `key: value` lines"),
        ("door: [a, b]", "door takes one value"),
        ("door:", "door is empty"),
        ("camera:\n\tfps: 30", "not tabs or no-break spaces"),
        ("", "holds no settings"),
        ("door: Büro".encode("latin-1"), "Save it as UTF-8"),
        ("#" * 70_000, "over 64 KiB"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_mistake_is_refused_with_file_key_and_remedy(load, content, complaint):
    with pytest.raises(BadInput, match=f"fvdevice.yaml.*{re.escape(complaint)}"):
        load(content)


_WORDS = ["camera", "fps", "state_dir", "risk", "matching", ": ", "\n", "  ", "- ", "&a ", "*a"]


@given(st.lists(st.sampled_from([*_WORDS, *"~{}[]!?'0x.", "\\0", '"', "inf"]), max_size=14))
def test_any_text_is_read_or_refused(load, words):
    with suppress(BadInput):
        assert 0 < load("".join(words)).matching.risk <= 0.01


def test_the_example_shows_every_setting_at_its_default(load):
    example = (shipped("configs") / "fvdevice.yaml").read_text()
    uncommented = re.sub(r"(?m)^( *)# ([a-z_]+: \S+)$", r"\1\2", example)
    assert load(uncommented) == load(example)
    for section in structs.asdict(Config()).values():
        for key in getattr(section, "__struct_fields__", ()):
            assert f"\n  {key}: " in uncommented


@pytest.mark.parametrize("name", ["simulated.yaml", "controller.yaml"])
def test_the_other_examples_load(name):
    assert load_config(shipped("configs") / name).door == "front"
