"""Prints and the pulse, at a running door."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from fvdevice.api.requests import Enroll, RemoveUser
from harness.pulses import heartbeat
from harness.unit import Unit, picture, wait_for


@pytest.fixture(scope="module")
def unit(tmp_path_factory):
    settings = "matching: {pulse: true, adapt: true}\nlockout: {free_failures: 2, max_wait_s: 2}"
    with Unit(tmp_path_factory.mktemp("forgeries"), settings) as unit:
        unit.start()
        assert unit.cli("calibrate").lines[0]["shadow"]["flesh"] > 0
        unit.enrol("alice", 1)
        unit.trace = unit.config_path.with_name("trace.txt")
        unit.trace.write_text("\r\n".join(map(str, heartbeat())) + "\r\n", "utf-8-sig")
        yield unit


def place(unit, *options, seed=1):
    wait_for(lambda: not unit.status()["wait_s"])
    file = unit.config_path.with_name("finger.png")
    file.write_bytes(picture(seed))
    (seen,) = unit.cli("sim", "place", file, *options).lines
    return seen["user"] or seen["reason"]


def prompts(feed):
    return [json.loads(data) for data in iter(lambda: feed.receive(0.1), None)]


def test_fakes_are_audited_by_name_count_as_failures_and_are_not_coached(unit):
    with unit.client("screen").listen("prompts") as feed:
        assert feed.receive(30)
        assert place(unit, "--fake", "Paper", "--pulse", unit.trace) == "not_flesh"
        shown = prompts(feed)
        assert place(unit) == "no_pulse"
        assert unit.status()["wait_s"]
        shown += prompts(feed)
    assert {each["hint"] for each in shown} == {None, "not_live"}
    assert not any(each["name"] for each in shown)
    progress = [each["progress"] for each in shown if each["progress"] is not None]
    assert progress == sorted(progress) and progress[0] == 0 and progress[-1] > 0.8
    audited = [line["why"] for line in unit.cli("audit", "--kind", "verdict").lines]
    assert audited == ["not_flesh", "no_pulse"]
    assert place(unit, "--pulse", unit.trace) == "alice"


def test_a_stranger_is_not_kept_waiting_for_a_pulse(unit):
    seen = unit.present(7)
    assert seen["reason"] == "unknown_finger" and seen["latency_ms"] < 2000
    assert place(unit, "--pulse", unit.trace) == "alice"


def test_someone_removed_while_their_pulse_is_taken_stays_out(unit):
    unit.enrol("bob", 2)
    with ThreadPoolExecutor() as pool, unit.client("screen").listen("prompts") as feed:
        placed = pool.submit(place, unit, "--pulse", unit.trace, seed=2)
        wait_for(lambda: json.loads(feed.receive(30))["progress"] is not None)
        unit.admin.request(RemoveUser("bob"))
        assert placed.result() == "unknown_finger"


def test_nothing_is_learned_from_a_match_that_had_no_pulse(unit):
    def added():
        return unit.people()["dora"]["fingers"]["right-index"]["added_samples"]

    unit.admin.request(Enroll("dora", "right-index", (picture(4, 3),)))
    with unit.visitor() as visitor:
        assert visitor.present(picture(4, 2))["reason"] == "no_pulse"
        assert added() == 0
        wait_for(lambda: not unit.status()["wait_s"])
        assert visitor.present(picture(4, 2), pulse=heartbeat())["user"] == "dora"
    wait_for(lambda: added() == 1)


def test_enrolment_refuses_a_print(unit):
    hints = []
    with ThreadPoolExecutor() as pool, unit.visitor() as visitor:
        enrolled = pool.submit(unit.admin.request, Enroll("carol", "left-ring"), hints.append)
        wait_for(lambda: hints)
        visitor.present(picture(3, 0), fake="film")
        for placement in range(3):
            visitor.present(picture(3, placement))
        assert enrolled.result()["samples"] == 3
    assert (hints[1]["taken"], hints[1]["hint"]) == (0, "not_flesh")
    assert [line["why"] for line in unit.cli("audit", "--kind", "forgery").lines] == ["not_flesh"]


def test_without_its_auxiliary_light_a_scanner_lets_nobody_in_and_says_why(unit):
    for led in (4, 5):
        unit.control.fault("dead_led", part=led)
    assert place(unit, "--pulse", unit.trace) in ("not_flesh", "not_live")
    assert "auxiliary" in wait_for(lambda: unit.status()["faults"].get("no_light"))
    unit.control.fault("dead_led", on=False)
    wait_for(lambda: unit.status()["ready"])


def test_a_calibration_that_cannot_be_used_warns_of_prints(unit):
    unit.control.fault("another_board")
    wait_for(lambda: "prints_not_checked" in unit.status()["warnings"])
    unit.control.fault("another_board", on=False)
    wait_for(lambda: unit.status()["ready"] and not unit.status()["warnings"])


@pytest.mark.parametrize(
    "text", ["", "0.1", "0.1\nfast", "0.1\nnan", "0.1\n0,2", "1\n" * 20_000], ids=range(6)
)
def test_a_bad_trace_is_named(unit, tmp_path, text):
    (tmp_path / "trace").write_text(text)
    ran = unit.cli("sim", "place", "--synthetic", 1, "--pulse", tmp_path / "trace")
    assert (ran.status, ran.lines[0]["error"]) == (2, "bad_trace")


def test_a_scanner_with_no_shadow_says_so_with_the_remedy(unit):
    unit.control.fault("no_shadow")
    assert unit.cli("calibrate").lines[0]["findings"][0]["reason"] == "no_shadow"
    assert "shadow bar" in wait_for(lambda: unit.status()["advice"].get("prints_not_checked"))
    found = unit.doctor()["calibration"]
    assert found["result"] == "failed" and "shadow bar" in found["message"]
