"""The first stage of a search: rank every template by its sketch, a code a quarter of the size."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fvdevice.vein.align import CODE_WORDS, COLUMNS
from fvdevice.vein.bits import Words, count_ones, kernel
from fvdevice.vein.template import SKETCH_WORDS, Template, as_words

# A sketch is one word a column, of 16 rows by 4 directions. Sketches are kept in blocks, word by
# word, so that one vector instruction compares the same word of eight of them.
BLOCK = 256
MAX_ROLL, MAX_SLIDE = 8, 5
DOUBT = 600


def new_blocks(count: int) -> Words:
    return np.zeros((count, SKETCH_WORDS, BLOCK), np.uint64)


def sketch_of(template: Template) -> Words:
    return np.frombuffer(template.data, np.uint64, SKETCH_WORDS, 8 * CODE_WORDS)


def likeness(probe: Template, pages: Iterable[Words]) -> NDArray[np.float32]:
    """A rough score for each place in each page of blocks."""
    # Two rows of two bits in the code's mask are one row of four in the sketch.
    valid = as_words([probe])[0, 2 * COLUMNS : CODE_WORDS : 2]
    rolls = 4 * np.arange(-MAX_ROLL, MAX_ROLL + 1)[:, None]
    up, down = np.maximum(rolls, 0).astype(np.uint64), np.maximum(-rolls, 0).astype(np.uint64)
    moved = np.zeros((2, len(rolls), SKETCH_WORDS + 2 * MAX_SLIDE), np.uint64)
    moved[..., MAX_SLIDE:-MAX_SLIDE] = np.stack([sketch_of(probe), valid])[:, None] << up >> down
    windows = np.lib.stride_tricks.sliding_window_view(moved, SKETCH_WORDS, axis=2)
    signs, masks = windows.reshape(2, -1, SKETCH_WORDS).copy()
    bits = np.bitwise_count(masks).sum(axis=1, dtype=np.float32)
    return np.concatenate(
        [_best_shift(signs.ravel(), masks.ravel(), bits, p.ravel()) for p in pages]
    )


@kernel
def _best_shift(
    signs: Words, masks: Words, bits: NDArray[np.float32], blocks: Words
) -> NDArray[np.float32]:
    scores = np.zeros(len(blocks) // SKETCH_WORDS, np.float32)
    for first in range(0, len(scores), BLOCK):
        block, best = blocks[first * SKETCH_WORDS :], scores[first:]
        for shift in range(len(bits)):
            sign, mask = signs[shift * SKETCH_WORDS :], masks[shift * SKETCH_WORDS :]
            compared, scale = bits[shift], np.float32(1) / (bits[shift] + np.float32(DOUBT))
            for lane in range(BLOCK):
                differ = 0
                for word in range(SKETCH_WORDS):
                    differ += count_ones((block[word * BLOCK + lane] ^ sign[word]) & mask[word])
                best[lane] = max(best[lane], (compared - np.float32(2 * differ)) * scale)
    return scores
