"""A site of stores with no daemons, whose followers a test steps by hand."""

from contextlib import ExitStack

from fvdevice.site import joining
from fvdevice.site.address import parse_address
from fvdevice.site.follower import Follower
from fvdevice.store.membership import load_membership
from harness.postgres import PASSWORD


def join(url, key, bench, **options):
    """The first to join founds the site."""
    details = parse_address(url, None), PASSWORD, key
    if key.exists():
        membership = joining.new_membership(*details)
    else:
        membership = joining.found(bench.store, bench.config, *details)
    return joining.join(bench.store, bench.config, membership, "tester", **options)


class Site(ExitStack):
    def __init__(self, postgres, benches, key):
        super().__init__()
        self.postgres, self.benches, self.key = postgres, benches, key
        self.database = postgres.new_database()
        self.url = postgres.url(self.database)

    def sql(self, query, *values):
        return self.postgres.sql(self.database, query, *values)

    def row(self, user):
        return self.sql("SELECT entry, samples FROM fvdevice.people WHERE user_id = %s", user)[0]

    def put_row(self, user, entry, samples):
        self.sql("DELETE FROM fvdevice.people WHERE user_id = %s", user)
        self.sql("INSERT INTO fvdevice.people VALUES (%s, 999, %s, %s)", user, entry, samples)

    def join(self, bench, **options):
        return join(self.url, self.key, bench, **options)

    def members(self, *names):
        benches = [self.benches(name) for name in names]
        for bench in benches:
            self.join(bench)
        return [self.enter_context(Member(bench)) for bench in benches]


class Member(Follower):
    def __init__(self, bench):
        self.bench, self.store, self.users = bench, bench.store, bench.users
        self.ages = []
        super().__init__(bench.store, bench.config, load_membership(bench.store), self.ages.append)

    def do(self, *changes):
        return [self.write(self.bench.census, c, "tester", "testing") for c in changes][-1]

    def sync(self):
        self._collect_at_s = 0
        while self.step():
            pass
        return self
