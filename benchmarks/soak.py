"""Many placements with random faults, one stalled subscriber and twenty live ones.

    python -m benchmarks.soak [PLACEMENTS] [PEOPLE]

Synthetic fingers on the simulated scanner. 10,000 placements take about 45 minutes. Every door
applies the acceptance rule; each unlock is held against the finger that lay there at the time.
"""

import bisect
import random
import sys
import threading
import time
from collections import Counter

from benchmarks.population import STRANGERS, memory_mb, populated
from fvdevice.api.door import Decision, Missed
from fvdevice.api.messages import now_ms
from fvdevice.sim.pictures import synthetic_picture
from harness.unit import wait_for
from harness.watching import audit

DOORS = 20
FAULT_RATE = 0.01
FAULTS = ["camera_unplugged", "camera_stalled", "camera_reset", "frozen_camera", "glowing_screen"]
FAULTS += ["board_unplugged", "board_stalled", "board_reset"]


def watch(unit, log, over):
    with unit.door() as door:
        while not over.is_set():
            log += (event for event in door.poll(0.2) if isinstance(event, Decision | Missed))


def place_with_fault(unit, visitor, picture, generator):
    fault = generator.choice(FAULTS)
    strike = threading.Timer(generator.uniform(0, 0.2), unit.control.fault, [fault])
    strike.start()
    visitor.present(picture)
    strike.join()
    time.sleep(generator.uniform(0, 1.5))
    unit.control.fault(fault, False)
    time.sleep(0.3)
    wait_for(lambda: unit.status()["ready"])


def main(placements=10_000, people=10_000):
    generator, logs, over = random.Random(0), [[] for _ in range(DOORS)], threading.Event()
    placed_ms, placed_users, memory, faults = [], [], [], 0
    with populated(people) as unit:
        unit.start()
        doors = [
            threading.Thread(target=watch, args=[unit, log, over], daemon=True) for log in logs
        ]
        for door in doors:
            door.start()
        with unit.door() as stalled, unit.visitor() as visitor:
            next(iter(stalled))
            time.sleep(2)
            for number in range(1, placements + 1):
                seed = generator.randrange(people) + STRANGERS * (generator.random() < 0.3)
                picture = synthetic_picture(seed, generator.randrange(3, 100))
                placed_ms.append(now_ms())
                placed_users.append(f"user-{seed}")
                if generator.random() < FAULT_RATE:
                    faults += 1
                    place_with_fault(unit, visitor, picture, generator)
                else:
                    visitor.present(picture)
                if number % (placements // 10) == 0:
                    memory.append(round(memory_mb(unit.daemon.pid)))
                    print(f"{number} placements, {memory[-1]} MB", file=sys.stderr)
            time.sleep(3)
            backlog = [event for _ in range(5000) for event in stalled.poll(0)]
        over.set()
        audited = Counter(event.why for event in audit(unit, "verdict"))
    decisions = [[event for event in log if isinstance(event, Decision)] for log in logs]
    unlocks = [d.verdict for log in decisions for d in log if d.unlock]
    wrong = [v for v in unlocks if v.user != placed_users[bisect.bisect(placed_ms, v.at_ms) - 1]]
    late = [event for event in backlog if isinstance(event, Decision)]
    print(f"{placements} placements, {faults} with a fault; audited: {dict(audited)}")
    print(f"wrong unlocks: {len(wrong)} of {len(unlocks)} at {DOORS} doors")
    agreeing = sum(Counter(d.verdict.reason for d in log) == audited for log in decisions)
    print(f"doors that heard exactly the audited verdicts: {agreeing} of {DOORS}")
    print(f"the stalled door, on waking: {sum(d.unlock for d in late)} unlocks of {len(late)}")
    print(f"memory at each tenth, MB: {memory}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
