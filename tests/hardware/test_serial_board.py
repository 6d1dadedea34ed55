"""The serial driver, through a pseudo-terminal."""

import os
import time
from contextlib import closing

import numpy as np
import pytest

from firmware_protocol import messages, reference
from fvdevice.hardware import serial_board
from fvdevice.hardware.board import DARK, BoardInfo, Lamp, Sensors
from fvdevice.hardware.faults import HardwareFault
from fvdevice.hardware.serial_board import SerialBoard
from fvdevice.sim.board import SimulatedBoard
from tests.firmware.simavr import CompiledBoard

LEVELS = (10, 20, 30, 40, 50, 60)


def wait_for(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def reason(action):
    with pytest.raises(HardwareFault) as caught:
        action()
    return caught.value.reason


@pytest.fixture
def make_chip():
    return reference.ReferenceBoard


@pytest.fixture
def device(tmp_path, make_chip):
    with closing(SimulatedBoard(tmp_path / "port", chip=make_chip("UNIT-7"))) as device:
        yield device


@pytest.fixture
def board(device):
    with closing(SerialBoard(str(device.link))) as board:
        yield board


both_chips = pytest.mark.parametrize("make_chip", [reference.ReferenceBoard, CompiledBoard])


@both_chips
def test_light_is_on_by_the_acknowledgement_and_goes_out_unless_renewed(device, board):
    assert board.info == BoardInfo("1.0.0", "UNIT-7", 240)
    before = time.monotonic()
    acknowledged = board.light(np.array(LEVELS))
    assert [before < at <= acknowledged for at, lit in device.history() if lit == LEVELS] == [True]
    wait_for(lambda: device.levels == DARK)


@both_chips
def test_a_swap_between_two_looks_is_not_missed(device, board):
    assert board.sensors() == Sensors(False, False, 0)
    for closed in (True, False, True):
        device.set_sensors(closed, closed)
    wait_for(lambda: board.sensors() == Sensors(True, True, 6))


def test_closing_darkens_at_once(device, board):
    board.light(LEVELS)
    board.lamp(Lamp.GOOD)
    assert device.lamp == Lamp.GOOD
    board.close()
    assert (device.levels, device.lamp) == (DARK, Lamp.OFF)


@pytest.mark.parametrize("lighting", [False, True])
@pytest.mark.parametrize(
    ("harm", "named"),
    [
        (SimulatedBoard.unplug, "board_missing"),
        (SimulatedBoard.reset, "board_reset"),
        (lambda device: device.stall(True), "board_silent"),
    ],
)
def test_each_fault_is_named_stays_named_and_ends_dark(device, board, harm, named, lighting):
    board.light(LEVELS)
    harm(device)
    use = (lambda: board.light(LEVELS)) if lighting else board.sensors
    assert reason(lambda: wait_for(lambda: not use())) == named
    assert reason(board.sensors) == reason(lambda: board.lamp(Lamp.GOOD)) == named
    wait_for(lambda: device.levels == DARK)
    board.close()

    device.stall(False)
    device.plug()
    with closing(SerialBoard(str(device.link))) as again:
        assert again.light(LEVELS) and device.levels == LEVELS


def test_a_lost_command_is_sent_again(device, board, monkeypatch):
    receive, lost = reference.ReferenceBoard.receive, []

    def lose_the_first_two(chip, data):
        lost.append(data) if data and len(lost) < 2 else receive(chip, data)

    monkeypatch.setattr(reference.ReferenceBoard, "receive", lose_the_first_two)
    assert board.light(LEVELS) and device.levels == LEVELS
    assert len(lost) == 2


def test_the_hosts_own_pause_is_no_fault(device, board):
    device.stall(True)
    board.sensors()
    time.sleep(serial_board.SILENCE_S + 0.2)
    assert board.sensors() == Sensors(False, False, 0)


def test_a_resting_board_is_not_taken_for_a_lit_one(board, monkeypatch):
    monkeypatch.setattr(reference, "MAX_ON_MS", 300)
    monkeypatch.setattr(reference, "COOLING", 0)
    assert reason(lambda: wait_for(lambda: not board.light(LEVELS))) == "board_resting"
    board.light(DARK)


def test_missing_and_busy(tmp_path, device, board):
    (tmp_path / "file").touch()
    assert reason(lambda: SerialBoard(str(tmp_path / "absent"))) == "board_missing"
    assert reason(lambda: SerialBoard(str(tmp_path / "file"))) == "board_missing"
    assert reason(lambda: SerialBoard(str(device.link))) == "board_busy"
    board.light(LEVELS)


def test_forbidden(device):
    port, user = os.path.realpath(device.link), os.geteuid()
    device.link.chmod(0)
    os.seteuid(user or 65534)
    try:
        assert reason(lambda: SerialBoard(port)) == "board_forbidden"
    finally:
        os.seteuid(user)


def test_another_protocol_is_refused_and_the_port_let_go(device, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(messages, "PROTOCOL", 2)
        assert reason(lambda: SerialBoard(str(device.link))) == "board_incompatible"
    SerialBoard(str(device.link)).close()


def test_nothing_is_written_to_a_stranger(monkeypatch):
    monkeypatch.setattr(serial_board, "BOOT_S", 0.3)
    near, far = os.openpty()
    os.set_blocking(near, False)
    assert reason(lambda: SerialBoard(os.ttyname(far))) == "board_silent"
    with pytest.raises(BlockingIOError):
        os.read(near, 1)
    os.close(near)
    os.close(far)
