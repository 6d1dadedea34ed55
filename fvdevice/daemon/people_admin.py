"""Work on people that may be slow: pictures, long lists, the network."""

from collections.abc import Sequence
from typing import Any

from msgspec import UNSET, structs

from fvdevice.api.requests import Enroll, ListUsers, RemoveUser, UpdateUser
from fvdevice.daemon.identifier import LATEST_DAY, Identifier
from fvdevice.errors import Refused
from fvdevice.people.records import Person
from fvdevice.site.directory import Directory
from fvdevice.store.changes import Enrol, Remove, Update
from fvdevice.store.store import Store
from fvdevice.vein.pictures import decode_picture
from fvdevice.vein.sample import Poor, Sample, take_sample

Errand = Enroll | ListUsers | RemoveUser | UpdateUser


class PeopleAdmin:
    """Runs on one thread, so two enrolments of one finger cannot both pass the checks."""

    def __init__(self, store: Store, directory: Directory, identifier: Identifier) -> None:
        self._store = store
        self._directory = directory
        self._identifier = identifier

    def handle(self, request: Errand, actor: str) -> dict[str, Any]:
        match request:
            case Enroll():
                return self.enrol(request, actor, _samples(request))
            case ListUsers():
                return {"users": self._store.people()}
            case RemoveUser(user=user, finger=finger):
                self._directory.apply(Remove(user, finger), actor, request.why)
                return {"user": user, "finger": finger}
            case UpdateUser(user=user):
                if isinstance(request.card, int):
                    self._require_free(request.card, user)
                change = Update(user, request.name, request.enabled, request.last_day, request.card)
                self._directory.apply(change, actor, request.why)
                if request.last_day is not UNSET:
                    # The way back for a unit whose clock once ran far ahead.
                    self._store.forget(LATEST_DAY)
                    self._identifier.today()
                person = self._store.person(user)
                return structs.asdict(person or Person(user))

    def enrol(self, request: Enroll, actor: str, samples: Sequence[Sample]) -> dict[str, Any]:
        user, finger, duress = request.user, request.finger, request.duress
        self._identifier.check_enrolment(user, finger, samples)
        person = self._store.person(user)
        if person and finger in person.fingers and not request.replace:
            if not self._identifier.shows(user, finger, samples):
                raise Refused(
                    "would_replace",
                    f"{user} already has another finger enrolled as {finger}. If this is a "
                    "namesake, choose another id; to overwrite that finger, add --replace.",
                )
            duress |= person.fingers[finger].duress
        packed = [sample.pack() for sample in samples]
        self._directory.apply(Enrol(user, finger, packed, duress), actor, request.why)
        return {"user": user, "finger": finger, "samples": len(samples), "duress": duress}

    def _require_free(self, card: int, user: str) -> None:
        """A panel knows people by their cards alone, so it would take one holder for the other."""
        for person in self._store.people():
            if person.card == card and person.user != user:
                message = f"{person.user} has the card {card}. Clear it there, or give another."
                raise Refused("card_taken", message)

    def tidy(self, keep_days: int) -> dict[str, Any]:
        self._identifier.today()
        return {"pruned": self._store.prune(keep_days)}


def _samples(request: Enroll) -> list[Sample]:
    samples = []
    for number, data in enumerate(request.images, 1):
        image = decode_picture(data, f"Picture {number}")
        sample = take_sample(image, tip=request.tip, cropped=request.cropped)
        if isinstance(sample, Poor):
            raise Refused(
                sample.hint,
                f"Picture {number} is too poor to enrol ({sample.hint}). Use another, "
                "and check --tip and --cropped.",
            )
        samples.append(sample)
    return samples
