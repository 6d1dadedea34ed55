import pytest

from tests.capture.bench import Bench


@pytest.fixture
def bench(tmp_path):
    with Bench(tmp_path) as bench:
        bench.ready()
        yield bench
