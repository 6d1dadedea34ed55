"""The scanner thread, in real time, through a pty."""

import random
import time

import pytest

from firmware_protocol import reference
from fvdevice.access.events import (
    HardwareDown,
    HardwareUp,
    Position,
    Scanned,
    Seated,
    TaskEnded,
    TaskProgress,
)
from fvdevice.api.maintenance import SetLeds, WatchSensors
from fvdevice.capture.scanner import REOPEN_S
from fvdevice.hardware.board import LEASE_MS, Lamp
from fvdevice.sim.hand import Contact
from fvdevice.vein.sample import Poor
from harness.unit import wait_for
from tests.capture.bench import Bench, Wrapper, shows


def when_lit(action, times=2):
    """A board that does something once, when it has been told to light up that many times."""

    class Board(Wrapper):
        def light(self, levels):
            acknowledged = self.inner.light(levels)
            lit.extend([levels] * any(levels))
            if len(lit) == times and any(levels):
                action()
            return acknowledged

    lit = []
    return Board


def test_the_leds_are_lit_only_for_a_scan(bench):
    placement = bench.seat(bench.finger(1))
    bench.scanner.show(Lamp.BUSY)
    wait_for(lambda: bench.world.board.lamp == Lamp.BUSY)
    assert bench.dark
    bench.scanner.scan(placement)
    assert shows(bench.next(Scanned).result, 1)
    assert bench.dark


def test_each_placement_shows_its_own_finger(bench):
    for seed in range(4):
        result = bench.scan(bench.finger(seed))
        assert shows(result, seed)
        assert not shows(result, (seed - 1) % 4)


@pytest.mark.parametrize("fault", ["frozen_camera", "replayed_video", "glowing_screen"])
def test_a_picture_that_does_not_follow_the_light_is_not_live(bench, fault):
    bench.seat(bench.finger(1))
    bench.world.fault(fault)
    assert bench.scan(bench.finger(1)) == Poor("not_live")
    bench.world.fault(fault, on=False)
    assert shows(bench.scan(bench.finger(1)), 1)


@pytest.mark.parametrize("times", [1, 3, 4])
def test_a_finger_swapped_in_a_blink_never_gets_the_last_ones_picture(tmp_path, times):
    def swap():
        bench.world.touch(False, False)
        time.sleep(0.03)  # long enough for a picture of the first
        bench.world.lay(bench.finger(2))
        bench.world.touch(True, True)

    with Bench(tmp_path, wrap_board=when_lit(swap, times)) as bench:
        bench.world.set({"settle_ms": 0})
        bench.ready()
        assert shows(bench.scan(bench.finger(1)), 2)


def test_blinks_under_a_resting_finger_start_no_new_placement(bench):
    bench.scan(bench.finger(1))
    for _ in range(5):
        bench.world.touch(False, False, [Contact(time.monotonic() + 0.01, True, True)])
        time.sleep(0.05)
    assert bench.scanner._placements.present == 1


def test_a_finger_that_is_lifted_in_mid_scan_ends_it(tmp_path):
    with Bench(tmp_path, wrap_board=when_lit(lambda: bench.world.lift())) as bench:
        bench.ready()
        assert bench.scan(bench.finger(1)) == Poor("hold_still")


def test_pulling_a_plug_does_not_wipe_out_a_failed_light_check(tmp_path):
    unplug = when_lit(lambda: bench.world.fault("camera_reset"), 7)
    with Bench(tmp_path, wrap_board=unplug) as bench:
        bench.ready()
        bench.world.set({"settle_ms": 0})
        bench.world.fault("replayed_video")
        bench.scanner.scan(bench.seat(bench.finger(1)))
        assert bench.next(Scanned, HardwareDown).result == Poor("not_live")


