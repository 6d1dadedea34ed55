"""One bad record costs one person, and a failing disk hinders no recovery."""

import os
import random
import shutil
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest
from msgspec import structs

from fvdevice.api.requests import UpdateUser
from fvdevice.errors import Refused
from fvdevice.people.changes import Remove, Update
from fvdevice.provision.restore import restore
from fvdevice.store import database
from fvdevice.store.audit import PAGE, Filter, new_event
from fvdevice.store.backup import back_up
from fvdevice.store.schema import load_sealer
from fvdevice.store.store import Store
from harness.store import enrol, samples
from harness.unit import Unit, wait_for

PASSPHRASE = "a long passphrase"
SECRET = os.environ | {"FVDEVICE_PASSPHRASE": PASSPHRASE}


def sql(config, query, *values):
    with closing(sqlite3.connect(config.store_path, isolation_level=None)) as connection:
        return connection.execute(query, values).fetchall()


def flip(table):
    def damage(config):
        [(own,)] = sql(config, f"SELECT sealed FROM {table} WHERE user_id = 'al'")
        flipped = own[:20] + bytes([own[20] ^ 1]) + own[21:]
        sql(config, f"UPDATE {table} SET sealed = ? WHERE user_id = 'al'", flipped)

    return damage


def move(table):
    theirs = f"SELECT sealed FROM {table} WHERE user_id = 'bo'"
    return lambda config: sql(
        config, f"UPDATE {table} SET sealed = ({theirs}) WHERE user_id = 'al'"
    )


def rewrite(change, **fields):
    """Seals whatever `change` makes of each (code, picture)."""

    def damage(config):
        with Store.of(config) as store:
            record = store.read("al")
            spoilt = {"right-index": [change(*pair) for pair in record.samples["right-index"]]}
            store.resample([structs.replace(record, samples=spoilt, **fields)])

    return damage


def add_field(place):
    def damage(config):
        sealer = load_sealer(config.secret("store.key"))
        [(sealed,)] = sql(config, "SELECT sealed FROM people WHERE user_id = 'al'")
        entry = sealer.open(sealed, dict, "entry", "al")
        place(entry)["only_on_sundays"] = True
        sealed = sealer.seal(entry, "entry", "al")
        sql(config, "UPDATE people SET sealed = ? WHERE user_id = 'al'", sealed)

    return damage


def blank_picture():
    return b"\1\0\xff" + cv2.imencode(".jpg", np.zeros((240, 320), np.uint8))[1].tobytes()


DAMAGE = {
    "malformed code": (rewrite(lambda code, picture: (code[:-9], picture)), "code_damaged"),
    "newer picture": (
        rewrite(lambda code, picture: (code, b"\2" + picture[1:])),
        "picture_damaged",
    ),
    "no JPEG": (rewrite(lambda code, picture: (code, picture[:3] + bytes(99))), "picture_damaged"),
    "no code": (rewrite(lambda code, _: (code, blank_picture()), code_version=2), "no_code"),
    "flipped codes": (flip("codes"), "code_damaged"),
    "moved codes": (move("codes"), "code_damaged"),
    "flipped pictures": (flip("pictures"), "picture_damaged"),
    "moved pictures": (move("pictures"), "picture_damaged"),
    "lost pictures": (
        lambda c: sql(c, "DELETE FROM pictures WHERE user_id = 'al'"),
        "picture_damaged",
    ),
    "flipped entry": (flip("people"), "entry_damaged"),
    "lost entry": (lambda c: sql(c, "DELETE FROM people WHERE user_id = 'al'"), "entry_damaged"),
    "moved entry": (move("people"), "entry_damaged"),
}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """The folder of a stopped unit with two people, and a backup of it."""
    with Unit(tmp_path_factory.mktemp("sound")) as unit:
        unit.start()
        unit.enrol("al", 1)
        unit.enrol("bo", 2)
        assert unit.cli("backup", unit.config_path.with_name("saved"), env=SECRET).status == 0
    return unit.config


@pytest.fixture
def unit(sound, tmp_path):
    with Unit(tmp_path / "unit") as unit:
        shutil.copy(sound.store_path, unit.config.store_path)
        shutil.copy(sound.secret("store.key"), unit.config.secret("store.key"))
        unit.saved = sound.state_dir.with_name("saved")
        yield unit


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_bad_record_is_named_costs_one_person_and_is_mended_by_a_backup(unit, tmp_path, kind):
    damage, flaw = DAMAGE[kind]
    damage(unit.config)
    assert "al: " in unit.doctor()["people"]["message"]
    unit.start()
    own = "match" if flaw == "code_damaged" else "no_match"
    assert [unit.present(seed)["outcome"] for seed in (1, 2, 3)] == [own, "match", "no_match"]
    assert {user: p["flaws"] for user, p in unit.people().items()} == {"al": [flaw], "bo": []}
    assert "bad_records" in unit.status()["warnings"] and "Recovered" not in unit.log()
    unit.enrol("cy", 3)
    assert unit.cli("backup", tmp_path / "new", env=SECRET).lines[0]["people"] >= 2
    assert unit.cli("restore", unit.saved, env=SECRET).status == 0
    assert (unit.who(1), unit.people()["al"]["flaws"]) == ("al", [])
    assert "people" not in unit.doctor()


