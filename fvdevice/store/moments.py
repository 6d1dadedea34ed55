"""Reads the machine's clocks."""

import time
from functools import cache
from pathlib import Path

from fvdevice.people.clock import Moment


def now() -> Moment:
    return Moment(_boot(), time.clock_gettime(time.CLOCK_BOOTTIME), time.time())


@cache
def _boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
