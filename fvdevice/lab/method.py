"""What a recognition method is to the lab."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from fvdevice.lab.arrays import Floats

# From a picture with its tip to the right to a template. Any step may raise BadInput. Methods
# whose steps begin with the same functions share that work.
Steps = tuple[Callable[[Any], Any], ...]


@dataclass(frozen=True)
class Method:
    name: str
    family: str  # methods that belong on one chart
    steps: Steps
    scores: Callable[[Sequence[Any], Sequence[Any]], Floats]  # every pair; higher is more alike
    size_bytes: Callable[[Any], int]
    gate: Steps = ()  # raises BadInput for a picture that a door would ask to have again
