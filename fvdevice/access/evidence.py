"""From the evidence about one sample to the decision on it."""

from dataclasses import dataclass
from typing import Literal

from fvdevice.access.window import Cause

Ruling = Literal[
    "match", "unknown_finger", "ambiguous", "bad_record", "clean_window", "change_pose", "weak"
]


@dataclass(frozen=True)
class Evidence:
    """About the best candidate. The control picture is another person's, behind the same window."""

    passes: bool  # its score reaches the threshold
    marked: bool  # the control picture shares marks of the window with the sample
    controlled: bool = False  # there is a control picture
    clear: bool = False  # nobody else comes near, or is also shown to be this finger
    cause: Cause | None = None  # why it passes. None if its pictures cannot be read
    weak: bool = False  # the sample might not have matched its own finger


def rule_on(evidence: Evidence) -> Ruling:
    """The first row that fits decides."""
    match evidence:
        case Evidence(passes=False, marked=True):
            return "clean_window"
        case Evidence(passes=False, weak=True):
            return "weak"
        case Evidence(passes=False):
            return "unknown_finger"
        case Evidence(cause=None):
            return "bad_record"
        case Evidence(clear=True, cause=Cause.FINGER):
            return "match"
        case Evidence(marked=True) | Evidence(cause=Cause.WINDOW):
            return "clean_window"
        case Evidence(clear=False):
            return "ambiguous"
        case Evidence(cause=Cause.STILL_FINGER):
            return "match"
        case Evidence(cause=Cause.NEAR_FINGER, controlled=True):
            return "match"
        case _:
            return "change_pose"
