"""Samples as they are stored: whether they can be used, and whether two sets show one finger."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from fvdevice.access.window import Cause, cause_of_match
from fvdevice.errors import BadInput
from fvdevice.people.census import Likeness
from fvdevice.people.records import Samples
from fvdevice.reasons import Flaw
from fvdevice.vein.overlay import Layer, Overlay
from fvdevice.vein.sample import is_readable, rebuild, unpack
from fvdevice.vein.template import Template, score_matrix
from fvdevice.vein.unroll import locate


def templates_of(codes: Sequence[bytes]) -> dict[int, Template]:
    """Those that can be used, by their place among the codes."""
    templates = {}
    for place, code in enumerate(codes):
        try:
            templates[place] = Template.from_bytes(code)
        except BadInput:
            continue
    return templates


def usable_templates(samples: Samples) -> dict[int, Template]:
    """As `templates_of`, but a damaged code is made again from its picture."""
    templates = templates_of([code for code, _ in samples])
    for place, (code, picture) in enumerate(samples):
        if code and place not in templates:
            with suppress(BadInput):
                templates[place] = Template.from_bytes(rebuild(picture))
    return dict(sorted(templates.items()))


def code_flaws(codes: Sequence[bytes]) -> set[Flaw]:
    """An empty code is that of a picture in which today's recogniser finds no finger."""
    usable = templates_of(codes)
    return {"code_damaged" if c else "no_code" for n, c in enumerate(codes) if n not in usable}


def flaws_of(samples: Samples) -> set[Flaw]:
    flaws = code_flaws([code for code, _ in samples])
    if all(is_readable(picture) for _, picture in samples):
        return flaws
    return flaws | {"picture_damaged"}


def likeness(first: Samples, second: Samples, bar: float) -> Likeness:
    """They are one finger if a pair of their samples reaches the bar, and not by the window."""
    ours, theirs = usable_templates(first), usable_templates(second)
    if not (ours and theirs):
        return Likeness.UNKNOWN
    scores = score_matrix(list(ours.values()), list(theirs.values()))
    found = Likeness.DIFFERENT
    for row, column in np.argwhere(scores >= bar).tolist():
        i, j = list(ours)[row], list(theirs)[column]
        cause = _cause(first[i][1], second[j][1], theirs[j], bar)
        if cause in (Cause.FINGER, Cause.STILL_FINGER):
            return Likeness.SAME
        if cause is not Cause.WINDOW:
            found = Likeness.PERHAPS
    return found


def _cause(picture: bytes, other: bytes, reference: Template, bar: float) -> Cause:
    try:
        overlay = Overlay.of(Layer.of(locate(*unpack(picture))), unpack(other)[0])
    except BadInput:
        return Cause.UNCLEAR
    return cause_of_match(overlay, reference, bar)
