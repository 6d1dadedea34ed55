"""Whether a placement that has matched may become a further sample of its finger."""

from collections.abc import Sequence

from fvdevice.vein.template import Template, compare, roll_between

MOST_ADDED = 3
SURE = 0.1  # over the threshold: five decades, so that a stranger's chance is a 100,000th as large
NEW_ROLL = 2.5  # rows of the code, or 11 degrees


def is_worth_adding(
    probe: Template, enrolled: Sequence[Template], added: Sequence[Template], bar: float
) -> bool:
    """Only an enrolled sample can vouch for it, so that no chain leads away from the finger."""
    if max(compare(probe, sample) for sample in enrolled) < bar + SURE:
        return False
    return all(abs(roll_between(probe, sample)) >= NEW_ROLL for sample in (*enrolled, *added))
