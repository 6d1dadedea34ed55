"""Times each command, request and library function, with few people and many.

    python -m benchmarks.interfaces [PEOPLE...]

Synthetic fingers on the simulated scanner. Small frames are 320 x 240, large ones 1920 x 1440.
Prints a Markdown table of medians in milliseconds. A command's time includes starting Python.
"""

import itertools
import os
import statistics
import sys
import time
from collections import defaultdict
from functools import partial

import cv2

import fvdevice
from benchmarks.population import STRANGERS, packed_fingers, populated
from fvdevice.api.requests import Clock, Enroll, ListUsers, RemoveUser, Status, UpdateUser
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.vein.pictures import png

SIZES = {"small": (320, 240), "large": (1920, 1440)}


def frame(seed, placement, size):
    return cv2.resize(synthetic_finger(seed, placement), SIZES[size], interpolation=cv2.INTER_CUBIC)


def commands(unit):
    folder, count = unit.config_path.parent, itertools.count()

    def run(*words):
        environment = os.environ | {"FVDEVICE_PASSPHRASE": "a long enough passphrase"}

        def action():
            ran = unit.cli(*(w() if callable(w) else w for w in words), env=environment)
            assert ran.status == 0, ran

        return action

    for words in (["--help"], ["status"], ["users", "list"], ["keys", "list"], ["site", "status"]):
        yield f"`{' '.join(words)}`", run(*words), 5
    yield "`init`", run("init", lambda: folder / f"unit-{next(count)}"), 5
    yield "`keys add`", run("keys", "add", lambda: f"key-{next(count)}", "--role", "door"), 5
    yield "`users set`", run("users", "set", "user-1", "--card", 7), 5
    for seed, size in enumerate(SIZES, STRANGERS):
        files = [folder / f"{size}-{placement}.png" for placement in range(4)]
        for placement, file in enumerate(files):
            file.write_bytes(png(frame(seed, placement, size)))
        enroll = ["enroll", size, "--finger", "left-ring", "--replace", "--images", *files[:3]]
        yield f"`enroll --images`, 3 {size}", run(*enroll), 5
        yield f"`sim place`, {size}", run("sim", "place", files[3]), 5
    yield "`users remove`", run("users", "remove", ["user-2", "user-3", "user-4"].pop), 3
    yield "`audit`", run("audit"), 5
    yield "`leds off`", run("leds", "off"), 5
    yield "`doctor`", run("doctor"), 1
    yield "`calibrate`", run("calibrate"), 1
    yield "`backup`", run("backup", folder / "backup"), 1
    yield "`restore`, nothing changed", run("restore", folder / "backup"), 1
    yield "`demo`", run("demo"), 1
    for number, placement in itertools.product(range(1000), range(3)):
        file = folder / f"staff/new-{number}/left-ring/{placement}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(png(synthetic_finger(2 * STRANGERS + number, placement)))
    yield "`enroll --folder`, 1,000 fingers", run("enroll", "--folder", folder / "staff"), 1


def requests(unit):
    def ask(request):
        return lambda: unit.admin.request(request() if callable(request) else request)

    for request in (Status(), Clock(), ListUsers(), UpdateUser("user-1", card=8)):
        yield f"request `{request.__struct_config__.tag}`", ask(request), 9
    for seed, size in enumerate(SIZES, STRANGERS + 2):
        images = tuple(png(frame(seed, placement, size)) for placement in range(3))
        enrol = Enroll(f"{size}-2", "left-ring", images, replace=True)
        yield f"request `enroll`, 3 {size}", ask(enrol), 5
    yield "request `remove_user`", ask([RemoveUser(f"{size}-2") for size in SIZES].pop), 2


def library(people):
    gallery = fvdevice.Gallery()
    for number, samples in enumerate(packed_fingers(people)):
        templates = [fvdevice.Template.from_bytes(code) for code, _ in samples]
        gallery.add(f"user-{number}", "right-index", templates)
    probe = fvdevice.extract(frame(1, 3, "small"))
    for size in SIZES:
        yield f"`extract`, {size}", partial(fvdevice.extract, frame(1, 3, size)), 21
    yield "`compare`", lambda: fvdevice.compare(probe, templates[0]), 201
    yield "`Gallery.search`", lambda: gallery.search(probe), 21
    yield "`Gallery.add`", lambda: gallery.add("new", "left-ring", templates), 21


def median_ms(action, times):
    spans = []
    for _ in range(times):
        started = time.perf_counter()
        action()
        spans.append(time.perf_counter() - started)
    return statistics.median(spans) * 1000


def main(sizes):
    table = defaultdict(list)
    for people in sizes:
        with populated(people) as unit:
            unit.start()
            for name, *timed in itertools.chain(requests(unit), commands(unit), library(people)):
                table[name].append(median_ms(*timed))
    print("| ms |", " | ".join(f"{people:,} people" for people in sizes), "|")
    print("|---|" + "---:|" * len(sizes))
    for name, spans in table.items():
        print(
            f"| {name} |", " | ".join(f"{ms:,.0f}" if ms > 10 else f"{ms:.2g}" for ms in spans), "|"
        )


if __name__ == "__main__":
    main([int(word) for word in sys.argv[1:]] or [10, 10_000])
