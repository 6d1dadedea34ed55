"""All of SDUMLA at a simulated door, through the commands that its users would type.

    FVDEVICE_SDUMLA=... python -m benchmarks.door

Samples 1 to 3 of every second person are enrolled. Their samples 4 to 6 come to the door, and so
does every picture of the other people. Settings are the defaults, but for the lockout, which
would keep a queue of strangers from being scanned at all.
"""

import os
import tempfile
from collections import Counter
from pathlib import Path

from fvdevice.api.folders import find_fingers
from fvdevice.picture_files import pictures_under
from harness.unit import Unit
from harness.watching import open_door

BATCH = 200


def main():
    folder = Path(os.environ["FVDEVICE_SDUMLA"]).resolve()
    fingers = find_fingers(folder, None)
    staff = set(sorted({finger.user for finger in fingers})[::2])
    enrolled = {file for finger in fingers if finger.user in staff for file in finger.files}
    visits = [folder / path for path in pictures_under(folder, 10_000)]
    visits = [path for path in visits if path not in enrolled]
    with tempfile.TemporaryDirectory() as scratch, Unit(Path(scratch)) as unit:
        unit.start()
        assert unit.cli("calibrate").status == 0
        for finger in (finger for finger in fingers if finger.user in staff):
            ran = unit.cli(
                "enroll", finger.user, "--finger", finger.finger, "--images", *finger.files
            )
            if ran.status:
                print("not enrolled:", finger.user, finger.finger, ran.err.strip())
        door, tally = open_door(unit), Counter()
        for start in range(0, len(visits), BATCH):
            batch = visits[start : start + BATCH]
            for path, placed in zip(batch, unit.cli("sim", "place", *batch).lines, strict=True):
                decision, person = door.next("verdict"), path.parents[1].name
                assert decision["user"] == placed["user"]
                result = f"shut ({decision['detail']})"
                if decision["unlock"]:
                    result = "unlocked" if decision["user"] == person else "UNLOCKED AS ANOTHER"
                tally["enrolled" if person in staff else "strangers", result] += 1
    for (group, result), count in sorted(tally.items()):
        total = sum(n for (other, _), n in tally.items() if other == group)
        print(f"{group:10} {result:28} {count:4} of {total} ({count / total:.2%})")


if __name__ == "__main__":
    main()
