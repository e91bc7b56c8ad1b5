"""The unit cube in which nested sampling works."""

import numpy as np
from scipy.special import ndtri

from gcekit import Array, Problem
from gcekit.sampling.peaks import log_prior

_WIDENING = 2.0
_REACH = 10.0
"""Prior standard deviations from the start beyond which a point has no weight, and could overflow a model."""


class Cube:
    """The prior's cube or, where the problem has a `start`, that of a wide distribution around it.

    That distribution is Student's with two degrees of freedom along each axis, and the likelihood is
    multiplied by the prior's ratio to it. The posterior and evidence stay the same, and the ratio is bounded.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        if problem.start is not None:
            self._root = _WIDENING * np.linalg.cholesky(problem.start.covariance)

    def to_normal(self, cube: Array) -> tuple[Array, Array]:
        """Points where the prior is a unit normal, and ln(prior / the cube's density) there."""
        cube = np.clip(cube, 1e-16, 1 - 1e-16)
        if self._problem.start is None:
            return ndtri(cube), np.zeros(len(cube))
        student = (2 * cube - 1) / np.sqrt(2 * cube * (1 - cube))
        z = self._problem.start.mean + student @ self._root.T
        log_density = -1.5 * np.log(2 + student**2).sum(axis=1) - np.log(np.diag(self._root)).sum()
        return z, log_prior(z) - log_density

    def log_likelihood(self, cube: Array) -> Array:
        z, log_ratio = self.to_normal(cube)
        if (start := self._problem.start) is not None:
            z = z.clip(start.mean - _REACH, start.mean + _REACH)
        return self._problem.log_likelihood_at(z) + log_ratio
