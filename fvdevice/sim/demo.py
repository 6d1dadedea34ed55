"""The demo: people enrol, they and some strangers come to the door, and the door decides."""

import queue
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fvdevice.api.door import Decision, Ready
from fvdevice.api.enrolling import read_images
from fvdevice.api.requests import Enroll
from fvdevice.errors import BadInput, Refused, Unavailable
from fvdevice.lab.dataset import find_dataset
from fvdevice.sim.pictures import synthetic_picture
from fvdevice.sim.unit import SimulatedUnit

_PEOPLE = 8


@dataclass(frozen=True)
class Person:
    user: str
    enrolment: tuple[bytes, ...]  # empty for a stranger
    at_door: bytes


def choose_people(images: Path | None) -> list[Person]:
    """Every third person is a stranger. Nobody enrols the picture that they bring to the door."""
    if images is None:
        fingers = [[synthetic_picture(seed, n) for n in range(4)] for seed in range(_PEOPLE)]
    else:
        dataset = find_dataset(images)
        files: dict[int, list[Path]] = {}
        for path, finger in zip(dataset.paths, dataset.fingers, strict=True):
            files.setdefault(finger, []).append(images / path)
        usable = [paths[:4] for paths in files.values() if len(paths) > 1]
        spread = usable[:: max(1, len(usable) // _PEOPLE)][:_PEOPLE]
        fingers = [list(read_images(paths)) for paths in spread]
    return [
        Person(f"stranger-{n}", (), at_door)
        if n % 3 == 0
        else Person(f"user-{n}", tuple(enrolment), at_door)
        for n, (*enrolment, at_door) in enumerate(fingers, 1)
    ]


def play(unit: SimulatedUnit, people: list[Person], pause_s: float) -> Iterator[dict[str, Any]]:
    """Yields a record of each enrolment, then of each verdict as a subscribed door received it."""
    for person in people:
        if person.enrolment:
            try:
                unit.admin.request(Enroll(person.user, "right-index", person.enrolment))
                yield {"event": "enrolled", "user": person.user}
            except (BadInput, Refused) as refusal:
                yield {"event": "refused", "user": person.user, "message": refusal.message}
    with _door(unit) as decisions, unit.visitor() as visitor:
        for person in people:
            time.sleep(pause_s)
            seen = visitor.present(person.at_door)
            try:
                decision = decisions.get(timeout=5)
            except queue.Empty:
                message = f"The door heard nothing of a placement ({seen['reason']})."
                raise Unavailable("no_verdict", message) from None
            yield {
                "event": "verdict",
                "presented": person.user,
                "unlock": decision.unlock,
                "user": decision.verdict.user,
                "reason": decision.verdict.reason,
                "latency_ms": seen["latency_ms"],
            }
    time.sleep(pause_s)


@contextmanager
def _door(unit: SimulatedUnit) -> Iterator[queue.Queue[Decision]]:
    decisions: queue.Queue[Decision] = queue.Queue()
    ready, over = threading.Event(), threading.Event()

    def listen() -> None:
        with unit.door() as door:
            while not over.is_set():
                for event in door.poll(0.05):
                    if isinstance(event, Ready):
                        ready.set()
                    elif isinstance(event, Decision):
                        decisions.put(event)

    thread = threading.Thread(target=listen, name="door")
    thread.start()
    try:
        ready.wait(10)
        yield decisions
    finally:
        over.set()
        thread.join()
