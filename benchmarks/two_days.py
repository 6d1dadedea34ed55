"""FV-USM across its two capture days, which exist here as two different cuts.

    python -m benchmarks.two_days CROPS WHOLE

CROPS holds 100 x 300 crops, tip down, and WHOLE the whole fingers, tip to the right, under the same
folder names. Samples 1 and 4 of the first are scored against the middle of 2 and 5 of the second.
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.recogniser import scores_of, template_or_none
from fvdevice.lab.metrics import Trials
from fvdevice.vein.pictures import read_picture, tip_to_right


def middle(picture):
    top = max(len(picture) - 116, 0) // 2
    return picture[top : top + 116, 80:380]


def day(folder, samples, cut):
    paths = sorted(Path(folder).glob(f"*/[{samples}].*"))
    templates = [template_or_none(cut(read_picture(path)), cropped=True) for path in paths]
    return templates, np.array([path.parent.name for path in paths])


def main(crops, whole):
    first, first_fingers = day(crops, "14", lambda picture: tip_to_right(picture, "down"))
    second, second_fingers = day(whole, "25", middle)
    scores = np.array([scores_of(template, second) for template in first])
    same = first_fingers[:, None] == second_fingers
    eer = Trials.of(scores[same], scores[~same]).eer()
    print(f"{same.sum():,} true and {(~same).sum():,} false pairs: EER {eer:.2%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
