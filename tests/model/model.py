"""What the manual promises about people, written apart from the product's own code."""

from dataclasses import dataclass, field, replace
from datetime import date


@dataclass(frozen=True)
class Facts:
    enabled: bool = True
    last_day: date | None = None
    card: int | None = None
    fingers: dict = field(default_factory=dict)  # name -> which synthetic finger

    def admits(self, seed, today):
        return self.enabled and seed in self.fingers.values() and today <= (self.last_day or today)


@dataclass(frozen=True, eq=False)
class Version:
    """One state of an id, with all that came before it. `facts` is None after a removal."""

    facts: Facts | None
    label: object
    before: frozenset  # of labels

    @classmethod
    def after(cls, facts, *parents):
        known = [parent for parent in parents if parent]
        return cls(facts, object(), frozenset().union(*(p.before | {p.label} for p in known)))

    def follows(self, other):
        """Whether it is that version or a later one. Everything follows no version at all."""
        return other is None or other.label is self.label or other.label in self.before


def no_wider(new, old):
    """Whether the new facts admit no finger, on any day, that the old ones keep out."""
    if not (new and new.enabled and new.fingers):
        return True
    if not (old and old.enabled):
        return False
    in_time = (new.last_day or date.max) <= (old.last_day or date.max)
    return in_time and set(new.fingers.values()) <= set(old.fingers.values())


def outcome(people, verb, user, *arguments):
    """Everyone's facts after an administrator's change, or None if it must be refused."""
    own, others = people.get(user), [f for u, f in people.items() if f and u != user]
    if verb == "enrol":
        name, seed, _, may_replace = arguments
        own = own or Facts()
        held = [s for facts in others for s in facts.fingers.values()]
        held += [s for other_name, s in own.fingers.items() if other_name != name]
        if seed in held or not (may_replace or own.fingers.get(name, seed) == seed):
            return None
        return people | {user: replace(own, fingers=own.fingers | {name: seed})}
    if own is None:
        return None
    if verb == "update":
        [fields] = arguments
        taken = fields.get("card") and any(facts.card == fields["card"] for facts in others)
        return None if taken else people | {user: replace(own, **fields)}
    [name] = arguments
    if name is None:
        return people | {user: None}
    kept = {other_name: s for other_name, s in own.fingers.items() if other_name != name}
    return people | {user: replace(own, fingers=kept)} if name in own.fingers else None


def duplicates(people):
    living = [facts for facts in people.values() if facts]
    held = [("finger", seed) for facts in living for seed in facts.fingers.values()]
    held += [("card", facts.card) for facts in living if facts.card]
    return {thing for thing in held if held.count(thing) > 1}
