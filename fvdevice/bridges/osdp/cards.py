"""Card formats: a facility code and a number between two parity bits."""

from dataclasses import dataclass, field

from fvdevice.config import OsdpConfig
from fvdevice.errors import BadInput

# Bits of the facility code, and of the number.
_FORMATS = {"H10301": (8, 16), "H10306": (16, 16), "H10304": (16, 19), "H10302": (0, 35)}


@dataclass(frozen=True)
class Card:
    bits: int
    data: bytes = field(repr=False)  # the first bit is the highest of the first byte


class CardFormat:
    def __init__(self, settings: OsdpConfig) -> None:
        self._settings = settings
        self._facility_bits, self._number_bits = _FORMATS[settings.format]
        self.largest_number = (1 << self._number_bits) - 1
        largest = (1 << self._facility_bits) - 1
        for name in ("facility_code", "duress_facility_code"):
            if (getattr(settings, name) or 0) > largest:
                room = f"codes up to {largest}" if largest else "no facility code"
                message = f"osdp.{name} does not fit: {settings.format} has {room}. Change either."
                raise BadInput("bad_settings", message)
        if settings.duress_facility_code == settings.facility_code:
            message = "osdp.duress_facility_code equals osdp.facility_code. Change or remove it."
            raise BadInput("bad_settings", message)

    def card(self, number: int, *, duress: bool = False) -> Card | None:
        """None if the number does not fit. Cut short, it would be somebody else's."""
        if not 0 <= number <= self.largest_number:
            return None
        facility = self._settings.facility_code
        if duress and self._settings.duress_facility_code is not None:
            facility = self._settings.duress_facility_code
        width = self._facility_bits + self._number_bits
        digits = f"{facility << self._number_bits | number:0{width}b}"
        half = (width + 1) // 2  # with an odd width, the middle bit counts in both halves
        even, odd = digits[:half].count("1") % 2, 1 - digits[-half:].count("1") % 2
        bits = width + 2
        padded = int(f"{even}{digits}{odd}", 2) << (-bits % 8)
        return Card(bits, padded.to_bytes((bits + 7) // 8))
