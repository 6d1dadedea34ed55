"""From the risk that an operator accepts to the score that a door demands."""

import math


def threshold(risk: float, samples: int) -> float:
    """The score that a stranger reaches with chance `risk` against `samples` templates."""
    return 0.175 + 0.024 * math.log10(max(samples, 1) / risk)
