"""The first stage of a search: rank every template by its sketch, 512 bits of a coarser code."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fvdevice.vein.bits import Words, count_ones, kernel
from fvdevice.vein.code import CODE_WORDS, COLUMNS
from fvdevice.vein.template import SKETCH_WORDS, Template, as_words

# A sketch has a word for each of 32 columns: 16 rows, by two directions there and two columns on.
# A probe needs them all, to slide by single columns. The gallery keeps every fourth.
KEPT = slice(1, None, 4)
WORDS = SKETCH_WORDS // 4
# Sketches lie in blocks, word by word, so that one vector instruction compares eight of them.
BLOCK = 256
MAX_ROLL, MAX_SLIDE = 8, 5
OVERLAP_PENALTY = 150


def new_blocks(count: int) -> Words:
    return np.zeros((count, WORDS, BLOCK), np.uint64)


def sketch_of(template: Template) -> Words:
    """The words that the gallery keeps."""
    return np.frombuffer(template.data, np.uint64, SKETCH_WORDS, 8 * CODE_WORDS)[KEPT]


def likeness(probe: Template, pages: Iterable[Words]) -> NDArray[np.float32]:
    """A rough score for each place in each page of blocks."""
    words = as_words([probe])[0]
    # Two rows of two bits in the code's mask are one row of four in the sketch.
    valid = words[2 * COLUMNS : CODE_WORDS : 2]
    sketch = np.stack([words[CODE_WORDS:-1], valid & np.append(valid[2:], np.zeros(2, np.uint64))])
    rolls = 4 * np.arange(-MAX_ROLL, MAX_ROLL + 1)[:, None]
    up, down = np.maximum(rolls, 0).astype(np.uint64), np.maximum(-rolls, 0).astype(np.uint64)
    moved = np.zeros((2, len(rolls), SKETCH_WORDS + 2 * MAX_SLIDE), np.uint64)
    moved[..., MAX_SLIDE:-MAX_SLIDE] = sketch[:, None] << up >> down
    windows = np.lib.stride_tricks.sliding_window_view(moved, SKETCH_WORDS, axis=2)
    signs, masks = windows[..., KEPT].reshape(2, -1, WORDS)
    bits = np.bitwise_count(masks).sum(axis=1, dtype=np.float32)
    return np.concatenate(
        [_best_shift(signs.ravel(), masks.ravel(), bits, p.ravel()) for p in pages]
    )


@kernel
def _best_shift(
    signs: Words, masks: Words, bits: NDArray[np.float32], blocks: Words
) -> NDArray[np.float32]:
    scores = np.zeros(len(blocks) // WORDS, np.float32)
    for first in range(0, len(scores), BLOCK):
        block, best = blocks[first * WORDS :], scores[first:]
        for shift in range(len(bits)):
            sign, mask = signs[shift * WORDS :], masks[shift * WORDS :]
            compared = bits[shift]
            scale = np.float32(1) / (compared + np.float32(OVERLAP_PENALTY))
            for lane in range(BLOCK):
                differ = 0
                for word in range(WORDS):
                    differ += count_ones((block[word * BLOCK + lane] ^ sign[word]) & mask[word])
                best[lane] = max(best[lane], (compared - np.float32(2 * differ)) * scale)
    return scores
