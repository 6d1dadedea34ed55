"""The unit files as systemd reads them. test_service.py runs them."""

import shutil
import subprocess
from pathlib import Path

import pytest

from fvdevice.config import shipped
from fvdevice.provision.install import python_drop_in

UNITS = [shipped("systemd") / f"fvdevice{part}.service" for part in ("", "-screen", "-osdp")]


def analyse(*arguments):
    if not shutil.which("systemd-analyze"):
        pytest.skip("needs systemd: run .ci/system-packages")
    done = subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize("unit", UNITS, ids=lambda unit: unit.name)
def test_is_sound_and_exposed_at_most_two_in_ten(unit):
    assert analyse("verify", "--recursive-errors=no", unit) == (0, "")
    status, report = analyse("security", "--offline=true", "--threshold=20", unit)
    assert status == 0, report


def test_these_checks_can_fail(tmp_path):
    unit = tmp_path / "fvdevice.service"
    unit.write_text(UNITS[0].read_text().replace("SystemCallFilter", "SystemCallFiltre"))
    assert analyse("verify", "--recursive-errors=no", unit)[0] != 0
    assert analyse("security", "--offline=true", "--threshold=20", unit)[0] != 0


def test_the_sandbox_is_shown_only_the_python_that_it_would_hide():
    folders = [Path("/usr"), Path("/opt/fvdevice"), Path('/home/pi/100% "new"/.venv')]
    assert python_drop_in(folders).splitlines() == [
        "[Service]",
        r'BindReadOnlyPaths="/home/pi/100%% \"new\"/.venv"',
    ]
