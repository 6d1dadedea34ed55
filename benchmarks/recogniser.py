"""The recogniser's accuracy on a folder of pictures, and whether its threshold keeps its promise.

    python -m benchmarks.recogniser [DIR] [--tip down] [--cropped] [--spoilt] [--crowd 10000]

DIR defaults to $FVDEVICE_SDUMLA. `--spoilt` adds turned, slid and noisy probes, each against its
own finger's untouched pictures and a random 100 of the others. `--crowd` fills the door's gallery
up with synthetic fingers.
"""

import argparse
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from benchmarks.population import packed_fingers
from fvdevice.access.matcher import CANDIDATES, Match
from fvdevice.access.tail import SIZES, measure_tail
from fvdevice.access.threshold import threshold
from fvdevice.lab.dataset import find_dataset
from fvdevice.lab.metrics import Trials
from fvdevice.store.tails import decade_of
from fvdevice.vein.pictures import read_picture, tip_to_right
from fvdevice.vein.sample import Poor, take_sample
from fvdevice.vein.template import Unusable, extract, score_matrix
from harness.enrolled import Enrolled
from harness.pictures import moved, noisy

RISKS = (1e-1, 1e-2, 1e-3, 1e-4)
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
    with ThreadPoolExecutor() as pool:
        rows = pool.map(scores_of, templates, (templates[n:] for n in range(1, len(fingers) + 1)))
        scores = np.concatenate(list(rows))
    same = (fingers[:, None] == fingers)[np.triu_indices(len(fingers), 1)]
    true, false = scores[same], scores[~same]
    trials = Trials.of(true, false)
    print(f"{len(true):,} true and {len(false):,} false pairs; {templates.count(None)} unusable")
    print(f"EER {trials.eer():.3%}; lowest true {true.min():.3f}, highest false {false.max():.3f}")
    if len(false) > 1e5:
        print(f"FNMR at FMR 1e-5: {trials.fnmr_at(1e-5):.3%}")


def enrolled(own, crowd):
    """The first three pictures of each finger, or all but one, with the gallery's tail measured."""
    matcher, fingers = Enrolled(), []
    for user, taken in own.items():
        matcher.enrol(user, taken[: min(3, len(taken) - 1)])
        fingers += [(user, "", kept)] if (kept := matcher.gallery.templates(user)) else []
    for number, packed in enumerate(packed_fingers(crowd)[len(own) :] if crowd else []):
        matcher.enrol_packed(f"synthetic-{number}", packed)
    matcher.decade = decade_of(measure_tail(fingers[:n]) for n in SIZES if n <= len(fingers))
    return matcher


def at_the_door(own, crowd):
    matcher, outcomes, bars = enrolled(own, crowd), Counter(), []
    for user, taken in own.items():
        for sample in taken[min(3, len(taken) - 1) :] if len(taken) > 1 else []:
            found = sample if isinstance(sample, Poor) else matcher.decide(sample)
            if isinstance(found, Match):
                bars.append(found.bar)
                found = "right" if found.user == user else "WRONG"
            outcomes[found] += 1
    print(f"true placements among {len(matcher.gallery):,} fingers: {dict(outcomes)}")
    print(f"  median threshold {np.median(bars):.3f}, decade {matcher.decade:.3f}")


def strangers(own, crowd):
    """Each half of the fingers is enrolled in turn, and every picture of the others is placed."""
    passed, outcomes, users = Counter(), Counter(), list(own)
    for half in (0, 1):
        matcher = enrolled({user: own[user] for user in users[half::2]}, crowd)
        for sample in (sample for user in users[1 - half :: 2] for sample in own[user]):
            found = sample if isinstance(sample, Poor) else matcher.decide(sample)
            outcomes["LET IN" if isinstance(found, Match) else found] += 1
            if not isinstance(sample, Poor):
                best, *rest = (c.score for c in matcher.gallery.search(sample.template, CANDIDATES))
                bars = {
                    r: threshold(r, matcher.gallery.samples, rest, matcher.decade) for r in RISKS
                }
                passed.update(risk for risk in RISKS if best >= bars[risk])
    print(f"{outcomes.total():,} strangers: {dict(outcomes)}")
    for risk in RISKS:
        print(f"  risk {risk:.0e}: {passed[risk]} pass, {risk * outcomes.total():.1f} allowed")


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
    parser.add_argument("--crowd", type=int, default=0)
    options = parser.parse_args()
    pictures, fingers = load(options.folder, options.tip)
    templates = [template_or_none(picture, options.cropped) for picture in pictures]
    if not options.crowd:
        all_pairs(templates, fingers)
    samples = [take_sample(picture, cropped=options.cropped) for picture in pictures]
    own = {str(f): [samples[n] for n in np.flatnonzero(fingers == f)] for f in np.unique(fingers)}
    at_the_door(own, options.crowd)
    strangers(own, options.crowd)
    if options.spoilt:
        spoilt(pictures, templates, fingers)


if __name__ == "__main__":
    main()
