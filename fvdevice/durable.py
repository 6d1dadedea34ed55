"""Small files that must survive a power cut."""

import os
import tempfile
from pathlib import Path


def write_durably(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Replaces the file in one step. It is never more open than `mode`, even for a moment."""
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as private:
        draft = Path(private, path.name)
        draft.write_bytes(data)
        draft.chmod(mode)
        sync(draft)
        draft.replace(path)
    sync(path.parent)


def write_output(path: Path, data: bytes, mode: int) -> None:
    """To a file that the user named: whole or not at all, unless it is a device or a pipe."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)
        else:
            write_durably(path.resolve(), data, mode)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def open_private(path: Path) -> int:
    """Opens or makes a file, for its folder's owner: root may be acting for the service."""
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    if os.geteuid() == 0 and os.fstat(descriptor).st_uid != (folder := path.parent.stat()).st_uid:
        os.fchown(descriptor, folder.st_uid, folder.st_gid)
    return descriptor


def sync(path: Path) -> None:
    """Waits until a file's contents, or a folder's names, are on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
