"""A door that nobody could get through says so, and a sound one that is misused does not."""

import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from subprocess import Popen
from urllib.request import urlopen

import msgspec
import pytest

from fvdevice.access.state import Announce, Attempt, Verifying
from fvdevice.api.messages import Prompt
from fvdevice.api.requests import Enroll
from fvdevice.daemon.repeats import Repeats
from harness.unit import Unit, picture, wait_for
from harness.watching import open_door

# The daemon, but quicker to lose patience.
HASTY = """
import sys
from fvdevice.capture import camera_watch, sensor_watch
from fvdevice.cli import main
sensor_watch.STUCK_S, sensor_watch.QUIET_S = 6, 1
camera_watch.LOOK_S, camera_watch.SAME_S, camera_watch.RETEST_S, camera_watch.SOUND_S = 0.2, 1, 1, 1
main(["run", "--config", sys.argv[1]])
"""


@pytest.fixture(scope="module")
def unit(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        settings = f"metrics: {{port: {free.getsockname()[1]}}}\nlockout: {{free_failures: 3}}"
    with (
        Unit(tmp_path_factory.mktemp("hasty"), settings) as unit,
        unit.log_path.open("a") as log,
        Popen([sys.executable, "-c", HASTY, unit.config_path], stderr=log) as daemon,
    ):
        try:
            assert unit.cli("status", "--wait", 200).status == 0
            unit.enrol("alice", 1)
            yield unit
        finally:
            daemon.terminate()


def shown(unit):
    with unit.client("screen").listen("prompts") as feed:
        return msgspec.json.decode(feed.receive(30), type=Prompt)


def metrics(unit):
    with urlopen(f"http://127.0.0.1:{unit.config.metrics.port}") as reply:
        return reply.read().decode()


def audited(unit, kind):
    return [line["why"] for line in unit.cli("audit", "--kind", kind).lines]


@pytest.mark.parametrize(
    ("fault", "check"),
    [("stuck_sensor", "board"), ("chattering_sensor", "board"), ("frozen_camera", "camera")],
)
def test_a_dead_door_says_so_everywhere_and_clears_by_itself(unit, fault, check):
    verdicts = len(audited(unit, "verdict"))
    unit.control.fault(fault)
    wait_for(lambda: unit.status()["fault"] == fault)
    assert unit.cli("status").status == 3
    found = unit.doctor()[check]
    assert (found["result"], found["reason"]) == ("failed", fault)
    assert shown(unit).show == "out_of_order"
    assert "fvdevice_ready 0" in metrics(unit) and f'reason="{fault}"' in metrics(unit)
    unit.control.fault(fault, on=False)
    wait_for(lambda: unit.status()["ready"] and unit.status()["warnings"] == ["not_calibrated"])
    assert audited(unit, "fault").count(fault) == audited(unit, "recovered").count(fault) == 1
    assert len(audited(unit, "verdict")) == verdicts and f"Recovered from {fault}" in unit.log()
    assert unit.who(1) == "alice"


def test_a_camera_whose_black_is_clipped_is_not_taken_for_frozen_but_dead_leds_are_found(unit):
    unit.control.set(black=-30)
    wait_for(lambda: any(unit.control.status()["levels"]))
    time.sleep(1)
    assert unit.status()["ready"]
    unit.control.set(black=4)
    for led in range(6):
        unit.control.fault("dead_led", part=led)
    assert unit.who(1) in ("too_dark", "no_light")
    wait_for(lambda: unit.status()["fault"] == "no_light")
    unit.control.fault("dead_led", on=False)
    wait_for(lambda: unit.status()["ready"])


def test_the_sun_counts_for_nothing_and_is_a_warning_while_it_lasts(unit):
    unit.control.set(sun=200)
    assert [unit.who(1) for _ in range(4)] == ["sunlight"] * 4
    assert unit.status()["ready"] and unit.doctor()["camera"]["reason"] == "sunlight"
    unit.control.set(sun=0)
    assert unit.who(1) == "alice"
    wait_for(lambda: "sunlight" not in unit.status()["warnings"])


def test_a_changed_control_is_noticed(unit):
    unit.control.fault("changed_control")
    advice = wait_for(lambda: unit.status()["advice"].get("controls_changed"))
    assert "Brightness is 24, not 0" in advice and unit.who(1) == "alice"
    unit.control.fault("changed_control", on=False)
    wait_for(lambda: not unit.status()["advice"])


def test_a_bouncing_restless_finger_gives_one_unlock_however_its_switches_blink(unit):
    door = open_door(unit)
    unit.control.set(bounce_ms=2500, settle_ms=1000)
    unit.control.place(picture(1))
    assert door.next("verdict")["unlock"]
    time.sleep(2)
    unit.control.set(bounce_ms=15, settle_ms=60)
    assert unit.who(2) == "unknown_finger"
    assert not door.next("verdict")["unlock"]
    assert unit.who(1) == "alice"


def test_an_enrolment_outlasts_a_reset_of_the_board(unit):
    with ThreadPoolExecutor() as pool:
        enrolled = pool.submit(unit.admin.request, Enroll("bob", "left-ring"))
        wait_for(lambda: shown(unit).finger == "left-ring")
        assert unit.who(5, 0) == "sample_taken"
        unit.control.fault("board_reset")
        wait_for(lambda: "Recovered from board_reset" in unit.log())
        unit.who(5, 1)
        unit.who(5, 2)
        assert enrolled.result()["samples"] == 3


def test_an_enrolment_whose_command_dies_is_shown_as_called_off(unit):
    command = unit.spawn("enroll", "carol", "--finger", "left-index")
    wait_for(lambda: shown(unit).finger == "left-index")
    command.kill()
    assert wait_for(lambda: shown(unit).reason) == "cancelled"


def test_a_long_row_of_verdicts_without_a_finger_is_audited_once_a_minute_with_its_count():
    repeats = Repeats()
    empty = Announce(Attempt(1, 0, None), "retry", "no_finger")
    counts = [repeats.left_out(empty, n / 2) for n in range(150)]
    assert [count for count in counts if count is not None] == [0] * 20 + [119]
    for other in (
        Announce(Attempt(1, 0, None), "no_match", "unknown_finger"),
        Announce(Attempt(1, 0, None), "retry", "not_live"),
        Announce(Attempt(1, 0, Verifying(1, "alice", "r")), "locked_out", "too_many_failures"),
    ):
        assert None not in [repeats.left_out(other, 75 + n / 100) for n in range(30)]
