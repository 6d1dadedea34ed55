"""Traces of a finger's brightness, in percent, 30 a second."""

import numpy as np

MOMENTS = np.arange(300) / 30


def heartbeat(per_minute=72, swing=0.3):
    """Synthetic: the light falls within a fifth of each beat, and comes back slowly."""
    phases = MOMENTS * per_minute / 60 % 1
    return tuple(swing * np.interp(phases, [0, 0.2, 0.45, 1], [1, -1, -0.4, 1]))


def sine(hz, swing=0.3):
    return tuple(swing * np.sin(2 * np.pi * hz * MOMENTS))
