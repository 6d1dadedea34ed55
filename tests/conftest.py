import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from harness.unit import Unit

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A background job ignores Ctrl-C, and so would the commands to which the tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def sdumla():
    folder = os.environ.get("FVDEVICE_SDUMLA")
    if not folder:
        pytest.skip("set FVDEVICE_SDUMLA to the finger-vein folder of SDUMLA-HMT")
    return Path(folder).absolute()


@pytest.fixture
def unit(tmp_path):
    """A running simulated unit with nobody enrolled."""
    with Unit(tmp_path / "unit") as unit:
        unit.start()
        yield unit


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg", reason="needs the `site` extra")
    from harness.postgres import BINARIES, Postgres

    if BINARIES is None:
        pytest.skip("needs Debian's postgresql")
    with Postgres("fsync=off") as server:  # a killed server loses nothing by it
        yield server


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI has everything that a test can want, so there a skip is a failure."""
    return _skip_fails_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _skip_fails_in_ci((yield))


def _skip_fails_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"
    return report
