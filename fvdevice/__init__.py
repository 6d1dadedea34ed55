"""Finger-vein recognition, and a daemon that guards a door with it."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fvdevice.vein.gallery import Gallery
    from fvdevice.vein.template import Template, compare, extract

__all__ = ["Gallery", "Template", "compare", "extract"]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that a door controller never pays for OpenCV and Numba.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module("fvdevice.vein." + ("gallery" if name == "Gallery" else "template"))
    globals()[name] = getattr(module, name)
    return globals()[name]
