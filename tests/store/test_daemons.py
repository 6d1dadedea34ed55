"""The store and the site as real daemons and their users meet them."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import date

import pytest

from fvdevice.api.requests import ListUsers, RemoveUser, UpdateUser
from fvdevice.errors import Unavailable
from fvdevice.store.audit import Filter
from fvdevice.store.store import Store
from harness.unit import NO_LOCKOUT, Unit, wait_for


def people(unit):
    return {person["user"]: person for person in unit.admin.request(ListUsers())["users"]}


def who(unit, seed):
    seen = unit.present(seed)
    return seen["user"] or seen["reason"]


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
        wait_for(lambda unit=unit: "al" in people(unit))
        assert (who(unit, 1), who(unit, 2)) == ("founder", "al")
    c.admin.request(UpdateUser("al", enabled=False))
    wait_for(lambda: not people(a)["al"]["enabled"])
    assert who(a, 2) == "disabled"
    a.admin.request(UpdateUser("al", enabled=True, last_day=date(2020, 1, 1)))
    wait_for(lambda: people(b)["al"]["last_day"])
    assert who(b, 2) == "past_last_day"
    b.admin.request(RemoveUser("al"))
    wait_for(lambda: "al" not in people(c))
    assert who(c, 2) == "unknown_finger"


def test_a_scanner_that_was_off_through_a_removal_catches_up(doors):
    _, a, b, _ = doors
    a.enrol("bo", 3)
    wait_for(lambda: "bo" in people(b))
    assert who(b, 3) == "bo"
    b.stop(kill=True)
    a.admin.request(RemoveUser("bo"))
    b.start()
    assert who(b, 3) == "unknown_finger"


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
            assert (who(a, 1), who(b, 1)) == ("founder", "founder")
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
    [card] = {people(unit)["founder"]["card"] for unit in (a, b, strict)}
    assert card in (acknowledged[-1], acknowledged[-1] + 1)
    assert who(strict, 1) == "founder"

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
        assert who(spare, 1) == "founder"
        with spare.config.store_path.open("r+b") as file:
            file.write(bytes(spare.config.store_path.stat().st_size))
        seen = spare.present(1)
        assert (seen["outcome"], seen["reason"]) == ("fault", "store_damaged")
