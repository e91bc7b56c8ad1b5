"""Finds the peaks of a posterior, in the space where the prior is a unit normal."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gcekit.arrays import Array
from gcekit.problem import Gaussian
from gcekit.sampling.target import LogLikelihood

_STEP_LENGTHS = np.array([2.5, 1.0, 0.3, 0.05, 0.003])
_NUDGE = 1e-3
"""The step of finite differences, in units of a climber's present scale."""


@dataclass(frozen=True)
class Peak:
    shape: Gaussian
    height: float
    """`log_posterior` at its top."""

    @property
    def log_mass(self) -> float:
        """Laplace's approximation of its evidence."""
        return self.height + 0.5 * float(np.linalg.slogdet(2 * math.pi * self.shape.covariance)[1])


def log_prior(z: Array) -> Array:
    return -0.5 * (np.einsum("...i,...i->...", z, z) + z.shape[-1] * math.log(2 * math.pi))


def log_posterior(log_likelihood: LogLikelihood, z: Array) -> Array:
    """ln(prior × likelihood) for points of any leading shape, in one call."""
    return log_likelihood(z.reshape(-1, z.shape[-1])).reshape(z.shape[:-1]) + log_prior(z)


def climb(
    log_likelihood: LogLikelihood,
    starts: Array,
    *,
    covariance: Array | None = None,
    known: Callable[[Array, Array], Array] | None = None,
) -> list[Peak]:
    """Climb from each possible start by BFGS, with all climbers in one batch; the highest peak comes first.

    `covariance` is a guess of the posterior's. A climber is dropped once `known(z, height)` holds for it.
    """
    z, heights = starts.copy(), log_posterior(log_likelihood, starts)
    count, dimensions = z.shape
    shapes = np.tile(np.eye(dimensions) if covariance is None else covariance, (count, 1, 1))
    slopes, steps = np.zeros_like(z), np.zeros_like(z)
    kept = np.isfinite(heights)
    failures = np.where(kept, 0, 2)
    for _ in range(20 + 5 * dimensions):
        if not len(rows := np.flatnonzero(failures < 2)):
            break
        slope = _slopes(log_likelihood, z[rows], heights[rows], shapes[rows])
        shapes[rows] = bfgs_update(shapes[rows], steps[rows], slopes[rows] - slope)
        slopes[rows] = slope
        direction = np.einsum("nij,nj->ni", shapes[rows], slope)
        direction /= np.maximum(np.linalg.norm(direction, axis=1, keepdims=True), 1)
        direction *= np.where(failures[rows, None] > 0, 0.02, 1)
        tried = _STEP_LENGTHS[:, None, None] * direction
        reached = log_posterior(log_likelihood, z[rows] + tried)
        gain = np.maximum(reached.max(axis=0) - heights[rows], 0)
        steps[rows] = tried[reached.argmax(axis=0), np.arange(len(rows))] * (gain > 0)[:, None]
        z[rows] += steps[rows]
        heights[rows] += gain
        failures[rows] = np.where(gain < 0.01, failures[rows] + 1, 0)
        if known is not None:
            dropped = rows[known(z[rows], heights[rows])]
            kept[dropped], failures[dropped] = False, 2
    order = [row for row in np.argsort(-heights) if kept[row]]
    return [
        _measured(log_likelihood, z[row], heights[row], shapes[row])
        for row in _distinct(log_likelihood, z, heights, order)
    ]


def _slopes(log_likelihood: LogLikelihood, z: Array, heights: Array, shapes: Array) -> Array:
    nudges = _NUDGE * np.sqrt(np.diagonal(shapes, axis1=1, axis2=2)).clip(max=0.1)
    rise = log_posterior(log_likelihood, z[:, None] + nudges[:, None] * np.eye(z.shape[1])) - heights[:, None]
    return np.where(np.isfinite(rise), rise, 0) / nudges


def bfgs_update(shapes: Array, steps: Array, changes: Array) -> Array:
    """Update a batch of inverse curvatures, wherever the slope's fall along the step shows a peak."""
    overlap = np.einsum("ni,ni->n", steps, changes)
    usable = overlap > 1e-6 * np.linalg.norm(steps, axis=1) * np.linalg.norm(changes, axis=1)
    scaled = steps * np.divide(1, overlap, where=usable, out=np.zeros_like(overlap))[:, None]
    turn = np.eye(steps.shape[1]) - scaled[:, :, None] * changes[:, None]
    return turn @ shapes @ turn.mT + scaled[:, :, None] * steps[:, None]


def _distinct(log_likelihood: LogLikelihood, z: Array, heights: Array, order: list[int]) -> list[int]:
    """The rows that a valley parts from every higher one."""
    found = []
    while order:
        top, *order = order
        found.append(top)
        if order:
            between = z[top] + np.array([0.25, 0.5, 0.75])[:, None, None] * (z[order] - z[top])
            parted = log_posterior(log_likelihood, between).min(axis=0) < heights[order] - 1
            order = [row for row, apart in zip(order, parted, strict=True) if apart]
    return found


def _measured(log_likelihood: LogLikelihood, top: Array, height: float, guess: Array) -> Peak:
    """A peak whose width along each axis of `guess` is where its gentler side has fallen by about a half."""
    axes, variances, _ = np.linalg.svd(guess)
    lengths = np.sqrt(variances).clip(1e-9, 1)
    for _ in range(3):
        sides = log_posterior(log_likelihood, top + np.array([axes.T, -axes.T]) * lengths[:, None])
        fall = height - np.where(np.isfinite(sides).all(axis=0), sides.mean(axis=0), sides.max(axis=0))
        lengths = np.minimum(lengths / np.sqrt(2 * fall.clip(0.01, 200)), 1)
    lengths = lengths.clip(min=1e-6 * lengths.max())
    return Peak(Gaussian(top, (axes * lengths**2) @ axes.T), float(height))


def beyond_valleys(log_likelihood: LogLikelihood, z: Array, heights: Array, top: Array, most: int) -> Array:
    """The highest `most` of the points `z` from which the way to `top` starts downhill."""
    downhill = log_posterior(log_likelihood, z + 0.08 * (top - z)) < heights
    return z[downhill][np.argsort(-heights[downhill])[:most]]
