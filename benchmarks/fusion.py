"""Fit the masses of the FVCode fusion, and its threshold, on a folder of cropped pictures.

    python -m benchmarks.fusion FOLDER TIP

Prints the constants of fvdevice/lab/yang/fusion.py. Fit on people other than those you test on.
"""

import sys
from pathlib import Path

import numpy as np

from fvdevice.lab.bench import Bench
from fvdevice.lab.dataset import find_dataset
from fvdevice.lab.methods import choose_methods
from fvdevice.lab.metrics import Trials, pair_masks
from fvdevice.lab.yang.codes import cosine_distance
from fvdevice.lab.yang.fusion import MassModel, fuse


def main(folder, tip):
    dataset = find_dataset(Path(folder))
    [method] = choose_methods(["fvcode"], cropped=True)
    made = Bench(dataset, tip).extract([method.steps])[method.steps]
    codes = [each.template for each in made if not each.failure]
    fingers = dataset.fingers[[not each.failure for each in made]]
    true, false = pair_masks(fingers)
    models = []
    for code in map(np.array, zip(*codes, strict=True)):
        distances = cosine_distance(code, code)
        models.append(MassModel.fit(distances[true], distances[false]))
        print("MassModel({:.4f}, {:.5f}, {:.3f}),".format(*vars(models[-1]).values()))
    trials = Trials.of_matrix(fuse(codes, codes, models).belief, fingers)
    print(f"ENOUGH_BELIEF = {trials.strictest(np.array([trials.eer()]))[0]:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
