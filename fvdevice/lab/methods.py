"""The methods that the lab can measure, by name: the daemon's and the papers'."""

from collections.abc import Sequence
from functools import partial

from fvdevice.errors import BadInput
from fvdevice.lab.arrays import Grey
from fvdevice.lab.method import Method
from fvdevice.vein.sample import Poor, take_sample
from fvdevice.vein.template import extract, score_matrix

__all__ = ["Method", "choose_methods"]

SHIPPED = "fvdevice"


def choose_methods(
    names: Sequence[str], *, cropped: bool = False, product_outline: bool = False
) -> list[Method]:
    """The methods with these names, or with `all`. Only the papers' need the `lab` extra."""
    names = [name.lower() for name in names]
    known = {SHIPPED: _shipped(cropped)}
    if set(names) - {SHIPPED}:
        from fvdevice.lab.papers import paper_methods

        known |= {method.name: method for method in paper_methods(cropped, product_outline)}
    for name in names:
        if name not in (*known, "all"):
            raise BadInput(
                "unknown_method",
                f"There is no method {name!r}. Choose {SHIPPED}, lt, mc, wl, fvcode, all, or one "
                "such as hog+wl+emd; `fvdevice evaluate --help` lists them.",
            )
    return [known[name] for name in (known if "all" in names else dict.fromkeys(names))]


def _shipped(cropped: bool) -> Method:
    def gate(picture: Grey) -> None:
        sample = take_sample(picture, cropped=cropped)
        if hint := sample.hint if isinstance(sample, Poor) else sample.weakness:
            raise BadInput(hint, "A door would ask for this finger again, unless it matched.")

    steps = (partial(extract, cropped=cropped),)
    return Method(SHIPPED, SHIPPED, steps, score_matrix, lambda t: len(t.to_bytes()), (gate,))
