"""What a release has written must open in every later one. Never make the samples anew.

`format1` holds made-up codes. `a681098` is what that commit's daemon and commands wrote of
synthetic fingers: one store, its backup, and a dump of the site that it founded.
"""

import gzip
import os
from datetime import date
from pathlib import Path

import pytest

from fvdevice.api.requests import ListUsers
from fvdevice.provision.restore import restore
from fvdevice.store import schema
from fvdevice.store.clock import read_clock
from fvdevice.store.faults import StoreFault
from fvdevice.store.store import Store
from fvdevice.vein import sample
from harness.unit import Unit, wait_for

HERE = Path(__file__).parent
WHO = {1: "alice", 2: "alice", 3: "disabled", 4: "past_last_day", 5: "unknown_finger", 6: "erin"}


def put_store(folder, config):
    config.store_path.write_bytes(gzip.decompress((HERE / folder / "store.db.gz").read_bytes()))
    config.secret("store.key").write_text("01" * 32)


def assert_serves_everyone(unit):
    seen = {seed: unit.present(seed) for seed in WHO}
    assert {seed: each["user"] or each["reason"] for seed, each in seen.items()} == WHO
    alice, *others = unit.admin.request(ListUsers())["users"]
    assert (alice["name"], alice["card"]) == ("Alice Ng", 7)
    assert {name: f["duress"] for name, f in alice["fingers"].items()} == {
        "right-index": False,
        "left-ring": True,
    }
    assert [(p["user"], p["flaws"]) for p in others] == [("bob", []), ("carol", []), ("erin", [])]
    assert unit.cli("doctor").status == 0
    assert unit.enrol("alice", 2, "left-ring")["duress"]


@pytest.mark.parametrize("kind", ["store", "backup"])
def test_made_up_records_of_format_1_still_open(bench, monkeypatch, kind):
    monkeypatch.setattr(sample, "rebuild", lambda picture: b"rebuilt from " + picture)
    if kind == "store":
        bench.store.close()
        put_store("format1", bench.config)
    else:
        restore(bench.config, HERE / "format1/backup", "format one", "tester")
    [al] = bench.store.people()
    assert (al.name, al.enabled, al.last_day, al.card) == ("Al", False, date(2030, 1, 31), 7)
    assert al.fingers["left-ring"].duress
    assert bench.census.record("al").samples == {
        "left-ring": [(b"rebuilt from picture", b"picture")]
    }
    assert bench.store.entry("bo").removed
    assert [event.user for event in bench.events(kind="enrol")] == ["al", "bo"]


def test_a_released_store_is_upgraded_and_serves_everyone(tmp_path):
    with Unit(tmp_path) as unit:
        put_store("a681098", unit.config)
        assert unit.start()["warnings"] == ["not_calibrated"]
        assert_serves_everyone(unit)
        with Store.of(unit.config) as store:
            wait_for(lambda: {"bob", "carol", "dave"} <= store.revocations.read().keys())


def test_the_upgrade_learns_from_the_audit_log_which_fingers_were_removed(bench):
    bench.store.close()
    put_store("a681098", bench.config)
    for finger in ('{"finger": "left-thumb"}', '{"finger": "left-ring"}', "{damaged"):
        bench.sql("INSERT INTO audit VALUES (NULL, ?1, 0, 'remove', '', 'alice', '', ?1)", finger)
    assert bench.store.person("alice").removed_fingers == ("left-thumb",)
    assert bench.store.read("alice").whole


def test_a_released_backup_serves_everyone(tmp_path):
    with Unit(tmp_path) as unit:
        secret = os.environ | {"FVDEVICE_PASSPHRASE": "format one"}
        assert unit.cli("restore", HERE / "a681098/backup", env=secret).status == 0
        unit.start()
        assert_serves_everyone(unit)
        assert len(unit.cli("audit", "--kind", "enrol").lines) == 7


def test_a_released_site_is_upgraded_and_serves_everyone(site, tmp_path):
    from harness.postgres import PASSWORD

    dump = (HERE / "a681098/site.dump").read_bytes()
    site.postgres.client("pg_restore", site.database, stdin=dump)
    site.key.write_text("02" * 32)
    with Unit(tmp_path / "unit") as unit:
        secret = os.environ | {"PGPASSWORD": PASSWORD}
        assert unit.cli("site", "join", site.url, "--key", site.key, env=secret).status == 0
        unit.start()
        assert_serves_everyone(unit)
        [said] = unit.cli("site", "status").lines
        assert sorted(each["older_release"] for each in said["units"]) == [False, True]
        # The scanners that are still to be upgraded would stop hearing of removals at format 2.
        assert site.sql("SELECT format, layout FROM fvdevice.site") == [(1, 2)]
        site.sql("UPDATE fvdevice.site SET format = 2")
        wait_for(lambda: unit.status()["fault"] == "site_stale")


def test_the_upgrade_keeps_the_latest_day_that_was_seen(bench):
    bench.store.close()
    put_store("a681098", bench.config)
    os.utime(bench.paths[0], (0, 0))
    assert read_clock(bench.store).timeline.latest_s > 1.79e9
    assert bench.store.recall("latest_day") is None
    assert bench.sql("PRAGMA user_version") == [(schema.FORMAT,)]


def test_an_upgrade_that_fails_half_way_leaves_the_store_as_it_was(bench, monkeypatch):
    def fail(connection, *_):
        connection.execute("DROP TABLE people")
        raise StoreFault("store_full", "")

    bench.store.close()
    put_store("a681098", bench.config)
    with monkeypatch.context() as later_release, pytest.raises(StoreFault):
        later_release.setattr(schema, "_UPGRADES", [*schema._UPGRADES, fail])
        Store.open(*bench.paths)
    assert bench.sql("PRAGMA user_version") == [(1,)]
    assert bench.users() == ["alice", "bob", "carol", "erin"]
