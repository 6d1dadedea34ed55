import pytest

from fvdevice.api.requests import UpdateUser
from harness.unit import Unit

ALICE, BOB, CAROL, ALICE_DURESS, STRANGER = range(1, 6)


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    """One running unit for many tests. Bob has no card, and Carol's needs more than 16 bits."""
    with Unit(tmp_path_factory.mktemp("bridges") / "unit") as unit:
        unit.start()
        for user, seed in ("alice", ALICE), ("bob", BOB), ("carol", CAROL):
            unit.enrol(user, seed)
        unit.enrol("alice", ALICE_DURESS, "left-index", duress=True)
        unit.admin.request(UpdateUser("alice", name="Zoë Müller", card=4660))
        unit.admin.request(UpdateUser("carol", card=65_536 + 4660))
        yield unit


def configured(unit, name, settings):
    """The words that give a bridge this unit's configuration with `settings` added."""
    path = unit.config_path.with_name(f"{name}.yaml")
    path.write_text(f"{unit.config_path.read_text()}\n{settings}\n")
    return "--config", path
