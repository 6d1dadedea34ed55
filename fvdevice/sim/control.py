"""Works a running simulator, by requests to its daemon."""

from collections.abc import Sequence
from pathlib import Path

from fvdevice.api.client import Client
from fvdevice.api.requests import check_image_sizes
from fvdevice.api.simulation import Fake, Lift, Look, Place, Set, SetFault, SimStatus, Touch
from fvdevice.config import Config
from fvdevice.errors import BadInput


class SimControl:
    """`key` is an admin's key file, if not the unit's own. Each method may raise a Problem."""

    def __init__(self, config: Config, key: Path | None = None) -> None:
        if not config.simulated:
            message = "This scanner is real. Make one with `fvdevice init DIR --simulated`."
            raise BadInput("not_simulated", message)
        self.client = Client(key or config.secret("admin.key"), config.sockets)

    def place(
        self, picture: bytes, fake: Fake | None = None, pulse: Sequence[float] = ()
    ) -> SimStatus:
        """Lays the contents of a picture file on the scanner, and closes both sensors."""
        check_image_sizes([len(picture)])
        return self.client.request(Place(picture, fake, tuple(map(float, pulse))))

    def place_diffuser(self) -> SimStatus:
        return self.client.request(Place(None))

    def lift(self) -> SimStatus:
        return self.client.request(Lift())

    def touch(self, base: bool, tip: bool) -> SimStatus:
        """Works the sensors alone."""
        return self.client.request(Touch(base, tip))

    def set(self, **settings: str | float) -> SimStatus:
        """The names are those of `settings.Settings`."""
        return self.client.request(Set(settings))

    def fault(self, name: str, on: bool = True, part: int | str | None = None) -> SimStatus:
        """`name` is a key of `faults.FAULTS`; `part` is an LED's number, "base" or "tip"."""
        return self.client.request(SetFault(name, on, None if part is None else str(part)))

    def status(self) -> SimStatus:
        return self.client.request(Look())
