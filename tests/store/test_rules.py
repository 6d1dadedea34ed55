"""One finger, one card, one person: by every road, and with real codes."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date
from functools import cache

import pytest

from fvdevice.daemon.identifier import Identifier
from fvdevice.errors import Refused, Unavailable
from fvdevice.people.admission import Denied
from fvdevice.people.changes import Remove, Update
from fvdevice.provision.restore import restore
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.site.directory import Directory
from fvdevice.site.follower import Follower
from fvdevice.store import backup_file
from fvdevice.store.backup import back_up
from fvdevice.store.census import StoreCensus
from fvdevice.store.duplicates import find_duplicates
from fvdevice.store.membership import load_membership
from fvdevice.store.store import Store
from fvdevice.store.writing import write_alone
from fvdevice.vein.sample import take_sample
from harness.store import enrol, synthetic, unchecked

PASSPHRASE = "a long passphrase"


@pytest.fixture(autouse=True)
def derive_each_key_once(monkeypatch):
    monkeypatch.setattr(backup_file, "_sealer", cache(backup_file._sealer))


def finger(user, seed, name="right-index", first=0, **options):
    return enrol(user, name, synthetic(seed, first), **options)


def save(bench, name="saved"):
    back_up(bench.store, bench.config, bench.folder / name, PASSPHRASE, "tester")
    return bench.folder / name


def load(bench, path, **options):
    return restore(bench.config, path, PASSPHRASE, "tester", **options)


def who(bench, seed, placement=7):
    identifier = Identifier(bench.store, StoreCensus(bench.store), bench.config.matching)
    found = identifier.identify(take_sample(synthetic_finger(seed, placement)), None)
    return found.reason if isinstance(found, Denied) else found.user


def pairs(conflicts):
    return sorted((conflict.reason, conflict.user, conflict.other) for conflict in conflicts)


CLASHING = [
    ("already_enrolled", "ally", "alice"),
    ("card_taken", "carl", "alice"),
    ("lookalike_id", "b\u200dob", "bob"),
]


def fill_with_clashes(here, there):
    here.do(finger("alice", 1), Update("alice", card=7), finger("bob", 2))
    there.do(finger("ally", 1, "left-ring", first=3), finger("b\u200dob", 3), finger("dora", 5))
    there.do(finger("carl", 4), Update("carl", card=7))


def test_restore_leaves_out_whoever_would_share_a_finger_a_card_or_a_look(bench, benches):
    fill_with_clashes(bench, other := benches("other"))
    file = save(other)
    status, [said] = bench.run("restore", file, FVDEVICE_PASSPHRASE=PASSPHRASE)
    assert (status, said["ok"], said["restored_users"]) == (1, False, ["dora"])
    assert sorted((c["reason"], c["user"], c["other"]) for c in said["conflicts"]) == CLASHING
    bench.do(Remove("alice", "right-index"), Update("alice", card=None), Remove("bob"))
    assert load(bench, file).users["restored"] == ["ally", "b\u200dob", "carl"]


def test_join_changes_nothing_until_every_such_clash_is_settled(site, benches):
    [front], back = site.members("front"), benches("back")
    fill_with_clashes(front, back)
    with pytest.raises(Refused, match="Nothing was changed") as refusal:
        site.join(back)
    assert pairs(refusal.value.conflicts) == [(r, other, user) for r, user, other in CLASHING]
    assert (front.sync().users(), load_membership(back.store)) == (["alice", "bob"], None)
    back.do(Remove("ally", "left-ring"), Update("carl", card=8), Remove("b\u200dob"))
    assert site.join(back).brought == ["ally", "carl", "dora"]


def test_join_looks_again_under_the_lock(site, benches, monkeypatch):
    [front], back = site.members("front"), benches("back")
    back.do(finger("ally", 1))
    monkeypatch.setattr(
        "fvdevice.site.joining.save_timeline", lambda *_: front.do(finger("alice", 1, first=3))
    )
    with pytest.raises(Refused, match="already enrolled"):
        site.join(back)


def test_a_backup_may_pass_cards_and_fingers_from_one_person_to_another(bench, benches):
    bench.do(*(enrol(f"m{n}") for n in range(30)))  # so that a and z are in different batches
    bench.do(finger("a", 1), Update("a", card=1), finger("z", 2), Update("z", card=2))
    load(spare := benches("spare"), save(bench, "monday"))
    bench.do(Update("a", card=None), Update("z", card=1), Update("a", card=2))
    bench.do(Remove("z", "right-index"), finger("a", 2, "left-ring"))
    assert load(spare, save(bench, "friday")).conflicts == []
    assert spare.store.people() == bench.store.people()


def test_of_writers_at_once_only_one_gets_a_finger_or_a_card(bench):
    def attempt(change):
        with Store.open(*bench.paths) as store:
            write_alone(store, StoreCensus(store), change, "tester", "")

    bench.do(*(enrol(f"holder {n}") for n in range(4)))
    changes = [finger(f"twin {n}", 1) for n in range(4)]
    changes += [Update(f"holder {n}", card=7) for n in range(4)]
    with ThreadPoolExecutor(8) as pool:
        errors = [pool.submit(attempt, change) for change in changes]
    reasons = sorted(error.reason for each in errors if (error := each.exception()))
    assert reasons == ["already_enrolled"] * 3 + ["card_taken"] * 3


def test_of_two_doors_at_once_only_one_gives_out_a_card(site):
    members = site.members("front", "back")
    members[0].do(enrol("al"), enrol("bo"))
    with ThreadPoolExecutor() as pool:
        tries = [
            pool.submit(m.do, Update(u, card=7)) for m, u in zip(members, ["al", "bo"], strict=True)
        ]
    assert [each.exception().reason for each in tries if each.exception()] == ["card_taken"]


def test_one_finger_enrolled_before_and_after_an_old_dump_admits_nobody(site):
    witness, offline = site.members("witness", "offline")
    dump = site.postgres.dump(site.database)
    witness.do(finger("alice", 1))
    site.postgres.load(site.database, dump)
    offline.do(finger("ally", 1, first=3))
    for member in (witness, offline, witness):
        member.sync()
    for member in (witness, offline):
        assert who(member.bench, 1) == "disabled"
        assert find_duplicates(member.store, member.bench.census) == []


@pytest.fixture
def old(bench):
    """As release 0.1.0 could leave a store."""
    twins = [unchecked("alice", synthetic(1), card=7), unchecked("ally", synthetic(1, 3), card=7)]
    bench.store.copy([*twins, unchecked("bob", synthetic(2)), unchecked("bob\u200d", synthetic(3))])
    return bench


def test_doctor_finds_the_duplicates_of_an_old_store_until_they_are_settled(old):
    def finding():
        return next(c for c in old.run("doctor")[1][0]["checks"] if c["check"] == "duplicates")

    for _ in range(2):
        said = finding()
        assert all(word in said["message"] for word in ["right-index of alice", "card 7", "u200d"])
        assert said["result"] == "failed"
    notes = old.do(
        Update("ally", card=None), Remove("bob\u200d"), Remove("ally", "right-index")
    ).notes
    assert ("still opens" in notes[0], finding()["result"], who(old, 1)) == (True, "ok", "alice")


@pytest.mark.parametrize(
    "bar", [Update("alice", enabled=False), Update("alice", last_day=date.min)]
)
def test_a_barred_persons_finger_does_not_open_under_another_id(old, bar):
    old.do(bar)
    assert not {"alice", "ally"} & {who(old, 1, placement) for placement in range(10)}


@pytest.mark.parametrize("road", ["alone", "site", "backup"])
def test_removing_a_person_shuts_out_their_finger_under_any_id(old, benches, road, request):
    if road == "alone":
        assert old.do(Remove("alice")).also_removed == [("ally", "right-index")]
    elif road == "site":
        [door] = request.getfixturevalue("site").members("door")
        with door.tables.locked():
            door.replica.refresh()
            door.replica.publish({user: old.store.read(user) for user in old.users()})
        door.do(Remove("alice"))
        old = door.sync().bench
    else:
        (other := benches("other")).store.copy([old.store.read("alice")])
        other.do(Remove("alice"))
        load(old, save(other))
    assert (who(old, 1), who(old, 2)) == ("unknown_finger", "bob")
    assert '"same_as": "alice"' in old.events(user="ally", kind="remove")[0].detail


def test_an_old_stores_duplicates_reach_no_other_store_and_no_site(old, benches, site):
    spare = benches("spare")
    assert [conflict.user for conflict in load(spare, save(old)).conflicts] == ["ally", "bob\u200d"]
    with pytest.raises(Refused, match="already"):
        site.join(old)
    assert not site.key.exists()


@pytest.mark.parametrize(
    "change", [Remove("al"), Update("al", enabled=False), finger("al", 2, replace=True)]
)
def test_a_change_holds_even_when_it_lands_during_the_search(bench, change):
    bench.do(finger("al", 1))
    identifier = Identifier(bench.store, StoreCensus(bench.store), bench.config.matching)
    decide = identifier.matcher.decide

    def decide_and_change(*arguments):
        found = decide(*arguments)
        assert found.user == "al"
        bench.do(change)
        return found

    identifier.matcher.decide = decide_and_change
    assert isinstance(identifier.identify(take_sample(synthetic_finger(1, 3)), None), Denied)


def bar_everyone_but_e(bench):
    bench.do(Remove("a"), Update("b", enabled=False), Update("c", last_day=date(2020, 1, 1)))
    bench.do(finger("d", 9, replace=True), finger("e", 5, first=3), Update("e", name="E"))
    return ["unknown_finger", "disabled", "past_last_day", "unknown_finger", "e"]


def test_a_backup_undoes_nothing_even_when_the_store_is_lost(bench):
    bench.do(*(finger(user, seed) for seed, user in enumerate("abcde", 1)))
    file, expected = save(bench), bar_everyone_but_e(bench)
    bench.paths[0].unlink()  # while it is open, so that its log stays behind
    status, [said] = bench.run("restore", file, FVDEVICE_PASSPHRASE=PASSPHRASE)
    assert (status, said["removed_since"], said["restricted"]) == (0, ["a"], ["b", "c", "d"])
    assert [who(bench, seed) for seed in range(1, 6)] == expected
    assert load(bench, file, revive=["a"]).users["restored"] == ["a"]


def test_an_earlier_copy_of_the_store_undoes_nothing(bench):
    bench.do(*(finger(user, seed) for seed, user in enumerate("abcde", 1)))
    bench.store.close()
    earlier, expected = bench.paths[0].read_bytes(), bar_everyone_but_e(bench)
    bench.store.close()
    bench.paths[0].write_bytes(earlier)
    assert [who(bench, seed) for seed in range(1, 6)] == expected


@pytest.mark.parametrize("first", ["scan", "change", "backup"])
def test_neither_does_one_that_is_copied_over_the_open_store(bench, benches, first):
    bench.do(*(finger(user, seed) for seed, user in enumerate("abcde", 1)))
    bench.store.scrub(deleted=True)
    earlier, expected = bench.bytes_on_disk(bench.paths[0]), bar_everyone_but_e(bench)
    identifier = Identifier(bench.store, bench.census, bench.config.matching)
    identifier.refresh()
    bench.paths[0].write_bytes(earlier)
    if first == "scan":
        found = identifier.identify(take_sample(synthetic_finger(2, 7)), None)
        assert found == Denied("disabled", "b")
    elif first == "change":
        bench.do(Update("b", name="B"), Update("c", name="C"))
    else:
        file, bench = save(bench), benches("spare")
        load(bench, file)
    assert [who(bench, seed) for seed in range(1, 6)] == expected


def test_a_join_that_is_cut_short_admits_nobody_whom_the_site_has_removed(site, monkeypatch):
    from fvdevice.site.member import leave

    front, back = site.members("front", "back")
    front.do(enrol("al"))
    leave(back.sync().store, back.bench.config, "tester")
    front.do(Remove("al"))

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("fvdevice.site.follower.Follower.step", interrupt)
    assert site.join(back.bench).unfinished
    assert Directory(back.store, back.bench.config, back.bench.census).staleness_s() == math.inf


def test_a_replacement_unit_names_everyone_whom_it_cannot_check(bench, benches):
    bench.do(enrol("al"), enrol("bo"))
    spare, file = benches("spare"), save(bench)
    ran = spare.run_plain("restore", file, "--json", FVDEVICE_PASSPHRASE=PASSPHRASE)
    [said] = ran.lines
    assert said["restored_users"] == said["unconfirmed"] == ["al", "bo"]
    assert "cannot tell whether they were removed" in said["notes"][0] and "al, bo" in ran.err
    assert os.fspath(file) in spare.events(kind="restore")[0].detail


@pytest.mark.parametrize("first", ["restore", "an earlier copy"])
def test_after_a_loss_the_latest_backup_still_brings_everything(bench, first):
    bench.do(*(finger(user, seed) for seed, user in enumerate("abcde", 1)))
    monday = save(bench, "monday")
    bench.store.close()
    earlier, expected = bench.paths[0].read_bytes(), bar_everyone_but_e(bench)
    bench.do(finger("c", 8, "left-ring", duress=True), Update("c", card=12))
    friday, people = save(bench, "friday"), bench.store.people()
    bench.store.close()
    bench.paths[0].unlink()
    load(bench, monday) if first == "restore" else bench.paths[0].write_bytes(earlier)
    assert [who(bench, seed) for seed in range(1, 6)] == expected
    assert load(bench, friday).users["restored"] == ["b", "c", "d", "e"]
    assert bench.store.people() == people


def test_leaving_out_a_barred_duplicate_does_not_admit_the_other(old, benches):
    old.do(Update("ally", enabled=False, card=None))
    assert "alice is disabled" in load(spare := benches("spare"), save(old)).notes[0]
    assert who(spare, 1) == "disabled"


def test_a_member_that_loses_its_store_does_not_forget_its_site(site, bench):
    bench.do(enrol("al"))
    file = save(bench)
    site.join(bench)
    bench.store.close()
    bench.paths[0].unlink()
    with pytest.raises(Refused, match="was a member"):
        load(bench, file)
    with pytest.raises(Unavailable, match="site join"):
        bench.do(enrol("bo"))
    site.join(bench)
    assert (load(bench, file).users["unchanged"], bench.users()) == (["al"], ["al"])


def test_a_join_undoes_nothing_that_was_taken_before_the_store_was_lost(site, bench, benches):
    bench.do(*(finger(user, seed) for seed, user in enumerate("abcde", 1)))
    file = save(bench)
    site.join(bench)
    assert bench.run("site", "leave")[0] == 0
    expected = bar_everyone_but_e(bench)
    bench.store.close()
    bench.paths[0].unlink()
    load(bench, file)
    site.join(bench)
    site.join(other := benches("other"))
    for unit in bench, other:
        assert [who(unit, seed) for seed in range(1, 6)] == expected


def test_a_limit_outlives_the_store_however_often_it_is_lost(bench):
    def lose_and_restore(file):
        lose_store(bench)
        load(bench, file)

    bench.do(finger("a", 1))
    monday = save(bench, "monday")
    bench.do(Update("a", card=12))
    friday = save(bench, "friday")
    lose_and_restore(monday)
    bench.do(Update("a", enabled=False))  # a change that Friday's backup neither knows nor precedes
    for _ in range(2):
        lose_and_restore(friday)
        assert who(bench, 1) == "disabled"


def lose_store(bench, earlier=None):
    bench.store.close()
    bench.paths[0].write_bytes(earlier) if earlier else bench.paths[0].unlink()


@pytest.mark.parametrize("road", ["backup", "earlier copy", "site"])
def test_a_limit_binds_the_successors_of_a_version_that_it_restricted(site, bench, road):
    bench.do(finger("a", 1))
    monday = save(bench, "monday")
    bench.do(Update("a", card=12))
    tuesday = save(bench, "tuesday")
    bench.do(Update("a", name="A"))
    friday = save(bench, "friday")
    site.join(bench)
    assert bench.run("site", "leave")[0] == 0
    bench.store.close()
    earlier = bench.paths[0].read_bytes()
    lose_store(bench)
    load(bench, monday)
    bench.do(Update("a", enabled=False))
    lose_store(bench)
    assert load(bench, tuesday).users["restricted"] == ["a"]
    if road == "backup":
        assert load(bench, friday).users["restricted"] == ["a"]
        assert bench.store.person("a").name == "A"
    elif road == "earlier copy":
        lose_store(bench, earlier)
    else:
        with pytest.raises(Refused, match="--use-site"):
            site.join(bench)
    assert who(bench, 1) == "disabled"
    if road == "site":
        site.join(bench, use_site=["a"])
        bench.store.close()
        assert who(bench, 1) == "a"


def test_a_restricted_person_is_restricted_at_every_door(site, bench, benches):
    bench.do(finger("a", 1))
    load(other := benches("other"), file := save(bench))
    bench.do(Update("a", enabled=False))
    lose_store(bench)
    load(bench, file)
    site.join(bench)
    site.join(other)
    assert who(other, 1) == "disabled"


def test_the_site_does_not_bring_back_what_only_a_lost_store_had_taken(site, bench, benches):
    empty = save(bench, "empty")
    bench.do(finger("a", 1), finger("b", 2))
    file = save(bench)
    bench.do(Remove("a"), Update("b", enabled=False))
    lose_store(bench)
    load(bench, empty)
    site.join(bench)
    site.join(other := benches("other"))
    assert load(other, file).users["removed_since"] == ["a"]
    for unit in bench, bench, other:
        follow(unit)
        assert [who(unit, seed) for seed in (1, 2)] == ["unknown_finger", "disabled"]


def test_someone_who_is_enabled_again_after_a_loss_stays_enabled(bench):
    bench.do(finger("a", 1))
    file = save(bench)
    bench.do(Update("a", enabled=False))
    lose_store(bench)
    load(bench, file)
    noted = bench.bytes_on_disk(bench.store.revocations.path)
    bench.do(Update("a", enabled=True))
    bench.store.close()
    bench.store.revocations.path.write_bytes(noted)  # as after a power cut just after the commit
    assert who(bench, 1) == "a"


def test_a_site_that_knows_of_the_limit_takes_the_place_of_the_restricted_record(site, bench):
    bench.do(finger("a", 1))
    file = save(bench)
    bench.do(Update("a", enabled=False), Update("a", card=12))
    site.join(bench)
    lose_store(bench)
    assert load(bench, file, without_site=True).users["restricted"] == ["a"]
    site.join(bench)
    assert (bench.store.person("a").card, who(bench, 1)) == (12, "disabled")


def test_backups_can_be_restored_from_the_oldest_to_the_newest(bench, benches):
    bench.do(finger("a", 1))
    files = [save(bench, "first")]
    for year in 2020, 2099, 2098:
        bench.do(Update("a", last_day=date(year, 1, 1)))
        files.append(save(bench, str(year)))
    people = bench.store.people()
    lose_store(bench)
    load(bench, files[0])
    load(spare := benches("spare"), save(bench, "restricted"))
    load(spare, files[-1])
    for file in files[1:]:
        assert not load(bench, file).users["clashes"]
    assert bench.store.people() == spare.store.people() == people


def follow(bench):
    with Follower(bench.store, bench.config, load_membership(bench.store)) as follower:
        while follower.step():
            pass


@pytest.mark.parametrize("left", [True, False])
def test_a_member_that_is_put_back_to_an_earlier_copy_gives_nothing_back(site, benches, left):
    bench, other = benches("front"), benches("back")
    bench.do(*(finger(user, seed) for seed, user in enumerate("abcde", 1)))
    site.join(bench)
    site.join(other)
    bench.store.close()
    earlier = bench.paths[0].read_bytes()
    changes = Remove("a"), Update("b", enabled=False), Update("c", last_day=date(2020, 1, 1))
    if left:
        assert bench.run("site", "leave")[0] == 0
        bench.do(*changes)
        changes = [Update(user, name="N") for user in "abc"]
    for change in changes:
        writer = other if left else bench
        with closing(Directory(writer.store, writer.config, writer.census)) as directory:
            directory.write(change, "tester", "")
    lose_store(bench, earlier)
    for unit in bench, other:
        follow(unit)
        expired = "disabled" if left else "past_last_day"  # changed in two ways, or only in one
        assert [who(unit, seed) for seed in (1, 2, 3)] == ["unknown_finger", "disabled", expired]


def test_a_join_with_an_empty_store_tells_the_site_what_was_taken(site, bench, benches):
    bench.do(*(finger(user, seed) for seed, user in enumerate("abcde", 1)))
    file = save(bench)
    site.join(bench)
    assert bench.run("site", "leave")[0] == 0
    expected = bar_everyone_but_e(bench)
    lose_store(bench)
    Store.create(*bench.paths).close()
    site.join(bench)
    site.join(other := benches("other"))
    assert load(other, file).users["removed_since"] == ["a"]
    for unit in bench, other:
        assert [who(unit, seed) for seed in range(1, 6)] == expected
