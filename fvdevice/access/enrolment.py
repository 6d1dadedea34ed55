"""Whether samples are fit to be enrolled. Whose they may be is for `people` to say."""

from collections.abc import Sequence
from dataclasses import dataclass

from fvdevice.access.matcher import CANDIDATES, Matcher
from fvdevice.access.threshold import prior_threshold
from fvdevice.access.window import Cause, cause_of_match
from fvdevice.errors import Refused
from fvdevice.reasons import Hint
from fvdevice.vein.frame import ADVICE
from fvdevice.vein.overlay import Layer, Overlay
from fvdevice.vein.sample import Sample
from fvdevice.vein.template import compare

# Samples are asked to differ in pose, so they are held to a lower bar than a door's.
SAME_FINGER = prior_threshold(1e-4, 1)
SAME_OUTLINE, SAME_SHADE = 0.012, 0.4  # gaps that only a finger that has not moved can give

_DIRTY = "Marks on the scanner's window show in the pictures. Clean it, and take them again."


def check_samples(matcher: Matcher, user: str, finger: str, samples: Sequence[Sample]) -> None:
    """Raise Refused unless the samples show one finger, behind a clean window."""
    if not samples:
        raise Refused("no_samples", "There is nothing to enrol. Give at least one picture.")
    weaknesses = [sample.weakness for sample in samples if sample.weakness]
    if len(weaknesses) == len(samples):
        message = f"The pictures are too poor to be matched later. {ADVICE[weaknesses[0]]}"
        raise Refused(weaknesses[0], message)
    _require_one_finger(samples)
    found = matcher.gallery.search(samples[0].template, CANDIDATES)
    strangers = [other for other in found if (other.user, other.finger) != (user, finger)]
    if any(matcher.shows_marks(sample, strangers) for sample in samples):
        raise Refused("clean_window", _DIRTY)


@dataclass(frozen=True)
class Taken:
    """The placements of an enrolment so far."""

    samples: tuple[Sample, ...] = ()
    rival: Sample | None = None  # the last one that showed another finger than `samples`


def take(taken: Taken, new: Sample) -> tuple[Taken, Hint | None]:
    """The placements after one more, and why that one should be made again, if it should.

    A lone first sample may be the wrong one: two that agree with each other then take its place.
    """
    if new.weakness:
        return taken, new.weakness
    if not (hint := _hint(taken.samples, new)):
        return Taken((*taken.samples, new)), None
    if hint != "different_finger" or len(taken.samples) > 1:
        return taken, hint
    if taken.rival and not _hint([taken.rival], new):
        return Taken((taken.rival, new)), None
    return Taken(taken.samples, new), hint


def _hint(earlier: Sequence[Sample], new: Sample) -> Hint | None:
    if earlier and all(compare(new.template, old.template) < SAME_FINGER for old in earlier):
        return "different_finger"
    probe = Layer.of(new.view)
    for old in earlier:
        overlay = Overlay.of(probe, old.picture)
        if overlay and overlay.shade_gap() < SAME_SHADE and overlay.outline_gap() < SAME_OUTLINE:
            return "change_pose"
    return None


def _require_one_finger(samples: Sequence[Sample]) -> None:
    """Every sample must be joined to the first by a chain of matches: rolled far, two may not."""
    joined, apart = [samples[0]], list(samples[1:])
    causes = set()
    for sample in joined:  # grows as it goes
        probe = Layer.of(sample.view)
        for other in [s for s in apart if compare(sample.template, s.template) >= SAME_FINGER]:
            cause = cause_of_match(Overlay.of(probe, other.picture), other.template, SAME_FINGER)
            causes.add(cause)
            if cause is not Cause.WINDOW:
                apart.remove(other)
                joined.append(other)
    if apart and Cause.WINDOW in causes:
        raise Refused("clean_window", _DIRTY)
    if apart:
        raise Refused(
            "different_fingers",
            f"Sample {samples.index(apart[0]) + 1} does not show the same finger as sample 1. "
            "Use one finger throughout, and turn it only a little.",
        )
