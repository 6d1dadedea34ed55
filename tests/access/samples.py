from functools import cache

from fvdevice.sim.fingers import synthetic_finger
from fvdevice.vein.sample import take_sample
from harness.pictures import windows

WINDOWS = windows()


@cache
def sample(seed, placement=0, window=None):
    picture = synthetic_finger(seed, placement)
    return take_sample(WINDOWS[window](picture) if window else picture)


def three(seed, window=None):
    return [sample(seed, placement, window) for placement in range(3)]
