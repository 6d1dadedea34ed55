"""Audit records as people and spreadsheets read them."""

import csv
import json
import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, TextIO

from fvdevice.errors import BadInput
from fvdevice.store.audit import Event

_CSV_COLUMNS = ["time", "device", "kind", "actor", "user", "outcome", "why", "detail", "id"]
_FORMULA = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])')
_UNITS = {"m": "minutes", "h": "hours", "d": "days"}


def parse_time(text: str, *, end_of_day: bool = False) -> float:
    """An ISO date or time, local unless it says otherwise, or a span ago such as 12h."""
    text = text.strip()
    try:
        if unit := _UNITS.get(text[-1:].lower()):
            return (datetime.now().astimezone() - timedelta(**{unit: float(text[:-1])})).timestamp()
        moment = datetime.fromisoformat(text.upper())
        is_day = len(text) <= len("2027-01-31")
        return (moment + timedelta(days=is_day and end_of_day)).timestamp()
    except (ValueError, OverflowError):
        raise BadInput(
            "bad_time",
            f"{text!r} is not a time. Write 2027-01-31 or 2027-01-31T08:30, or a span ago such "
            "as 30m, 12h or 7d.",
        ) from None


def as_record(device: str, event: Event) -> dict[str, Any]:
    detail = json.loads(event.detail)
    return {
        "time": datetime.fromtimestamp(event.time).astimezone().isoformat(timespec="milliseconds"),
        "device": detail.pop("device", device),
        "kind": event.kind,
        "actor": event.actor,
        "user": event.user,
        "outcome": detail.pop("outcome", None),
        "why": event.why,
        "detail": detail,
        "id": event.id,
    }


def as_line(record: dict[str, Any]) -> str:
    """One line, whatever anyone typed: a reason must not pass for another record."""
    words = [f"{record['kind']:8}", record["outcome"], record["user"], f"by {record['actor']}"]
    detail = record["detail"].items()
    words += [f"{name}={'none' if value is None else value}" for name, value in detail]
    line = "  ".join(str(word) for word in [*words, record["why"]] if word)
    return " ".join(f"{record['time'][:19]}  {record['device']}  {line}".splitlines())


def write_csv(file: TextIO, records: Iterable[dict[str, Any]]) -> int:
    file.write("\ufeff")  # without it, Excel garbles names in other scripts
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    writer.writerow(_CSV_COLUMNS)
    count = 0
    for record in records:
        cells = {**record, "detail": json.dumps(record["detail"], ensure_ascii=False)}
        writer.writerow(_inert(str(cells[name] or "")) for name in _CSV_COLUMNS)
        count += 1
    return count


def _inert(text: str) -> str:
    """Puts an apostrophe before whatever a spreadsheet could run as a formula.

    Where the comma is the decimal sign, cells are split at semicolons and the quotes are lost,
    so a cell may begin after any of those as well.
    """
    return _FORMULA.sub("'", text)
