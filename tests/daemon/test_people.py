import unicodedata
from datetime import date, timedelta

import numpy as np
import pytest

from fvdevice.api.requests import RemoveUser, UpdateUser
from fvdevice.errors import BadInput, Refused
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.vein.pictures import png
from harness.unit import NO_LOCKOUT, Unit, picture, wait_for
from harness.watching import audit, heard, open_door


def test_names_in_any_script_with_several_fingers_each(unit):
    names = ["Zoë O'Brien; --", "李雷", "می\u200cخواهم", "=1+1"]  # noqa: RUF001
    for seed, name in enumerate(names):
        unit.enrol(name, seed)
    unit.enrol(unicodedata.normalize("NFD", names[0]), 9, "left-ring")
    listed = {line["user"]: len(line["fingers"]) for line in unit.cli("users", "list").lines}
    assert listed == dict.fromkeys(names, 1) | {names[0]: 2}
    assert [unit.present(seed)["user"] for seed in (9, 1)] == names[:2]
    assert unit.cli("users", "remove", names[0], "--finger", "left-ring").status == 0
    assert [unit.present(seed)["user"] for seed in (9, 0)] == [None, names[0]]
    assert unit.cli("users", "remove", "nobody").status == 2
    for bad in ["", " ", "a\nb", "\x1b[2J", "\u202eecila", "x" * 101]:
        with pytest.raises(BadInput):
            RemoveUser(bad)


def test_a_disabled_or_expired_person_stays_out_and_the_audit_says_who_and_why(unit):
    unit.enrol("alice", 1)
    today = date.today()
    for words, reason in [
        (["disable", "alice", "--why", "lost badge"], "disabled"),
        (["enable", "alice"], "recognised"),
        (["set", "alice", "--last-day", today - timedelta(1)], "past_last_day"),
        (["set", "alice", "--last-day", today], "recognised"),
    ]:
        assert unit.cli("users", *words).status == 0
        seen = unit.present(1)
        assert (seen["reason"], bool(seen["user"])) == (reason, reason == "recognised")
    assert unit.cli("users", "set", "alice", "--last-day", "01/02/2030").status == 2
    assert (audit(unit, "update")[0].actor, audit(unit, "update")[0].why) == ("admin", "lost badge")
    assert (audit(unit, "verdict")[0].user, audit(unit, "verdict")[0].why) == ("alice", "disabled")


def test_a_duress_finger_looks_like_any_other_except_to_the_controller(unit):
    unit.enrol("alice", 1)
    unit.enrol("alice", 2, "left-ring", duress=True)
    unit.enrol("alice", 2, "left-ring")  # enrolling it afresh must not disarm it
    unit.admin.request(UpdateUser("alice", name="Alice Ng"))
    door, shown = open_door(unit), []
    for seed, duress in [(1, False), (2, True)]:
        with unit.client("screen").listen("prompts") as prompts:
            before = heard(prompts)["placement"]
            unit.present(seed)
            prompt = heard(prompts, lambda prompt, before=before: prompt["placement"] > before)
        shown.append(prompt | dict.fromkeys(["seq", "at_ms", "expires_ms", "placement"]))
        verdict = door.next("verdict")
        assert (verdict["unlock"], verdict["duress"]) == (True, duress)
    assert shown[0] == shown[1]
    assert (shown[0]["show"], shown[0]["name"]) == ("welcome", "Alice Ng")
    assert "duress" not in unit.log().replace(str(unit.config_path.parent), "")


def test_enrolment_overwrites_nobody_and_gives_no_finger_two_names(unit):
    unit.enrol("alice", 1)
    for user, seed, reason in [("bob", 1, "already_enrolled"), ("alice", 2, "would_replace")]:
        with pytest.raises(Refused) as refusal:
            unit.enrol(user, seed)
        assert refusal.value.reason == reason
    unit.enrol("alice", 2, replace=True)
    assert [unit.present(seed)["user"] for seed in (1, 2)] == [None, "alice"]


def test_slips_of_the_administrator_are_caught(unit, tmp_path):
    files = [tmp_path / f"{number}.png" for number in range(3)]
    for number, file in enumerate(files):
        file.write_bytes(picture(3, number))
    forgot_user = unit.cli("enroll", "--finger", "left-ring", "--images", *files)
    assert (forgot_user.status, forgot_user.lines[0]["error"]) == (2, "usage")
    files[1].write_bytes(b"cut")
    assert str(files[1]) in unit.cli("enroll", "c", "--finger", "left-ring", "--images", *files).err
    unit.enrol("alice", 1)
    unit.enrol("bob", 2)
    given = [unit.cli("users", "set", user, "--card", 7) for user in ("alice", "alice", "bob")]
    assert [ran.status for ran in given] == [0, 0, 1]
    assert unit.cli("users", "disable", "bob", "--why", "\udcf6").lines[0]["error"] == "bad_text"


def test_a_folder_is_enrolled_in_one_command_and_each_refusal_is_reported(unit, tmp_path):
    layout = {
        "Ann Lee/right-index/{}.PNG": 1,
        "002/Left/ring_{}.png": 2,
        "twin/left_ring {}.png": 1,
    }
    layout |= {"__MACOSX/002/left/ring_{}.png": 4, "unnamed/{}.png": 5}
    for pattern, seed in layout.items():
        for number in range(3):
            path = tmp_path / "staff" / pattern.format(number)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(picture(seed, number))
            path.with_name("Thumbs.db").write_bytes(b"litter")
    ran = unit.cli("enroll", "--folder", tmp_path / "staff")
    assert ran.status == 1
    assert {line["user"]: line.get("error") for line in ran.lines} == {
        "Ann Lee": None,
        "002": None,
        "twin": "already_enrolled",
        "unnamed": "bad_finger",
    }
    assert unit.present(2)["user"] == "002"


def test_failures_slow_further_attempts_also_across_a_restart(tmp_path):
    with Unit(tmp_path, "lockout: {free_failures: 1, max_wait_s: 4}") as unit:
        unit.start()
        unit.enrol("alice", 1)
        for _ in range(2):
            wait_for(lambda: not unit.status()["wait_s"])
            assert unit.present(2)["outcome"] == "no_match"
        assert unit.present(1)["outcome"] == "locked_out"
        unit.stop(kill=True)
        unit.start()
        assert unit.present(1)["outcome"] == "locked_out"
        wait_for(lambda: not unit.status()["wait_s"])
        assert unit.present(1)["outcome"] == "match"


def test_the_configured_risk_sets_the_bar(tmp_path):
    """Each picture shows more of the enrolled finger, and less of a stranger's."""
    own, other, matches = synthetic_finger(1, 3), synthetic_finger(2, 3), []
    shares = [np.clip((edge - np.arange(320)) / 30, 0, 1) for edge in range(100, 190, 15)]
    pictures = [png((share * own + (1 - share) * other).astype(np.uint8)) for share in shares]
    for risk in ("1e-2", "1e-9"):
        with Unit(tmp_path / risk, f"{NO_LOCKOUT}\nmatching: {{risk: {risk}}}") as unit:
            unit.start()
            unit.enrol("alice", 1)
            with unit.visitor() as visitor:
                matches.append(sum(bool(visitor.present(each)["user"]) for each in pictures))
    assert matches[0] > matches[1] + 1
