"""What docs/protocol.md asks of every board, asked of the reference and the compiled firmware."""

import pytest

from firmware_protocol import messages
from firmware_protocol.framing import frame
from firmware_protocol.messages import Flag, Hello, Lamp, Light, Show, State, Welcome, pack
from tests.firmware.bench import DARK, LEVELS, REPLY_MS, SESSION, Bench


@pytest.fixture
def fresh(make_chip):
    return Bench(make_chip("UNIT-7"))


@pytest.fixture
def bench(fresh):
    fresh.hello()
    return fresh


def test_starts_dark_and_reports_ten_times_a_second(fresh):
    assert (fresh.chip.levels, fresh.chip.lamp) == (DARK, Lamp.OFF)
    assert fresh.wait(1050) == [State(0, 0, 0, 0, DARK, Lamp.OFF)] * 10


@pytest.mark.parametrize("serial", ["A", "0123456789abcdef"])
def test_handshake_tells_who_it_is(make_chip, serial):
    identity = messages.PROTOCOL, bytes(messages.FIRMWARE), serial.encode().ljust(16, b"\0")
    assert Bench(make_chip(serial)).send(Hello(9, SESSION)) == [
        Welcome(9, SESSION, *identity, leds=6, sensors=2, max_level=240),
        State(9, SESSION, 0, 0, DARK, Lamp.OFF),
    ]


def test_obeys_nothing_before_a_handshake(fresh):
    assert fresh.light() == fresh.send(Hello(0, 0)) == fresh.send(Light(1, 0, LEVELS, 500)) == []
    assert fresh.chip.levels == DARK


def test_obeys_nothing_from_another_session(bench):
    assert bench.send(Light(1, SESSION + 1, LEVELS, 500)) == []
    assert bench.chip.levels == DARK


def test_a_new_session_darkens_but_a_repeated_hello_does_not(bench):
    bench.light()
    bench.show(Lamp.GOOD)
    assert isinstance(bench.send(Hello(0, SESSION))[0], Welcome)
    assert (bench.chip.levels, bench.state.sequence) == (LEVELS, 2)
    bench.hello(SESSION + 1)
    assert (bench.chip.levels, bench.chip.lamp) == (DARK, Lamp.OFF)


@pytest.mark.parametrize("led", range(6))
def test_each_level_reaches_its_own_led(bench, led):
    for level in (1, 2, 128, 240, 0):
        levels = bytes(level * (other == led) for other in range(6))
        assert bench.light(levels) == [State(bench.sequence, SESSION, 0, 0, levels, Lamp.OFF)]
        assert bench.chip.levels == levels


@pytest.mark.parametrize("limit", [100, 255])
def test_limits_the_level(make_chip, limit):
    bench = Bench(make_chip("UNIT-7", limit))
    assert bench.hello()[0].max_level == limit
    bench.light([255, 101, 100, 99, 0, 255])
    expected = bytes([limit, min(101, limit), 100, 99, 0, limit])
    assert bench.chip.levels == bench.state.levels == expected


@pytest.mark.parametrize(("asked_ms", "given_ms"), [(50, 50), (1000, 1000), (65_535, 1000)])
def test_goes_dark_when_the_lease_ends_and_says_so(bench, asked_ms, given_ms):
    bench.light(lease_ms=asked_ms)
    assert given_ms - REPLY_MS <= bench.ms_until_dark() <= given_ms
    bench.wait(REPLY_MS)
    assert bench.state.levels == DARK


def test_no_lease_is_no_light(bench):
    assert bench.light(lease_ms=0)[0].levels == DARK


def test_only_a_new_light_command_renews_the_lease(bench):
    bench.light(lease_ms=100)
    bench.wait(60)
    bench.light(lease_ms=100)
    bench.wait(60)
    assert bench.chip.levels == LEVELS
    assert bench.send(Light(2, SESSION, LEVELS, 100))[0].sequence == 2  # a repeat is answered
    bench.send(Hello(0, SESSION))
    bench.show(Lamp.BUSY)
    assert bench.ms_until_dark() <= 40


