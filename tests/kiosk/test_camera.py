import sys

import pytest

from tests.kiosk.machine import CHECKOUT, Machine


@pytest.mark.timeout(900)
def test_the_driver_against_a_real_video_device(tmp_path):
    options = "-q --noconftest -c /dev/null -p no:cacheprovider --tb=short --color=no"
    with Machine(tmp_path) as machine:
        machine.run(
            f"cd '{CHECKOUT}' && PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 "
            f"'{sys.executable}' -m pytest {options} --rootdir=. tests/kiosk/guest_camera.py"
        )
