"""Every word on the screen. `configs/screen-de.yaml` shows how to replace them."""

import re
from pathlib import Path
from typing import get_args

from msgspec import Struct, structs

from fvdevice.errors import BadInput
from fvdevice.reasons import Fault
from fvdevice.settings_file import read_settings

SECONDS = "{seconds}"


class Titles(Struct, frozen=True):
    """The large line."""

    place: str = "Place your finger"
    place_again: str = "Place it again"
    push_further: str = "Push further in"
    lay_flat: str = "Lay your finger flat"
    hold_still: str = "Hold still"
    lift: str = "Lift your finger"
    welcome: str = "Welcome"
    refused: str = "Not recognised"
    not_allowed: str = "No entry"
    try_again: str = "Try again"
    wait: str = "Please wait"
    saving: str = "Saving"
    enrolled: str = "Finger enrolled"
    not_enrolled: str = "Not enrolled"
    maintenance: str = "Being serviced"
    out_of_order: str = "Out of order"


class Details(Struct, frozen=True):
    """The line below it."""

    place: str = "Slide it in as far as it goes"
    push_further: str = "Your fingertip must touch the end"
    lay_flat: str = "Rest its whole length on the scanner"
    keep_still: str = "Keep still for a few seconds"
    new_pose: str = "Roll it a little to the left"
    other_pose: str = "Now roll it a little to the right"
    refused: str = "Lift your finger and try again"
    not_allowed: str = "Please ask at reception"
    wait: str = f"Try again in {SECONDS}\N{NO-BREAK SPACE}s"
    enrolling: str = "Enrolling"
    time_left: str = f"{SECONDS}\N{NO-BREAK SPACE}s left"
    not_enrolled: str = "Ask the person who is enrolling you"
    maintenance: str = "Back in a moment"
    out_of_order: str = "Please ask for help"


class Hints(Struct, frozen=True):
    """Why a finger is to be placed again, by the daemon's word for it."""

    no_finger: str = "Lay one finger straight along the scanner"
    too_small: str = "Use a larger finger, all the way in"
    too_dark: str = "Take off any glove or plaster"
    too_bright: str = "Cover the whole window with your finger"
    hold_still: str = "Keep still until the answer comes"
    no_veins: str = "Press more lightly, or warm your hand"
    clean_window: str = "Wipe the scanner's window first"
    not_live: str = "Rest your finger flat and keep it still"
    too_slow: str = "The scanner took too long"
    change_pose: str = "Turn your finger a little more this time"
    different_finger: str = "Use the same finger each time"
    sunlight: str = "Too much sun: shade the scanner with your other hand"
    flicker: str = "The light is flickering: shade the scanner"
    short_finger: str = "Push all the way in, or use a longer finger"
    other: str = "Lift your finger and place it again"


class Failures(Struct, frozen=True):
    """Why an enrolment ended badly, by the daemon's word for it."""

    timeout: str = "The time ran out"
    cancelled: str = "It was called off"
    already_enrolled: str = "This finger is enrolled already"
    would_replace: str = "Another finger is enrolled under that name"
    different_fingers: str = "The samples were not all of one finger"
    clean_window: str = "The scanner's window needs cleaning"
    fault: str = "The scanner had a fault"


class Fingers(Struct, frozen=True):
    left_thumb: str = "Left thumb"
    left_index: str = "Left index finger"
    left_middle: str = "Left middle finger"
    left_ring: str = "Left ring finger"
    left_little: str = "Left little finger"
    right_thumb: str = "Right thumb"
    right_index: str = "Right index finger"
    right_middle: str = "Right middle finger"
    right_ring: str = "Right ring finger"
    right_little: str = "Right little finger"


class Texts(Struct, frozen=True):
    language: str = "en"
    titles: Titles = Titles()
    details: Details = Details()
    hints: Hints = Hints()
    failures: Failures = Failures()
    fingers: Fingers = Fingers()

    def hint(self, word: str | None) -> str:
        text: str = structs.asdict(self.hints).get(word or "", self.hints.other)
        return text

    def failure(self, word: str | None) -> str:
        word = "fault" if word in get_args(Fault) else word
        text: str = structs.asdict(self.failures).get(word or "", self.details.not_enrolled)
        return text

    def finger(self, word: str | None) -> str:
        text: str = structs.asdict(self.fingers).get((word or "").replace("-", "_"), "")
        return text


def load_texts(path: Path | None) -> Texts:
    """What the file leaves out stays English."""
    texts = read_settings(path, Texts) if path else Texts()
    for key in ("wait", "time_left"):
        if re.findall(r"\{.*?\}", getattr(texts.details, key)) != [SECONDS]:
            message = (
                f"{path}: details.{key} must hold {SECONDS} once, where the number is to stand."
            )
            raise BadInput("bad_settings", message)
    return texts
