"""Time bob.bio.vein, the reference implementation of the published methods, on this machine.

    BOB_PYTHON=/path/to/its/python python -m benchmarks.peer PICTURE...

It is GPL-3 and pins old libraries, so it lives in an environment of its own
(`pip install bob.bio.vein 'scikit-learn<1.6'`), whose interpreter runs this same file.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from statistics import median


def time_peer(pictures: Sequence[Path]) -> dict[str, dict[str, float]]:
    """Median CPU milliseconds on one core, for frames with the tip to the right.

    Returns {"mc" | "wl": {"preprocess_ms", "feature_ms", "extract_ms" (both), "compare_ms"}}.
    """
    python = os.environ.get("BOB_PYTHON") or sys.exit(f"Set BOB_PYTHON.\n\n{__doc__}")
    one_core = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [python, "-I", "-Wignore", __file__, "--inside", *map(str, pictures)]
    output = subprocess.run(command, env=one_core, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(output.splitlines()[-1])


def _each(function, inputs):
    results, times = [], []
    for arguments in inputs:
        start = time.process_time()
        results.append(function(*arguments))
        times.append(1000 * (time.process_time() - start))
    return results, median(times)


def _inside(paths):
    import numpy as np
    from bob.bio.vein import algorithm, extractor
    from bob.bio.vein import preprocessor as steps
    from PIL import Image

    prepare = steps.Preprocessor(
        steps.NoCrop(), steps.TomesLeeMask(), steps.HuangNormalization(), steps.NoFilter()
    )
    images = [np.asarray(Image.open(path).convert("L")) for path in paths]
    prepared, preprocess_ms = _each(prepare, zip(images))
    methods = {
        "mc": (extractor.MaximumCurvature(), algorithm.MiuraMatch()),
        # Wide line's maps are a quarter of the size, and the default search does not fit in them.
        "wl": (extractor.WideLineDetector(), algorithm.MiuraMatch(ch=20, cw=22)),
    }
    report = {}
    for name, (method, miura) in methods.items():
        maps, feature_ms = _each(method, zip(prepared))
        _, compare_ms = _each(miura.score, product(maps, maps))
        report[name] = {
            "preprocess_ms": preprocess_ms,
            "feature_ms": feature_ms,
            "extract_ms": preprocess_ms + feature_ms,
            "compare_ms": compare_ms,
        }
    return report


if __name__ == "__main__":
    if sys.argv[1:2] == ["--inside"]:
        print(json.dumps(_inside(sys.argv[2:])))
    else:
        print(json.dumps(time_peer([Path(name) for name in sys.argv[1:]] or sys.exit(__doc__))))
