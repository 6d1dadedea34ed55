"""A door controller that drives a relay: python relay_door.py CONFIG RELAY.

RELAY is a file that takes 1 and 0, such as /sys/class/leds/relay/brightness.
"""

import signal
import sys
import time
from pathlib import Path

from fvdevice.api.client import Client
from fvdevice.api.door import Dead, Decision, Door
from fvdevice.config import load_config

OPEN_S = 3.0

config, relay = load_config(Path(sys.argv[1])), Path(sys.argv[2])
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
door = Door(Client.from_config(config, "door"), config.door, accept_simulated=config.simulated)
shut_at = 0.0
try:
    while True:
        for event in door.poll(0.05):
            if isinstance(event, Decision) and event.unlock:
                shut_at = time.monotonic() + OPEN_S  # your own rules on event.verdict.user go here
                if event.verdict.duress:
                    print("silent alarm for", event.verdict.user, flush=True)
            elif isinstance(event, Dead):
                print("the scanner is not heard", flush=True)
        relay.write_text("1" if time.monotonic() < shut_at else "0")
finally:
    relay.write_text("0")
