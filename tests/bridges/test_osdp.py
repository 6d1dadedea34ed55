"""`fvdevice osdp` between the real daemon and libosdp's own panel, over a pty."""

import json
import signal
import time
from contextlib import contextmanager

import osdp
import pytest
from osdp import commands

from fvdevice.api.messages import LIFE_MS
from harness.panel import Bus, Panel
from harness.unit import Unit, wait_for
from tests.bridges.conftest import ALICE, ALICE_DURESS, BOB, CAROL, STRANGER, configured

KEY = bytes(range(100, 116))
ALICES_CARD = "0 00101010 0001001000110100 1".replace(" ", "")  # facility 42, number 4660
HER_DURESS_CARD = "1 01100011 0001001000110100 1".replace(" ", "")  # facility 99


class Bridge:
    def __init__(self, unit, folder, settings=""):
        self.bus = Bus(folder / "rs485")
        self._unit, self._out = unit, folder / "osdp.out"
        section = f"osdp: {{port: '{self.bus.link}', facility_code: 42, {settings}}}"
        self.config = configured(unit, "osdp", section)

    def spawn(self, *words):
        with self._out.open("w") as out:
            return self._unit.spawn(*self.config, "--json", "osdp", *words, stdout=out)

    def notes(self, event):
        notes = map(json.loads, self._out.read_text().splitlines())
        return [note for note in notes if note.get("event") == event]

    def says(self, event, times=1):
        wait_for(lambda: len(self.notes(event)) >= times)
        return self.notes(event)[-1]

    @contextmanager
    def running(self):
        self.process = self.spawn()
        try:
            self.says("ready")
            yield self
        finally:
            self.process.kill()
            self.process.wait()


@pytest.fixture
def key_path(site):
    path = site.config.secret("osdp-channel.key")
    path.write_text(KEY.hex())
    return path


@pytest.fixture
def linked(site, tmp_path, key_path):
    bridge = Bridge(site, tmp_path, "duress_facility_code: 99")
    with bridge.running(), Panel(bridge.bus, KEY) as panel:
        bridge.says("panel_online")
        yield bridge, panel


def only_the_next_read_arrives(site, panel):
    """Reads keep their order, so once this one is in, no earlier one can follow."""
    wait_for(lambda: panel.is_sc_active(0))
    site.present(ALICE_DURESS)
    wait_for(lambda: HER_DURESS_CARD in panel.cards)
    return panel.cards == [HER_DURESS_CARD]


def test_each_match_with_a_card_that_fits_is_one_read(site, linked):
    bridge, panel = linked
    for finger in ALICE, STRANGER, BOB, CAROL, ALICE, ALICE_DURESS:
        site.present(finger)
    wait_for(lambda: HER_DURESS_CARD in panel.cards)
    assert panel.cards == [ALICES_CARD, ALICES_CARD, HER_DURESS_CARD]
    assert bridge.says("no_card")["user"] == "bob"
    assert bridge.says("card_too_long")["user"] == "carol"
    assert bridge.says("duress")["user"] == "alice"
    assert int(ALICES_CARD + "000000", 2).to_bytes(4) not in bridge.bus.from_reader


def test_a_read_made_while_the_line_is_cut_never_arrives(site, linked):
    bridge, panel = linked
    bridge.bus.cut = True
    site.present(ALICE)
    assert bridge.says("dropped")["user"] == "alice"
    bridge.bus.cut = False
    assert only_the_next_read_arrives(site, panel)


def test_a_read_lost_as_the_line_is_cut_is_not_repeated_later(site, linked):
    bridge, panel = linked
    bridge.bus.cut_at_next_read = True
    site.present(ALICE)
    wait_for(lambda: bridge.bus.cut)
    time.sleep(LIFE_MS / 1000)
    bridge.bus.cut = False
    wait_for(lambda: panel.cards or bridge.notes("dropped"))
    assert only_the_next_read_arrives(site, panel)


def test_a_bridge_that_stood_still_sends_nothing_old(site, linked):
    bridge, panel = linked
    bridge.process.send_signal(signal.SIGSTOP)
    site.present(ALICE)
    time.sleep(LIFE_MS / 1000)
    bridge.process.send_signal(signal.SIGCONT)
    bridge.says("ready", 2)
    assert only_the_next_read_arrives(site, panel)


def test_a_real_doors_reader_refuses_a_simulated_scanners_match(site, tmp_path, key_path):
    bridge = Bridge(site, tmp_path)
    path = bridge.config[1]
    path.write_text(path.read_text().replace("simulated: true", "simulated: false"))
    with bridge.running(), Panel(bridge.bus, KEY) as panel:
        bridge.says("panel_online")
        site.present(ALICE)
        assert bridge.says("refused")["reason"] == "simulated"
    assert not panel.cards and not bridge.notes("sent")


