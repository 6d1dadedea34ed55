"""Carries out the simulator's requests, which the daemon receives and hands over."""

import time
from dataclasses import replace

import numpy as np
from msgspec import structs

from fvdevice.api.simulation import Lift, Place, Set, SetFault, SimAction, SimStatus, Touch
from fvdevice.sim.fakes import printed
from fvdevice.sim.scene import DIFFUSER
from fvdevice.sim.world import World
from fvdevice.vein.pictures import decode_picture


def act(world: World, action: SimAction) -> SimStatus:
    placed_at = None
    match action:
        case Place(picture=None):
            placed_at = world.place(DIFFUSER)
        case Place(picture=bytes(picture)):
            fitted = world.filming.scene.fit(decode_picture(picture))
            thing = world.filming.finger(fitted)
            if action.fake:
                thing = printed(fitted, action.fake, np.random.default_rng())
            placed_at = world.place(replace(thing, pulse=action.pulse))
        case Lift():
            world.lift()
        case Touch():
            world.touch(action.base, action.tip)
        case Set():
            world.set(action.settings)
        case SetFault():
            world.fault(action.fault, action.on, action.part)
    return {
        "at": placed_at or time.monotonic(),
        "levels": list(world.board.levels),
        "lamp": world.board.lamp.name.lower(),
        "faults": sorted(" ".join(fault).strip() for fault in world.faults),
        "settings": structs.asdict(world.settings),
    }
