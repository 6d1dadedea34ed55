"""Rebuilding codes from the kept pictures when the recogniser changes.

The recogniser is imported only when needed: `users list` and `audit` must not wait for NumPy.
"""

import logging

from fvdevice.errors import BadInput
from fvdevice.people.records import Record

log = logging.getLogger(__name__)


def code_version() -> int:
    from fvdevice.vein import template

    return template.CODE_VERSION


def up_to_date(record: Record) -> Record:
    """The record with today's codes. A picture that gives none is kept, with an empty code."""
    if not record.samples or record.code_version == code_version():
        return record
    samples = {
        finger: [(_rebuild(record.entry.user, finger, picture), picture) for _, picture in old]
        for finger, old in record.samples.items()
    }
    return Record(record.entry, samples, code_version())


def _rebuild(user: str, finger: str, picture: bytes) -> bytes:
    from fvdevice.vein import sample

    try:
        return sample.rebuild(picture)
    except BadInput as error:
        log.warning("A picture of %r, %s, gives no code now (%s)", user, finger, error.reason)
        return b""