def test_a_person_with_a_bad_record_can_be_disabled_enrolled_again_and_removed(unit):
    flip("pictures")(unit.config)
    unit.start()
    assert unit.admin.request(UpdateUser("al", enabled=False))["enabled"] is False
    unit.enrol("al", 1, replace=True)
    assert (unit.who(1), unit.people()["al"]["flaws"]) == ("disabled", [])
    flip("people")(unit.config)
    with pytest.raises(Refused, match="damaged"):
        unit.enrol("al", 1, replace=True)
    assert unit.cli("users", "remove", "al").status == 0
    assert (list(unit.people()), unit.who(1)) == (["bo"], "unknown_finger")


def test_a_damaged_code_does_not_free_its_finger_for_another_id(unit):
    flip("codes")(unit.config)
    unit.start()
    with pytest.raises(Refused, match="already enrolled"):
        unit.enrol("other", 1)


@pytest.mark.parametrize("revision", [None, -7, 2**63 - 1])
def test_a_damaged_revision_or_remembered_value_costs_nobody(unit, revision):
    sql(unit.config, "UPDATE people SET revision = ? WHERE user_id = 'al'", revision)
    sql(unit.config, "UPDATE memory SET sealed = randomblob(40) WHERE name != 'key'")
    unit.start()
    unit.admin.request(UpdateUser("bo", enabled=False))
    assert (unit.who(1), unit.who(2)) == ("al", "disabled")


@pytest.mark.parametrize("mishap", [Path.unlink, lambda path: path.write_bytes(b"noise" * 2000)])
def test_the_service_writes_lost_revocations_anew(unit, mishap):
    unit.start()
    unit.admin.request(UpdateUser("al", enabled=False))
    with Store.of(unit.config) as store:
        mishap(store.revocations.path)
        unit.admin.request(UpdateUser("bo", enabled=False))
        wait_for(lambda: sorted(store.revocations.read() or ()) == ["al", "bo"])


def test_a_store_from_before_the_site_was_joined_keeps_the_door_shut(unit):
    (unit.config.state_dir / "site-member").touch()
    assert "site join" in wait_for(lambda: unit.start(ready=False)["message"])
    assert unit.cli("site", "leave").status == 0
    wait_for(lambda: unit.status()["ready"])


PLACES = {
    "entry": lambda entry: entry,
    "person": lambda entry: entry["person"],
    "finger": lambda entry: entry["person"]["fingers"]["right-index"],
}


@pytest.mark.parametrize("place", PLACES)
def test_an_unknown_field_admits_nobody_and_survives_every_road(unit, benches, site, place):
    add_field(PLACES[place])(unit.config)
    unit.start()
    assert (unit.who(1), unit.who(2)) == ("bad_record", "bo")
    unit.admin.request(UpdateUser("al", name="Al"))
    assert (unit.who(1), unit.people()["al"]["flaws"]) == ("bad_record", ["entry_newer"])
    spare = benches("spare")
    assert unit.cli("backup", spare.folder / "saved", env=SECRET).status == 0
    restore(spare.config, spare.folder / "saved", PASSPHRASE, "tester")
    site.join(spare)
    [late] = site.members("late")
    [(sealed,)] = late.bench.sql("SELECT sealed FROM people WHERE user_id = 'al'")
    entry = load_sealer(late.bench.paths[1]).open(sealed, dict, "entry", "al")
    assert (PLACES[place](entry)["only_on_sundays"], entry["person"]["name"]) == (True, "Al")


def test_damage_at_one_door_does_not_spread_to_the_site(site):
    front, back = site.members("front", "back")
    front.do(enrol("al"))
    flip("pictures")(front.bench.config)
    front.do(Update("al", name="Al"))
    for member in (front, back):
        assert member.sync().store.read("al").samples == {"right-index": samples("al right-index")}


