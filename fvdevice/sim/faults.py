"""What can be made to go wrong with a simulated scanner."""

from dataclasses import dataclass

_LEDS = ("0", "1", "2", "3", "4", "5")
_SENSORS = ("base", "tip")


@dataclass(frozen=True)
class Fault:
    effect: str
    parts: tuple[str, ...] = ("",)  # where it can occur; the first unless another is named
    lasts: bool = True  # until it is mended


FAULTS = {
    "frozen_camera": Fault("repeats one picture of the last finger"),
    "replayed_video": Fault("plays a recording of a scan, in step with the LEDs"),
    "glowing_screen": Fault("what is placed shines by itself"),
    "camera_unplugged": Fault("the camera is gone"),
    "camera_stalled": Fault("the camera sends no frames"),
    "camera_reset": Fault("the camera drops off and returns, once", lasts=False),
    "changed_control": Fault("another program raises the camera's brightness"),
    "board_unplugged": Fault("the serial port is gone"),
    "board_stalled": Fault("the serial line loses every byte"),
    "board_reset": Fault("the board restarts, once", lasts=False),
    "another_board": Fault("the board is exchanged for one with another serial number"),
    "dead_led": Fault("an LED gives no light", _LEDS),
    "weak_led": Fault("an LED gives a third of its light", _LEDS),
    "miswired_led": Fault("an LED's wire is exchanged with the next one's", _LEDS[:4]),
    "stuck_sensor": Fault("a sensor stays closed", _SENSORS),
    "dead_sensor": Fault("a sensor stays open", _SENSORS),
    "chattering_sensor": Fault("a sensor opens and closes all the time", _SENSORS),
    "no_shadow": Fault("the bar in front of the auxiliary LEDs is missing"),
    "banding": Fault("slow PWM draws drifting bands"),
    "stray_light": Fault("daylight gets in"),
    "dirty_window": Fault("smears on the window"),
    "dusty_window": Fault("faint marks, which calibration can take out"),
}
