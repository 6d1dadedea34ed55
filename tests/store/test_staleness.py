import math

import pytest

from fvdevice.people.clock import Moment
from fvdevice.site.staleness import Age

CONFIRMED = Age(Moment("first boot", 100, 1e9))


@pytest.mark.parametrize(
    ("moment", "seconds"),
    [
        (Moment("first boot", 160, 1e9 + 60), 60),
        (Moment("first boot", 160, 0), 60),
        (Moment("first boot", 160, 2e9), 60),
        (Moment("second boot", 30, 1e9 + 7200), 7200),
        (Moment("second boot", 9000, 1e9 + 1), 9000),
        (Moment("second boot", 30, 0), math.inf),
    ],
)
def test_no_clock_makes_a_copy_younger(moment, seconds):
    assert CONFIRMED.at(moment).seconds == seconds


def test_reboots_add_up_and_a_clock_put_right_later_counts():
    age = CONFIRMED.at(Moment("first boot", 5100, 1e9)).at(Moment("second boot", 30, 1e9))
    assert age.seconds == 5030
    assert age.at(Moment("second boot", 40, 0)).seconds == 5040
    assert age.at(Moment("second boot", 40, 1e9 + 86_400)).seconds == 5030 + 86_400
