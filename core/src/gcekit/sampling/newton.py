"""Newton's method for a posterior that is costly or slightly rough, where the prior is a unit normal.

Its differences span about a standard deviation, so it takes few points and sees through noise.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from gcekit.arrays import Array
from gcekit.errors import ConvergenceError
from gcekit.problem import Gaussian

_CLIFF = 200
"""An impossible point counts as this far below the centre."""
_SHARES = (1.0, 0.5, 0.2, 0.05)


@cache
def stencil(count: int) -> Array:
    """Just enough points to fix a quadratic; the first is the origin."""
    axes, (first, second) = np.eye(count), np.triu_indices(count, 1)
    return np.vstack([np.zeros(count), axes, -axes, axes[first] + axes[second]])


def monomials(x: Array) -> Array:
    """1, each coordinate and each product of two, for points (point, coordinate)."""
    first, second = np.triu_indices(x.shape[1])
    return np.hstack([np.ones((len(x), 1)), x, x[:, first] * x[:, second]])


@cache
def to_coefficients(count: int) -> Array:
    """Takes values on the stencil to the coefficients of `monomials`."""
    return np.linalg.inv(monomials(stencil(count)))


def bounded(precision: Array) -> Array:
    """No wider than the prior, and still invertible beside a cliff."""
    sizes, axes = np.linalg.eigh(precision)
    return (axes * sizes.clip(1, 1e10)) @ axes.T


def _differences(
    height: Callable[[Array], Array], z: Array, root: Array, central: bool
) -> tuple[float, Array, Array]:
    """The height at z, and its slope and curvature along the columns of `root`."""
    count, (first, second) = len(z), np.triu_indices(len(z), 1)
    points = stencil(count)
    mirrored = -points[1 + 2 * count :] if central else points[:0]
    top, *others = height(z + np.vstack([points, mirrored]) @ root.T)
    if not np.isfinite(top):
        raise ConvergenceError("The data are impossible where the search for the peak starts.")
    ahead, behind, pairs, opposite = np.split(
        np.minimum(top - np.array(others), _CLIFF), np.cumsum([count, count, len(first)])
    )
    mixed = pairs - ahead[first] - ahead[second]
    if central:
        mixed = (mixed + opposite - behind[first] - behind[second]) / 2
    fall = np.diag(ahead + behind)
    fall[first, second] = fall[second, first] = mixed
    return float(top), (behind - ahead) / 2, fall


def newton(
    height: Callable[[Array], Array],
    start: Gaussian,
    *,
    rounds: int = 40,
    skewed: bool = False,
    reached: Callable[[Array], None] = lambda z: None,
) -> tuple[Gaussian, float, bool]:
    """The peak's shape, its height, and whether the search settled there within the rounds.

    `height` gives ln(posterior) at points (point, parameter). A `skewed` peak takes twice the points,
    and nearer ones. `reached` hears where each round starts.
    """
    z, covariance, count = start.mean, start.covariance, len(start.mean)
    if not count:
        return start, float(height(z[None])[0]), True
    span = 0.6 if skewed else 1.0
    for _ in range(rounds):
        reached(z)
        root = span * np.linalg.cholesky(covariance)
        top, rise, fall = _differences(height, z, root, skewed)
        sizes, axes = np.linalg.eigh(fall)
        scaled = root @ axes / np.sqrt(np.maximum(np.abs(sizes), 0.1 * span**2))
        covariance = np.linalg.inv(bounded(np.linalg.inv(scaled @ scaled.T)))
        slope = np.linalg.solve(root.T, rise)
        step = covariance @ slope
        gain = float(step @ slope) / 2
        if gain > 0.005:
            step /= max(float(np.linalg.norm(step)), 1)
            trials = ((share * step, height(z[None] + share * step)[0] - top) for share in _SHARES)
            step, gain = next((trial for trial in trials if trial[1] > 0), (0 * step, 0.0))
        z, top = z + step, top + gain
        spanned_well = 0.1 * span**2 < np.abs(np.diag(fall)).min() and np.diag(fall).max() < 2
        if gain < 0.05 and spanned_well:
            return Gaussian(z, covariance), float(top), True
    return Gaussian(z, covariance), float(top), False
