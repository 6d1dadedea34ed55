"""Files for `sim place --pulse`. Imports no NumPy."""

from pathlib import Path

from fvdevice.api.simulation import MAX_TRACE, MOST_PERCENT
from fvdevice.errors import BadInput

_MOST_BYTES = 1_000_000


def read_trace(path: Path) -> tuple[float, ...]:
    """One value a line, in percent."""
    form = (
        f"Give 2 to {MAX_TRACE:,} lines of UTF-8, each one number from -{MOST_PERCENT} to "
        f"{MOST_PERCENT}."
    )
    if path.stat().st_size > _MOST_BYTES:
        raise BadInput("too_large", f"{path} is over {_MOST_BYTES // 10**6} MB. {form}")
    values = []
    for number, line in enumerate(path.read_text("utf-8-sig", errors="replace").splitlines(), 1):
        if line := line.strip().removesuffix("%"):
            try:
                values.append(float(line))
                if not abs(values[-1]) <= MOST_PERCENT:
                    raise ValueError
            except ValueError:
                raise BadInput(
                    "bad_trace", f"{path}, line {number}: {line[:30]!r}. {form}"
                ) from None
    if not 2 <= len(values) <= MAX_TRACE:
        raise BadInput("bad_trace", f"{path} holds {len(values):,} values. {form}")
    return tuple(values)
