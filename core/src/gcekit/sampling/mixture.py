"""Mixtures of normal distributions, as proposals for importance sampling."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from gcekit.arrays import Array, effective_size, log_sum_exp, normalised, sobol_normal
from gcekit.problem import Gaussian

PRIOR_SHARE = 0.05
"""The part of a proposal that is the prior itself."""
_FITTED_POINTS = 3000


@dataclass(frozen=True)
class Mixture:
    shares: Array
    means: Array
    roots: Array
    """The Cholesky factors of the covariances."""

    @staticmethod
    def single(gaussian: Gaussian) -> "Mixture":
        return Mixture(np.ones(1), gaussian.mean[None], np.linalg.cholesky(gaussian.covariance)[None])

    @staticmethod
    def prior(dimensions: int) -> "Mixture":
        return Mixture.single(Gaussian(np.zeros(dimensions), np.eye(dimensions)))

    @staticmethod
    def blend(*parts: tuple[float, "Mixture"]) -> "Mixture":
        return Mixture(
            np.concatenate([share * part.shares for share, part in parts]),
            np.concatenate([part.means for _, part in parts]),
            np.concatenate([part.roots for _, part in parts]),
        )

    def widened(self, factor: float) -> "Mixture":
        return Mixture(self.shares, self.means, self.roots * factor)

    def with_skirt(self) -> "Mixture":
        """With a wider copy mixed in, for a target whose tails are heavier than normal."""
        spread = 1 / math.sqrt(self.means.shape[1])  # widening costs more with every dimension
        return Mixture.blend((0.8, self.widened(1 + 0.1 * spread)), (0.2, self.widened(1 + 1.5 * spread)))

    def with_tails(self) -> "Mixture":
        """With a wider copy and the prior mixed in, which bounds the weights."""
        prior = Mixture.prior(self.means.shape[1])
        return Mixture.blend((1 - PRIOR_SHARE, self.with_skirt()), (PRIOR_SHARE, prior))

    @cached_property
    def _whitening(self) -> tuple[Array, Array]:
        """The inverse roots, and the logarithm of each component's share over its volume."""
        log_volumes = np.log(np.diagonal(self.roots, axis1=1, axis2=2) * math.sqrt(2 * math.pi)).sum(axis=1)
        return np.linalg.inv(self.roots), np.log(self.shares) - log_volumes

    def terms(self, z: Array) -> Array:
        """ln(share × density) for each (component, point)."""
        columns = np.ascontiguousarray(z.T)
        terms = np.empty((len(self.shares), len(z)))
        for row, (mean, inverse, height) in enumerate(zip(self.means, *self._whitening, strict=True)):
            white = inverse @ (columns - mean[:, None])
            terms[row] = height - 0.5 * np.einsum("ij,ij->j", white, white)
        return terms

    def log_density(self, z: Array) -> Array:
        return log_sum_exp(self.terms(z), axis=0)

    def place(self, unit: Array, rng: np.random.Generator) -> Array:
        """Turn unit normal points into its own; each component takes a run of them."""
        z = np.empty_like(unit)
        for rows, mean, root in zip(runs(self.shares, len(z), rng), self.means, self.roots, strict=True):
            z[rows] = mean + unit[rows] @ root.T
        return z

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        """Quasi-random points."""
        return self.place(sobol_normal(size, self.means.shape[1], rng), rng)


def runs(shares: Array, size: int, rng: np.random.Generator) -> list[slice]:
    """Cut `size` rows into runs whose expected lengths follow the shares."""
    ends = np.floor(np.cumsum(shares) / shares.sum() * size + rng.random()).astype(int)
    return [slice(*pair) for pair in pairwise([0, *ends[:-1], size])]


def moments(z: Array, weights: Array) -> Gaussian:
    mean = weights @ z
    offsets = z - mean
    covariance = (offsets.T * weights) @ offsets
    return Gaussian(mean, covariance + np.diag(1e-9 * np.diag(covariance) + 1e-24))


def thinned(z: Array, log_weights: Array, rng: np.random.Generator, most: int) -> tuple[Array, Array]:
    """About `most` points that stand for all, and their weights. Only light points are resampled."""
    weights = normalised(log_weights)
    light = weights < 1 / most
    marks = np.floor(np.cumsum(weights * light) * most + rng.random())
    kept = ~light | (np.diff(marks, prepend=0) > 0)
    weights = np.maximum(weights[kept], 1 / most)
    return z[kept], weights / weights.sum()


def fit_mixture(z: Array, log_weights: Array, rng: np.random.Generator, most: int = 6) -> Mixture:
    """Fit weighted points, adding components while Akaike's criterion clearly favours them."""
    size, dimensions = min(effective_size(log_weights), _FITTED_POINTS), z.shape[1]
    best = Mixture.single(moments(z, normalised(log_weights)))
    cost = component_cost(dimensions, size)
    if cost > 1.5:
        return best
    z, weights = thinned(z, log_weights, rng, min(_FITTED_POINTS, int(2 * size)))
    score = weights @ best.log_density(z)
    for _ in range(most - 1):
        rivals = [_refined(start, z, weights, size, 3) for start in _splits(best, z, weights)]
        rival = _refined(max(rivals, key=lambda rival: weights @ rival.log_density(z)), z, weights, size, 5)
        gain = weights @ rival.log_density(z) - score
        if gain < cost:
            break
        best, score = rival, score + gain
    return best


def component_cost(dimensions: int, size: float) -> float:
    """The gain in mean log density that is worth one more component, fitted to `size` effective points."""
    return 0.6 * (dimensions + 1) * (dimensions + 2) / size + 0.03


def _splits(mixture: Mixture, z: Array, weights: Array) -> list[Mixture]:
    """Starts for one more component: the largest cut in two, or one on the worst fitted points."""
    terms = mixture.terms(z)
    membership = normalised(terms) * weights
    largest = np.argmax(mixture.shares * np.linalg.norm(mixture.roots, axis=(1, 2)))
    longest = np.linalg.svd(mixture.roots[largest])[0][:, 0]
    side = (z - mixture.means[largest]) @ longest > 0
    halves = np.vstack([np.delete(membership, largest, axis=0), membership[largest] * [side, ~side]])
    worst = z[np.argmin(terms.max(axis=0))]
    patch = Mixture(np.ones(1), worst[None], 0.7 * mixture.roots[largest][None])
    shapes = np.vstack([np.delete(mixture.roots, largest, axis=0), [mixture.roots[largest]] * 2])
    return [_maximised(halves, z, shapes, len(z)), Mixture.blend((0.9, mixture), (0.1, patch))]


def _refined(mixture: Mixture, z: Array, weights: Array, size: float, steps: int) -> Mixture:
    """Expectation-maximisation."""
    for _ in range(steps):
        mixture = _maximised(normalised(mixture.terms(z)) * weights, z, mixture.roots, size)
    return mixture


def _maximised(membership: Array, z: Array, roots: Array, size: float) -> Mixture:
    """Components from their members. One with few members leans on its last shape, so it cannot collapse."""
    membership = membership + 1e-300
    shares = membership.sum(axis=1)
    means = membership @ z / shares[:, None]
    offsets = np.ascontiguousarray(z.T) - means[:, :, None]
    scatter = size * (offsets * membership[:, None]) @ offsets.mT
    lean = z.shape[1] + 2
    covariances = (scatter + lean * roots @ roots.mT) / (size * shares + lean)[:, None, None]
    return Mixture(shares, means, np.linalg.cholesky(covariances * (1 + 1e-9 * np.eye(z.shape[1]))))
