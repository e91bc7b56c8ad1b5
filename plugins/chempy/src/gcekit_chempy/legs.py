"""Plans the runs that give a set of times, and packs the channels' bases for them.

Even steps make a run a convolution, but early times need shorter steps than late ones. So a track is pieced
together from legs: each runs from 0 to its own end, and serves the times in the later part of that span.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from gcekit import Array, Values
from gcekit.arrays import batch_size
from gcekit_chempy.kernel import GROUP
from gcekit_stellar import Response

_MOST_STEPS = 2000
_FEW = 8
_LONG = 9.6
"""Gyr. A longer leg takes more steps, in proportion."""
_EARLIEST = 1e-3
"""Gyr. No star has died by then."""


@dataclass(frozen=True)
class Leg:
    end: float
    steps: int
    outputs: Array
    """The positions, among the wanted times, of those that it serves."""


def plan(times: Array, steps: int, longest_step: float) -> Iterator[Leg]:
    """A few times get legs that end on them. Whole tracks share one ladder of legs, and so its bases."""
    left, end = np.ones(len(times), bool), times.max()
    while left.any():
        span = 3 if end > 1 else 8  # the first Gyr has fewer features
        outputs = np.flatnonzero(left & (times >= (end / span if end > _EARLIEST else 0)))
        left[outputs] = False
        if len(outputs):
            reach = 3 if len(times) > _FEW else min(end / times[outputs].min(), 3)
            wanted = max(steps * reach ** math.log(2, 3), steps * end / _LONG, end / longest_step)
            yield Leg(float(end), min(math.ceil(wanted - 1e-6), _MOST_STEPS), outputs)
        end = end / span if len(times) > _FEW else times[left].max(initial=0)


def stencil(leg: Leg, times: Array, derivative: bool = False) -> tuple[Array, Array]:
    """For cubic interpolation between step edges: the first of the four edges, and their weights."""
    position = times / leg.end * leg.steps
    first = np.clip(np.ceil(position - 1e-9).astype(np.intp) - 2, 0, leg.steps - 3)
    powers = np.vander(position - first, 4, increasing=True)
    if derivative:
        powers = np.roll(powers, 1, axis=1) * np.arange(4) * leg.steps / leg.end
    return first, powers @ np.linalg.inv(np.vander(np.arange(4.0), increasing=True))


@dataclass(frozen=True)
class Packed:
    """Bases without their zeros: most terms, being a narrow range of mass, act at only a few ages."""

    basis: Array
    bands: Array
    columns: list[tuple[slice, Callable[[Values], Array]]]
    """Each response's place among the terms, and its weights."""

    def weights(self, values: Values) -> Array:
        weights = np.zeros((batch_size(values), GROUP * self.bands.shape[1]), np.float32)
        for columns, weigh in self.columns:
            if len(own := weigh(values)) > 1 or own.any():
                weights[:, columns] = own
        return weights


def _groups(response: Response) -> Iterator[tuple[int, Array]]:
    """The terms, `GROUP` at a time: the first age, and the basis from there on."""
    for start in range(0, response.basis.shape[1], GROUP):
        terms, first = response.basis[:, start : start + GROUP], 0
        if response.only_at is not None:
            ages = response.only_at[start : start + GROUP]
            first = ages.min()
            terms = terms * (ages[:, None] == np.arange(first, ages.max() + 1))[:, :, None]
        basis = np.zeros((len(terms), GROUP, *terms.shape[2:]), np.float32)
        basis[:, : terms.shape[1]] = terms
        yield first, basis


def pack(responses: Iterable[Response]) -> Packed:
    """`responses` have the kernel's lanes as their last axis."""
    values: list[Array] = []
    bands, columns, offset = [], [], 0
    for response in responses:
        column = GROUP * len(values)
        columns.append((slice(column, column + response.basis.shape[1]), response.weights))
        for start, basis in _groups(response):
            size = np.einsum("ztaw,ztaw->za", basis, basis)
            acts, ages = size > 1e-18 * size.max(), np.arange(size.shape[1])  # above rounding errors
            first = acts.argmax(axis=1)
            last = np.where(acts.any(axis=1), len(ages) - acts[:, ::-1].argmax(axis=1), 0)
            inside = (ages >= first[:, None]) & (ages < last[:, None])
            values.append(basis[inside[:, None].repeat(GROUP, axis=1)].ravel())
            lengths = (last - first) * basis.shape[3] * GROUP
            bands.append(np.column_stack([start + first, start + last, offset + lengths.cumsum() - lengths]))
            offset += lengths.sum()
    room = np.empty(offset + 16, np.float32)
    flat = np.concatenate(values, out=room[-room.ctypes.data % 64 // 4 :][:offset])  # aligned to cache lines
    flat[np.abs(flat) < 1e-25] = 0  # denormal numbers are slow
    return Packed(flat, np.stack(bands, axis=1).astype(np.intp), columns)
