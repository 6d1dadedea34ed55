"""The real scanner thread on the simulator, with the test in the daemon's place."""

import queue
import threading
from itertools import count

from fvdevice.access import events
from fvdevice.access.threshold import prior_threshold
from fvdevice.api.maintenance import Calibrate
from fvdevice.capture.scanner import Scanner
from fvdevice.config import DEFAULT_RISK, CameraConfig, Config
from fvdevice.hardware.board import DARK
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.sim.pictures import pointing
from fvdevice.sim.scene import DIFFUSER
from fvdevice.sim.world import World
from fvdevice.vein.sample import Sample
from fvdevice.vein.template import compare, extract
from harness.unit import wait_for

# Three times as many frames a second as usual, so that the tests take a third of the time.
FAST = CameraConfig(width_px=320, height_px=240, fps=90, exposure_us=3000)


def shows(result, seed):
    """Whether a scan's result would be accepted as that synthetic finger."""
    assert isinstance(result, Sample), result
    enrolled = extract(synthetic_finger(seed, 0))
    return compare(result.template, enrolled) > prior_threshold(DEFAULT_RISK, 100)


class Bench:
    """`wrap_camera` and `wrap_board` may put something between the scanner and its hardware."""

    def __init__(self, folder, camera=FAST, build=None, wrap_camera=None, wrap_board=None):
        self.config = Config(simulated=True, state_dir=folder, camera=camera)
        self.world = World(self.config, build=build)
        self.seen, self._events, self._jobs = [], queue.Queue(), count(1)
        self.scanner = Scanner(
            self.config,
            lambda: (wrap_camera or _itself)(self.world.open_camera()),
            lambda: (wrap_board or _itself)(self.world.open_board()),
            self._events.put,
        )
        self._thread = threading.Thread(target=self.scanner.run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.scanner.stop()
        self._thread.join()
        self.world.close()

    @property
    def dark(self):
        return self.world.board.levels == DARK

    def next(self, *kinds):
        while True:
            self.seen.append(self._events.get(timeout=60))
            if isinstance(self.seen[-1], kinds):
                return self.seen[-1]

    def ready(self):
        up = self.next(events.HardwareUp)
        self.next(events.Position)
        return up

    def finger(self, seed, placement=1):
        picture = pointing(synthetic_finger(seed, placement), self.config.camera.tip)
        return self.world.filming.finger(self.world.filming.scene.fit(picture))

    def seat(self, thing):
        self.world.lift()
        wait_for(lambda: self.scanner._placements.empty)
        self.world.place(thing)
        return self.next(events.Seated).placement

    def scan(self, thing):
        self.scanner.scan(self.seat(thing))
        result = self.next(events.Scanned).result
        assert self.dark
        return result

    def calibrate(self, thing=DIFFUSER):
        self.world.lift()
        self.scanner.maintain(next(self._jobs), Calibrate())
        while True:
            event = self.next(events.TaskProgress, events.TaskEnded)
            if isinstance(event, events.TaskEnded):
                assert self.dark
                return event.result
            if event.data["step"] == "diffuser":
                self.world.place(thing)
            if event.data["step"] == "finger":
                self.world.place(self.finger(0))


def _itself(part):
    return part


class Wrapper:
    """Passes on whatever a subclass does not override."""

    def __init__(self, inner):
        self.inner = inner

    def __getattr__(self, name):
        return getattr(self.inner, name)
