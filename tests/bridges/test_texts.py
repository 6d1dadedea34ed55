import itertools
import re
from pathlib import Path
from typing import get_args

import pytest
from msgspec import structs

import fvdevice
from fvdevice.api.messages import Prompt, Show
from fvdevice.api.names import FINGERS
from fvdevice.bridges.screen.texts import Hints, Texts, load_texts
from fvdevice.bridges.screen.view import view
from fvdevice.config import shipped
from fvdevice.errors import BadInput
from fvdevice.reasons import Hint
from fvdevice.vein.frame import ADVICE

ENGLISH = Texts()


def prompt(show, **fields):
    envelope = {"device": "d", "door": "d", "run": "r", "seq": 1, "at_ms": 0, "expires_ms": 0}
    return Prompt(v=1, simulated=True, show=show, **envelope, **fields)


def test_each_hint_in_the_source_has_a_text_and_any_other_a_general_one():
    package = Path(fvdevice.__file__).parent
    source = "".join(
        path.read_text()
        for part in ("vein", "capture", "access")
        for path in (package / part).rglob("*.py")
    )
    hints = {*re.findall(r'Poor\(\s*"(\w+)"', source), *ADVICE}
    assert "too_slow" in hints
    assert hints <= set(get_args(Hint)) <= {*Hints.__struct_fields__, "not_flesh", "no_pulse"}
    for unknown in None, "from_a_later_release", "__class__":
        assert view(prompt("try_again", hint=unknown), ENGLISH).detail == ENGLISH.hints.other


def test_between_samples_it_always_asks_for_another_pose():
    for taken, (show, on) in itertools.product(
        (1, 2), [("sample_taken", True), ("sample_taken", False), ("lift", True), ("place", False)]
    ):
        shown = view(prompt(show, base=on, tip=on, samples_taken=taken, samples_needed=3), ENGLISH)
        assert shown.detail == [ENGLISH.details.new_pose, ENGLISH.details.other_pose][taken - 1]
        assert shown.title == (ENGLISH.titles.lift if on else ENGLISH.titles.place_again)


@pytest.mark.parametrize("show", get_args(Show))
def test_only_a_welcome_and_an_enrolment_name_anyone(show):
    shown = view(prompt(show, name="Alice"), ENGLISH)
    assert ("Alice" in repr(shown)) == (show in ("welcome", "enrolled"))


def test_an_enrolment_names_its_finger_its_time_and_why_it_failed():
    for finger in FINGERS:
        shown = view(prompt("place", samples_needed=3, finger=finger, seconds_left=42), ENGLISH)
        assert shown.finger.lower().startswith(finger.replace("-", " "))
    assert shown.time_left == "42\N{NO-BREAK SPACE}s left"
    for reason, detail in [
        ("timeout", "The time ran out"),
        ("board_reset", "The scanner had a fault"),
        ("from_a_later_release", ENGLISH.details.not_enrolled),
    ]:
        assert view(prompt("not_enrolled", reason=reason), ENGLISH).detail == detail


def test_someone_who_is_not_allowed_is_sent_to_reception():
    shown = view(prompt("refused", reason="not_allowed", wait_s=2), ENGLISH)
    assert (shown.title, shown.detail) == ("No entry", "Please ask at reception")


def test_the_german_example_is_complete():
    german = load_texts(shipped("configs") / "screen-de.yaml")
    for part in "titles", "details", "hints", "failures", "fingers":
        pairs = zip(*(structs.astuple(getattr(t, part)) for t in (german, ENGLISH)), strict=True)
        assert all(theirs != ours for theirs, ours in pairs)


def test_a_file_from_notepad_replaces_only_what_it_names(tmp_path):
    path = tmp_path / "no.yaml"
    path.write_text("Language: no\r\nTitles:\r\n  Place: Legg på fingeren\r\n", "utf-8-sig")
    texts = load_texts(path)
    assert (texts.language, texts.titles.place) == ("no", "Legg på fingeren")
    assert texts.titles.lift == ENGLISH.titles.lift


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("titles: {plaec: x}", "Did you mean place"), ("details: {wait: 'in {sek} s'}", "{seconds}")],
)
def test_a_mistake_in_the_file_is_named(tmp_path, text, complaint):
    (path := tmp_path / "texts.yaml").write_text(text)
    with pytest.raises(BadInput, match=complaint):
        load_texts(path)
