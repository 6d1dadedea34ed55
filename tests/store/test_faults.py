import os
import subprocess
import sys
from pathlib import Path

import pytest

from fvdevice.errors import BadInput
from fvdevice.store import database
from fvdevice.store.faults import StoreFault
from fvdevice.store.store import Store
from harness.store import enrol

ROOT = Path(__file__).parents[2]


def reason(action, *arguments):
    with pytest.raises(StoreFault) as fault:
        action(*arguments)
    return fault.value.reason


def test_200_kills_during_writes_lose_nothing_acknowledged(bench):
    bench.store.close()  # so that each new writer has to recover from the last one's death
    command = [sys.executable, "-m", "tests.store.crasher", "200", *bench.paths]
    assert int(subprocess.check_output(command, cwd=ROOT)) >= 200


def test_a_full_disk_is_named_and_loses_nothing(bench, monkeypatch):
    """SQLite's own limit on pages gives the very error that a full disk does."""
    bench.do(enrol("al"))
    bench.store.close()
    with monkeypatch.context() as full:
        full.setattr(database, "_SETTINGS", database._SETTINGS + "PRAGMA max_page_count = 1;")
        assert reason(bench.do, enrol("bo")) == "store_full"
        assert reason(bench.store.record, "verdict", "door", None, "x" * 9000) == "store_full"
        bench.store.close()
    bench.do(enrol("cy"))
    bench.store.check()
    assert bench.users() == [event.user for event in bench.events()] == ["al", "cy"]


@pytest.mark.parametrize("spoil", [b"", b"not a database" * 999])
def test_a_file_that_is_no_store_is_damage_and_not_an_empty_store(bench, spoil):
    bench.store.close()
    bench.paths[0].write_bytes(spoil)
    assert reason(Store.open, *bench.paths) == "store_damaged"


def test_a_cut_file_is_damage(bench):
    bench.do(*(enrol(f"user {n}") for n in range(10)))
    bench.store.close()
    os.truncate(bench.paths[0], bench.paths[0].stat().st_size // 2)
    assert reason(lambda: list(Store.open(*bench.paths).codes(0))) == "store_damaged"


def test_damage_under_an_open_store_is_noticed_at_once(bench):
    bench.do(enrol("al"))
    bench.store.scrub()
    assert bench.store.person("al")
    bench.paths[0].write_bytes(bytes(bench.paths[0].stat().st_size))
    assert reason(bench.store.person, "al") == "store_damaged"


def test_a_deleted_or_replaced_file_is_noticed_at_once(bench, benches):
    bench.paths[0].unlink()
    assert reason(bench.store.revision) == reason(Store.open, *bench.paths) == "store_missing"
    assert not bench.paths[0].exists()
    benches("other").paths[0].rename(bench.paths[0])
    assert reason(bench.store.record, "verdict", "door") == "store_key"


@pytest.mark.parametrize("key", ["", "not hexadecimal", "ab" * 16, "ab" * 32])
def test_a_wrong_key_is_named(bench, key):
    bench.paths[1].write_text(key)
    assert reason(Store.open, *bench.paths) == "store_key"


def test_a_key_that_an_editor_has_saved_still_fits(bench):
    key = bench.paths[1].read_text().strip().upper()
    bench.paths[1].write_text(f"{key}\r\n", encoding="utf-8-sig")
    Store.open(*bench.paths).close()


def test_a_newer_format_is_left_alone(bench):
    bench.sql("PRAGMA user_version = 99")
    assert reason(Store.open, *bench.paths) == "store_newer"


def test_a_writer_that_never_finishes_is_named(bench, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE_S", 0.05)
    with bench.store._database.transaction():
        assert reason(bench.store.record, "verdict", "door") == "store_busy"


def test_creating_never_replaces_a_store(bench):
    bench.do(enrol("al"))
    with pytest.raises(BadInput):
        Store.create(*bench.paths)
    assert bench.users() == ["al"]