def test_flipped_bits_in_the_audit_log_hinder_no_reader_no_backup_and_no_site(site, benches):
    [front], generator = site.members("front"), random.Random(0)
    bench, details = front.bench, {"outcome": "match", "finger": "right-index"}
    front.sync().store.audit.add(
        new_event("verdict", "door", "é", "why", details) for _ in range(2 * PAGE)
    )
    columns = ["id", "kind", "actor", "user_id", "why", "detail", "detail", "detail"]
    for position in range(2, 2 * PAGE):  # the last of a page among them
        column = "id" if position % PAGE < 3 else generator.choice(columns)
        [(text,)] = bench.sql(
            f"SELECT CAST({column} AS BLOB) FROM audit WHERE position = ?", position
        )
        spoilt = bytearray(text)
        spoilt[generator.randrange(len(text))] ^= 1 << generator.randrange(8)
        query = f"UPDATE audit SET {column} = CAST(? AS TEXT) WHERE position = ?"
        bench.sql(query, bytes(spoilt), position)
    for position, time_s in [(5, 1e300), (6, -1e15), (7, float("inf"))]:
        bench.sql("UPDATE audit SET time = ? WHERE position = ?", time_s, position)
    bench.store.record("last", "door")

    status, records = bench.run("audit")
    assert (status, len(records)) == (0, 2 * PAGE + 2)
    assert 100 < sum(record["kind"] == "damaged" for record in records) < 2 * PAGE
    assert bench.run_plain("audit", "--outcome", "match").status == 0
    assert bench.run_plain("audit", "--csv", "-").status == 0
    back_up(bench.store, bench.config, bench.folder / "saved", PASSPHRASE, "tester")
    spare = benches("spare")
    restore(spare.config, bench.folder / "saved", PASSPHRASE, "tester", without_site=True)
    assert len(spare.events(kind="last")) == 1
    assert len(list(front.sync().collection.search(Filter(kind="last")))) == 1
    assert bench.run("audit", "--site", "--outcome", "match")[0] == 0


@pytest.mark.parametrize("trouble", ["full", "read-only"])
def test_a_backup_is_made_from_a_disk_that_cannot_be_written(unit, tmp_path, trouble):
    state = unit.config.state_dir
    saved = unit.config.store_path.read_bytes()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "none", state]).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    try:
        unit.config.store_path.write_bytes(saved)
        unit.start()
        unit.enrol("cy", 3)
        unit.present(3)
        unit.stop(kill=True)  # so that the latest records are only in the write-ahead log
        unit.config.store_path.with_name("store.db-shm").unlink()
        if trouble == "full":
            subprocess.run(["dd", "if=/dev/zero", f"of={state}/filler"], capture_output=True)
        else:
            subprocess.run(["mount", "-o", "remount,ro", state], check=True)
        ran = unit.cli("backup", tmp_path / "new", env=SECRET)
        assert (ran.status, ran.lines[0]["people"], ran.lines[0]["audited"]) == (0, 3, False)
        assert unit.cli("audit", "--kind", "verdict").lines[0]["user"] == "cy"
    finally:
        subprocess.run(["umount", "--lazy", state], check=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new", "unit"]


@pytest.mark.parametrize("at_start", [False, True])
def test_after_the_store_is_deleted_the_daemon_says_so_and_restore_is_the_whole_remedy(
    unit, at_start
):
    if not at_start:
        unit.start()
    unit.config.store_path.unlink()
    if at_start:
        unit.start(ready=False)
    wait_for(lambda: unit.status()["fault"] == "store_missing" and unit.status()["board_serial"])
    assert (unit.present(1)["outcome"], unit.cli("leds", "off").status) == ("fault", 0)
    assert unit.cli("restore", unit.saved, env=SECRET).status == 0
    wait_for(lambda: unit.status()["ready"])
    assert (unit.who(1), unit.who(2)) == ("al", "bo")


def test_no_checkpoint_overlaps_a_write(bench, monkeypatch):
    """That overlap is all that SQLite's WAL-reset bug needs."""
    writing, checkpoints, overlaps = set(), [], []
    connect = database.Database._connect

    def trace(statement):
        if statement == "BEGIN IMMEDIATE":
            writing.add(threading.get_ident())
        elif statement in ("COMMIT", "ROLLBACK"):
            writing.discard(threading.get_ident())
        elif "wal_checkpoint" in statement:
            checkpoints.append(statement)
            overlaps.extend(writing)

    def traced(self):
        (connection := connect(self)).set_trace_callback(trace)
        return connection

    def work(name):
        with Store.open(*bench.paths) as store:
            for _ in range(200):
                store.record("verdict", name)

    monkeypatch.setattr(database.Database, "_connect", traced)
    bench.store.close()
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(work, name) for name in "ab"]
        while not all(writer.done() for writer in writers) or not checkpoints:
            bench.do(enrol("al"), Remove("al"))
    assert (overlaps, len(bench.events(kind="verdict"))) == ([], 400)
