import pytest

from firmware_protocol.reference import ReferenceBoard
from tests.firmware.simavr import CompiledBoard


@pytest.fixture(scope="session", params=[ReferenceBoard, CompiledBoard], ids=["python", "c"])
def make_chip(request):
    return request.param