def test_no_panel_without_the_key_gets_a_read(site, tmp_path, key_path):
    with Bridge(site, tmp_path).running() as bridge:
        # A wrong key; then one that falls back on the standard's default key; then plain text.
        wrong, install = bytes(range(16)), [osdp.LibFlag.InstallMode]
        for tries, (key, flags) in enumerate([(wrong, None), (wrong, install), (None, None)], 1):
            with Panel(bridge.bus, key, flags=flags) as panel:
                site.present(ALICE)
                bridge.says("dropped", tries)
                assert not panel.cards and not panel.is_sc_active(0)
        bridge.says("panel_insecure")
        assert not bridge.notes("panel_online") and not bridge.notes("sent")


def test_each_start_challenges_the_panel_afresh(site, tmp_path, key_path):
    bridge, challenges = Bridge(site, tmp_path), set()
    for _ in range(2):
        bridge.bus.from_reader = b""
        with bridge.running(), Panel(bridge.bus, KEY):
            bridge.says("panel_online")
        after_header = bridge.bus.from_reader.partition(b"\x03\x12\x01\x76")[2]  # osdp_CCRYPT
        challenges.add(after_header[8:16])
    assert [len(challenge) for challenge in challenges] == [8, 8]


def test_a_plain_bus_at_another_address_in_a_longer_format(site, tmp_path, key_path):
    key_path.unlink()
    bridge = Bridge(site, tmp_path, "secure_channel: no, address: 17, baud: 115200, format: h10304")
    with bridge.running(), Panel(bridge.bus, None, address=17) as panel:
        bridge.says("panel_online")
        site.present(CAROL)
        (card,) = wait_for(lambda: panel.cards)
    assert (len(card), int(card[1:17], 2), int(card[17:36], 2)) == (37, 42, 65_536 + 4660)


def test_it_humours_a_panels_commands_but_keeps_its_key_and_address(site, linked, key_path):
    _, panel = linked
    ends = []
    panel.set_command_completion_handler(lambda _, command, status: ends.append(status.name))
    for command in (
        commands.Buzzer(control_code=osdp.BuzzerControlCode(2), on_count=1, rep_count=1),
        commands.Status(type=osdp.StatusReportType.Local),
        commands.Comset(address=9, baud_rate=9600),
        commands.Keyset(data=b"another good key"),
    ):
        panel.submit_command(0, command)
    wait_for(lambda: len(ends) == 4)
    assert ends == ["Ok", "Ok", "Failed", "Failed"]
    assert only_the_next_read_arrives(site, panel)
    assert key_path.read_text() == KEY.hex()


def test_it_finds_an_adapter_that_is_plugged_in_again(site, tmp_path, key_path):
    with Bridge(site, tmp_path).running() as bridge:
        bridge.bus.unplug()
        bridge.says("port_lost")
        bridge.bus.plug()
        with Panel(bridge.bus, KEY) as panel:
            bridge.says("panel_online")
            site.present(ALICE)
            assert wait_for(lambda: panel.cards) == [ALICES_CARD]


def test_a_panel_can_choose_the_key_when_asked_to(site, tmp_path, key_path):
    bridge, chosen = Bridge(site, tmp_path), b"the panel's own!"
    started = site.log().count("Waiting")
    pairing = bridge.spawn("pair", "--seconds", 60)
    wait_for(lambda: site.log().count("Waiting") > started)
    with Panel(bridge.bus, chosen, flags=[osdp.LibFlag.InstallMode]):
        assert pairing.wait(60) == 0
    assert (key_path.read_text().strip(), key_path.stat().st_mode & 0o777) == (chosen.hex(), 0o600)
    assert bridge.spawn("pair", "--seconds", 1).wait(30) == 1
    assert key_path.read_text().strip() == chosen.hex()


def test_making_and_setting_the_key(tmp_path):
    unit = Unit(tmp_path, f"osdp: {{port: '{tmp_path}/absent'}}")
    ran = unit.cli("osdp")
    assert ran.status == 2 and "fvdevice osdp key" in ran.err
    (made,) = unit.cli("osdp", "key").lines
    assert len(bytes.fromhex(made["key"])) == 16
    assert unit.config.secret("osdp-channel.key").stat().st_mode & 0o777 == 0o600
    for bad in "1234", "30 31 32 33 34 35 36 37 38 39 3A 3B 3C 3D 3E 3F", "0" * 32:
        assert unit.cli("osdp", "key", "--from", "-", input=bad).status == 2
    assert unit.cli("osdp", "key").lines == [made]
    saved = tmp_path / "key.txt"
    saved.write_bytes(f"{KEY.hex(':').upper()}\r\n".encode("utf-8-sig"))
    assert unit.cli("osdp", "key", "--from", saved).status == 0
    assert unit.cli("osdp", "key").lines[0]["key"] == KEY.hex()
    ran = unit.cli("osdp")
    assert (ran.status, ran.lines[0]["error"]) == (3, "no_port")
