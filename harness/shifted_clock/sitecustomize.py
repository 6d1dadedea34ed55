"""On PYTHONPATH, shifts a program's wall clock by the seconds in the file $WALL_SHIFT_FILE."""

import os
import time
from pathlib import Path

_real, _shift = time.time, Path(os.environ["WALL_SHIFT_FILE"])
time.time = lambda: _real() + float(_shift.read_text())
