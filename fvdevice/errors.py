"""The three ways in which something can fail, each with its exit status."""

from typing import ClassVar, Literal

from fvdevice.reasons import Reason


class Problem(Exception):
    """`reason` is a stable word for programs; the message tells a person what to do next."""

    exit_status: ClassVar[Literal[1, 2, 3]]

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(reason, message)
        self.reason: Reason = reason
        self.message = message

    def __str__(self) -> str:
        return self.message


class Refused(Problem):
    """The request made sense, and the answer is no."""

    exit_status = 1


class BadInput(Problem, ValueError):
    """Wrong usage, or a file or value that cannot be used."""

    exit_status = 2


class Unavailable(Problem):
    """The daemon, the hardware or the store is not there to ask."""

    exit_status = 3
