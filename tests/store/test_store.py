import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fvdevice.errors import BadInput
from fvdevice.people.changes import Remove, Update
from fvdevice.people.records import Entry
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.store.fingers import Fingers
from fvdevice.store.store import Store
from fvdevice.vein import sample, template
from harness.store import enrol, samples, synthetic, unchecked


def test_people_keep_their_fingers_and_facts(bench):
    facts = {"name": "李 Ölçer", "last_day": date(2030, 1, 31), "card": 7, "enabled": False}
    bench.do(enrol("zoë"), enrol("al"), Update("zoë", **facts), enrol("zoë", "x", duress=True))
    with Store.open(*bench.paths) as store:
        al, zoe = store.people()
        assert store.pictures("zoë", "x") == [picture for _, picture in samples("zoë x")]
    assert (al.user, al.enabled, al.name) == ("al", True, None)
    assert {field: getattr(zoe, field) for field in facts} == facts
    assert {name: f.duress for name, f in zoe.fingers.items()} == {"right-index": False, "x": True}
    bench.do(Update("zoë", card=None), Remove("zoë", "x"))
    zoe = bench.store.person("zoë")
    assert (zoe.card, zoe.name, list(zoe.fingers)) == (None, "李 Ölçer", ["right-index"])
    assert bench.store.pictures("zoë", "x") == []


def test_someone_enrolled_under_a_removed_id_inherits_nothing(bench):
    bench.do(enrol("al"), Update("al", card=7), Remove("al"), enrol("al", "left-index"))
    person = bench.store.person("al")
    assert (person.card, list(person.fingers)) == (None, ["left-index"])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (Remove("nobody"), "unknown_user"),
        (Update("nobody", enabled=True), "unknown_user"),
        (Remove("al", "left-ring"), "unknown_finger"),
        (enrol("al", "x", []), "bad_samples"),
        (enrol("al", "x", [(b"code", bytes(16_001))]), "bad_samples"),
    ],
)
def test_a_refused_change_leaves_no_trace(bench, change, reason):
    bench.do(enrol("al"))
    with pytest.raises(BadInput) as refusal:
        bench.do(change)
    assert refusal.value.reason == reason
    assert (bench.store.revision(), len(bench.events())) == (1, 1)


def test_a_gallery_follows_what_another_process_wrote(bench):
    bench.do(enrol("al", packed=synthetic(1)), enrol("bo", packed=synthetic(2)))
    with Store.open(*bench.paths) as reader:
        fingers = Fingers(reader)
        fingers.refresh()
        assert [t.to_bytes() for t in fingers.gallery.templates("bo")] == [
            c for c, _ in synthetic(2)
        ]
        bench.do(Remove("bo"), enrol("al", "x", synthetic(3)))
        fingers.refresh()
        assert [len(fingers.gallery.templates(user)) for user in ("al", "bo")] == [6, 0]


def test_writers_at_once_lose_nothing(bench):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(bench.do, [enrol("al", f"finger {n}") for n in range(20)]))
    assert len(bench.store.person("al").fingers) == len(bench.events()) == 20


def test_nothing_private_is_in_the_clear(bench):
    bench.do(enrol("al"), Update("al", name="Alberta Quill", card=918273645))
    bench.store.remember("lockout", b"a remembered secret")
    code, picture = samples("al right-index")[0]
    on_disk = bench.bytes_on_disk()
    for private in (code[:16], picture[:16], b"Alberta", b"918273645", b"remembered secret"):
        assert private not in on_disk
    assert {path.stat().st_mode & 0o777 for path in bench.config.state_dir.iterdir()} == {0o600}
    assert bench.paths[1].stat().st_mode & 0o777 == 0o600
    assert "\\x" not in repr(enrol("al")) + repr(bench.store.read("al"))


def pieces_of(bench, user):
    tables = ("people", "codes", "pictures")
    rows = [bench.sql(f"SELECT sealed FROM {t} WHERE user_id = ?", user)[0][0] for t in tables]
    return [row[start : start + 16] for row in rows for start in range(0, len(row) - 16, 100)]


def test_a_removed_users_bytes_are_gone_while_the_store_is_open(bench):
    # One long transaction, so that a removal's own frames do not happen to overwrite the log.
    bench.store.copy([unchecked(user, samples(user)) for user in "abcd"])
    pieces, on_disk = pieces_of(bench, "d"), bench.bytes_on_disk()
    assert sum(piece in on_disk for piece in pieces) > 400
    bench.do(Remove("d"))
    on_disk = bench.bytes_on_disk()
    assert not any(piece in on_disk for piece in pieces)


