"""Finds picture files among the litter of file managers and archivers, without opening them."""

import os
import re
from pathlib import Path

from fvdevice.errors import BadInput

SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})


def is_picture(path: Path) -> bool:
    litter = path.name.startswith(".") or "__MACOSX" in path.parts
    return path.suffix.lower() in SUFFIXES and not litter


def pictures_under(folder: Path, limit: int) -> list[Path]:
    """At any depth, relative to the folder, with 2.png before 10.png."""
    found: list[Path] = []
    visited: set[Path] = set()
    for name, subfolders, files in os.walk(folder, onerror=_refuse, followlinks=True):
        here = Path(name)
        if here.resolve() in visited:  # a link that leads back
            subfolders.clear()
            continue
        visited.add(here.resolve())
        subfolders[:] = sorted(sub for sub in subfolders if not sub.startswith("."))
        found += filter(is_picture, (here.relative_to(folder) / file for file in files))
        if len(found) > limit:
            message = f"{folder} has over {limit:,} pictures. Take a part of it at a time."
            raise BadInput("too_many_pictures", message)
    return sorted(found, key=_natural)


def _refuse(error: OSError) -> None:
    message = f"Cannot list {error.filename}: {error.strerror}. Check its name and permissions."
    raise BadInput("unreadable_folder", message)


def _natural(path: Path) -> tuple[str, Path]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path).lower()), path
