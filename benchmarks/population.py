"""Simulated units with many people enrolled, for the benchmarks of the whole daemon."""

import pickle
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from fvdevice.sim.fingers import synthetic_finger
from fvdevice.store.store import Store
from fvdevice.vein.sample import Sample, take_sample
from fvdevice.vein.template import CODE_VERSION
from harness.store import unchecked
from harness.unit import NO_LOCKOUT, Unit

DISTINCT = 10_000  # a larger population repeats these, which serves for time and memory only
STRANGERS = 1_000_000  # seeds from here on are never enrolled


def _packed(seed):
    samples = (take_sample(synthetic_finger(seed, placement)) for placement in range(3))
    return [sample.pack() for sample in samples if isinstance(sample, Sample)]


@cache
def packed_fingers(count):
    """Making 10,000 takes minutes, so they are kept in .cache/."""
    kept = Path(__file__).parents[1] / f".cache/fingers-{count}-v{CODE_VERSION}.pickle"
    if not kept.exists():
        with ProcessPoolExecutor() as pool:
            fingers = list(pool.map(_packed, range(count), chunksize=50))
        kept.parent.mkdir(exist_ok=True)
        kept.write_bytes(pickle.dumps(fingers))
    return pickle.loads(kept.read_bytes())


def fill(store, people, compared=True):
    """User-N gets synthetic finger N. With `compared` false, as release 0.1.0 wrote it."""
    fingers = packed_fingers(min(people, DISTINCT))
    for start in range(0, people, 100):
        numbers = range(start, min(start + 100, people))
        store.copy(
            [unchecked(f"user-{n}", fingers[n % DISTINCT], compared=compared) for n in numbers]
        )


@contextmanager
def populated(people, settings=NO_LOCKOUT):
    """A unit, not yet started, in which user-N has synthetic finger N with three samples."""
    with tempfile.TemporaryDirectory() as folder, Unit(Path(folder), settings) as unit:
        with Store.of(unit.config) as store:
            fill(store, people)
        yield unit


def memory_mb(pid, field="VmRSS"):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith(field))
