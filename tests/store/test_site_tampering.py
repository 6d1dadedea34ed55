"""The database is trusted with nothing: rows forged, moved, replayed, deleted and rolled back."""

import math
import os
import random
from contextlib import suppress

import pytest

from fvdevice.errors import Problem, Unavailable
from fvdevice.people.changes import Remove, Update
from fvdevice.store.faults import StoreFault
from harness.store import enrol, samples


def assert_shut(member):
    with pytest.raises(Unavailable) as refusal:
        member.sync()
    assert (refusal.value.reason, member.ages[-1].seconds) == ("site_untrusted", math.inf)


def test_forged_and_copied_rows_admit_nobody_and_stop_nobody(site):
    front, back = site.members("front", "back")
    front.do(enrol("al"))
    site.put_row("forged", os.urandom(200), os.urandom(9000))
    site.put_row("empty", b"", None)
    site.put_row("copied", *site.row("al"))
    [late] = site.members("late")
    assert front.sync().users() == back.sync().users() == late.users() == ["al"]
    front.do(enrol("forged"))
    assert back.sync().users() == ["al", "forged"]


def test_moved_fingers_admit_nobody_and_are_put_right(site):
    front, back = site.members("front", "back")
    front.do(enrol("boss"), enrol("thief"))
    site.put_row("boss", site.row("boss")[0], site.row("thief")[1])
    assert back.sync().users() == ["thief"]
    assert back.sync().ages[-1].seconds == 0
    front.sync()
    assert back.sync().store.read("boss").samples == {"right-index": samples("boss right-index")}


def test_spoilt_fingers_cannot_hold_back_a_disabling_or_a_removal(site):
    front, back, late = site.members("front", "back", "late")
    front.do(enrol("al"))
    back.sync()
    front.do(Update("al", enabled=False))
    site.sql("UPDATE fvdevice.people SET samples = NULL")
    assert not back.sync().store.person("al").enabled
    front.do(enrol("al", "x"))
    site.sql("UPDATE fvdevice.people SET samples = NULL")
    assert_shut(back)
    late.do(Remove("al"))
    assert back.sync().users() == []


@pytest.mark.parametrize("how", ["deleted", "replayed", "spoilt"])
def test_a_hidden_removal_shuts_the_door_until_a_witness_restores_it(
    site, benches, how, monkeypatch
):
    monkeypatch.setattr("fvdevice.site.joining._REPAIR_S", 0)
    witness, offline = site.members("witness", "offline")
    witness.do(enrol("al"), enrol("bo"))
    offline.sync()
    before = site.row("al")
    witness.do(Remove("al"), enrol("cy"))
    if how == "deleted":
        site.sql("DELETE FROM fvdevice.people WHERE user_id = 'al'")
    else:
        site.put_row("al", *(before if how == "replayed" else (b"spoilt", None)))
    assert_shut(offline)
    late = benches("late")
    with pytest.raises(Unavailable, match="altered"):
        site.join(late)
    assert late.users() == []
    witness.sync()
    site.join(late)
    assert offline.sync().users() == late.users() == ["bo", "cy"]
    assert offline.ages[-1].seconds == 0


def test_a_removal_that_the_disk_cannot_take_shuts_the_door(site, monkeypatch):
    def full(*_):
        raise StoreFault("store_full", "")

    front, back = site.members("front", "back")
    front.do(enrol("al"))
    back.sync()
    front.do(Remove("al"))
    with monkeypatch.context() as patch, pytest.raises(StoreFault):
        patch.setattr(back.store, "copy", full)
        back.sync()
    assert back.ages[-1].seconds == math.inf
    assert back.sync().users() == []


def test_a_removal_given_an_old_revision_is_found(site):
    front, back = site.members("front", "back")
    front.do(enrol("al"))
    back.sync()
    front.do(Remove("al"))
    site.sql("UPDATE fvdevice.people SET revision = -5")
    assert back.sync().users() == []


def test_pieces_from_two_witnesses_make_a_whole(site):
    one, two = site.members("one", "two")
    one.do(enrol("al"))
    two.do(enrol("bo"))
    site.sql("DELETE FROM fvdevice.people")
    assert_shut(one)
    assert two.sync().users() == one.sync().users() == ["al", "bo"]


def test_an_old_head_is_replaced(site):
    [front] = site.members("front")
    [(old,)] = site.sql("SELECT head FROM fvdevice.site")
    front.do(enrol("al"))
    front.sync()
    site.sql("UPDATE fvdevice.site SET head = %s", old)
    front.sync()
    assert site.members("late")[0].users() == ["al"]


def test_an_old_dump_undoes_nothing(site):
    [front] = site.members("front")
    front.do(enrol("gone"), enrol("barred"))
    dump = site.postgres.dump(site.database)
    front.do(Remove("gone"), Update("barred", enabled=False), enrol("new"))
    people = front.store.people()
    site.postgres.load(site.database, dump)
    assert front.sync().store.people() == people
    assert site.members("late")[0].store.people() == people
    assert len(front.bench.events(kind="site_repair")) == 1


def test_changes_made_on_top_of_an_old_dump_err_towards_a_shut_door(site):
    witness, offline = site.members("witness", "offline")
    witness.do(enrol("gone"), enrol("torn"), enrol("torn", "x"))
    offline.sync()
    dump = site.postgres.dump(site.database)
    witness.do(Remove("gone"), Remove("torn", "x"))
    witness.sync()
    site.postgres.load(site.database, dump)
    offline.do(Update("gone", name="Back"), Update("torn", name="Torn"), enrol("new"))
    for member in (witness, offline):
        assert member.sync().users() == ["new", "torn"]
        torn = member.store.person("torn")
        assert (torn.enabled, list(torn.fingers)) == (False, ["right-index"])
    assert len(witness.bench.events(kind="site_conflict")) == 2


@pytest.mark.parametrize("seed", [8, 11, 12])
def test_any_story_ends_in_agreement_and_undoes_no_removal(site, seed):
    generator, members = random.Random(seed), site.members("a", "b", "c")
    users, removed, rows = ["al", "bo", "cy"], set(), []
    copy = """DROP TABLE IF EXISTS old_site, old_people;
        CREATE TABLE old_site AS TABLE fvdevice.site;
        CREATE TABLE old_people AS TABLE fvdevice.people"""
    roll_back = """TRUNCATE fvdevice.site, fvdevice.people;
        INSERT INTO fvdevice.site TABLE old_site; INSERT INTO fvdevice.people TABLE old_people"""
    site.sql(copy)
    altered = False
    for _ in range(60):
        member, user = generator.choice(members), generator.choice(users)
        with suppress(Problem):
            match generator.randrange(12):
                case 0 | 1 | 2:
                    member.do(enrol(user, generator.choice("xy")))
                    removed.discard(user)
                    rows.append((user, *site.row(user)))
                case 3 | 4:
                    member.do(Remove(user))
                    removed.add(user)
                case 5:
                    member.do(Update(user, card=generator.randrange(9)))
                case 6 if not altered:
                    site.sql(copy)
                case 7:
                    site.sql(roll_back)
                    altered = False
                case 8 if rows:
                    site.put_row(*generator.choice(rows))
                    altered = True
                case _:
                    member.sync()
    if altered:
        site.sql(roll_back)
    for member in members * 2:
        member.sync()
    [late] = site.members("late")
    assert all(member.store.entries() == late.store.entries() for member in members)
    assert not removed & set(late.users())
