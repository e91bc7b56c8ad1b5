"""Proposals for posteriors that are far from normal: a mixture, seen through fitted changes of variable."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import ndtr

from gcekit.arrays import Array, effective_size, log_sum_exp, quantiles, sobol_normal
from gcekit.sampling.mixture import PRIOR_SHARE, Mixture, component_cost, fit_mixture, moments, runs, thinned

_FITTED_POINTS = 6000
_BENDING_AXES = 8
"""How many of the widest axes the others may bend along."""


class Layer(Protocol):
    """A change of variable that brings a sample closer to normal."""

    @property
    def freedom(self) -> float:
        """The number of its fitted coefficients."""

    def forward(self, z: Array) -> tuple[Array, Array]:
        """The new points, and the logarithm of the Jacobian."""

    def backward(self, y: Array) -> Array: ...


@dataclass(frozen=True)
class Stretch:
    """Piecewise linear maps of single parameters, which undo their skew."""

    knots: dict[int, tuple[Array, Array]]
    """For each stretched column, matching old and new values."""

    @staticmethod
    def fit(z: Array, weights: Array, size: float) -> "Stretch":
        reach = min(0.4 * math.log(size) - 0.5, 2.5)  # no knot where there are too few points to place it
        levels = np.linspace(-reach, reach, int(np.clip(size**0.3, 4, 11)))
        knots = {}
        for column, old in enumerate(quantiles(z, weights, ndtr(levels)).T):
            if (np.diff(old) > 0).all():
                values = z[:, column]
                new, log_slope = _piecewise(values, old, levels)
                spread = weights @ (values - weights @ values) ** 2
                gain = weights @ (log_slope - 0.5 * new**2) + 0.5 * math.log(spread) + 0.5
                if gain > len(levels) / size + 0.003:
                    knots[column] = old, levels
        return Stretch(knots)

    @property
    def freedom(self) -> float:
        return sum(len(old) - 2 for old, _ in self.knots.values())

    def forward(self, z: Array) -> tuple[Array, Array]:
        y, log_jacobian = z.copy(), np.zeros(len(z))
        for column, (old, new) in self.knots.items():
            y[:, column], log_slope = _piecewise(z[:, column], old, new)
            log_jacobian += log_slope
        return y, log_jacobian

    def backward(self, y: Array) -> Array:
        return Stretch({column: (new, old) for column, (old, new) in self.knots.items()}).forward(y)[0]


def _piecewise(x: Array, old: Array, new: Array) -> tuple[Array, Array]:
    slopes, piece = np.diff(new) / np.diff(old), np.searchsorted(old[1:-1], x)
    return new[piece] + slopes[piece] * (x - old[piece]), np.log(slopes)[piece]


@dataclass(frozen=True)
class Straighten:
    """Takes from each principal axis a quadratic in the wider ones, which unbends a curved valley."""

    mean: Array
    axes: Array
    lengths: Array
    bends: dict[int, Array]
    """For each bent axis, the coefficients of `_monomials`."""
    freedom: float

    @staticmethod
    def fit(z: Array, weights: Array, size: float) -> "Straighten":
        normal = moments(z, weights)
        axes, variances, _ = np.linalg.svd(normal.covariance)
        white = (z - normal.mean) @ axes / np.sqrt(variances)
        monomials = _monomials(white[:, : min(_BENDING_AXES, z.shape[1] - 1)])
        gram, overlaps = (monomials.T * weights) @ monomials, (monomials.T * weights) @ white
        bends, freedom = {}, 0
        for axis in range(1, z.shape[1]):
            chosen, coefficients = _stepwise(gram, overlaps[:, axis], _count(min(axis, _BENDING_AXES)), size)
            if chosen:
                bends[axis], freedom = coefficients, freedom + 3 * chosen
        return Straighten(normal.mean, axes, np.sqrt(variances), bends, freedom)

    def forward(self, z: Array) -> tuple[Array, Array]:
        y = (z - self.mean) @ self.axes / self.lengths
        monomials = _monomials(y[:, :_BENDING_AXES])
        for axis, coefficients in self.bends.items():
            y[:, axis] -= monomials[:, : len(coefficients)] @ coefficients
        return y, np.full(len(z), -np.log(self.lengths).sum())

    def backward(self, y: Array) -> Array:
        white, monomials = y.copy(), np.empty((len(y), 0))
        for axis, coefficients in self.bends.items():
            if monomials.shape[1] < len(coefficients):
                monomials = _monomials(white[:, : min(axis, _BENDING_AXES)])
            white[:, axis] += monomials @ coefficients
        return self.mean + (white * self.lengths) @ self.axes.T


def _count(axes: int) -> int:
    return (axes + 1) * (axes + 2) // 2


def _monomials(x: Array) -> Array:
    """All products of up to two columns; those of the first n columns are the first `_count(n)`."""
    padded = np.vstack([np.ones(len(x)), np.clip(x.T, -5, 5)])  # no bending beyond the fitted points
    later, earlier = np.tril_indices(len(padded))
    return (padded[later] * padded[earlier]).T


def _stepwise(gram: Array, overlap: Array, count: int, size: float) -> tuple[int, Array]:
    """Regress a unit variable on those of the first `count` monomials that are clearly significant."""
    rest, left = gram[:count, :count].copy(), overlap[:count].copy()
    chosen: list[int] = []
    variance, best = 1.0, 0
    while True:
        chosen.append(best)
        pivot = rest[best] / rest[best, best]
        variance -= left[best] ** 2 / rest[best, best]
        left, rest = left - pivot * left[best], rest - np.outer(pivot, rest[best])
        gains = left**2 / np.maximum(np.diag(rest), 1e-6)
        best = int(np.argmax(gains))
        if gains[best] < max(variance, 1e-9) * (12 / size + 0.002):
            break
    coefficients = np.zeros(count)
    coefficients[chosen] = np.linalg.solve(gram[np.ix_(chosen, chosen)], overlap[chosen])
    return len(chosen) - 1, coefficients


@dataclass(frozen=True)
class Warped:
    """A mixture in the space that the `layers` lead to."""

    mixture: Mixture
    layers: tuple[Layer, ...] = ()

    def log_density(self, z: Array) -> Array:
        total = np.zeros(len(z))
        for layer in self.layers:
            z, log_jacobian = layer.forward(z)
            total += log_jacobian
        return total + self.mixture.log_density(z)

    def place(self, unit: Array, rng: np.random.Generator) -> Array:
        z = self.mixture.place(unit, rng)
        for layer in reversed(self.layers):
            z = layer.backward(z)
        return z


@dataclass(frozen=True)
class Proposal:
    """Densities with their shares."""

    parts: tuple[tuple[float, Warped | Mixture], ...]
    dimensions: int

    @staticmethod
    def of(mixture: Mixture) -> "Proposal":
        return Proposal(((1.0, mixture),), mixture.means.shape[1])

    def plus(self, share: float, other: Warped | Mixture) -> "Proposal":
        shrunk = tuple(((1 - share) * own, part) for own, part in self.parts)
        return Proposal((*shrunk, (share, other)), self.dimensions)

    def log_density(self, z: Array) -> Array:
        return log_sum_exp(np.array([math.log(share) + part.log_density(z) for share, part in self.parts]), 0)

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        unit = sobol_normal(size, self.dimensions, rng)
        cuts = runs(np.array([share for share, _ in self.parts]), size, rng)
        return np.vstack(
            [part.place(unit[rows], rng) for rows, (_, part) in zip(cuts, self.parts, strict=True)]
        )


def fit_proposal(z: Array, log_weights: Array, rng: np.random.Generator, most: int) -> Proposal:
    """A proposal with safe tails for weighted points: a plain mixture, unless layers clearly fit better."""
    size, dimensions = min(effective_size(log_weights), _FITTED_POINTS), z.shape[1]
    z, weights = thinned(z, log_weights, rng, min(_FITTED_POINTS, int(3 * size)))

    def score(fitted: Warped) -> float:
        cost = len(fitted.mixture.shares) * component_cost(dimensions, size)
        return weights @ fitted.log_density(z) - cost - sum(layer.freedom for layer in fitted.layers) / size

    plain = Warped(fit_mixture(z, np.log(weights), rng, most))
    y, best = z, Warped(Mixture.single(moments(z, weights)))
    for kind in (Stretch, Straighten):
        layer = kind.fit(y, weights, size)
        if layer.freedom:
            moved = layer.forward(y)[0]
            rival = Warped(Mixture.single(moments(moved, weights)), (*best.layers, layer))
            if score(rival) > score(best) + 0.03:
                y, best = moved, rival
    if best.layers:
        best = Warped(fit_mixture(y, np.log(weights), rng, most), best.layers)
    if not best.layers or score(best) < score(plain):
        return Proposal.of(plain.mixture.with_tails())
    warped = Proposal(((1.0, Warped(best.mixture.with_skirt(), best.layers)),), dimensions)
    return warped.plus(0.1, plain.mixture.with_skirt()).plus(PRIOR_SHARE, Mixture.prior(dimensions))
