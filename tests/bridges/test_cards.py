import pytest
from hypothesis import given
from hypothesis import strategies as st

from fvdevice.bridges.osdp.cards import CardFormat
from fvdevice.config import OsdpConfig
from fvdevice.errors import BadInput

# Bits of the facility code, of the number, and under each parity bit.
LAYOUTS = {
    "H10301": (8, 16, 12),
    "H10306": (16, 16, 16),
    "H10304": (16, 19, 18),
    "H10302": (0, 35, 18),
}


def bits(card):
    digits = "".join(f"{byte:08b}" for byte in card.data)
    assert 0 <= len(digits) - card.bits < 8 and "1" not in digits[card.bits :]
    return digits[: card.bits]


def test_a_26_bit_card_bit_for_bit():
    card = CardFormat(OsdpConfig(facility_code=1)).card(1)
    assert bits(card) == "1 00000001 0000000000000001 0".replace(" ", "")


@pytest.mark.parametrize("name", LAYOUTS)
@given(data=st.data())
def test_a_panel_reads_back_the_facility_and_the_number(name, data):
    facility_bits, number_bits, covered = LAYOUTS[name]
    facility = data.draw(st.integers(0, 2**facility_bits - 1))
    number = data.draw(st.integers(0, 2**number_bits - 1))
    digits = bits(CardFormat(OsdpConfig(format=name, facility_code=facility)).card(number))
    assert len(digits) == facility_bits + number_bits + 2
    assert divmod(int(digits[1:-1], 2), 2**number_bits) == (facility, number)
    assert digits[: covered + 1].count("1") % 2 == 0
    assert digits[-covered - 1 :].count("1") % 2 == 1


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_number_that_does_not_fit_gives_no_card(name):
    cards, limit = CardFormat(OsdpConfig(format=name)), 2 ** LAYOUTS[name][1]
    assert cards.card(limit - 1) and cards.card(0)
    assert cards.card(limit) is None and cards.card(-1) is None


def test_duress_shows_only_if_it_has_a_facility_code():
    plain = CardFormat(OsdpConfig(facility_code=7))
    marked = CardFormat(OsdpConfig(facility_code=7, duress_facility_code=0))
    assert plain.card(5, duress=True) == plain.card(5) == marked.card(5)
    assert marked.card(5, duress=True) == CardFormat(OsdpConfig(facility_code=0)).card(5)


@pytest.mark.parametrize(
    "settings",
    [
        OsdpConfig(facility_code=256),
        OsdpConfig(duress_facility_code=256),
        OsdpConfig(format="H10302", facility_code=1),
        OsdpConfig(format="H10302", duress_facility_code=0),
        OsdpConfig(facility_code=9, duress_facility_code=9),
    ],
)
def test_a_facility_code_that_cannot_be_sent_is_refused(settings):
    with pytest.raises(BadInput, match="facility_code"):
        CardFormat(settings)
