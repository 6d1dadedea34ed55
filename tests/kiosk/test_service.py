"""From `fvdevice install` to a watchdog restart, under a real systemd with the sandbox on.

The camera is the kernel's vivid. The simulated board is behind QEMU's USB adapter.
"""

import json
import os
import subprocess
import sys
import sysconfig
import time
from contextlib import closing

import pytest

from fvdevice.hardware.board import DARK, Lamp
from fvdevice.sim.board import SimulatedBoard
from tests.kiosk.machine import Machine

FVDEVICE = f"'{sysconfig.get_path('scripts')}/fvdevice'"
CONFIG = "/etc/fvdevice/fvdevice.yaml"
SETTINGS = """
state_dir: /var/lib/fvdevice
camera: {exposure_us: null, width_px: 320, height_px: 180, fps: 5}
osdp: {port: /dev/ttyS2}
"""
ANY_CPU = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}


def compile_kernels(cache):
    """Here, since it would take many minutes in the virtual machine."""
    program = "import fvdevice.daemon.run as run, fvdevice.cli.unit; run.warm_up()"
    environment = os.environ | ANY_CPU | {"NUMBA_CACHE_DIR": str(cache)}
    cache.mkdir()
    return subprocess.Popen([sys.executable, "-P", "-c", program], env=environment)


def shown(machine, name):
    return machine.run(f"systemctl show fvdevice --value -p {name}")


def wait_for_status(machine, text):
    machine.wait_until(f"systemctl show fvdevice --value -p StatusText | grep -x {text}")


def install_before_the_board_is_plugged_in(machine, cache):
    machine.run(f"mkdir -p /var/cache && cp -r '{cache}' /var/cache/fvdevice")
    machine.run(f"systemctl set-environment {' '.join(f'{k}={v}' for k, v in ANY_CPU.items())}")
    machine.run("modprobe vivid && udevadm settle")
    machine.run(f"umask 077 && {FVDEVICE} install --camera /dev/video0")
    wait_for_status(machine, "camera_unsupported")  # vivid cannot meet the default settings
    machine.run(f"echo '{SETTINGS}' > {CONFIG}")  # for the next start


def check_the_sandbox(machine):
    process = shown(machine, "MainPID")
    status = machine.run(f"cat /proc/{process}/status").replace("\t", " ").splitlines()
    assert {"NoNewPrivs: 1", "Seccomp: 2", "CapBnd: 0000000000000000"} <= set(status)
    assert machine.run(f"ps -o user= {process}") == "fvdevice"
    assert "Read-only" in machine.attempt(f"touch /proc/{process}/root/etc/fvdevice/x")[1]
    modes = machine.run("stat -c '%a %U' /var/lib/fvdevice /etc/fvdevice/keys/store.key")
    assert modes.splitlines() == ["700 fvdevice", "600 root"]


def hang_until_the_watchdog_restarts_it(machine):
    assert shown(machine, "NRestarts") == "0"
    machine.run(f"kill -STOP {shown(machine, 'MainPID')}")
    machine.wait_until("test $(systemctl show fvdevice --value -p NRestarts) = 1")
    assert "Failed with result 'watchdog'" in machine.journal()
    wait_for_status(machine, "board_missing")


def plug_in_the_board(machine):
    machine.run("modprobe xhci_pci")
    status = json.loads(machine.run("fvdevice status --json --wait 240"))
    assert (status["ready"], status["board_serial"]) == (True, "KIOSK-1")
    assert machine.run("cat /sys/bus/usb-serial/devices/ttyUSB0/latency_timer") == "1"


def run_the_bridges(machine):
    machine.run(f"echo {'5a' * 16} > /etc/fvdevice/keys/osdp-channel.key")
    machine.run("systemctl start fvdevice-screen fvdevice-osdp")
    machine.wait_until("busybox wget -q -O - http://127.0.0.1:7480/ | grep -qi '<html'")
    machine.wait_until("journalctl -u fvdevice-osdp | grep 'No word from the panel'")
    machine.run("systemctl stop fvdevice-screen fvdevice-osdp")


def see_a_finger_light_the_leds(board):
    deadline = time.monotonic() + 120
    while board.levels == DARK:
        assert time.monotonic() < deadline
        placed = time.monotonic() % 6 < 5  # again and again, in case a placement meets a fault
        board.set_sensors(placed, placed)
        time.sleep(0.02)
    board.set_sensors(False, False)


def stop_cleanly(machine, board):
    machine.run("systemctl stop fvdevice")
    assert (shown(machine, "Result"), shown(machine, "ExecMainStatus")) == ("success", "0")
    assert (board.levels, board.lamp) == (DARK, Lamp.OFF)


def give_up_on_a_bad_configuration(machine):
    machine.run(f"echo 'colour: blue' >> {CONFIG}")
    assert machine.attempt("systemctl start fvdevice")[0] != 0
    # With a restart on its way it would be "activating".
    assert (shown(machine, "ActiveState"), shown(machine, "ExecMainStatus")) == ("failed", "2")
    machine.wait_until("journalctl -u fvdevice | grep colour")


@pytest.mark.timeout(1500)
def test_the_life_of_a_kiosk(tmp_path):
    cache = tmp_path / "cache"
    with (
        closing(SimulatedBoard(tmp_path / "board", "KIOSK-1")) as board,
        compile_kernels(cache) as compiler,
        Machine(tmp_path, shared=[cache], board=board.link) as machine,
    ):
        assert compiler.wait() == 0
        install_before_the_board_is_plugged_in(machine, cache)
        check_the_sandbox(machine)
        hang_until_the_watchdog_restarts_it(machine)
        plug_in_the_board(machine)
        see_a_finger_light_the_leds(board)
        stop_cleanly(machine, board)
        run_the_bridges(machine)
        give_up_on_a_bad_configuration(machine)
