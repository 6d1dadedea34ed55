"""What `matching.adapt` gains, and whether a stranger can creep in by it.

    FVDEVICE_SDUMLA=... python -m benchmarks.adaptation

Every second finger is enrolled from its first picture alone. In each round all the other pictures
come to the door in a new order, strangers' too, and whatever may be added is. The risk is far
above any that can be set, so that some strangers do get in.
"""

from collections import Counter

import numpy as np

from benchmarks.recogniser import load
from fvdevice.access.adaptation import MOST_ADDED, is_worth_adding
from fvdevice.access.matcher import Match
from fvdevice.vein.sample import take_sample
from harness.enrolled import Enrolled

RISK, ROUNDS = 0.9, 2


def main():
    pictures, fingers = load()
    samples = [take_sample(picture) for picture in pictures]
    firsts = np.flatnonzero(np.diff(fingers, prepend=-1))[::2]
    own, matcher = {str(fingers[n]): [samples[n]] for n in firsts}, Enrolled(RISK)
    for user, kept in own.items():
        matcher.enrol(user, kept)
    for seed in range(ROUNDS):
        tally = Counter()
        for n in np.random.default_rng(seed).permutation(np.setdiff1d(range(len(samples)), firsts)):
            found = matcher.decide(samples[n])
            if not isinstance(found, Match):
                tally["true placements refused"] += str(fingers[n]) in own
                continue
            who = "owners" if found.user == str(fingers[n]) else "STRANGERS"
            tally[f"{who} let in"] += 1
            first, *added = own[found.user]
            held = [first.template], [sample.template for sample in added]
            if found.spotless and is_worth_adding(samples[n].template, *held, found.bar):
                tally[f"{who} added"] += 1
                own[found.user] = [first, *[*added, samples[n]][-MOST_ADDED:]]
                matcher.enrol(found.user, own[found.user])
        print(f"round {seed + 1}: {dict(tally)}", flush=True)


if __name__ == "__main__":
    main()
