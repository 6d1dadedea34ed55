"""Kills a writing process again and again, and checks that nothing acknowledged is lost.

A program of its own, so that it can fork: 200 fresh interpreters would take minutes.
"""

import itertools
import logging
import os
import random
import signal
import sys
import time
from importlib import import_module
from pathlib import Path

from fvdevice.people.changes import Remove
from fvdevice.store.audit import Filter
from fvdevice.store.census import StoreCensus
from fvdevice.store.store import Store
from fvdevice.store.writing import write_alone
from harness.store import enrol, samples


def write_for_ever(paths, life, acknowledge):
    store = Store.open(*paths)
    census = StoreCensus(store)
    for number in itertools.count():
        user = f"{life}-{number}"
        write_alone(store, census, enrol(user), "crasher", "")
        os.write(acknowledge, f"enrol {user}\n".encode())
        store.record("verdict", "crasher", user)
        os.write(acknowledge, f"verdict {user}\n".encode())
        if number % 3:
            write_alone(store, census, Remove(user), "crasher", "")
            os.write(acknowledge, f"remove {user}\n".encode())


def main(kills, paths):
    import_module("fvdevice.store.fingers")  # once, and not in each child
    generator, acknowledged = random.Random(0), set()
    logging.disable()  # of noise, every code has a flaw
    for life in range(kills):
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            write_for_ever(paths, life, writing)
        os.close(writing)
        with os.fdopen(reading) as pipe:
            first = pipe.readline()
            time.sleep(generator.uniform(0, 0.015))
            os.kill(child, signal.SIGKILL)
            assert os.waitpid(child, 0)[1] == signal.SIGKILL
            acknowledged |= {tuple(line.split()) for line in [first, *pipe]}
    with Store.open(*paths) as store:
        store.check()
        audited = {(event.kind, event.user) for event in store.audit.search(Filter())}
        assert acknowledged <= audited
        enrolled, removed = ({u for k, u in audited if k == kind} for kind in ("enrol", "remove"))
        assert {person.user for person in store.people()} == enrolled - removed
        for user in enrolled - removed:
            assert store.read(user).samples == {"right-index": samples(f"{user} right-index")}
    print(len(acknowledged))


if __name__ == "__main__":
    main(int(sys.argv[1]), [Path(argument) for argument in sys.argv[2:]])
