"""The site's audit log, which holds every unit's records exactly once, and its list of units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec import structs

from fvdevice.config import Config
from fvdevice.people.clock import DAY_S
from fvdevice.site.link import BULK_PATIENCE_S, Link
from fvdevice.site.tables import LAYOUT
from fvdevice.store.audit import COLUMNS, PAGE, Event, Filter, readable
from fvdevice.store.clock import read_clock
from fvdevice.store.memory import AUDIT_COLLECTED
from fvdevice.store.retention import days_in_force, expired_before
from fvdevice.store.store import Store


@dataclass(frozen=True)
class Collection:
    link: Link
    unit: str
    config: Config
    store: Store

    def add(self, events: Sequence[Event]) -> None:
        """A record that is sent again, from here or from a restored backup, has the same id."""
        if events:
            self.link.run(
                "INSERT INTO fvdevice.audit"
                " SELECT *, %s, greatest(now(), to_timestamp(%s)) + %s * interval '1 day'"
                " FROM unnest(%s::text[], %s::float8[], %s::text[], %s::text[], %s::text[],"
                " %s::text[], %s::text[]::json[]) ON CONFLICT (id) DO NOTHING",
                [
                    self.config.device,
                    read_clock(self.store).timeline.latest_s,
                    days_in_force(self.store, self.config.audit),
                    *map(list, zip(*map(structs.astuple, events), strict=True)),
                ],
            )

    def collect(self) -> bool:
        """Sends a page of the unit's log. Returns whether there may be more.

        The bookmark is in the database, so it goes back with the records if that is restored.
        """
        query = "SELECT max(last_event) FROM fvdevice.units WHERE id = %s"
        [(last,)], log = self.link.run(query, [self.unit]), self.store.audit
        if events := next(log.pages(last), []):
            # A damaged record could not be found again by its id.
            last = next((event.id for event in reversed(events) if log.holds(event.id)), last)
            with self.link.transaction():
                self.add(events)
                self.check_in()
                query = "UPDATE fvdevice.units SET last_event = %s WHERE id = %s"
                self.link.run(query, [last, self.unit])
        if last and self.store.last_collected() != last:
            self.store.remember(AUDIT_COLLECTED, last.encode())
        return len(events) == PAGE

    def check_in(self) -> None:
        self.link.run(
            "INSERT INTO fvdevice.units VALUES (%s, %s, now())"
            " ON CONFLICT (id) DO UPDATE SET name = excluded.name, seen = now()",
            [self.unit, self.config.device],
        )

    def check_out(self) -> None:
        self.link.run("DELETE FROM fvdevice.units WHERE id = %s", [self.unit])

    def declare_layout(self) -> None:
        """Tells the others that this unit has been upgraded. Call it after `Tables.upgrade`."""
        self.link.run("UPDATE fvdevice.units SET layout = %s WHERE id = %s", [LAYOUT, self.unit])

    def units(self) -> list[tuple[str, float, bool]]:
        """Each unit's name, the seconds since it was heard, and whether its release is older."""
        return self.link.run(
            "SELECT name, extract(epoch FROM now() - seen)::float8, layout < %s"
            " FROM fvdevice.units ORDER BY 1",
            [LAYOUT],
        )

    def prune(self) -> None:
        """Only what has expired by the server's clock and by this unit's timeline too."""
        days = days_in_force(self.store, self.config.audit)
        self.link.run(
            "DELETE FROM fvdevice.audit WHERE id IN (SELECT id FROM fvdevice.audit WHERE expires"
            " < least(now(), to_timestamp(%s)) LIMIT 5000 FOR UPDATE SKIP LOCKED)",
            [expired_before(self.store, days) + days * DAY_S],
        )

    def search(self, wanted: Filter, last: int | None = None) -> Iterator[tuple[str, Event]]:
        """As `AuditLog.search`, with the device that sent each record."""
        condition, values = wanted.where("%s")
        select = f"SELECT device, {COLUMNS}::text FROM fvdevice.audit WHERE {condition}"
        after = (float("-inf"), "")
        if last is not None:
            newest_first = f"{select} ORDER BY time DESC, id DESC LIMIT 1 OFFSET %s"
            for row in self.link.run(newest_first, [*values, last], BULK_PATIENCE_S):
                after = (row[2], row[1])
        page = f"{select} AND (time, id) > (%s, %s) ORDER BY time, id LIMIT {PAGE}"
        while rows := self.link.run(page, [*values, *after], BULK_PATIENCE_S):
            yield from ((row[0], readable(*row[1:])) for row in rows)
            after = (rows[-1][2], rows[-1][1])
