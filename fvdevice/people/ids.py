"""How a user id looks to someone who reads a list of them."""

import re
import unicodedata
from collections.abc import Iterable

# Unicode's Default_Ignorable_Code_Point, which Python's tables lack.
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\ufe00-\ufe0f\ufeff\ufff0-\ufff8\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    "\U000e0000-\U000e0fff]"
)
# These take up room and draw nothing, yet are not white space.
_BLANK = re.compile("[\u2800\u3164\uffa0\ufffc\U0001d159]")


def appearance(user: str) -> str:
    """The id without its invisible characters, and with each gap as one space."""
    words = _BLANK.sub(" ", _INVISIBLE.sub("", user)).split()
    return unicodedata.normalize("NFC", " ".join(words))


def folded(user: str) -> str:
    """The same for ids that differ only by invisible characters or by letter case."""
    return appearance(user).casefold()


def describe(user: str, name: str | None, fingers: Iterable[str]) -> str:
    """Enough for an administrator to tell whether this is whom they meant."""
    known_as = f" ({name})" if name else ""
    return f"{user}{known_as}, who has {', '.join(fingers) or 'no finger'} enrolled"
