"""The recogniser's speed and memory on one core, and what the sketches lose.

    FVDEVICE_SDUMLA=... [BOB_PYTHON=...] python -m benchmarks.search

With BOB_PYTHON (see benchmarks.peer), also ratios to the peer. To turn AVX-512 off, put
`NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES=` in front. Real probes are sought among synthetic
fingers. Making those takes a while, so 3,000 are repeated to fill the gallery: a sketch that
outranks the true one does so ten times over, which is the same load on the shortlist.
"""

import os
import time
import tracemalloc
from pathlib import Path

import numpy as np

from benchmarks.peer import time_peer
from benchmarks.recogniser import load
from fvdevice.access.matcher import warm_up
from fvdevice.access.threshold import prior_threshold
from fvdevice.lab.dataset import find_dataset
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.vein.sample import take_sample
from fvdevice.vein.template import Template, compare, extract, score_matrix
from harness.enrolled import Enrolled


def median_ms(function, inputs):
    times = []
    for value in inputs:
        start = time.process_time()
        function(value)
        times.append(time.process_time() - start)
    return 1000 * float(np.median(times))


def fill(gallery, codes, numbers):
    for n in numbers:
        samples = [codes[(3 * n + k) % len(codes)] for k in range(3)]
        gallery.add(f"synthetic-{n}", "index", [Template.from_bytes(bytearray(c)) for c in samples])


def main():
    pictures, fingers = load()
    warm_up()
    real = [extract(picture) for picture in pictures]
    synthetic = (synthetic_finger(seed, seed % 5) for seed in range(1500))
    codes = [extract(picture[::flip]).to_bytes() for picture in synthetic for flip in (1, -1)]
    matcher = Enrolled()
    gallery = matcher.gallery
    tracemalloc.start()
    fill(gallery, codes, range(10_000))
    print(f"memory: {tracemalloc.get_traced_memory()[0] / 10_000:.0f} bytes a finger")
    tracemalloc.stop()

    ms = {
        "extract": median_ms(extract, pictures[:300]),
        "compare": median_ms(lambda other: compare(real[0], other), real),
        "search of 10,000": median_ms(gallery.search, real[:100]),
    }
    if "BOB_PYTHON" in os.environ:
        dataset = find_dataset(Path(os.environ["FVDEVICE_SDUMLA"]))
        peer = time_peer([dataset.folder / path for path in dataset.paths[:5]])["mc"]
        print(f"peer: extract {peer['extract_ms']:.0f} ms, compare {peer['compare_ms']:.2f} ms")
        print(f"extract is {peer['extract_ms'] / ms['extract']:.0f} times as fast")
        print(f"compare is {peer['compare_ms'] / ms['compare']:.0f} times as fast")
        print(f"search takes {ms['search of 10,000'] / peer['compare_ms']:.1f} of its comparisons")

    own = [np.flatnonzero(fingers == finger) for finger in np.unique(fingers)]
    for count in (1, 3):
        for user, taken in enumerate(own):
            matcher.enrol(str(user), [take_sample(pictures[n]) for n in taken[:count]])
        found = lost = 0
        for user, taken in enumerate(own):
            for probe in (real[n] for n in taken[count:]):
                score = score_matrix([probe], gallery.templates(str(user))).max()
                if score >= prior_threshold(matcher.risk, gallery.samples):
                    found += 1
                    lost += gallery.search(probe)[0].user != str(user)
        print(f"{count} samples a finger: the sketches lose {lost} of {found} matches")

    ms["decide among 10,000"] = median_ms(matcher.decide, map(take_sample, pictures[:120]))
    ms["add"] = median_ms(lambda n: fill(gallery, codes, [n]), range(10_000, 100_000))
    ms["search of 100,000"] = median_ms(gallery.search, real[:20])
    ms["remove"] = median_ms(gallery.remove, (f"synthetic-{n}" for n in range(1000)))
    for name, value in ms.items():
        print(f"{name}: {value:.3f} ms")


if __name__ == "__main__":
    main()
