"""Names for the arrays that the lab passes about."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Grey = NDArray[Any]  # (rows, columns), brighter is larger
Bools = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