def test_no_sealed_byte_lies_on_a_page_that_sqlite_copies(bench):
    """Rebalancing leaves stray copies of what is on leaf pages, at about one removal in 800."""
    sizes = range(100, 5000, 450)
    bench.do(*(enrol(str(size), "f", [(bytes(size), bytes(size))]) for size in sizes))
    bench.store.scrub(deleted=True)
    on_disk = bench.bytes_on_disk(bench.paths[0])
    pages = [on_disk[start : start + 4096] for start in range(0, len(on_disk), 4096)]
    leaves = b"".join(page for page in pages if page[0] == 0x0D)
    assert leaves
    assert not any(piece in leaves for size in sizes for piece in pieces_of(bench, str(size)))


def test_a_scrub_that_a_reader_held_up_is_made_good(bench, monkeypatch):
    monkeypatch.setattr("fvdevice.store.store._SCRUB_PATIENCE_S", 0)
    bench.do(enrol("al"))
    [(sealed,)] = bench.sql("SELECT sealed FROM codes")
    with bench.store._database.snapshot() as reader:
        reader.execute("SELECT * FROM people").fetchall()
        bench.do(Remove("al"))
        assert sealed[-32:] in bench.bytes_on_disk()
    bench.store.scrub()
    assert sealed[-32:] not in bench.bytes_on_disk()


def loaded(bench):
    (fingers := Fingers(bench.store)).refresh()
    return fingers


def test_a_new_recogniser_rebuilds_its_codes_from_the_pictures(bench, monkeypatch):
    packed = [sample.take_sample(synthetic_finger(5, n)).pack() for n in range(3)]
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(template, "CODE_VERSION", template.CODE_VERSION - 1)
        bench.do(enrol("al", "f", [(b"an old code", picture) for _, picture in packed]))
        bench.do(Update("al", name="Al"))
    before = bench.store.entry("al")

    rebuilt = loaded(bench).gallery.templates("al")
    same, other = (template.extract(synthetic_finger(seed, 3)) for seed in (5, 6))
    assert min(template.compare(same, t) for t in rebuilt) > max(
        template.compare(other, t) for t in rebuilt
    )
    assert bench.store.entry("al") == before
    monkeypatch.setattr(sample, "rebuild", None)  # saved, and so never rebuilt twice
    assert loaded(bench).gallery.templates("al") == rebuilt


def test_a_picture_that_gives_no_code_is_kept_for_a_later_recogniser(bench, monkeypatch):
    def refuse(picture):
        raise BadInput("no_veins", "")

    bench.do(enrol("al"))
    monkeypatch.setattr(template, "CODE_VERSION", 1000)
    monkeypatch.setattr(sample, "rebuild", refuse)
    assert loaded(bench).flaws == {"al": {"no_code"}}
    monkeypatch.setattr(template, "CODE_VERSION", 1001)
    monkeypatch.setattr(sample, "rebuild", lambda picture: b"new")
    loaded(bench)
    assert [code for code, _ in bench.store.read("al").samples["right-index"]] == [b"new"] * 3


def test_the_key_can_be_a_systemd_credential(bench, tmp_path):
    bench.do(enrol("al"))
    bench.paths[1].rename(tmp_path / "store.key")
    assert bench.run("audit")[1][0]["error"] == "store_key"
    assert bench.run("audit", CREDENTIALS_DIRECTORY=str(tmp_path))[1][0]["user"] == "al"


def test_listing_people_does_not_import_numpy(bench):
    bench.do(enrol("al"))
    script = (
        "import sys, pathlib; from fvdevice.site.directory import Store;"
        "assert Store.open(*map(pathlib.Path, sys.argv[1:])).people();"
        "assert not {'numpy', 'psycopg'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, *bench.paths], check=True)


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 99), st.booleans()), max_size=12))
def test_an_entry_includes_exactly_its_ancestors(steps):
    entries, ancestors = [Entry("al")], [{0}]
    for first, second, merges in steps:
        first, second = first % len(entries), second % len(entries) if merges else 0
        entries.append(entries[first].then(None, also=entries[second]))
        ancestors.append(ancestors[first] | ancestors[second] | {len(ancestors)})
    for entry, expected in zip(entries, ancestors, strict=True):
        assert {n for n, other in enumerate(entries) if entry.includes(other)} == expected
