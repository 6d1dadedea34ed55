"""Enrolled fingers, and the search among them."""

from collections.abc import Sequence
from dataclasses import dataclass

from fvdevice.vein.template import Template, score_matrix


@dataclass(frozen=True)
class Candidate:
    """An enrolled finger, with the score of its best sample."""

    user: str
    finger: str
    score: float


class Gallery:
    """Templates by user and finger."""

    def __init__(self) -> None:
        self._users: dict[str, dict[str, tuple[Template, ...]]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._users.values()))

    @property
    def samples(self) -> int:
        return sum(len(ts) for fingers in self._users.values() for ts in fingers.values())

    def add(self, user: str, finger: str, templates: Sequence[Template]) -> None:
        self._users.setdefault(user, {})[finger] = tuple(templates)

    def remove(self, user: str, finger: str | None = None) -> None:
        if finger is None:
            self._users.pop(user, None)
        else:
            self._users.get(user, {}).pop(finger, None)

    def search(self, probe: Template, limit: int = 10) -> list[Candidate]:
        found = [
            Candidate(user, finger, float(score_matrix([probe], templates).max()))
            for user, fingers in self._users.items()
            for finger, templates in fingers.items()
        ]
        return sorted(found, key=lambda candidate: -candidate.score)[:limit]
