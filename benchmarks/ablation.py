"""What the three steps added to the thesis's preparation are worth, on a third of SDUMLA's fingers.

FVDEVICE_SDUMLA=... python -m benchmarks.ablation
"""

import os
from pathlib import Path

from fvdevice.lab.bench import Bench
from fvdevice.lab.dataset import find_dataset
from fvdevice.lab.evaluation import evaluate
from fvdevice.lab.papers import yousefi_methods
from fvdevice.lab.yousefi.prepare import flatten, from_frame, level, unroll

NAMES = ("lt", "mc", "wl", "hog+wl+emd", "zm+wl+euclidean", "gbp+wl+emd")
PREPARATIONS = {
    "reduce and mask": (from_frame,),
    "and level": (from_frame, level),
    "and flatten": (from_frame, level, flatten),
    "and unroll": (from_frame, level, unroll, flatten),
}


def main():
    dataset = find_dataset(Path(os.environ["FVDEVICE_SDUMLA"]))
    bench = Bench(dataset.sample(len(dataset.paths) // 3))
    print(f"{'EER %':16}", *(f"{name:>16}" for name in NAMES))
    for title, steps in PREPARATIONS.items():
        methods = {method.name: method for method in yousefi_methods(steps, steps)}
        results = evaluate(bench, [methods[name] for name in NAMES])
        print(f"{title:16}", *(f"{100 * result.figures.eer:16.2f}" for result, _ in results))


if __name__ == "__main__":
    main()
