"""From the risk that an operator accepts to the score that a door demands."""

import math

# The share of false pairs above a score falls tenfold with each DECADE of score. The line is
# fitted to lie above the measured tails; docs/recogniser.md says where measurement ends.
BASE, DECADE = 0.17, 0.024


def threshold(risk: float, samples: int) -> float:
    """The score that a stranger reaches with chance `risk`, against any of `samples` templates."""
    if not 0 < risk < 1:
        raise ValueError(f"A risk is a chance between 0 and 1, not {risk}.")
    return BASE + DECADE * math.log10(max(samples, 1) / risk)
