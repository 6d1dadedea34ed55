"""What only the compiled firmware can show: the waveform at its pins, and its watchdog."""

import random

import pytest

from tests.firmware.bench import DARK, LEVELS, Bench
from tests.firmware.simavr import CompiledBoard


@pytest.fixture
def bench():
    bench = Bench(CompiledBoard("UNIT-7"))
    bench.hello()
    return bench


def test_pwm_is_fast_and_linear_at_every_pin(bench):
    chip, levels = bench.chip, [8, 40, 80, 128, 200, 240]
    bench.light(levels)
    pulses, cycles = chip.pulses(), chip.high_cycles()
    bench.wait(100)
    for led, level in enumerate(levels):
        assert (chip.pulses()[led] - pulses[led]) / 0.1 == pytest.approx(62_500, rel=0.01)
        duty = (chip.high_cycles()[led] - cycles[led]) / 1_600_000
        assert duty * 256 == pytest.approx(level, abs=1.5)  # simavr moves pins between instructions


def test_dark_means_not_one_pulse_even_under_noise(bench):
    bench.chip.receive(random.Random(1).randbytes(20_000))
    bench.wait(600)
    assert bench.chip.pulses() == [0] * 6
    bench.light()
    bench.light(DARK)
    pulses = bench.chip.pulses()
    bench.wait(50)
    assert bench.chip.pulses() == pulses != [0] * 6


def test_the_watchdog_darkens_a_hung_board(bench):
    bench.light(lease_ms=1000)
    bench.chip.hang()
    assert 30 < bench.ms_until_dark() < 100
    bench.wait(110)
    assert bench.state.session == 0
    bench.hello()
    assert bench.light()[0].levels == LEVELS
