"""A wrong wall clock, and the retention of the audit log, in a real daemon."""

import os
import sqlite3
import time
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import pytest

import harness
from fvdevice.api.requests import UpdateUser
from fvdevice.durable import write_durably
from fvdevice.store.audit import new_event
from fvdevice.store.store import Store
from harness.unit import Unit, wait_for
from harness.watching import audit

DAY = 86_400
YEAR_1970, YEAR_2037 = (date(1970, 1, 3) - date.today()).days * DAY, 3652 * DAY
SECRET = {"FVDEVICE_PASSPHRASE": "a long passphrase"}


@pytest.fixture
def shift(tmp_path, monkeypatch):
    """Sets the clock of every program that the test starts, running or not."""

    def shift(seconds):
        write_durably(tmp_path / "shift", b"%d" % seconds)

    shift(0)
    monkeypatch.setenv("WALL_SHIFT_FILE", str(tmp_path / "shift"))
    folder = Path(harness.__file__).with_name("shifted_clock")
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    return shift


@pytest.fixture
def staffed(shift, unit):
    """1 is past their last day, 2 has three more years, and 3 has no last day."""
    for user, seed, days in [("gone", 1, -1), ("contractor", 2, 1100), ("staff", 3, None)]:
        unit.enrol(user, seed)
        unit.admin.request(UpdateUser(user, last_day=days and date.today() + timedelta(days)))
    return unit


def restart(unit):
    unit.stop()
    unit.start()


def warns(unit, warning):
    return warning in unit.status()["warnings"]


def everyone(unit):
    return [unit.who(seed) for seed in (1, 2, 3)]


def records(unit):
    with closing(sqlite3.connect(unit.config.store_path)) as database:
        return {id_ for (id_,) in database.execute("SELECT id FROM audit")}


def add_records(unit, count, days_old):
    with Store.of(unit.config) as store:
        when = time.time() - days_old * DAY
        store.audit.add(new_event("old", "door", None, "", {}, when) for _ in range(count))


@pytest.mark.parametrize("wrong", [YEAR_1970, -400 * DAY, -2 * DAY, YEAR_2037])
def test_a_wrong_clock_is_named_revives_nobody_deletes_nothing_and_needs_no_command(
    staffed, shift, wrong
):
    unit, before = staffed, records(staffed)
    shift(wrong)
    restart(unit)
    assert warns(unit, "clock_wrong") and unit.doctor()["clock"]["reason"] == "clock_wrong"
    assert unit.cli("users", "set", "contractor", "--last-day", "2035-01-01").status == 0
    assert everyone(unit) == ["past_last_day", "clock_wrong", "staff"]
    assert (unit.cli("clock").status, unit.cli("audit", "--prune").lines[0]["deleted"]) == (1, 0)
    assert before < (meanwhile := records(unit))
    shift(0)
    restart(unit)
    assert everyone(unit) == ["past_last_day", "contractor", "staff"]
    assert (unit.cli("clock").status, unit.cli("audit", "--prune").lines[0]["deleted"]) == (0, 0)
    assert meanwhile < records(unit)


def test_a_clock_that_was_believed_takes_one_audited_command_to_put_back(staffed, shift):
    unit, before = staffed, records(staffed)
    shift(170 * DAY)
    assert everyone(unit) == ["past_last_day", "contractor", "staff"]
    assert unit.cli("audit", "--prune").lines[0]["deleted"] == 0
    shift(0)
    wait_for(lambda: warns(unit, "clock_wrong"))
    assert unit.cli("clock", "confirm", "--why", "mended").status == 0
    assert everyone(unit) == ["past_last_day", "contractor", "staff"]
    assert [(event.actor, event.why) for event in audit(unit, "clock_confirm")] == [
        ("admin", "mended")
    ]
    assert before < records(unit)


def test_even_a_wrong_clock_that_someone_confirms_deletes_nothing(staffed, shift):
    unit, before = staffed, records(staffed)
    shift(YEAR_1970)
    assert unit.cli("clock", "confirm").lines[0]["error"] == "clock_wrong"
    shift(YEAR_2037)
    assert unit.cli("clock", "confirm").status == 0
    assert unit.cli("audit", "--prune").lines[0]["deleted"] == 0
    assert before < records(unit)


@pytest.mark.parametrize("wrong", [YEAR_1970, -30 * DAY])
def test_a_backup_restored_onto_a_unit_in_the_past_revives_nobody(staffed, shift, tmp_path, wrong):
    assert staffed.cli("backup", tmp_path / "saved", env=os.environ | SECRET).status == 0
    shift(wrong)
    with Unit(tmp_path / "spare") as spare:
        spare.config.store_path.unlink()  # it was made by this process, which knows the time
        assert spare.cli("restore", tmp_path / "saved", env=os.environ | SECRET).status == 0
        spare.start()
        assert everyone(spare) == ["past_last_day", "clock_wrong", "staff"]


def test_the_daemon_prunes_by_itself_and_no_change_waits_for_that(tmp_path):
    with Unit(tmp_path) as unit:
        add_records(unit, 200_000, days_old=91)
        add_records(unit, 1, days_old=89)
        unit.start()
        unit.enrol("alice", 1)
        assert unit.cli("users", "disable", "alice").status == 0
        assert unit.who(1) == "disabled"
        assert len(records(unit)) > 1000
        wait_for(lambda: "Deleted 200000 expired" in unit.log(), 200)
        assert len(audit(unit, "old")) == 1


def test_a_failure_of_pruning_is_logged_and_named(tmp_path):
    with Unit(tmp_path) as unit:
        add_records(unit, 1, days_old=91)
        with closing(sqlite3.connect(unit.config.store_path)) as database:
            database.execute(
                "CREATE TRIGGER stuck BEFORE DELETE ON audit BEGIN SELECT raise(FAIL, 'stuck'); END"
            )
        unit.start()
        wait_for(lambda: warns(unit, "housekeeping_failed"))
        assert "Pruning the audit log" in unit.log()
        assert unit.doctor()["audit"]["reason"] == "housekeeping_failed"


@pytest.mark.parametrize("has_run", [False, True])
def test_a_shorter_retention_deletes_nothing_until_it_is_confirmed(tmp_path, has_run):
    with Unit(tmp_path) as unit:
        add_records(unit, 5, days_old=30)
        if has_run:
            unit.start()
            unit.stop()
        unit.config_path.write_text(unit.config_path.read_text() + "audit: {keep_days: 9}\n")
        unit.start()
        assert warns(unit, "retention_shortened")
        assert unit.doctor()["audit"]["reason"] == "retention_shortened"
        restart(unit)
        assert len(audit(unit, "old")) == 5
        assert unit.cli("audit", "--prune").lines[0]["deleted"] == 5
        wait_for(lambda: not warns(unit, "retention_shortened"))
        assert len(audit(unit, "retention")) == 1


def test_records_of_an_unset_clock_go_only_with_a_later_record(tmp_path):
    with Unit(tmp_path) as unit:
        for days_old, deleted in [(time.time() / DAY - 1, 0), (-3000, 0), (91, 3), (1, 0), (91, 0)]:
            add_records(unit, 1, days_old)
            assert unit.cli("audit", "--prune").lines[0]["deleted"] == deleted
