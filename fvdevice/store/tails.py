"""The measured tails of a store's gallery. Measuring takes seconds, so the unit remembers them."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from hashlib import sha256

from msgspec import msgpack

from fvdevice.access.tail import SIZES, Finger, Tail, measure_tail
from fvdevice.access.threshold import DECADE
from fvdevice.store.faults import StoreFault
from fvdevice.store.fingers import Fingers
from fvdevice.store.memory import TAILS
from fvdevice.store.store import Store


def remembered_tails(store: Store) -> dict[bytes, Tail]:
    """By a digest of the fingers that were measured."""
    saved = store.recall(TAILS)
    return msgpack.decode(saved, type=dict[bytes, Tail]) if saved else {}


def measure_tails(
    store: Store, fingers: Fingers, pause: Callable[[], None] = lambda: None
) -> list[Tail]:
    """One for each of the sizes that the gallery has reached, smallest first."""
    oldest, known = fingers.oldest(SIZES[-1]), remembered_tails(store)
    groups = {_digest(oldest[:size]): oldest[:size] for size in SIZES if size <= len(oldest)}
    tails = {key: known.get(key) or measure_tail(group, pause) for key, group in groups.items()}
    if tails != known:
        with suppress(StoreFault):  # they can be measured again
            store.remember(TAILS, msgpack.encode(tails))
    return list(tails.values())


def decade_of(tails: Iterable[Tail]) -> float:
    """A gallery can show that strangers score higher than was assumed, but not lower."""
    return max([DECADE, *(tail.decade for tail in tails)])


def _digest(fingers: list[Finger]) -> bytes:
    return sha256(b"".join(t.to_bytes() for *_, samples in fingers for t in samples)).digest()
