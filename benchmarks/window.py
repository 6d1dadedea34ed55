"""Strangers and enrolled people behind a marked window: SDUMLA with simulated marks.

    FVDEVICE_SDUMLA=... python -m benchmarks.window [--crowd]

The same marks are in the enrolment pictures and the probes, and the enrolment rules are bypassed.
Each gallery of one or two people faces the strangers whose outlines are most like its own.
`--crowd` fills the largest gallery up to 1,000 with synthetic fingers behind the same window.
"""

import sys
from collections import Counter

import numpy as np

from benchmarks.recogniser import load
from fvdevice.access.matcher import Match
from fvdevice.access.threshold import prior_threshold
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.vein.outline import finger_mask
from fvdevice.vein.sample import Poor, Sample, take_sample
from harness.enrolled import Enrolled
from harness.pictures import windows

PEOPLE = 30


def outcome(matcher, sample):
    found = sample if isinstance(sample, Poor) else matcher.decide(sample)
    return "match" if isinstance(found, Match) else getattr(found, "hint", "no_match")


def gallery_of(samples):
    matcher = Enrolled()
    for user, sample in enumerate(samples):
        matcher.enrol(str(user), [sample])
    return matcher


def main():
    pictures, fingers = load()
    masks = np.array([finger_mask(picture)[::2, ::4].ravel() for picture in pictures])
    enrolled = np.flatnonzero(np.diff(fingers, prepend=-1))[::10][:PEOPLE]
    outsiders = np.flatnonzero(~np.isin(fingers, fingers[enrolled]))
    alike = [outsiders[np.argsort((masks[outsiders] != masks[n]).sum(1))[:3]] for n in enrolled]
    crowd = [synthetic_finger(seed) for seed in range((1000 - PEOPLE) * ("--crowd" in sys.argv))]
    for name, window in ({"clean": np.asarray} | windows()).items():
        first = [take_sample(window(pictures[n])) for n in enrolled]
        everyone = gallery_of(first + [take_sample(window(picture)) for picture in crowd])
        strangers, undefended = Counter(), 0
        for n, lookalikes in enumerate(alike):
            galleries = gallery_of([first[n]]), gallery_of([first[n], first[n - 1]]), everyone
            for probe in (take_sample(window(pictures[m])) for m in lookalikes):
                for matcher in galleries:
                    strangers[outcome(matcher, probe)] += 1
                    if isinstance(probe, Sample) and len(matcher.gallery):
                        bar = prior_threshold(matcher.risk, matcher.gallery.samples)
                        undefended += matcher.gallery.search(probe.template)[0].score >= bar
        true = Counter(outcome(everyone, take_sample(window(pictures[n + 3]))) for n in enrolled)
        print(f"{name}: {undefended} strangers over the threshold, {strangers['match']} let in")
        print(f"  strangers {dict(strangers)}\n  enrolled {dict(true)}", flush=True)


if __name__ == "__main__":
    main()
