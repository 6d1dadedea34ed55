"""Joining, following and leaving, against a real server."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from fvdevice.errors import BadInput, Refused, Unavailable
from fvdevice.people.changes import Remove, Update
from fvdevice.people.clock import Gap
from fvdevice.people.records import Record
from fvdevice.provision.restore import restore
from fvdevice.site.directory import Directory
from fvdevice.store.audit import Filter, new_event
from fvdevice.store.backup import back_up
from fvdevice.store.clock import save_timeline
from fvdevice.store.retention import prune
from harness.store import enrol, samples
from harness.unit import wait_for

pytest.importorskip("psycopg", reason="needs the `site` extra")

from fvdevice.site import joining, link, member
from fvdevice.site.address import parse_address
from harness.postgres import PASSWORD, make_certificate


def test_the_commands_from_init_to_leave(site, benches):
    front, back = benches("front"), benches("back")
    front.do(enrol("al"))
    back.do(enrol("bo"))
    options = site.url, "--key", site.key
    assert front.run("site", "status") == (0, [{"ok": True, "joined": False}])
    assert front.run("site", "init", *options, PGPASSWORD=PASSWORD)[0] == 0
    assert site.key.stat().st_mode & 0o777 == 0o600
    assert back.run("site", "init", site.url, PGPASSWORD=PASSWORD)[1][0]["error"] == "site_exists"
    assert not (back.folder / "site.key").exists()
    wrong = back.run_plain("site", "join", *options, PGPASSWORD="not the password")
    assert (wrong.status, "not the password" in wrong.err) == (3, False)
    _, [said] = back.run("site", "join", site.url, "--key", back.paths[1], PGPASSWORD=PASSWORD)
    assert said["error"] == "site_key"
    _, [said] = back.run("site", "join", *options, PGPASSWORD=PASSWORD)
    assert (said["people"], said["brought"]) == (2, 1)
    assert PASSWORD.encode() not in back.bytes_on_disk()

    status, [said] = front.run("site", "status")
    assert (status, [unit["device"] for unit in said["units"]]) == (0, ["back", "front"])
    _, records = front.run("audit", "--site", "--kind", "enrol")
    assert [(r["device"], r["user"]) for r in records] == [("front", "al"), ("back", "bo")]
    assert back.run("site", "leave") == (0, [{"ok": True, "people": 2, "audit_waiting": 0}])
    assert back.run("site", "leave")[1][0]["error"] == "no_site"


def test_a_clash_is_named_and_nothing_is_overwritten(site, benches):
    [front] = site.members("front")
    front.do(enrol("al"), enrol("gone"), Remove("gone"), enrol("namesake"))
    back = benches("back")
    back.do(enrol("al", "x"), enrol("bo"), enrol("gone"), enrol("namesake"), Remove("namesake"))
    before = back.store.entries()
    with pytest.raises(joining.Clash) as clash:
        site.join(back)
    assert clash.value.users == ["al", "gone", "namesake"]
    assert (back.store.entries(), front.sync().users()) == (before, ["al", "namesake"])
    joined = site.join(back, use_site=["al", "gone", "namesake"])
    assert (joined.removed, joined.revived, joined.brought) == (["gone"], ["namesake"], ["bo"])
    assert back.store.people() == front.sync().store.people()
    assert (back.users(), list(back.store.person("al").fingers)) == (
        ["al", "bo", "namesake"],
        ["right-index"],
    )


def test_a_unit_that_comes_back_undoes_no_removal(site):
    front, back = site.members("front", "back")
    front.do(enrol("al"), enrol("bo"), enrol("cy"))
    member.leave(back.sync().store, back.bench.config, "tester")
    front.do(Remove("al"), Update("bo", name="Bo"))
    back.bench.do(Remove("bo"))
    joined = site.join(back.bench)
    assert (joined.removed, joined.removed_at_site) == (["al"], ["bo"])
    assert front.sync().users() == back.users() == ["cy"]


def test_an_old_backup_undoes_no_removal(site, benches, tmp_path):
    [front] = site.members("front")
    front.do(enrol("al"), enrol("bo"))
    back_up(front.store, front.bench.config, tmp_path / "old", "a passphrase", "tester")
    front.do(Remove("al"))
    spare = benches("spare")
    arguments = spare.config, tmp_path / "old", "a passphrase", "tester"
    with pytest.raises(Refused, match="site join"):
        restore(*arguments)
    site.join(spare)
    assert restore(*arguments).users["removed_since"] == ["al"]
    assert spare.users() == front.sync().users() == ["bo"]
    restore(*arguments, revive=["al"])
    assert front.sync().users() == ["al", "bo"]


def test_administrators_at_once_lose_no_change(site):
    members = site.members("a", "b", "c")
    members[0].do(enrol("al"))
    work = [
        [*(enrol("al", f"{which} {n}") for n in range(4)), update]
        for which, update in enumerate(
            [Update("al", name="Al"), Update("al", card=7), Update("al", enabled=False)]
        )
    ]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda one, changes: one.do(*changes), members, work))
    for one in members:
        al = one.sync().store.person("al")
        assert (len(al.fingers), al.name, al.card, al.enabled) == (13, "Al", 7, False)


def test_a_change_from_a_stale_copy_brings_nobody_back(site):
    front, back = site.members("front", "back")
    front.do(enrol("al"))
    back.sync()
    front.do(Remove("al"))
    with pytest.raises(BadInput):
        back.do(Update("al", name="Al"))
    back.do(enrol("al", "x"))
    assert list(front.sync().store.person("al").fingers) == ["x"]


def test_a_transaction_that_commits_late_is_not_skipped(site):
    """The slow writer starts first, and the quick one tries to commit before it."""
    slow, quick, reader = site.members("slow", "quick", "reader")
    slow.do(enrol("al"))
    with ThreadPoolExecutor(1) as pool:
        with slow.tables.locked():
            slow.replica.refresh()
            slow.replica.publish({"al": Record(slow.replica.entry("al").then(None))})
            overtaking = pool.submit(quick.do, enrol("bo"))
            wait_for(
                lambda: overtaking.done() or site.sql("SELECT 1 FROM pg_locks WHERE NOT granted")
            )
            assert reader.sync().users() == ["al"]
        overtaking.result()
    assert reader.sync().users() == ["bo"]


def test_a_removal_does_not_wait_behind_many_enrolments(site):
    front, back = site.members("front", "back")
    front.do(enrol("al"))
    back.sync()
    front.do(*(enrol(f"user {n}") for n in range(40)))
    assert back.step()
    front.do(Remove("al"))
    assert back.step()
    assert "al" not in back.users()
    assert len(back.sync().users()) == 40


def test_the_database_holds_nothing_private(site):
    [front] = site.members("front")
    front.do(enrol("al"), Update("al", name="Alberta Quill"))
    front.sync()
    dump = site.postgres.client("pg_dump", site.database).decode()
    code, picture = samples("al right-index")[0]
    for private in (code[:16], picture[:16], b"Alberta", bytes.fromhex(site.key.read_text())):
        assert private.hex() not in dump
    assert "Alberta" not in dump
    front.do(Remove("al"))
    assert site.row("al")[1] is None


def test_audit_records_arrive_exactly_once(site, monkeypatch):
    [front] = site.members("front")
    dump = site.postgres.dump(site.database)
    events = [new_event("verdict", "door", "é", "\0", {"outcome": "match"}) for _ in range(1200)]
    front.store.audit.add(events)
    run = front._link.run

    def lose_the_answer(query, *arguments, **options):
        rows = run(query, *arguments, **options)
        if query == "COMMIT":
            raise Unavailable("site_unreachable", "")
        return rows

    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(front._link, "run", lose_the_answer)
        front.sync()
    for mishap in (
        lambda: None,
        lambda: site.sql("DELETE FROM fvdevice.units"),
        lambda: site.postgres.load(site.database, dump),
    ):
        mishap()
        collected = [event for _, event in front.sync().collection.search(Filter(outcome="match"))]
        assert sorted(collected, key=str) == sorted(events, key=str)


def test_retention_waits_for_collection_and_holds_at_the_site_too(site):
    [front] = site.members("front")
    front.store.record("old", "door")
    front.bench.sql("UPDATE audit SET time = 1e9")
    front.store.record("verdict", "door")
    assert prune(front.store, front.bench.config.audit) == 0
    assert prune(front.sync().store, front.bench.config.audit) == 2
    site.sql("UPDATE fvdevice.audit SET expires = now() - interval '1 s' WHERE kind = 'old'")
    front.collection.prune()
    assert sorted(site.sql("SELECT kind FROM fvdevice.audit")) == [("site_join",), ("verdict",)]


def test_a_server_whose_clock_has_leapt_deletes_nothing(site):
    [front] = site.members("front")
    front.sync()
    site.sql("UPDATE fvdevice.audit SET expires = now() - interval '30 days'")
    save_timeline(front.store, lambda timeline: replace(timeline, gaps=(Gap(time.time(), 1e7),)))
    front.collection.prune()
    assert site.sql("SELECT kind FROM fvdevice.audit") == [("site_join",)]


def test_a_directory_notices_joining_and_leaving(site, bench):
    [front] = site.members("front")
    with Directory(bench.store, bench.config, bench.census) as directory:
        directory.write(enrol("al"), "tester", "")
        assert directory.staleness_s() is None
        site.join(bench)
        front.do(enrol("bo"))
        wait_for(lambda: bench.users() == ["al", "bo"] and directory.staleness_s() < 5)
        member.leave(bench.store, bench.config, "tester")
        wait_for(lambda: directory.staleness_s() is None)
        directory.write(Remove("al"), "tester", "")
    assert front.sync().users() == ["al", "bo"]


def test_a_frozen_server_hangs_nobody(site, monkeypatch):
    [front] = site.members("front")
    monkeypatch.setattr(link.Link.run, "__defaults__", ((), 0.3))
    front.sync()
    site.postgres.signal(signal.SIGSTOP)
    started = time.monotonic()
    try:
        with pytest.raises(Unavailable, match="cannot be reached"):
            front.collection.units()
    finally:
        site.postgres.signal(signal.SIGCONT)
    assert time.monotonic() - started < 20
    monkeypatch.undo()
    front.do(enrol("al"))


def test_tls_is_verified_by_authority_and_by_name(site, bench, tmp_path):
    def connect(url, ca):
        connection = link.Link(parse_address(url, ca), PASSWORD)
        try:
            return connection.run("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
        finally:
            connection.close()

    assert connect(site.url, site.postgres.ca) == [(True,)]
    with pytest.raises(Unavailable, match="certificate verify failed"):
        connect(site.url, make_certificate(tmp_path / "stranger"))
    with pytest.raises(Unavailable, match="does not match host name"):
        connect(site.url.replace("127.0.0.1", "localhost"), site.postgres.ca)


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("postgresql://u@db.example/d", "tls_required"),
        ("postgresql://u@192.0.2.1/d?sslmode=disable", "tls_required"),
        ("postgresql://u@localhost/d?host=db.example", "tls_required"),
        ("postgresql://u@localhost/d?sslmode=verify-full", "tls_required"),
        ("postgresql://u@localhost/d?hostaddr=192.0.2.1", "bad_url"),
        ("postgresql://u@localhost,db.example/d", "bad_url"),
        ("postgresql://u:hunter2@localhost/d", "password_in_url"),
        ("host=localhost user=u dbname=d password=hunter2", "password_in_url"),
        ("postgresql://u:hunter2%zz@localhost/d", "bad_url"),
    ],
)
def test_an_unsafe_address_is_refused_before_any_connection(url, reason):
    with pytest.raises(BadInput) as refusal:
        parse_address(url, None)
    assert (refusal.value.reason, "hunter2" in str(refusal.value)) == (reason, False)
