"""What the compiled kernels share."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

Words = NDArray[np.uint64]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use, keep the result on disk, and run without the GIL.

    Numba does not notice a change to a kernel that another file's kernel calls. After editing one,
    delete the `.nbi` files in `__pycache__`.
    """
    return cast(_Function, njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: _Function) -> _Function:
    """Compile into each kernel that calls it, where its loops' lengths are known."""
    return cast(_Function, njit(inline="always")(function))


def _count_ones(context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, words: builder.ctpop(words[0])


count_ones: Callable[[Any], int] = intrinsic(_count_ones)
"""The set bits of a 64-bit word, inside a kernel. Loops over it become vector instructions."""


def pack_columns(bits: NDArray[np.bool_]) -> Words:
    """(channels, rows, columns) bits, 64 to a column, as one word a column.

    A row's channels lie side by side, so that a shift of the word moves whole rows.
    """
    return np.packbits(bits.transpose(2, 1, 0).ravel(), bitorder="little").view(np.uint64)
