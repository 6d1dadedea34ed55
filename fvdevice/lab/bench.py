"""Runs methods over a data set on every core: each step once a picture, each pair once."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import combinations_with_replacement, product
from typing import Any, Protocol, TypeVar

import numpy as np

from fvdevice.errors import BadInput
from fvdevice.lab.arrays import Floats, Grey
from fvdevice.lab.dataset import Dataset
from fvdevice.lab.method import Method, Steps
from fvdevice.vein.pictures import Tip, read_picture, tip_to_right

A = TypeVar("A")
B = TypeVar("B")

# Pictures a side in one piece of the score matrix: their templates stay in the processor's cache.
TILE = 128


class Progress(Protocol):
    def __call__(self, task: str, done: int, total: int) -> None: ...


@dataclass(frozen=True)
class Extraction:
    """What some steps made of one picture: a template, or else a failure."""

    template: Any = None
    failure: BadInput | None = None
    cpu_s: float = 0.0

    def then(self, step: Callable[[Any], Any]) -> "Extraction":
        if self.failure:
            return self
        start = time.thread_time()
        try:
            made = step(self.template)
        except BadInput as error:
            # A copy, since the original's traceback would keep the picture in memory.
            return Extraction(failure=BadInput(error.reason, error.message))
        return Extraction(made, cpu_s=self.cpu_s + time.thread_time() - start)


@dataclass(frozen=True)
class Bench:
    dataset: Dataset
    tip: Tip = "right"
    progress: Progress = lambda task, done, total: None

    def extract(
        self, chains: Iterable[Steps], disturb: Callable[[Grey, int], Grey] | None = None
    ) -> dict[Steps, list[Extraction]]:
        """Each chain's result for every picture. `disturb` is given a picture and its number."""
        wanted = list(dict.fromkeys(chains))

        def one_picture(index: int) -> list[Extraction]:
            read = Extraction(self.dataset.folder / self.dataset.paths[index]).then(read_picture)
            read = read.then(lambda picture: tip_to_right(picture, self.tip))
            if disturb:
                read = read.then(lambda picture: disturb(picture, index))
            done: dict[Steps, Extraction] = {(): Extraction(read.template, read.failure)}
            for chain in wanted:
                for length, step in enumerate(chain):
                    if chain[: length + 1] not in done:
                        done[chain[: length + 1]] = done[chain[:length]].then(step)
            return [done[chain] for chain in wanted]

        rows = list(self._each("Extracting", one_picture, range(len(self.dataset.paths))))
        return {chain: [row[column] for row in rows] for column, chain in enumerate(wanted)}

    def compare(
        self, method: Method, probes: list[Extraction], references: list[Extraction]
    ) -> tuple[Floats, float | None]:
        """The (probes, references) scores, NaN without a template, and CPU seconds a pair."""
        scores = np.full((len(probes), len(references)), np.nan, np.float32)
        rows, columns, mirrored = _tiles(probes), _tiles(references), probes is references
        if not (rows and columns):
            return scores, None

        def one_tile(tile: tuple[list[int], list[int]]) -> float:
            down, along = tile
            start = time.thread_time()
            block = method.scores(
                [probes[i].template for i in down], [references[j].template for j in along]
            )
            cpu_s = time.thread_time() - start
            if mirrored:
                if down is along:
                    block = np.triu(block) + np.triu(block, 1).T
                scores[np.ix_(along, down)] = block.T
            scores[np.ix_(down, along)] = block
            return cpu_s

        one_tile((rows[0][:1], columns[0][:1]))  # loads compiled code before any clock runs
        tiles = list(combinations_with_replacement(rows, 2) if mirrored else product(rows, columns))
        cpu_s = sum(self._each(f"Comparing by {method.name}", one_tile, tiles))
        return scores, cpu_s / sum(len(down) * len(along) for down, along in tiles)

    def _each(self, task: str, work: Callable[[A], B], items: Sequence[A]) -> Iterator[B]:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            for done, result in enumerate(pool.map(work, items), 1):
                self.progress(task, done, len(items))
                yield result


def _tiles(extractions: list[Extraction]) -> list[list[int]]:
    usable = [index for index, made in enumerate(extractions) if not made.failure]
    return [usable[start : start + TILE] for start in range(0, len(usable), TILE)]
