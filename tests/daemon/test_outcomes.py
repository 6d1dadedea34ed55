"""What a command says is what happened."""

import json
import os
import pty
import resource
import signal
import subprocess
import sys
import threading
from pathlib import Path

import jsonschema
import msgspec
import pytest

from fvdevice.api import requests as rq
from fvdevice.api.maintenance import LedsOff
from fvdevice.api.simulation import Look
from fvdevice.errors import BadInput, Refused
from harness.unit import picture, wait_for
from harness.watching import Lines, audit
from tests.api.schema import schema


def files_of(folder, seed):
    folder.mkdir(parents=True)
    for number in range(3):
        (folder / f"{number}.png").write_bytes(picture(seed, number))
    return sorted(folder.iterdir())


def two_placements_in(unit, user, seed):
    enrolment = Lines(unit, "enroll", user, "--finger", "left-ring")
    enrolment.next()
    for placement in range(2):
        unit.present(seed, placement)
        assert enrolment.next()["taken"] == placement + 1
    return enrolment


def test_a_removal_is_not_undone_by_an_enrolment_that_was_open(unit):
    unit.enrol("alice", 1)
    enrolment = two_placements_in(unit, "alice", 2)
    assert unit.cli("users", "remove", "alice").status == 0
    unit.present(2, 2)
    assert enrolment.process.wait(30) == 1
    assert [enrolment.next() for _ in range(2)][-1]["error"] == "changed_meanwhile"
    assert (unit.people(), unit.who(2)) == ({}, "unknown_finger")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_enrolment_that_is_stopped_just_before_its_last_placement_enrols_nobody(unit, number):
    enrolment = two_placements_in(unit, "alice", 1)
    enrolment.process.send_signal(number)
    status = enrolment.process.wait(30)
    unit.present(1, 2)
    assert (status, unit.people()) == (-number if number == signal.SIGKILL else 128 + number, {})


def test_however_late_a_change_is_cancelled_its_reply_is_what_happened(unit):
    for seed in range(12):
        cancel, images = threading.Event(), tuple(picture(seed, n) for n in range(3))
        threading.Timer(0.004 * seed**2, cancel.set).start()
        try:
            made = bool(
                unit.admin.request(rq.Enroll(str(seed), "left-ring", images), cancel=cancel)
            )
        except Refused as refusal:
            made = refusal.reason != "cancelled"
        assert (str(seed) in unit.people()) == made
    assert 0 < len(unit.people()) < 12


def test_a_key_is_revoked_on_a_full_disk(unit):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    door = unit.client("door")
    ran = unit.cli("keys", "revoke", "door", preexec_fn=fill_disk)
    assert (ran.status, "not in the audit log" in ran.lines[0]["notes"][0]) == (0, True)
    wait_for(lambda: "Revoked door" in unit.log())
    with pytest.raises(Refused, match="does not list"):
        door.request(rq.Status())
    assert unit.cli("keys", "add", "door", "--role", "door").status == 0
    with pytest.raises(Refused, match="does not list"):
        door.request(rq.Status())
    assert not list(unit.config.keys_dir.glob("*.revoked"))


def test_replacing_a_duress_finger_keeps_its_flag_or_says_that_it_is_gone(unit):
    unit.enrol("alice", 1, duress=True)
    assert unit.enrol("alice", 1, replace=True)["duress"]
    other = unit.enrol("alice", 2, replace=True)
    assert (other["duress"], "was a duress finger" in other["notes"][0]) == (False, True)


def at_a_terminal(unit, answer, *words):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "fvdevice", "--config", unit.config_path, *words]
    os.write(ours, answer)
    try:
        return subprocess.run(command, stdin=theirs, capture_output=True, text=True, timeout=60)
    finally:
        os.close(ours)
        os.close(theirs)


