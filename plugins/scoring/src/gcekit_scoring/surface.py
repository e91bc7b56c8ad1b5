"""A smooth interpolant of ln L over the shared parameters, so that any sampler can afford many stars."""

import numpy as np
from scipy.interpolate import RBFInterpolator

from gcekit import Array
from gcekit.sampling.newton import monomials


def coefficients(dimensions: int) -> int:
    """Those of a quadratic."""
    return (dimensions + 1) * (dimensions + 2) // 2


class Surface:
    """A concave quadratic through exact values, plus a polyharmonic spline through what it leaves.

    Points count for less the greater their `depth` below the peak of ln(posterior). The spline is bounded,
    and beyond the points the surface falls away, so it cannot invent a peak where nothing was computed.
    """

    def __init__(self, points: Array, values: Array, depth: Array) -> None:
        dimensions = points.shape[1]
        enough = np.sort(depth)[: coefficients(dimensions) + dimensions][-1]
        slack = 1 + (depth / max(dimensions / 2 + 3, enough / 2)) ** 2
        near = slack < 100
        points, values, slack = points[near], values[near], slack[near]
        self._centre = np.average(points, axis=0, weights=slack**-2)
        scatter = np.atleast_2d(np.cov(points.T, aweights=slack**-2))
        self._whiten = np.linalg.inv(np.linalg.cholesky(scatter)).T
        white = (points - self._centre) @ self._whiten
        self._reach = max(np.linalg.norm(white[slack < 5], axis=1).max(), np.sqrt(dimensions) + 3)
        self._fit_quadratic(white, values, slack)
        left = values - self._quadratic(white)
        self._bound = 1.5 * np.abs(left[slack < 5]).max()
        self._spline = RBFInterpolator(white, left, kernel="quintic", degree=2, smoothing=1e-2 * slack**5)

    def _fit_quadratic(self, white: Array, values: Array, slack: Array) -> None:
        def fitted(columns: Array, target: Array) -> Array:
            return np.linalg.lstsq(columns / slack[:, None] ** 1.5, target / slack**1.5, rcond=1e-9)[0]

        dimensions, terms = white.shape[1], monomials(white)
        linear = terms[:, : 1 + dimensions]
        upper = np.zeros((dimensions, dimensions))
        upper[np.triu_indices(dimensions)] = fitted(terms, values - values.max())[1 + dimensions :]
        sizes, axes = np.linalg.eigh((upper + upper.T) / 2)
        self._curvature = (axes * np.minimum(sizes, 0)) @ axes.T
        self._linear = fitted(linear, values - np.einsum("ij,ij->i", white @ self._curvature, white))

    def _quadratic(self, white: Array) -> Array:
        return self._linear[0] + np.einsum("ij,ij->i", self._linear[1:] + white @ self._curvature, white)

    def __call__(self, points: Array) -> Array:
        white = (points - self._centre) @ self._whiten
        radius = np.maximum(np.linalg.norm(white, axis=1), self._reach)
        white *= (self._reach / radius)[:, None]
        detail = np.clip(self._spline(white), -self._bound, self._bound)
        return self._quadratic(white) + detail - 0.5 * (radius**2 - self._reach**2)
