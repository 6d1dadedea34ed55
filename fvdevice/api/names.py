"""The names of people and fingers, each in one spelling."""

import re
import unicodedata

from fvdevice.errors import BadInput

MAX_NAME_LENGTH = 100
FINGERS = tuple(
    f"{hand}-{finger}"
    for hand in ("left", "right")
    for finger in ("thumb", "index", "middle", "ring", "little")
)
_JOINERS = "\u200c\u200d"  # invisible, but Persian and the Indic scripts spell with them


def clean_name(text: str) -> str:
    """Any script is welcome. Characters that steer a terminal or hide in a list are not."""
    name = unicodedata.normalize("NFC", text).strip()
    hidden = {"Cc", "Cf", "Cs", "Zl", "Zp"}
    if not 0 < len(name.strip(_JOINERS)) <= len(name) <= MAX_NAME_LENGTH or any(
        unicodedata.category(letter) in hidden for letter in name if letter not in _JOINERS
    ):
        raise BadInput(
            "bad_name",
            f"{text[:MAX_NAME_LENGTH]!r} cannot be a name. "
            f"Use 1 to {MAX_NAME_LENGTH} characters, with no control or invisible ones.",
        )
    return name


def clean_finger(text: str) -> str:
    finger = re.sub(r"[\s_]+", "-", text.strip().lower())
    if finger not in FINGERS:
        raise BadInput(
            "bad_finger", f"{text[:40]!r} is not a finger. Use one of {', '.join(FINGERS)}."
        )
    return finger