def test_a_mistyped_id_is_said_to_be_someones_and_a_terminal_is_asked(unit, tmp_path):
    unit.enrol("al", 1)
    unit.admin.request(rq.UpdateUser("al", name="Alice Ng"))
    files = files_of(tmp_path / "staff/al/left-ring", 2)
    single = "enroll", "al", "--finger", "left-ring", "--images", *files
    for words in (single, ("enroll", "--folder", tmp_path / "staff")):
        ran = at_a_terminal(unit, b"n\n", *words)
        assert (ran.returncode, "Alice Ng" in ran.stderr, unit.who(2)) == (
            1,
            True,
            "unknown_finger",
        )
    assert at_a_terminal(unit, b"y\n", *single).returncode == 0
    assert at_a_terminal(unit, b"", *single).returncode == 0  # a renewal needs no question
    files = files_of(tmp_path / "third", 3)
    ran = at_a_terminal(
        unit, b"", "enroll", "al", "--finger", "left-index", "--json", "--images", *files
    )
    said = json.loads(ran.stdout)
    assert (said["new_person"], said["name"], "Alice Ng" in said["notes"][0]) == (
        False,
        "Alice Ng",
        True,
    )


def test_an_id_that_looks_like_another_is_refused_and_one_in_another_case_is_pointed_out(unit):
    unit.enrol("ann lee", 1)
    for user in ["ann\u200c lee", "ann\u00a0lee", "ann  lee", "ann lee\ufe0f", "ann lee\u3164"]:
        with pytest.raises(Refused, match="cannot be seen"):
            unit.enrol(user, 2)
    for blank in ["\u3164", "\u2800", "\ufe0f", "\u115f\u1160"]:
        with pytest.raises(BadInput, match="blank"):
            unit.enrol(blank, 2)
    assert "only by letter case" in unit.enrol("Ann Lee", 2)["notes"][0]


def test_a_folder_that_is_enrolled_again_undoes_no_removal_and_merges_no_namesakes(unit, tmp_path):
    for path, seed in {"a/right-index": 1, "b/right-index": 2, "b/left-ring": 3}.items():
        files_of(tmp_path / "staff" / path, seed)
    assert unit.cli("enroll", "--folder", tmp_path / "staff").status == 0
    unit.admin.request(rq.RemoveUser("a"))
    unit.admin.request(rq.RemoveUser("b", "left-ring"))
    files_of(tmp_path / "staff/it/john/right-index", 4)
    files_of(tmp_path / "staff/sales/john/left-index", 5)
    ran = unit.cli("enroll", "--folder", tmp_path / "staff")
    assert (ran.status, [line.get("error") for line in ran.lines]) == (
        1,
        ["removed", "removed", None, "ambiguous_folder", "ambiguous_folder"],
    )
    assert [unit.present(seed)["user"] for seed in range(1, 6)] == [None, "b", None, None, None]
    assert "was removed" in unit.enrol("a", 1)["notes"][0]


def test_the_technician_works_through_a_store_fault_and_is_audited_afterwards(unit):
    with unit.full_disk():
        assert unit.present(1)["reason"] == "store_full"
        assert unit.cli("leds", "set", 20, "--seconds", 1).status == 0
        assert unit.cli("leds", "off").status == 0
    wait_for(lambda: unit.status()["ready"])
    assert [event.why for event in audit(unit, "maintenance")] == ["set_leds", "leds_off"]


def test_the_documented_schema_is_the_real_one_and_real_replies_fit_it(unit):
    documented = json.loads((Path(__file__).parents[2] / "docs/messages.schema.json").read_text())
    assert documented == schema()
    assert '"past_last_day"' in json.dumps(documented["$defs"]["Verdict"])
    enrol = rq.Enroll("al", "left-ring", (picture(1),))
    asked = [enrol, rq.Status(), rq.Clock(), rq.LookUp("al"), rq.ListUsers(), LedsOff(), Look()]
    asked += [rq.ReadWallClock(), rq.ConfirmWallClock(), rq.UpdateUser("al", card=1)]
    for request in [*asked, rq.RemoveUser("al"), rq.Cancel()]:
        parts = documented["x-requests"][request.__struct_config__.tag]
        sent, result = json.loads(msgspec.json.encode(request)), unit.admin.request(request)
        jsonschema.validate(sent, {**parts["request"], "$defs": documented["$defs"]})
        jsonschema.validate(result, {**parts["result"], "$defs": documented["$defs"]})
        jsonschema.validate({"type": "done", "id": "", "data": result}, documented)
