"""The posterior's peak, as a start for samplers."""

from collections.abc import Callable
from functools import partial

import numpy as np

from gcekit import Array, Gaussian
from gcekit.sampling.newton import newton
from gcekit.sampling.peaks import log_posterior

_SCAN = np.linspace(-3, 3, 13)


def find_peak(
    log_likelihood: Callable[[Array], Array], size: int, reached: Callable[[Array], None]
) -> tuple[Array, Gaussian | None]:
    """The highest point found and, if the search settled there, the posterior's shape around it.

    It scans each axis, and then climbs by Newton's method, telling `reached` of each point. That suits a
    likelihood which is rough at the level of 0.01, from single precision and from tracks that end.
    """
    height, z = partial(log_posterior, log_likelihood), np.zeros(size)
    for axis in [*reversed(range(size)), *range(size)]:
        points = np.where(np.arange(size) == axis, _SCAN[:, None], z)
        z = points[height(points).argmax()]
    shape, _, settled = newton(height, Gaussian(z, 0.01 * np.eye(size)), skewed=True, reached=reached)
    return shape.mean, shape if settled else None
