"""The store and the site as real daemons and their users meet them."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import date

import pytest

from fvdevice.api.requests import RemoveUser, UpdateUser
from fvdevice.errors import Refused, Unavailable
from fvdevice.store.audit import Filter
from fvdevice.store.store import Store
from harness.unit import NO_LOCKOUT, Unit, wait_for


def audit_ids(unit):
    with Store.of(unit.config) as store:
        return [event.id for event in store.audit.search(Filter())]


@pytest.fixture(scope="module")
def doors(postgres, tmp_path_factory):
    """Three daemons that join while they run. The first brings someone along."""
    from harness.postgres import PASSWORD

    folder, database = tmp_path_factory.mktemp("doors"), postgres.new_database()
    options = postgres.url(database), "--key", folder / "site.key", "--ca", postgres.ca
    with ExitStack() as stack:
        units = [
            stack.enter_context(Unit(folder / str(n), f"{NO_LOCKOUT}\nsite: {{{limit}}}"))
            for n, limit in enumerate(["", "", "max_stale_hours: 0.002"])
        ]
        with ThreadPoolExecutor() as pool:
            list(pool.map(Unit.start, units))
        units[0].enrol("founder", 1)
        for unit, verb in zip(units, ["init", "join", "join"], strict=True):
            ran = unit.cli("site", verb, *options, env={**os.environ, "PGPASSWORD": PASSWORD})
            assert ran.status == 0, ran.err
        yield database, *units
        assert not any(PASSWORD in unit.log() for unit in units)


def test_a_change_at_any_door_holds_at_all(doors):
    _, *units = doors
    a, b, c = units
    b.enrol("al", 2)
    for unit in units:
        wait_for(lambda unit=unit: "al" in unit.people())
        assert (unit.who(1), unit.who(2)) == ("founder", "al")
    c.admin.request(UpdateUser("al", enabled=False))
    wait_for(lambda: not a.people()["al"]["enabled"])
    assert a.who(2) == "disabled"
    a.admin.request(UpdateUser("al", enabled=True, last_day=date(2020, 1, 1)))
    wait_for(lambda: b.people()["al"]["last_day"])
    assert b.who(2) == "past_last_day"
    b.admin.request(RemoveUser("al"))
    wait_for(lambda: "al" not in c.people())
    assert c.who(2) == "unknown_finger"


def test_a_scanner_that_was_off_through_a_removal_catches_up(doors):
    _, a, b, _ = doors
    a.enrol("bo", 3)
    wait_for(lambda: "bo" in b.people())
    assert b.who(3) == "bo"
    b.stop(kill=True)
    a.admin.request(RemoveUser("bo"))
    b.start()
    assert b.who(3) == "unknown_finger"


def test_a_starting_scanner_waits_for_a_slow_site_before_its_first_scan(doors, postgres):
    database, a, b, _ = doors
    a.enrol("cy", 4)
    wait_for(lambda: "cy" in b.people())
    b.stop(kill=True)
    a.admin.request(RemoveUser("cy"))

    def is_waiting():
        query = (
            "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND backend_start > %s"
        )
        return postgres.sql(database, query, since)

    with postgres.connect(database) as slow, ThreadPoolExecutor() as pool:
        [(since,)] = slow.execute("SELECT now()")
        with slow.transaction():
            slow.execute("LOCK TABLE fvdevice.people")
            starting = pool.submit(b.start, ready=False)
            wait_for(is_waiting)
            time.sleep(1.5)
        assert starting.result()["fingers"] == a.status()["fingers"]
    wait_for(lambda: b.status()["ready"])
    assert b.who(4) == "unknown_finger"


@pytest.mark.parametrize(
    ("first", "second"),
    [(("di", 5), ("di", 6)), (("ed", 7), ("eddy", 7))],
    ids=["one id for two people", "one finger under two ids"],
)
def test_of_two_enrolments_at_once_at_two_doors_only_one_is_made(doors, postgres, first, second):
    database, a, b, _ = doors
    with postgres.connect(database) as holder, ThreadPoolExecutor() as pool:
        with holder.transaction():  # so that both are past every check that needs no lock
            holder.execute("SELECT FROM fvdevice.site FOR UPDATE")
            tries = [pool.submit(a.enrol, *first), pool.submit(b.enrol, *second)]
            query = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
            wait_for(lambda: len(postgres.sql(database, query)) == 2)
        [refusal] = [error for each in tries if (error := each.exception())]
    assert refusal.reason in ("changed_meanwhile", "already_enrolled")
    user, seed = (first, second)[tries[0].exception() is not None]
    wait_for(lambda: user in a.people() and user in b.people())
    assert a.who(seed) == b.who(seed) == user
    a.admin.request(RemoveUser(user))


def test_a_change_that_the_site_has_is_reported_as_made_though_this_disk_is_full(doors):
    _, a, b, _ = doors
    with a.full_disk():
        assert "could not save" in a.enrol("flo", 8)["notes"][0]
        assert [a.cli("users", verb, "flo").status for verb in ("disable", "enable")] == [0, 0]
        wait_for(lambda: b.people().get("flo", {}).get("enabled"))
        assert b.who(8) == "flo"
        with pytest.raises(Refused, match="already enrolled"):
            a.enrol("florence", 8)
        assert a.cli("users", "remove", "flo").status == 0
        assert a.present(1)["outcome"] == "fault"
    wait_for(lambda: a.status()["ready"] and "flo" not in b.people())
    assert a.who(8) == b.who(8) == "unknown_finger"


def test_the_server_is_killed_in_mid_write(doors, postgres):
    database, a, b, strict = doors
    acknowledged = []

    def renumber():
        while True:
            a.admin.request(UpdateUser("founder", card=len(acknowledged)))
            acknowledged.append(len(acknowledged))

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(renumber)
        wait_for(lambda: len(acknowledged) > 10)
        postgres.kill()
        try:
            assert isinstance(writer.exception(), Unavailable)
            ran = b.cli("users", "remove", "founder")
            assert (ran.status, ran.lines[0]["error"]) == (3, "site_unreachable")
            wait_for(lambda: strict.status()["fault"] == "site_stale")
            assert strict.present(1)["outcome"] == "fault"
            assert strict.cli("leds", "off").status == 0
            assert (a.who(1), b.who(1)) == ("founder", "founder")
            a.stop(kill=True)
            assert a.start()["site_stale_s"] >= 7
            [said] = a.cli("site", "status").lines
            assert (said["ok"], said["staleness_s"] >= 7, said["audit_waiting"] > 0) == (
                False,
                True,
                True,
            )
        finally:
            postgres.start()

    for unit in (a, b, strict):
        wait_for(lambda unit=unit: unit.status()["site_stale_s"] < 2 and unit.status()["ready"])
    [card] = {unit.people()["founder"]["card"] for unit in (a, b, strict)}
    assert card in (acknowledged[-1], acknowledged[-1] + 1)
    assert strict.who(1) == "founder"

    written = {id_ for unit in (a, b, strict) for id_ in audit_ids(unit)}
    query = "SELECT id FROM fvdevice.audit"
    wait_for(lambda: written <= {id_ for (id_,) in postgres.sql(database, query)})
    numberings = postgres.sql(database, f"{query} WHERE kind = 'update' AND user_id = 'founder'")
    assert len(numberings) == card + 1


def test_a_running_replacement_unit_knows_people_from_a_backup(doors, tmp_path):
    environment = {**os.environ, "FVDEVICE_PASSPHRASE": "a long passphrase"}
    assert doors[1].cli("backup", tmp_path / "saved", env=environment).status == 0
    with Unit(tmp_path / "spare") as spare:
        spare.start()
        assert (
            spare.cli("restore", tmp_path / "saved", "--without-site", env=environment).status == 0
        )
        assert spare.who(1) == "founder"
        with spare.config.store_path.open("r+b") as file:
            file.write(bytes(spare.config.store_path.stat().st_size))
        seen = spare.present(1)
        assert (seen["outcome"], seen["reason"]) == ("fault", "store_damaged")
