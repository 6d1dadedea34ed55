"""The reader, without a secure channel, against a panel that is played a message at a time."""

from hypothesis import example, given
from hypothesis import strategies as st

from fvdevice.bridges.osdp.cards import Card
from fvdevice.bridges.osdp.reader import Read, Reader
from fvdevice.config import OsdpConfig
from harness.panel import CARD_READ, reply_code

POLL, ACK, NAK = 0x60, 0x40, 0x41


def message(sequence, address=0, code=POLL):
    head = bytes([0x53, address, 7, 0, sequence, code])
    return head + bytes([-sum(head) % 256])


def read(number, deadline_ms):
    return Read(str(number), Card(8, bytes([number])), deadline_ms)


def number_in(reply):
    return reply[10]


steps = st.sampled_from(["match", "poll", "repeat", "restart"]) | st.integers(1, 2500)


@given(st.lists(steps, max_size=60))
@example(["match", 2001, "poll"])
@example(["poll", "match", "poll", 2001, "repeat", "repeat", "restart"])
@example(["poll", "match", "poll", 1500, "match", 1000, "repeat", "restart"])
def test_whatever_the_panel_does_a_read_leaves_once_and_in_time_or_is_dropped(steps):
    told = []
    reader = Reader(OsdpConfig(), None, lambda event, read: told.append((event, int(read.user))))
    now, sequence, deadlines, delivered = 0, 0, [], []
    reader.answer(message(0), now)
    for step in [*steps, 2001, "restart"]:
        if isinstance(step, int):
            now += step
        elif step == "match":
            reader.offer(read(len(deadlines), now + 2000))
            deadlines.append(now + 2000)
        else:
            sequence = {"poll": sequence % 3 + 1, "repeat": sequence, "restart": 0}[step]
            reply = reader.answer(message(sequence), now)
            if reply and reply_code(reply) == CARD_READ:
                number = number_in(reply)
                assert now <= deadlines[number]
                if not (step == "repeat" and delivered[-1:] == [number]):
                    delivered.append(number)
    assert delivered == sorted(set(delivered))
    assert delivered == [number for event, number in told if event == "sent"]
    assert {number for _, number in told} == set(range(len(deadlines)))


def test_a_repeat_within_the_life_gets_the_same_reply_and_a_late_one_no_news():
    reader = Reader(OsdpConfig(), None)
    reader.answer(message(0), 0)
    reader.offer(read(1, 2000))
    reply = reader.answer(message(1), 10)
    assert number_in(reply) == 1
    assert reader.answer(message(1), 2000) == reply
    reader.offer(read(2, 4000))
    assert reply_code(reader.answer(message(1), 2001)) == ACK
    assert number_in(reader.answer(message(2), 2002)) == 2


def test_it_answers_at_once_amid_other_readers_traffic_and_a_byte_at_a_time():
    reader = Reader(OsdpConfig(address=5), None)
    others = b"".join(message(1, n) + message(1, 0x80 | n, ACK) for n in range(5))
    assert reader.answer(others, 0) == b""
    assert reply_code(reader.answer(others + message(0, 5), 0)) == ACK
    *silence, reply = [reader.answer(bytes([byte]), 0) for byte in others + message(1, 5)]
    assert not any(silence) and reply_code(reply) == ACK


def test_with_a_key_a_plain_poll_gets_no_read():
    reader = Reader(OsdpConfig(), b"sixteen byte key")
    reader.offer(read(1, 2000))
    assert reply_code(reader.answer(message(0), 0)) == NAK


@given(st.lists(st.binary(max_size=300), max_size=8))
def test_it_recovers_from_noise(noise):
    reader = Reader(OsdpConfig(), None)
    for burst in noise:
        reader.answer(burst, 0)
    replies = [reader.answer(message(0), 0) for _ in range(400)]
    assert reply_code(replies[-1]) == ACK
