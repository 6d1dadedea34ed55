"""Lost, split, repeated and corrupt bytes, at both ends of the link."""

from binascii import crc_hqx

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firmware_protocol.framing import MAX_FRAME_BYTES, Deframer, frame
from firmware_protocol.host import Host
from firmware_protocol.messages import Flag, Lamp, Light, State, pack
from firmware_protocol.reference import ReferenceBoard
from tests.firmware.bench import DARK, LEVELS, SESSION, Bench

payloads = st.binary(min_size=1, max_size=MAX_FRAME_BYTES - 3)
noise = st.lists(st.binary(max_size=70) | st.just(b"\0"), max_size=8).map(b"".join)
levels = st.lists(st.integers(0, 240), min_size=6, max_size=6).map(bytes)


class Wire:
    """Damages what it carries, until it is mended."""

    def __init__(self, random):
        self.random, self.broken, self._held = random, True, b""

    def carry(self, data):
        if self.broken and data:
            at = self.random.randrange(len(data))
            flipped = bytes([data[at] ^ self.random.randrange(1, 256)])
            data = self.random.choice(
                [
                    b"",
                    data,
                    data + data,
                    data[:at] + data[at + 1 :],
                    data[: at + 1] + data[at:],
                    data[:at] + flipped + data[at + 1 :],
                    data[:at] + self.random.randbytes(60) + data[at:],
                ]
            )
        data = self._held + data
        split = self.random.randint(0, len(data)) if self.broken else len(data)
        self._held = data[split:]
        return data[:split]


def test_the_documented_frame():
    assert crc_hqx(b"123456789", 0xFFFF) == 0x29B1
    light = Light(1, 0x0A000B0C, bytes([100, 100, 100, 100, 0, 0]), 500)
    assert frame(pack(light)).hex(" ") == "00 05 02 01 0c 0b 06 0a 64 64 64 64 01 05 f4 01 cf 15 00"


@given(st.lists(payloads, max_size=5), noise, st.integers(1, 60))
def test_frames_survive_any_split_and_any_noise_before(sent, junk, step):
    stream, deframer = b"".join(junk + frame(payload) for payload in sent), Deframer()
    pieces = [stream[at : at + step] for at in range(0, len(stream), step)]
    assert [payload for piece in pieces for payload in deframer.feed(piece)] == sent


def test_no_flipped_bit_lights_an_led(make_chip):
    bench = Bench(make_chip("UNIT-7"))
    bench.hello()
    sound = frame(pack(Light(1, SESSION, LEVELS, 500)))
    for bit in range(8, 8 * len(sound) - 8):
        damaged = (int.from_bytes(sound, "little") ^ 1 << bit).to_bytes(len(sound), "little")
        bench.chip.receive(damaged)
        bench.wait(2)
        assert bench.chip.levels == DARK
    assert bench.light()[-1].levels == LEVELS


@settings(max_examples=60)
@given(junk=st.lists(noise, max_size=4))
def test_noise_never_lights_an_led_and_the_next_command_is_obeyed(make_chip, junk):
    bench = Bench(make_chip("UNIT-7"))
    bench.hello()
    for burst in junk:
        bench.chip.receive(burst)
        for _ in range(15):
            bench.wait(1)
            assert bench.chip.levels == DARK
    assert bench.light()[-1].levels == bench.chip.levels == LEVELS


@settings(max_examples=30)
@given(random=st.randoms(use_true_random=True), wishes=st.lists(levels, min_size=1, max_size=5))
def test_both_ends_agree_again_after_a_bad_wire(make_chip, random, wishes):
    chip, host = make_chip("UNIT-7"), Host(SESSION)
    down, up = Wire(random), Wire(random)

    def deliver(allowed):
        for attempt in range(12):
            down.broken = up.broken = attempt < 10
            chip.receive(down.carry(host.unanswered))
            host.receive(up.carry(chip.run(8)))
            assert chip.levels in allowed
            assert host.state is None or host.state.levels in allowed
            if not host.unanswered:
                return
        raise AssertionError("a mended wire did not bring an answer")

    deliver({DARK})
    for count, wish in enumerate(wishes):
        chip.set_sensors(count % 2 == 0, True)
        host.light(wish, 1000)
        deliver({DARK, *wishes[: count + 1]})
        assert chip.levels == wish  # an acknowledgement never comes early

    host.receive(chip.run(210))
    assert host.state.flags == Flag.TIP + Flag.BASE * (len(wishes) % 2)
    assert not host.was_reset


def shaken():
    chip, host = ReferenceBoard("UNIT-7"), Host(SESSION)
    chip.receive(host.unanswered)
    host.receive(chip.run(0))
    return chip, host


@given(noise)
def test_noise_tells_the_host_nothing(junk):
    chip, host = shaken()
    host.light(LEVELS, 500)
    before = host.state
    assert not host.receive(junk)
    assert host.unanswered and host.state == before
    chip.receive(host.unanswered)
    assert host.receive(chip.run(0)) and not host.unanswered


def test_host_notices_a_reset():
    chip, host = shaken()
    chip.reset()
    host.receive(chip.run(100))
    assert host.was_reset


def test_host_counts_changes_past_the_wrap_and_through_lost_reports():
    _, host = shaken()
    for changes in (30_000, 65_535, 3):
        host.receive(frame(pack(State(0, SESSION, 0, changes, DARK, 0))))
    assert host.changes == 65_539


def test_host_keeps_one_command_in_flight_and_refuses_wrong_levels():
    _, host = shaken()
    for wrong in ([1] * 5, [256] * 6, [-1] * 6):
        with pytest.raises(ValueError):
            host.light(wrong, 500)
    host.show(Lamp.GOOD)
    with pytest.raises(RuntimeError):
        host.light(LEVELS, 500)
