"""Listening in on a unit, as its door and its screen do."""

import json
import queue
import subprocess
import threading
import time

from fvdevice.store.audit import Filter
from fvdevice.store.store import Store


class Lines:
    """The JSON lines of a running `fvdevice` command."""

    def __init__(self, unit, *words):
        self.process = unit.spawn("--json", *words, stdout=subprocess.PIPE)
        self._lines, self.seen = queue.Queue(), []
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            self._lines.put(json.loads(line))

    def next(self, event=None, seconds=30):
        """The next line, or the next with this `event`."""
        while True:
            self.seen.append(line := self._lines.get(timeout=seconds))
            if event in (None, line.get("event")):
                return line


def open_door(unit, *words):
    door = Lines(unit, "door", *words)
    assert door.next() == {"event": "ready"}
    return door


def heard(feed, wanted=lambda message: True, seconds=30):
    """The first wanted message within that time, or None."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if (data := feed.receive(0.05)) and wanted(message := json.loads(data)):
            return message
    return None


def audit(unit, kind):
    with Store.of(unit.config) as store:
        return list(store.audit.search(Filter(kind=kind)))
