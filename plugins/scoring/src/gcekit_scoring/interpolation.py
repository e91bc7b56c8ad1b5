"""Adds exact values of ln L across the posterior until a surface through them predicts fresh ones."""

import math
from collections.abc import Callable

import numpy as np

from gcekit import Array, Context, Gaussian, Problem, Values
from gcekit.arrays import resample, sobol_normal
from gcekit.sampling.importance import importance_fit
from gcekit.sampling.mixture import moments
from gcekit.sampling.peaks import log_prior
from gcekit_scoring.search import TOLERANCE, Peak, Posterior
from gcekit_scoring.surface import Surface, coefficients

_PROBED_TRACKS, _PROBES = 12, 32
_HOPELESS = 2.0
"""An error of ln L that a smooth posterior soon falls below, and one with a cliff does not."""
_NOTICEABLE = 0.7
"""A surface misses a point if it is this much too low there."""


class _Interpolated(Problem):
    """The problem with a surface through the exact values that are known so far."""

    def __init__(self, exact: Posterior, start: Gaussian) -> None:
        self.exact, self.parameters, self.start = exact, exact.problem.parameters, start
        self._likelihood, stars = exact.problem.likelihood, exact.problem.stars
        self._count = len(stars)
        typical = np.array([np.median(e[e > 0]) if (e > 0).any() else 0.05 for e in stars.errors.T])
        errors = self._likelihood.error_parameters(stars.ratios)
        self._floors = {name: typical[list(ratios)].min() for name, ratios in errors.items()}
        known = [(point, value) for point, value in exact.evaluated.values() if np.isfinite(value)]
        points = {name: np.concatenate([point[name] for point, _ in known]) for name in self.parameters}
        values = np.array([value for _, value in known])
        height = (
            values + self._hyperprior(points) - 0.5 * (self.parameters.to_normal(points) ** 2).sum(axis=1)
        )
        self._surface = Surface(self._coordinates(points), values, height.max() - height)

    def _hyperprior(self, values: Values) -> Array:
        return self._likelihood.log_hyperprior(values, self.parameters)

    def _coordinates(self, values: Values) -> Array:
        """The parameters, on the scales on which ln L is nearest to a quadratic."""
        columns = []
        for name in self.exact.costly:
            x = values[name]
            if name in self._floors:
                x = np.log(x**2 + self._floors[name] ** 2)
            elif name == "outlier_fraction":
                x = np.log(x + 1 / self._count)
            elif self.parameters[name].prior.prior in ("lognormal", "loguniform"):
                x = np.log(np.maximum(x, 1e-300))
            columns.append(x)
        return np.column_stack(columns)

    def log_likelihood(self, values: Values) -> Array:
        return self._surface(self._coordinates(values)) + self._hyperprior(values)


def _evaluate(exact: Posterior, z: Array) -> tuple[Array, Array]:
    """The points as they were evaluated, and ln(posterior). With many error parameters, several points
    take the same parameters of the model, and so share their tracks."""
    problem = exact.problem
    of_model = sum(parameter.name in problem.model.parameters for parameter in problem.parameters.free)
    repeats = max(min(z.shape[1] - of_model - 1, len(z) // (2 * coefficients(of_model))), 1)
    z = np.hstack([z[np.arange(len(z)) // repeats * repeats, :of_model], z[:, of_model:]])
    return z, exact.heights(z)


def _mismatch(predicted: Array, exact: Array) -> float:
    """The root mean square error, in which points count for less once they are far down the posterior."""
    height = np.maximum(exact, predicted)
    weights = np.exp(np.minimum(height - np.median(height), 0))
    return math.sqrt(np.average(np.minimum(np.abs(exact - predicted), 10) ** 2, weights=weights))


def interpolate(
    exact: Posterior, peak: Peak, context: Context
) -> tuple[Callable[[Values], Array], Gaussian, float] | None:
    """ln L, roughly the posterior, and the previous surface's error at points that it had not seen.

    None if no surface fits.
    """
    rng, dimensions, start = context.rng("surface"), len(exact.costly), peak.gaussian
    tolerance = max(TOLERANCE, peak.shift) * math.sqrt(dimensions)
    size, error, least = coefficients(dimensions) + dimensions, math.inf, math.inf
    widening = 1 + 0.5 / math.sqrt(dimensions)
    _evaluate(
        exact,
        start.mean
        + sobol_normal(size, len(start.mean), rng) @ np.linalg.cholesky(start.covariance).T * widening,
    )
    while True:
        context.progress(f"{len(exact.evaluated)} exact evaluations")
        surface = _Interpolated(exact, start)
        fit = importance_fit(surface, rng, effective_samples=400)
        before, start = start, moments(fit.z, fit.weights)
        was, now = np.sqrt(np.diag(before.covariance)), np.sqrt(np.diag(start.covariance))
        if error < tolerance and (np.abs(start.mean - before.mean) < was).all() and (now < 1.5 * was).all():
            return surface.log_likelihood, start, error
        least = min(least, error)
        if len(exact.evaluated) > (500 + 15 * coefficients(dimensions)) / (3 if least > _HOPELESS else 1):
            return None
        rows = resample(fit.weights, max(size, len(exact.evaluated) // 4, 8), rng)
        z, height = _evaluate(exact, start.mean + widening * (fit.z[rows] - start.mean))
        error = _mismatch(surface.log_likelihood_at(z) - 0.5 * (z**2).sum(axis=1), height)


def missed_share(exact: Posterior, context: Context) -> float:
    """The part of the posterior that lies where the prepared problem's surface is clearly too low.

    A few stars can leave a far tail or a second peak in the error model's parameters. Those are cheap to
    change, so each of a few sets of tracks is tried with many, drawn from the posterior or from the prior.
    """
    problem, rng = exact.problem, context.rng("tails")
    fit = importance_fit(problem, rng, effective_samples=400)
    of_model = np.array([parameter.name in problem.model.parameters for parameter in problem.parameters.free])
    shape = moments(fit.z, fit.weights)
    width = np.minimum(1.3 * np.sqrt(np.diag(shape.covariance)), 1.3)
    unit = rng.standard_normal((_PROBED_TRACKS, _PROBES, len(width)))
    z = np.where(rng.random(unit.shape) < 0.5, 1.2 * unit, shape.mean + width * unit)
    z = np.where(of_model, z[:, :1], z).reshape(-1, len(width))
    each = np.exp(-0.5 * (z / 1.2) ** 2) / 1.2 + np.exp(-0.5 * ((z - shape.mean) / width) ** 2) / width
    log_drawn = np.log(each / math.sqrt(8 * math.pi)).sum(axis=1)
    truth = exact.heights(z) + 0.5 * (z**2).sum(axis=1)
    missed = truth > problem.log_likelihood_at(z) + _NOTICEABLE
    log_shares = (truth + log_prior(z) - log_drawn)[missed] - fit.log_evidence
    return float(np.exp(np.minimum(log_shares, 50)).sum() / len(z))