def test_a_resting_board_is_left_open_until_it_has_rested(tmp_path, monkeypatch):
    monkeypatch.setattr(reference, "MAX_ON_MS", 600)
    monkeypatch.setattr(reference, "COOLING", 0)
    opened = []
    with Bench(tmp_path, wrap_board=lambda board: opened.append(board) or board) as bench:
        bench.ready()
        bench.scanner.maintain(1, SetLeds(levels=(9,) * 6, seconds=50))
        assert bench.next(HardwareDown).reason == "board_resting"
        time.sleep(3 * REOPEN_S)
        assert (len(opened), bench.dark) == (1, True)
        monkeypatch.setattr(reference, "COOLING", 10)
        bench.ready()
        bench.world.fault("camera_reset")  # nor does the camera's trouble reset the board
        bench.ready()
        assert len(opened) == 1


def test_a_placement_that_is_over_is_not_scanned(bench):
    old = bench.seat(bench.finger(1))
    bench.seat(bench.finger(2))
    bench.scanner.scan(old)
    scanned = bench.next(Scanned)
    assert (scanned.placement, scanned.result) == (old, Poor("hold_still"))


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("camera_unplugged", "camera_missing"),
        ("camera_stalled", "camera_stalled"),
        ("camera_reset", "camera_missing"),
        ("board_unplugged", "board_missing"),
        ("board_stalled", "board_silent"),
        ("board_reset", "board_reset"),
    ],
)
def test_a_fault_in_mid_scan_is_named_leaves_it_dark_and_passes(tmp_path, fault, reason):
    with Bench(tmp_path, wrap_board=when_lit(lambda: bench.world.fault(fault), 1)) as bench:
        bench.ready()
        bench.scanner.scan(bench.seat(bench.finger(1)))
        assert bench.next(HardwareDown, Scanned).reason == reason
        wait_for(lambda: bench.dark)
        bench.world.fault(fault, on=False)
        bench.ready()
        # The finger that lay there all along starts nothing: the next placement is the second.
        assert shows(bench.scan(bench.finger(2)), 2)
        assert [event.placement for event in bench.seen if isinstance(event, Seated)] == [1, 2]


@pytest.mark.parametrize("fault", ["camera_unplugged", "board_unplugged"])
def test_hardware_absent_at_start(tmp_path, fault):
    bench = Bench(tmp_path)
    bench.world.fault(fault)
    with bench:
        assert isinstance(bench.next(HardwareUp, HardwareDown), HardwareDown)
        beat = bench.scanner.beat
        bench.scanner.maintain(1, WatchSensors())
        assert bench.next(TaskEnded).result.reason.endswith("_missing")
        assert bench.scanner.beat > beat
        bench.world.fault(fault, on=False)
        assert bench.ready().warnings == ("not_calibrated",)


def test_a_host_that_keeps_being_held_up_is_slow_but_right(tmp_path):
    rng = random.Random(0)

    class Board(Wrapper):
        def light(self, levels):
            time.sleep(rng.choice([0, 0, 0.005, 0.03]))
            acknowledged = self.inner.light(levels)
            time.sleep(rng.choice([0, 0, 0.005, 0.03]))
            return acknowledged

    class Camera(Wrapper):
        def read(self):
            while rng.random() < 0.3:
                self.inner.read()
            return self.inner.read()

    with Bench(tmp_path, wrap_board=Board, wrap_camera=Camera) as bench:
        bench.ready()
        assert all(shows(bench.scan(bench.finger(seed)), seed) for seed in range(5))


def test_a_lease_that_runs_out_in_mid_scan_costs_only_time(tmp_path):
    with Bench(tmp_path, wrap_board=when_lit(lambda: time.sleep(LEASE_MS / 800), 3)) as bench:
        bench.ready()
        assert shows(bench.scan(bench.finger(1)), 1)


def test_a_task_starts_no_placement_and_goes_dark_when_called_off(bench):
    bench.scanner.maintain(1, SetLeds(levels=(9,) * 6, seconds=50))
    bench.next(TaskProgress)
    bench.world.place(bench.finger(1))
    bench.next(Position)
    assert not bench.dark
    bench.scanner.cancel(1)
    assert bench.next(TaskEnded).result.reason == "cancelled"
    assert bench.dark
    assert not any(isinstance(event, Seated | Scanned) for event in bench.seen)
