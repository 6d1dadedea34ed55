"""Keeps what a match has shown about its finger. It runs once the verdict is out."""

from dataclasses import dataclass

from fvdevice.access.adaptation import MOST_ADDED, is_worth_adding
from fvdevice.access.matcher import Match
from fvdevice.access.trend import KEPT
from fvdevice.store.audit import new_event
from fvdevice.store.fingers import Fingers
from fvdevice.store.store import Store
from fvdevice.vein.sample import Sample

_PATIENCE_S = 0.05  # the next person may be waiting, and nothing here is worth that


@dataclass(frozen=True)
class Admission:
    match: Match
    sample: Sample
    version: bytes  # of the person, when they matched


def learn_from(admission: Admission, store: Store, fingers: Fingers) -> None:
    match, sample = admission.match, admission.sample
    user, finger = match.user, match.finger
    with fingers.lock:
        adding = fingers.adapting and match.spotless and fingers.version(user) == admission.version
        adding = adding and is_worth_adding(
            sample.template, *fingers.samples(user, finger), match.bar
        )
    with store.transaction(_PATIENCE_S) as transaction:
        usage, entry = transaction.usage, transaction.entry(user)
        if entry.version != admission.version:
            return
        margins = [*usage.margins(entry, finger), match.margin]
        usage.write("margins", entry, finger, margins[-KEPT:])
        if adding:
            added = [*usage.samples(entry, finger), sample.pack()]
            usage.write("samples", entry, finger, added[-MOST_ADDED:])
            transaction.deleted = len(added) > MOST_ADDED
            transaction.audit([new_event("adapt", "scanner", user, "", {"finger": finger})])
    if adding:
        fingers.reload(user)


def forget_added_samples(store: Store) -> None:
    with store.usage() as usage:
        if not (users := usage.users_with("samples")):
            return
    with store.transaction() as transaction:
        transaction.usage.forget_samples()
        transaction.deleted = True
        why = "matching.adapt is off, so the added samples are deleted"
        transaction.audit([new_event("adapt", "scanner", None, why, {"people": len(users)})])
