"""What a process remembers of the runs that it records, so that it stores each model once."""

import threading
from collections import OrderedDict

import numpy as np

from sratlas_core.arrays import F64, I64, U64
from sratlas_service.runs.generations import place

NOWHERE = np.iinfo(np.int64).min
_BYTES, _RUNS = 2**26, 1024
"""How much is remembered of all runs but the latest. That is about four million models. What is
forgotten is read from the files again when it is needed."""


class Remembered:
    """Where the models of one run are stored. Hold `lock` to use it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.target: F64 | None = None
        """The run's y, for calls that leave it out. It is never written to disk."""
        self.generations: set[int] = set()
        """Those whose models are known here."""
        # Sorted keys with their places, in parts that halve in size, so that adding is cheap.
        self._parts: list[tuple[U64, I64]] = []

    @property
    def nbytes(self) -> int:
        target = 0 if self.target is None else self.target.nbytes
        return target + sum(2 * keys.nbytes for keys, _ in list(self._parts))

    def add(self, generation: int, individuals: I64, keys: U64) -> None:
        self.generations.add(generation)
        keys, places = keys[keys > 0], place(generation, individuals[keys > 0])
        while self._parts and len(self._parts[-1][0]) < 2 * len(keys):
            earlier = self._parts.pop()
            keys, places = np.append(earlier[0], keys), np.append(earlier[1], places)
        if len(keys):
            order = np.argsort(keys, stable=True)
            self._parts.append((keys[order], places[order]))

    def find(self, keys: U64) -> I64:
        """Return the place of each model, or `NOWHERE`."""
        found = np.full(len(keys), NOWHERE)
        for known, places in self._parts:
            at = np.minimum(known.searchsorted(keys), len(known) - 1)
            found = np.where(known[at] == keys, places[at], found)
        return found


class Memory:
    """The `Remembered` of the runs that were recorded most recently."""

    def __init__(self) -> None:
        self._lock, self._runs = threading.Lock(), OrderedDict[str, Remembered]()

    def largest(self) -> int:
        """Return the most bytes that are remembered of one run."""
        with self._lock:
            return max((run.nbytes for run in self._runs.values()), default=0)

    def of(self, nonce: str) -> Remembered:
        with self._lock:
            found = self._runs.pop(nonce, None) or Remembered()
            total = sum(run.nbytes for run in self._runs.values())
            while self._runs and (total > _BYTES or len(self._runs) > _RUNS):
                total -= self._runs.popitem(last=False)[1].nbytes
            self._runs[nonce] = found
            return found