def test_a_straggler_does_not_light_again(bench):
    bench.light()
    bench.light(DARK)
    assert bench.send(Light(1, SESSION, LEVELS, 500))[0].sequence == 2
    assert bench.send(Light(2 + 128, SESSION, LEVELS, 500))[0].sequence == 2
    assert bench.chip.levels == DARK


def test_sequence_numbers_wrap(bench):
    for count in range(300):
        bench.light([count % 200] * 6)
        assert bench.chip.levels[0] == count % 200


def test_rests_after_a_minute_of_light_whatever_the_host_says(bench):
    elapsed_ms = 0
    while bench.light(lease_ms=1000) and not bench.state.flags & Flag.RESTING:
        bench.wait(500 - 3 * REPLY_MS)
        bench.hello(SESSION + 1)  # neither a blink nor a new session starts the count again
        bench.hello()
        elapsed_ms += 500
        assert elapsed_ms < 80_000
    assert elapsed_ms >= messages.MAX_ON_MS
    for _ in range(10):
        bench.light()
        assert bench.chip.levels == DARK
        bench.wait(500)
    bench.wait(1000)
    bench.light()
    assert (bench.chip.levels, bench.state.flags) == (LEVELS, 0)


def test_shows_each_lamp_and_takes_an_unknown_one_for_off(bench):
    for asked, shown in [*zip(Lamp, Lamp, strict=True), (4, Lamp.OFF)]:
        bench.show(asked)
        assert bench.chip.lamp == bench.state.lamp == shown


def test_lamp_goes_out_when_the_host_falls_silent(bench):
    bench.show(Lamp.GOOD)
    bench.wait(messages.LAMP_MS - 10)
    assert bench.chip.lamp == Lamp.GOOD
    bench.wait(10)
    assert bench.chip.lamp == Lamp.OFF


def test_reports_each_sensor_as_soon_as_it_has_settled(bench):
    steps = [(1, 0, Flag.BASE), (1, 1, Flag.BASE | Flag.TIP), (0, 1, Flag.TIP), (0, 0, 0)]
    for count, (base, tip, flags) in enumerate(steps, 1):
        bench.chip.set_sensors(base, tip)
        assert bench.wait(messages.DEBOUNCE_MS - 1) == []
        assert [(s.flags, s.changes) for s in bench.wait(3)] == [(flags, count)]


def test_bounce_is_one_change(bench):
    for closed in [True, False] * 10 + [True]:
        bench.chip.set_sensors(closed, False)
        bench.wait(2)
    bench.wait(10)
    assert (bench.state.flags, bench.state.changes) == (Flag.BASE, 1)


def test_a_quick_swap_shows_in_the_count(bench):
    for closed in (True, False, True):
        bench.chip.set_sensors(closed, closed)
        bench.wait(messages.DEBOUNCE_MS + 2)
    assert (bench.state.flags, bench.state.changes) == (Flag.BASE | Flag.TIP, 6)


def test_a_reset_is_dark_and_shows(bench):
    bench.chip.set_sensors(True, False)
    bench.light()
    bench.chip.reset()
    assert bench.chip.levels == DARK
    bench.light()
    bench.wait(110)
    assert (bench.chip.levels, bench.state.session, bench.state.flags) == (DARK, 0, Flag.BASE)


LIGHT = pack(Light(1, SESSION, LEVELS, 500))


@pytest.mark.parametrize(
    "payload",
    [
        b"",
        LIGHT[:-1],
        LIGHT + b"\0",
        LIGHT + b"\1" * 31,
        LIGHT + b"\1" * 200,
        b"\x7f" + LIGHT[1:],
        pack(Show(1, SESSION, 2)) + b"\1",
        pack(State(1, SESSION, 0, 0, LEVELS, 0)),
    ],
)
def test_ignores_a_sound_frame_that_is_no_command(bench, payload):
    bench.chip.receive(frame(payload))
    assert bench.wait(20) == []
    assert bench.light()[0].levels == LEVELS


def test_a_flood_does_not_hold_up_the_lease(bench):
    bench.light(lease_ms=100)
    bench.chip.receive(frame(pack(Hello(0, SESSION))) * 1000)
    assert bench.ms_until_dark() <= 100
