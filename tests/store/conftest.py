import pytest

from harness.store import Bench


@pytest.fixture
def benches(tmp_path):
    made = []

    def make(name):
        made.append(Bench(tmp_path / name))
        return made[-1]

    yield make
    for bench in made:
        bench.store.close()


@pytest.fixture
def bench(benches):
    return benches("lobby")


@pytest.fixture
def site(postgres, benches, tmp_path):
    from harness.site import Site

    with Site(postgres, benches, tmp_path / "site.key") as site:
        yield site
