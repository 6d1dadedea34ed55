"""What may be enrolled."""

from collections.abc import Sequence

from fvdevice.access.matcher import Match, Matcher
from fvdevice.errors import Refused
from fvdevice.vein.sample import Sample
from fvdevice.vein.template import compare


def check_enrolment(matcher: Matcher, user: str, finger: str, samples: Sequence[Sample]) -> None:
    """Raise Refused unless the samples may be enrolled as this finger."""
    for i, sample in enumerate(samples):
        if next_sample_hint(samples[:i], sample) == "different_finger":
            raise Refused("different_fingers", "The samples show different fingers. Use one.")
        found = matcher.decide(sample)
        if isinstance(found, Match) and found.user != user:
            raise Refused("already_enrolled", f"This finger is enrolled as {found.user}.")


def next_sample_hint(earlier: Sequence[Sample], new: Sample) -> str | None:
    """Why a placement at the scanner should be made again, or None to keep it."""
    best = max((compare(new.template, s.template) for s in earlier), default=0.5)
    return "different_finger" if best < 0.25 else "change_pose" if best > 1.05 else None
