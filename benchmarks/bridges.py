"""How quickly the screen and a panel learn of a finger and of a fault, and what the bridges cost.

    python -m benchmarks.bridges [PLACEMENTS]

Synthetic fingers on the simulated scanner, headless Chromium, and libosdp's panel over a pty. That
panel polls about ten times a second, and a pty takes no time to carry a byte.
"""

import json
import random
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.latency import cpu_s
from benchmarks.population import memory_mb
from fvdevice.api.requests import UpdateUser
from fvdevice.bridges.osdp.channel_key import NAME, ensure_key
from harness.panel import Bus, Panel
from harness.screen import OUT_OF_ORDER, PLACE, RECORDER, has_said, shows
from harness.unit import Unit, picture, wait_for


def summary(what, spans_s):
    median, longest = 1000 * statistics.median(spans_s), 1000 * max(spans_s)
    print(f"{what}: median {median:.0f} ms, longest {longest:.0f} ms, of {len(spans_s)}")


def time_matches(unit, page, panel, placements):
    """Counted from the verdict's arrival at a plain subscriber."""
    arrivals, to_screen, to_panel = [], [], []
    panel.set_event_handler(lambda *_: arrivals.append(time.time()) or 0)
    with unit.admin.listen("verdicts") as feed:
        for _ in range(placements):
            unit.control.lift()
            time.sleep(random.uniform(0.3, 0.4))  # any phase of the panel's polling
            page.evaluate("said.length = 0")
            arrivals.clear()
            unit.control.place(picture(1))
            wait_for(
                lambda: any(b'"match"' in data for data in iter(lambda: feed.receive(1), None))
            )
            verdict_at = time.time()
            to_panel.append(wait_for(lambda: arrivals)[0] - verdict_at)
            to_screen.append(has_said(page, "Welcome")["at"] - verdict_at)
    unit.control.lift()
    summary("verdict to the page", to_screen)
    summary("verdict to the panel", to_panel)


def time_faults(unit, page, screen):
    def stopping(process):
        return lambda on: process.send_signal(signal.SIGSTOP if on else signal.SIGCONT)

    faults = {"daemon hangs": stopping(unit.daemon), "screen's server hangs": stopping(screen)}
    for name in "camera_unplugged", "camera_stalled", "board_unplugged", "board_stalled":
        faults[name] = lambda on, name=name: unit.control.fault(name, on)
    for name, switch in faults.items():
        spans_s = []
        for _ in range(5):
            shows(page, PLACE)
            time.sleep(random.uniform(0, 0.5))
            page.evaluate("said.length = 0")
            since = time.time()
            switch(True)
            spans_s.append(has_said(page, OUT_OF_ORDER)["at"] - since)
            switch(False)
        summary(f"{name} to 'out of order'", spans_s)


def main(placements=50):
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        bus = Bus(Path(folder, "rs485"))
        with Unit(Path(folder), f"osdp: {{port: '{bus.link}'}}") as unit:
            key = ensure_key(unit.config.secret(NAME))
            unit.start()
            unit.enrol("alice", 1)
            unit.admin.request(UpdateUser("alice", card=1))
            screen = unit.spawn("screen", "--port", 0, "--json", stdout=subprocess.PIPE)
            reader = unit.spawn("osdp", stdout=subprocess.PIPE)
            reader.stdout.readline()
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.add_init_script(RECORDER)
            page.goto(json.loads(screen.stdout.readline())["url"])
            with Panel(bus, key) as panel:
                assert panel.sc_wait(0, 30)
                time_matches(unit, page, panel, placements)
                for name, process in ("screen", screen), ("osdp", reader):
                    before = cpu_s(process.pid)
                    time.sleep(10)
                    idle = (cpu_s(process.pid) - before) / 10
                    print(f"{name}: idle {idle:.1%} of a core, {memory_mb(process.pid):.0f} MB")
            time_faults(unit, page, screen)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
