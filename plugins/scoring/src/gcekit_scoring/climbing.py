"""Finds the peak of a sum over stars in few evaluations."""

from collections.abc import Callable

import numpy as np

from gcekit import Array, Gaussian
from gcekit.sampling.newton import bounded
from gcekit.sampling.peaks import bfgs_update

Terms = Callable[[Array], Array]
"""A point → ln L of each star, followed by one entry for all else in ln(posterior)."""

_PROBE = 0.1
"""The step of a finite difference, in posterior standard deviations."""


def climb(terms: Terms, z: Array, covariance: Array | None = None) -> Gaussian:
    """A quasi-Newton ascent. The scatter of the stars' gradients gives its first estimate of the curvature.

    Differences are taken along a Cholesky factor, so later parameters move without the earlier ones.
    """
    identity = np.eye(len(z))
    if not len(z):
        return Gaussian(z, identity)
    here, last = terms(z), None
    precision = np.linalg.inv(1e-3 * identity if covariance is None else covariance)
    for iteration in range(60):
        root = _PROBE * np.linalg.cholesky(np.linalg.inv(precision))
        changes = np.array([terms(z + step) - here for step in root.T[::-1]])[::-1]
        scores = np.linalg.solve(root.T, np.where(np.isfinite(changes), changes, 0))
        gradient = scores.sum(axis=1)
        if iteration % 8 == 0 and (covariance is None or iteration):
            centred = scores[:, :-1] - scores[:, :-1].mean(axis=1, keepdims=True)
            precision = bounded(centred @ centred.T + identity)
        elif last is not None:
            shape = bfgs_update(
                np.linalg.inv(precision)[None], (z - last[0])[None], (last[1] - gradient)[None]
            )
            precision = bounded(np.linalg.inv(shape[0]))
        step = np.linalg.solve(precision, gradient)
        if gradient @ step < 0.05:
            break
        step, there = _line_search(terms, z, step / max(np.linalg.norm(step), 1), here, gradient)
        gain = there.sum() - here.sum()
        last, z, here = (z, gradient), z + step, there
        if gain < 0.02:
            break
    return Gaussian(z, np.linalg.inv(precision))


def _line_search(terms: Terms, z: Array, step: Array, here: Array, gradient: Array) -> tuple[Array, Array]:
    there = terms(z + step)
    for _ in range(6):
        if there.sum() > here.sum():
            break
        step = step / 3
        there = terms(z + step)
    else:
        return 0 * step, here
    while there.sum() - here.sum() > 0.7 * gradient @ step and np.linalg.norm(step) < 1:
        further = terms(z + 2.5 * step)
        if not further.sum() > there.sum():
            break
        step, there = 2.5 * step, further
    return step, there
