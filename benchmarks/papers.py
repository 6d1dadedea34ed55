"""Time the thesis's extractors and mismatch ratio against bob.bio.vein's, on one core.

    FVDEVICE_SDUMLA=... BOB_PYTHON=... python -m benchmarks.papers

benchmarks/peer.py says how to install the peer. Its wide line detector shrinks a frame to a
quarter, so it is given 640 x 480 frames where it must work, or compare, at 160 x 120.
"""

import os
import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median

import cv2

from benchmarks.peer import time_peer
from fvdevice.lab.dataset import find_dataset
from fvdevice.lab.outline import prewitt_mask
from fvdevice.lab.yousefi import mismatch, patterns, prepare
from fvdevice.vein.pictures import read_picture


def median_ms(function, inputs):
    times = []
    for arguments in inputs * 9:
        start = time.process_time()
        function(*arguments)
        times.append(1000 * (time.process_time() - start))
    return median(times)


def main():
    cv2.setNumThreads(1)
    dataset = find_dataset(Path(os.environ["FVDEVICE_SDUMLA"]))
    paths = [dataset.folder / path for path in dataset.paths[:: len(dataset.paths) // 4]]
    frames = [read_picture(path) for path in paths]
    with tempfile.TemporaryDirectory() as folder:
        doubled = [Path(folder, f"{number}.png") for number in range(len(frames))]
        for path, frame in zip(doubled, frames, strict=True):
            cv2.imwrite(str(path), cv2.resize(frame, (640, 480)))
        peer, large = time_peer(paths), time_peer(doubled)["wl"]

    whole = [(frame, prewitt_mask(frame)) for frame in frames]
    small = [prepare.flatten(prepare.level(prepare.from_frame(frame))) for frame in frames]
    packed = [mismatch.pack(patterns.wide_line(*finger)) for finger in small]
    curvature = partial(patterns.maximum_curvature, sigma_px=5)  # the peer's sigma
    pairs = list(product(packed, packed))
    rows = [
        ("maximum curvature, 320 x 240", curvature, whole, peer["mc"]["feature_ms"]),
        ("wide line, given 320 x 240", patterns.wide_line, whole, peer["wl"]["feature_ms"]),
        ("wide line, at 160 x 120", patterns.wide_line, small, large["feature_ms"]),
        ("mismatch ratio, 160 x 120", mismatch.mismatch_ratio, pairs, large["compare_ms"]),
    ]
    for name, function, inputs, theirs in rows:
        ours = median_ms(function, inputs)
        print(f"{name:30}{ours:8.3f} ms   peer {theirs:8.2f} ms {theirs / ours:6.0f} times")
    print(f"{'line tracking, 160 x 120':30}{median_ms(patterns.line_tracking, small):8.3f} ms")


if __name__ == "__main__":
    main()
