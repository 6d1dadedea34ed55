"""Every word on the screen. `configs/screen-de.yaml` shows how to replace them."""

import re
from pathlib import Path

from msgspec import Struct, structs

from fvdevice.errors import BadInput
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
    new_pose: str = "Roll it a little to the left"
    other_pose: str = "Now roll it a little to the right"
    refused: str = "Lift your finger and try again"
    wait: str = f"Try again in {SECONDS}\N{NO-BREAK SPACE}s"
    enrolling: str = "Enrolling"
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
    not_live: str = "Rest your finger flat, away from bright light"
    too_slow: str = "The scanner took too long"
    change_pose: str = "Turn your finger a little more this time"
    different_finger: str = "Use the same finger each time"
    other: str = "Lift your finger and place it again"


class Texts(Struct, frozen=True):
    language: str = "en"
    titles: Titles = Titles()
    details: Details = Details()
    hints: Hints = Hints()

    def hint(self, word: str | None) -> str:
        text: str = structs.asdict(self.hints).get(word or "", self.hints.other)
        return text


def load_texts(path: Path | None) -> Texts:
    """What the file leaves out stays English."""
    texts = read_settings(path, Texts) if path else Texts()
    if re.findall(r"\{.*?\}", texts.details.wait) != [SECONDS]:
        message = f"{path}: details.wait must hold {SECONDS} once, where the number is to stand."
        raise BadInput("bad_settings", message)
    return texts
