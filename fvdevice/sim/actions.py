"""Carries out the simulator's requests, which the daemon receives and hands over."""

import time

from fvdevice.api.simulation import Lift, Place, SetFault, SimAction, SimStatus, Touch
from fvdevice.sim.scene import DIFFUSER
from fvdevice.sim.world import World
from fvdevice.vein.pictures import decode_picture


def act(world: World, action: SimAction) -> SimStatus:
    match action:
        case Place(picture=None):
            world.place(DIFFUSER)
        case Place(picture=bytes(picture)):
            world.place(world.scene.fit(decode_picture(picture)))
        case Lift():
            world.lift()
        case Touch():
            world.touch(action.base, action.tip)
        case SetFault():
            world.fault(action.fault, action.on, action.part)
    now = time.monotonic()
    return {
        "at": now,
        "levels": list(world.board.levels_at(now)),
        "lamp": world.board.lamp.name.lower(),
        "faults": sorted(" ".join(fault).strip() for fault in world.faults),
    }
