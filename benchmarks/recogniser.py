"""The recogniser's accuracy on a folder of pictures, and its threshold model against that folder.

    python -m benchmarks.recogniser [DIR] [--tip down] [--cropped] [--spoilt]

DIR defaults to $FVDEVICE_SDUMLA. `--spoilt` adds turned, slid and noisy probes, each against its
own finger's untouched pictures and a random 100 of the others.
"""

import argparse
import os
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from fvdevice.access.matcher import Match
from fvdevice.access.threshold import prior_threshold
from fvdevice.lab.dataset import find_dataset
from fvdevice.lab.metrics import Trials
from fvdevice.vein.pictures import read_picture, tip_to_right
from fvdevice.vein.sample import Poor, take_sample
from fvdevice.vein.template import Unusable, extract, score_matrix
from harness.enrolled import Enrolled
from harness.pictures import moved, noisy

SPOILS = {
    "turned 20 degrees": lambda picture, n: moved(picture, degrees=20 * (-1) ** n),
    "slid 40 px": lambda picture, n: moved(picture, slide_px=40 * (-1) ** n),
    "noise of variance 0.001": lambda picture, n: noisy(picture, 255 * 0.001**0.5, n),
}


def load(folder=None, tip="right"):
    """A folder's pictures, tip to the right, and the number of each one's finger."""
    cv2.setNumThreads(1)
    dataset = find_dataset(Path(folder or os.environ["FVDEVICE_SDUMLA"]))
    pictures = [tip_to_right(read_picture(dataset.folder / path), tip) for path in dataset.paths]
    return pictures, dataset.fingers


def template_or_none(picture, cropped=False):
    try:
        return extract(picture, cropped=cropped)
    except Unusable:
        return None


def scores_of(probe, references):
    """A picture with no template scores nothing."""
    scores = np.zeros(len(references), np.float32)
    if probe is not None:
        usable = [n for n, template in enumerate(references) if template is not None]
        scores[usable] = score_matrix([probe], [references[n] for n in usable])[0]
    return scores


def all_pairs(templates, fingers):
    scores = np.concatenate([scores_of(t, templates[n + 1 :]) for n, t in enumerate(templates)])
    same = (fingers[:, None] == fingers)[np.triu_indices(len(fingers), 1)]
    true, false = scores[same], scores[~same]
    trials = Trials.of(true, false)
    print(f"{len(true):,} true and {len(false):,} false pairs; {templates.count(None)} unusable")
    print(f"EER {trials.eer():.3%}; lowest true {true.min():.3f}, highest false {false.max():.3f}")
    if len(false) > 1e5:
        print(f"FNMR at FMR 1e-5: {trials.fnmr_at(1e-5):.3%}")
    for risk in (1e-2, 1e-3, 1e-4, 1e-5, 1e-6):
        passed = np.count_nonzero(false >= prior_threshold(risk, 1))
        print(f"  risk {risk:.0e}: {passed} false pairs pass, {risk * len(false):.1f} allowed")


def at_the_door(samples, fingers):
    """Enrol each finger's first three pictures, and present the rest."""
    print("gate asks again:", dict(Counter(s.hint for s in samples if isinstance(s, Poor))))
    matcher, outcomes = Enrolled(), Counter()
    own = {str(f): [samples[n] for n in np.flatnonzero(fingers == f)] for f in np.unique(fingers)}
    for user, taken in own.items():
        matcher.enrol(user, taken[:3])
    for user, taken in own.items():
        for sample in taken[3:]:
            found = sample if isinstance(sample, Poor) else matcher.decide(sample)
            if isinstance(found, Match):
                found = "right" if found.user == user else "WRONG"
            outcomes[found] += 1
    print("true placements:", dict(outcomes))


def spoilt(pictures, templates, fingers):
    rng = np.random.default_rng(0)
    for name, spoil in SPOILS.items():
        true, false = [], []
        for n, picture in enumerate(pictures):
            probe = template_or_none(spoil(picture, n))
            own = [m for m in np.flatnonzero(fingers == fingers[n]) if m != n]
            others = rng.permutation(np.flatnonzero(fingers != fingers[n]))[:100]
            true.append(scores_of(probe, [templates[m] for m in own]))
            false.append(scores_of(probe, [templates[m] for m in others]))
        print(f"{name}: EER {Trials.of(np.concatenate(true), np.concatenate(false)).eer():.3%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--tip", default="right")
    parser.add_argument("--cropped", action="store_true")
    parser.add_argument("--spoilt", action="store_true")
    options = parser.parse_args()
    pictures, fingers = load(options.folder, options.tip)
    templates = [template_or_none(picture, options.cropped) for picture in pictures]
    all_pairs(templates, fingers)
    at_the_door([take_sample(picture, cropped=options.cropped) for picture in pictures], fingers)
    if options.spoilt:
        spoilt(pictures, templates, fingers)


if __name__ == "__main__":
    main()
