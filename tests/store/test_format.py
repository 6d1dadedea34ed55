"""Files in format 1 must open in every later release. Never make the samples anew."""

import gzip
from datetime import date
from pathlib import Path

import pytest

from fvdevice.store.backup import restore
from fvdevice.store.store import Store
from fvdevice.vein import sample

SAMPLES = Path(__file__).with_name("format1")


@pytest.mark.parametrize("kind", ["store", "backup"])
def test_format_1_still_opens(bench, monkeypatch, kind):
    monkeypatch.setattr(sample, "rebuild", lambda picture: b"rebuilt from " + picture)
    if kind == "store":
        bench.store.close()
        bench.paths[0].write_bytes(gzip.decompress((SAMPLES / "store.db.gz").read_bytes()))
        bench.paths[1].write_text("01" * 32)
        bench.store = Store.open(*bench.paths)
    else:
        restore(bench.config, SAMPLES / "backup", "format one", "tester")
    [al] = bench.store.people()
    assert (al.name, al.enabled, al.last_day, al.card) == ("Al", False, date(2030, 1, 31), 7)
    assert al.fingers["left-ring"].duress
    codes = dict(bench.store.changes(0)[1])
    assert codes == {"al": {"left-ring": [b"rebuilt from picture"]}, "bo": {}}
    assert [event.user for event in bench.events(kind="enrol")] == ["al", "bo"]
