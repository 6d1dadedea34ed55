"""A finger's whole way to the door, with every step a process of its own."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from fvdevice.api.requests import Enroll, ListUsers, Verify
from fvdevice.errors import BadInput, Refused
from harness.unit import Unit, fvdevice, picture, wait_for
from harness.watching import Lines, audit, heard, open_door


def test_sdumla_fingers_open_the_door_for_their_owners_alone(unit, sdumla):
    def files(person, numbers):
        return [next(person.glob(f"right/index_{number}.*")) for number in numbers]

    people = sorted(path for path in sdumla.iterdir() if path.name.isdigit())[:10]
    staff, strangers = people[:6], people[6:]
    for person in staff:
        words = ["enroll", person.name, "--finger", "right-index", "--images"]
        assert unit.cli(*words, *files(person, [1, 2, 3])).status == 0
    door = open_door(unit)
    visits = [(p.name, file) for p in staff for file in files(p, [4, 5, 6])]
    visits += [(None, file) for p in strangers for file in files(p, [1, 4])]
    placed = unit.cli("sim", "place", *(file for _, file in visits)).lines
    assert [(line["user"], line["image"]) for line in placed] == [(u, str(f)) for u, f in visits]
    decisions = [door.next("verdict") for _ in visits]
    assert [(d["unlock"], d["user"]) for d in decisions] == [(bool(u), u) for u, _ in visits]


def test_a_frame_without_a_finger_never_enrols_and_never_matches(unit):
    unit.enrol("alice", 1)
    noise = np.random.default_rng(0).integers(0, 256, (240, 320), np.uint8)
    ramp = np.tile(np.linspace(20, 200, 320, dtype=np.uint8), (240, 1))
    with unit.visitor() as visitor:
        for frame in (np.zeros_like(noise), np.full_like(noise, 255), noise, ramp):
            data = cv2.imencode(".png", frame)[1].tobytes()
            with pytest.raises(Refused, match="Picture 1 is too poor"):
                unit.admin.request(Enroll("ghost", "left-ring", (data,) * 3))
            assert visitor.present(data)["outcome"] == "retry"
    assert unit.status()["fingers"] == 1


def test_one_sensor_prompts_and_a_finger_left_lying_gets_one_verdict_in_the_dark(unit):
    unit.enrol("alice", 1)
    with unit.admin.listen("prompts") as prompts:
        unit.control.touch(True, False)
        assert heard(prompts, lambda prompt: prompt["show"] == "push_further")
        assert not any(unit.control.status()["levels"])
        unit.control.place(picture(1))
        assert heard(prompts, lambda prompt: prompt["show"] == "welcome")["name"] == "alice"
        assert heard(prompts, lambda prompt: prompt["show"] == "lift")
    assert not any(unit.control.status()["levels"])
    assert len(audit(unit, "verdict")) == 1


def test_enrolment_at_the_scanner_takes_three_placements_and_makes_no_verdict(unit):
    enrolment = Lines(unit, "enroll", "alice", "--finger", "Right Index")
    assert enrolment.next()["taken"] == 0
    told = []
    for seed, placement in [(1, 0), (1, 0), (2, 0), (1, 1), (1, 2)]:
        assert unit.present(seed, placement)["outcome"] == "retry"
        progress = enrolment.next()
        told.append((progress["taken"], progress["hint"]))
    assert told == [(1, None), (1, "change_pose"), (1, "different_finger"), (2, None), (3, None)]
    assert enrolment.next()["finger"] == "right-index"
    assert audit(unit, "verdict") == []
    assert unit.present(1)["user"] == "alice"


def test_a_verification_answers_its_request_for_the_claimed_user_only(unit):
    unit.enrol("alice", 1)
    unit.enrol("bob", 2)
    door, controller = open_door(unit), unit.client("door")
    for seed, user in [(2, None), (1, "alice")]:
        with ThreadPoolExecutor() as pool:
            begun = []
            asked = pool.submit(controller.request, Verify("alice", id=f"r{seed}"), begun.append)
            wait_for(begun.copy)
            unit.present(seed)
            assert asked.result()["user"] == user
        verdict = door.next("verdict")
        assert (verdict["user"], verdict["request"]) == (user, f"r{seed}")
    with pytest.raises(Refused, match="time ran out"):
        controller.request(Verify("alice", seconds=0.1))
    with pytest.raises(BadInput, match="Nobody"):
        controller.request(Verify("carol"))
    assert unit.present(2)["user"] == "bob"
    assert door.next("verdict")["request"] is None


def test_a_unit_works_in_a_deep_folder_and_keeps_its_people_over_a_restart(tmp_path):
    with Unit(tmp_path / ("long name é " * 12)) as unit:
        assert unit.cli("status").status == 3
        unit.start()
        unit.enrol("alice", 1)
        second = unit.cli("run")
        assert (second.status, second.lines[0]["error"]) == (3, "already_running")
        assert unit.stop() == 0
        unit.start()
        assert [person["user"] for person in unit.admin.request(ListUsers())["users"]] == ["alice"]
        assert unit.present(1)["user"] == "alice"


def test_init_overwrites_nothing(tmp_path):
    assert fvdevice("init", tmp_path, "--door", 'a "b": \\1').status == 0
    key = (tmp_path / "keys/store.key").read_bytes()
    assert fvdevice("init", tmp_path).status == 2
    assert (tmp_path / "keys/store.key").read_bytes() == key


def test_the_demo_shows_right_verdicts_and_leaves_nothing(tmp_path):
    ran = fvdevice("demo", "--json", cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)})
    verdicts = [line for line in ran.lines if line["event"] == "verdict"]
    assert ran.status == 0
    assert {verdict["unlock"] for verdict in verdicts} == {True, False}
    for verdict in verdicts:
        known = verdict["presented"].startswith("user")
        assert verdict["user"] == (verdict["presented"] if known else None)
    assert list(tmp_path.iterdir()) == []
    assert str(tmp_path) not in subprocess.check_output(["ps", "-eww", "-o", "args"], text=True)
