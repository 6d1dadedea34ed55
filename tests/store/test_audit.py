import csv
import io
import re
import time
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from fvdevice.people.changes import Remove, Update
from fvdevice.store.audit import Filter, new_event
from fvdevice.store.export import as_line, as_record, write_csv
from fvdevice.store.writing import write_alone
from harness.store import enrol


def dated(when, user="al", outcome="match"):
    return structs.replace(new_event("verdict", "door", user, "", {"outcome": outcome}), time=when)


def test_each_change_says_who_and_why(bench):
    bench.do(enrol("al"), Update("al", enabled=False, name="Al"))
    write_alone(bench.store, bench.census, Remove("al"), "root", "left the firm")
    _, records = bench.run("audit")
    assert [(r["kind"], r["actor"], r["user"], r["why"], r["detail"]) for r in records] == [
        ("enrol", "tester", "al", "testing", {"finger": "right-index", "duress": False}),
        ("update", "tester", "al", "testing", {"enabled": False, "name": "changed"}),
        ("remove", "root", "al", "left the firm", {}),
    ]


@pytest.mark.parametrize(
    ("options", "users"),
    [
        ("--since 2020-02-01 --until 2020-02-01", ["b", "c"]),
        ("--until 2020-02-01T00:30+01:00", ["a", "b"]),
        ("--since 1H", ["é"]),
        ("--user e\u0301 --kind Verdict --actor door", ["é"]),
        ("--outcome match --last 2", ["c", "é"]),
        ("--user '--", []),
    ],
)
def test_filters(bench, options, users):
    times = ["2020-01-31T23:59+01:00", "2020-02-01T00:00+01:00", "2020-02-01T23:59+01:00"]
    events = [
        dated(datetime.fromisoformat(t).timestamp(), u) for t, u in zip(times, "abc", strict=True)
    ]
    bench.store.audit.add([*events, dated(1.6e9, "d", "no_match"), dated(time.time(), "é")])
    status, records = bench.run("audit", *options.split(), TZ="CET-1")
    assert (status, [record["user"] for record in records]) == (0, users)


def test_an_ambiguous_date_is_refused(bench):
    status, [said] = bench.run("audit", "--since", "01/02/2027")
    assert (status, said["error"]) == (2, "bad_time")


def test_paging_misses_nothing(bench):
    old, new = time.time() - 91 * 86_400, time.time() - 89 * 86_400
    events = [dated(old if n % 2 else new) for n in range(2400)]
    bench.store.audit.add(events)
    assert bench.events() == events[1::2] + events[::2]
    assert list(bench.store.audit.search(Filter(), last=700)) == events[::2][-700:]


def test_csv_goes_to_a_new_private_file(bench, tmp_path):
    bench.store.record("verdict", "door", "李", '=HYPERLINK("x")', outcome="match")
    file = tmp_path / "log.csv"
    assert bench.run("audit", "--csv", file)[1][0]["records"] == 1
    [row] = csv.DictReader(file.read_text("utf-8-sig").splitlines())
    assert (row["user"], row["why"], row["outcome"]) == ("李", '\'=HYPERLINK("x")', "match")
    assert file.stat().st_mode & 0o777 == 0o600
    assert bench.run("audit", "--csv", file)[0] == 2
    assert bench.run_plain("audit", "--csv", "-").out == file.read_text()


@given(st.text('=+-@;,"\t\r\n a\0\u2028'))
def test_any_text_stays_text(text):
    record = as_record(text.strip("\0"), new_event("verdict", text, text, text, {"note": text}))
    write_csv(file := io.StringIO(), [record])
    _, row = csv.reader(io.StringIO(file.getvalue(), newline=""))
    for cell in row + re.split("[;\t\r\n]", file.getvalue()):
        assert not cell.lstrip(' "').startswith(tuple("=+-@"))
    assert row[6].replace("'", "") == text.replace("\0", "\ufffd")
    assert len(as_line(record).splitlines()) == 1
