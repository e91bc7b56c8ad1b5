"""What samplers that walk share: points to start from, and an independent check of where they have been."""

import math
from collections.abc import Callable

import numpy as np

from gcekit.arrays import Array, effective_size, normalised
from gcekit.errors import ConvergenceError
from gcekit.fit import Fit
from gcekit.problem import Problem

_MOST_TRIES = 1_000_000
_UNVISITED = 0.015
"""The share of the posterior that may lie beyond all of a sampler's draws, besides that due to chance."""


def possible_points(
    log_likelihood: Callable[[Array], Array], draw: Callable[[int], Array], count: int
) -> tuple[Array, Array, int]:
    """The first `count` drawn points at which the data are possible, their ln L, and the draws it took."""
    points, values, found, tries = [], [], 0, 0
    while found < count:
        if tries > _MOST_TRIES:
            raise ConvergenceError(f"The data are impossible under all but {found} of {tries:,} draws.")
        batch = draw(min(max(count, tries // 2), 100_000))
        value = log_likelihood(batch)
        rows = np.flatnonzero(np.isfinite(value))[: count - found]
        points.append(batch[rows])
        values.append(value[rows])
        found += len(rows)
        tries += int(rows[-1]) + 1 if found == count else len(batch)
    return np.concatenate(points), np.concatenate(values), tries


def disagreement(problem: Problem, z: Array, log_weights: Array, worth: float, reference: Fit) -> str | None:
    """A phrase on how draws that are `worth` so many independent ones differ from an importance sample."""
    weights = normalised(log_weights)
    noise = math.sqrt(1 / worth + 1 / effective_size(reference.log_weights))
    for parameter, own, other in zip(problem.parameters.free, z.T, reference.z.T, strict=True):
        order = np.argsort(np.concatenate([own, other]))
        gap = np.abs(np.cumsum(np.concatenate([weights, -reference.weights])[order])).max()
        visited = own[weights > 1e-3 / len(weights)]
        beyond = reference.weights[(other < visited.min()) | (other > visited.max())].sum()
        if beyond > _UNVISITED + 8 / worth:
            return f"{beyond:.0%} of the posterior lies at values of {parameter.name} that it never reached"
        if gap > 0.02 + 2 * noise:
            return f"its cumulative distribution of {parameter.name} is off by {gap:.2f}"
    return None
