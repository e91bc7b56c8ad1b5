"""Lets any seeded sampler resume, by keeping the likelihood values that it has asked for.

Started again from the same seed, the sampler asks for the same points, and the journal answers until it runs
out. So the resumed run is the uninterrupted one, and none of the sampler's own state is stored.
"""

import struct
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np

from gcekit.arrays import Array, Values
from gcekit.errors import InputError
from gcekit.fit import Context
from gcekit.problem import Problem

FORMAT_VERSION = 1
FILE = "likelihood.journal"
_MARK = b"gcekit journal\n"
_HEADER = struct.Struct(f"<{len(_MARK)}sI")
_FLUSH_SECONDS = 0.5


class Journal(Problem):
    """A problem whose batches are recorded: each as its values, then a CRC-32 of its points and values."""

    def __init__(self, problem: Problem, file: BinaryIO | None) -> None:
        self.parameters, self.start = problem.parameters, problem.start
        self.calls = 0
        """Points asked for, from the journal or not."""
        self._problem, self._file = problem, file
        self._replaying, self._flushed = True, 0.0

    def log_likelihood(self, values: Values) -> Array:
        return self._problem.log_likelihood(values)

    def log_likelihood_at(self, z: Array) -> Array:
        first, self.calls = self.calls == 0, self.calls + len(z)
        if self._file is None:
            return self._problem.log_likelihood_at(z)
        # The first batch is computed in any case, which shows whether the likelihood's code has changed.
        computed = self._problem.log_likelihood_at(z) if first else None
        if self._replaying:
            position, stored = self._file.tell(), self._file.read(8 * len(z) + 4)
            values = stored[:-4] if computed is None else computed.astype("<f8").tobytes()
            if len(values) == 8 * len(z) and stored == _record(z, values):
                return np.frombuffer(values, "<f8").astype(float)
            self._file.truncate(self._file.seek(position))
            self._replaying = False
        if computed is None:
            computed = self._problem.log_likelihood_at(z)
        self._file.write(_record(z, computed.astype("<f8").tobytes()))
        if time.monotonic() > self._flushed + _FLUSH_SECONDS:
            self._file.flush()
            self._flushed = time.monotonic()
        return computed


def _record(z: Array, values: bytes) -> bytes:
    return values + zlib.crc32(values, zlib.crc32(z.tobytes())).to_bytes(4, "little")


@contextmanager
def journalled(problem: Problem, context: Context) -> Iterator[Journal]:
    """The problem with a journal in the context's checkpoint, if it has one. Damaged parts are redone."""
    if context.checkpoint is None:
        yield Journal(problem, None)
        return
    context.checkpoint.mkdir(parents=True, exist_ok=True)
    path = context.checkpoint / FILE
    path.touch()
    with path.open("r+b") as file:
        mark, version = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size, b"\0"))
        if mark == _MARK and version > FORMAT_VERSION:
            raise InputError(f"{path} has format {version}, from a newer gcekit. Upgrade to resume this run.")
        if (mark, version, file.tell()) != (_MARK, FORMAT_VERSION, _HEADER.size):
            file.truncate(file.seek(0))
            file.write(_HEADER.pack(_MARK, FORMAT_VERSION))
        yield Journal(problem, file)
