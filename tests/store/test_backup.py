import random
from functools import cache

import pytest

from fvdevice.errors import BadInput
from fvdevice.people.changes import Remove, Update
from fvdevice.provision.restore import restore
from fvdevice.store import backup_file
from fvdevice.store.backup import back_up
from fvdevice.vein import sample, template
from harness.store import enrol, samples

PASSPHRASE = "crème brûlée for two"


@pytest.fixture(autouse=True)
def derive_each_key_once(monkeypatch):
    monkeypatch.setattr(backup_file, "_sealer", cache(backup_file._sealer))


def save(bench, name="saved"):
    back_up(bench.store, bench.config, bench.folder / name, PASSPHRASE, "tester")
    return bench.folder / name


def load(bench, path, **options):
    return restore(bench.config, path, PASSPHRASE, "tester", **options)


def test_a_replacement_unit_needs_only_the_file_and_the_passphrase(bench, benches, tmp_path):
    bench.do(*(enrol(f"user {n}") for n in range(30)), Update("user 1", name="Una", enabled=False))
    file, words = tmp_path / "monday", tmp_path / "words.txt"
    status, [said] = bench.run("backup", file, FVDEVICE_PASSPHRASE=PASSPHRASE)
    assert (status, said["people"], file.stat().st_mode & 0o777) == (0, 30, 0o600)
    for private in (b"user 1", b"tester", samples("user 1 right-index")[0][1][:16]):
        assert private not in file.read_bytes()

    spare = benches("spare")
    words.write_text("cre\u0300me bru\u0302le\u0301e for two\r\n", encoding="utf-8-sig")
    status, [said] = spare.run("restore", file, "--passphrase-file", words)
    assert (status, said["restored"]) == (0, 30)
    assert all(spare.store.read(user) == bench.store.read(user) for user in bench.users())
    assert len(list(spare.store.codes(0))) == 30
    assert load(spare, file).users["restored"] == []
    assert spare.run("audit", "--kind", "enrol") == bench.run("audit", "--kind", "enrol")
    assert len(spare.events(kind="restore", user="user 1")) == 1


def test_a_lost_store_is_made_anew(bench):
    bench.do(enrol("al"))
    file = save(bench)
    bench.store.close()
    bench.paths[0].unlink()
    assert load(bench, file).users["restored"] == ["al"]


def test_what_happened_since_the_backup_stands(bench):
    bench.do(enrol("gone"), enrol("barred"), enrol("fewer"), enrol("fewer", "x"), enrol("same"))
    file = save(bench)
    bench.do(Remove("gone"), Update("barred", enabled=False), Remove("fewer", "x"), enrol("new"))
    before = bench.store.people()
    report = load(bench, file)
    assert (report.users["removed_since"], report.users["changed_since"]) == (
        ["gone"],
        ["barred", "fewer"],
    )
    assert bench.store.people() == before
    assert load(bench, file, revive=["gone"]).users["restored"] == ["gone"]
    assert bench.store.read("gone").samples == {"right-index": samples("gone right-index")}


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_two_backups_in_either_order_keep_a_removal(bench, benches, order):
    bench.do(enrol("al"), enrol("bo"))
    files = [save(bench, "monday")]
    bench.do(Remove("al"), Update("bo", name="Bo"))
    files.append(save(bench, "friday"))
    spare = benches("spare")
    load(spare, files[order[0]])
    if spare.store.person("al"):
        spare.do(Update("al", name="changed without knowing"))
    load(spare, files[order[1]])
    assert spare.store.people() == bench.store.people()


def test_a_namesake_is_neither_replaced_nor_removed(bench, benches):
    bench.do(enrol("al"), enrol("bo"), Remove("bo"))
    spare = benches("spare")
    spare.do(enrol("al", "x"), enrol("bo"))
    before = spare.store.people()
    status, [said] = spare.run("restore", save(bench), FVDEVICE_PASSPHRASE=PASSPHRASE)
    assert (status, said["clashes"], spare.store.people()) == (1, ["al"], before)


def test_a_wrong_passphrase_or_a_spoilt_file_changes_nothing(bench, benches):
    bench.do(*(enrol(f"user {n}") for n in range(30)))
    file, spare, generator = save(bench), benches("spare"), random.Random(0)
    whole = file.read_bytes()
    with pytest.raises(BadInput, match="passphrase"):
        restore(spare.config, file, "something else", "tester")
    ends = [34]
    while ends[-1] < len(whole):
        ends.append(ends[-1] + 4 + int.from_bytes(whole[ends[-1] : ends[-1] + 4]))
    spoilt = [whole[:n] for n in [0, 10, *ends[:-1], len(whole) - 1]]
    spoilt.append(whole[: ends[1]] + whole[ends[2] :])
    for n in [0, 16, 34, ends[1], *generator.sample(range(len(whole)), 10)]:
        spoilt.append(whole[:n] + bytes([whole[n] ^ 0x80]) + whole[n + 1 :])
    for content in spoilt:
        file.write_bytes(content)
        with pytest.raises(BadInput):
            load(spare, file)
    assert spare.users() == spare.events() == []


def test_a_failed_backup_leaves_no_file_and_replaces_none(bench):
    bench.do(enrol("al"))
    file = save(bench)
    listing, content = set(bench.folder.iterdir()), file.read_bytes()
    bench.sql("DROP TABLE audit")
    for name, environment, error in [
        ("saved", {"FVDEVICE_PASSPHRASE": PASSPHRASE}, "file_exists"),
        ("new", {"FVDEVICE_PASSPHRASE": ""}, "weak_passphrase"),
        ("new", {}, "no_passphrase"),
        ("new", {"FVDEVICE_PASSPHRASE": PASSPHRASE}, "store_damaged"),
    ]:
        assert bench.run("backup", bench.folder / name, **environment)[1][0]["error"] == error
    assert (set(bench.folder.iterdir()), file.read_bytes()) == (listing, content)


def test_a_backup_from_an_older_recogniser_gets_new_codes(bench, benches, monkeypatch):
    bench.do(enrol("al"))
    file, spare = save(bench), benches("spare")
    monkeypatch.setattr(template, "CODE_VERSION", 1000)
    monkeypatch.setattr(sample, "rebuild", lambda picture: b"new")
    load(spare, file)
    assert [code for code, _ in spare.store.read("al").samples["right-index"]] == [b"new"] * 3
