"""The posterior and evidence of the parameters that all stars share. The prior counts once."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gcekit import Array, ConvergenceError, Fit, Gaussian, InputError, Screening
from gcekit.arrays import quantiles, resample
from gcekit.fit import silent
from gcekit.sampling.newton import stencil
from gcekit.threads import chunks
from gcekit_compass import smooth
from gcekit_compass.catalogue import Catalogue, listing
from gcekit_compass.correction import (
    PROPOSAL_STEPS,
    effective_sizes,
    log_mean,
    log_mean_variance,
    weigh,
    weights_of,
)
from gcekit_compass.expansion import PIECE, Expansion
from gcekit_compass.flow import log_normal
from gcekit_compass.variables import Query

MAX_BYTES = 8e9
_SEARCH_DRAWS, _FEWEST_DRAWS = 64, 24576
_TOLERANCE = 0.25
"""The largest error of the expansion, as the scatter of ln L over the posterior."""


@dataclass(frozen=True)
class Joint:
    """The shared fit, and each star's part in it."""

    fit: Fit
    shares: Array
    """Each star's ln likelihood at the shared posterior's `median`."""
    points: Array
    """Draws of each star's own parameters (star, draw, the network's parameters)."""
    weights: Array


def _gaussian_product(catalogue: Catalogue) -> Gaussian:
    """Π q(Λ | star) / prior^(N − 1), with the network's Gaussian part for each q."""
    flow, count, own = catalogue.flow, len(catalogue.parameters.free), catalogue.modelled
    mean, covariance = np.zeros(count), np.eye(count)
    if len(own):
        query = _shared_query(catalogue)
        means, covariances = flow.gaussian(query, flow.layout.parameter_columns)
        variances, axes = np.linalg.eigh(covariances[:, catalogue.columns][:, :, catalogue.columns])
        precisions = axes / variances.clip(1e-8, 1)[:, None] @ axes.swapaxes(1, 2)
        joint = np.linalg.inv(precisions.sum(axis=0) - (len(query) - 1) * np.eye(len(own)))
        mean[own] = (joint @ np.einsum("sij,sj->i", precisions, means[:, catalogue.columns])).clip(-4, 4)
        covariance[np.ix_(own, own)] = joint
    return Gaussian(mean, covariance)


def _shared_query(catalogue: Catalogue) -> Query:
    query = catalogue.query(np.zeros(len(catalogue.parameters.free)))
    return query.asking(np.isin(np.arange(query.target.shape[1]), catalogue.columns))


def _some_draws(fit: Fit, size: int, rng: np.random.Generator) -> Array:
    return fit.z[resample(fit.weights, size, rng)]


def median(fit: Fit) -> Array:
    return quantiles(fit.z, fit.weights, [0.5])[0] if fit.z.shape[1] else np.empty(0)


def from_network(catalogue: Catalogue, draws: int, rng: np.random.Generator) -> Joint:
    """With no simulator: L_i(Λ) = Z_i q(Λ | x_i) / p(Λ), where q and Z_i are the network's densities."""
    flow, columns, query = catalogue.flow, catalogue.flow.layout.parameter_columns, _shared_query(catalogue)
    offset = catalogue.log_evidence_offset(query, np.arange(len(query)))
    alone = flow.log_data_density(query) + offset

    def star_terms(z: Array) -> Array:
        points = np.zeros((1, len(z), columns.stop))
        points[..., catalogue.columns] = z
        log_prior = log_normal(points, query.target[:1, columns])
        points = np.broadcast_to(points, (len(query), *points.shape[1:]))
        return (alone[:, None] + flow.log_density(query, points, columns) - log_prior).T

    def log_likelihood(z: Array) -> Array:
        parts = chunks(len(z), max(16 * PIECE // len(query), 1))
        return np.concatenate([catalogue.combine(z[part], star_terms(z[part])) for part in parts])

    peak = smooth.laplace(log_likelihood, _gaussian_product(catalogue))
    fit = smooth.fit(catalogue.parameters, log_likelihood, peak, rng)
    some, whole = _some_draws(fit, 8, rng), catalogue.query(peak.mean)
    size = max(draws // len(some), 1)
    points = [flow.sample(whole.knowing(catalogue.columns, z), size, columns, rng) for z in some]
    weights = np.broadcast_to(1 / (size * len(some)), (len(query), size * len(some)))

    # The network also gives L_i(Λ) directly. By Bayes' theorem the two agree, so their gap shows its error.
    direct = flow.log_data_density(whole.knowing(catalogue.columns, peak.mean)) + offset
    gaps = direct - star_terms(peak.mean[None])[0]
    fit.log_evidence_error = math.sqrt(fit.log_evidence_error**2 + gaps.sum() ** 2 + gaps @ gaps)
    fit.notes.append("The results are the network's approximation, without the importance correction.")
    return Joint(fit, star_terms(median(fit)[None])[0], np.concatenate(points, axis=1), weights)


def around(catalogue: Catalogue, fit: Fit, draws: int, rng: np.random.Generator) -> Joint:
    """Each star's corrected draws across a posterior of the shared parameters that is known already."""

    def weighed(z: Array, size: int) -> tuple[Array, Array]:
        query = catalogue.query(z).knowing(catalogue.columns, z[catalogue.modelled])
        parts = [
            weigh(catalogue.flow, query.take(stars), catalogue.log_joint(z, query, stars), size, rng)
            for stars in chunks(len(query), max(PIECE // size, 1))
        ]
        return np.concatenate([p.points for p in parts]), np.concatenate([p.log_weights for p in parts])

    points, log_weights = zip(
        *(weighed(z, max(draws // 8, 32)) for z in _some_draws(fit, 8, rng)), strict=True
    )
    weights = np.hstack([weights_of(part) for part in log_weights]) / len(points)
    return Joint(fit, log_mean(weighed(median(fit), draws)[1]), np.hstack(points), weights)


def _bytes(catalogue: Catalogue, size: int) -> int:
    layout = catalogue.flow.layout
    numbers = len(stencil(len(catalogue.modelled))) * len(layout.errors) + len(layout.priors) + 10
    return 4 * numbers * size * len(catalogue.names)


def _worth(catalogue: Catalogue, z: Array, log_weights: Array) -> tuple[Array, Array]:
    """Each star's effective draws, and the variance that it adds to ln L. A sure outlier needs no draws."""
    influence = catalogue.influence(z, log_mean(log_weights))
    worth = np.where(influence < 0.05, log_weights.shape[1], effective_sizes(log_weights))
    return worth, influence**2 * log_mean_variance(log_weights)


def _too_few(worth: Array) -> bool:
    return bool((worth < 5).mean() > 0.1)


def _refuse_too_large(catalogue: Catalogue, size: int) -> None:
    if (needed := _bytes(catalogue, size)) > MAX_BYTES:
        raise InputError(
            f"Correcting {len(catalogue.names):,} stars with {size} draws each needs {needed / 1e9:.0f} GB, "
            f"and the limit is {MAX_BYTES / 1e9:.0f}. Lower `draws`, or do without the correction."
        )


class _Search:
    """Draws anew until the peak of the expansion stays where the draws were made."""

    def __init__(
        self, catalogue: Catalogue, rng: np.random.Generator, start: Screening | None = None
    ) -> None:
        self.catalogue, self.rng, self.settled = catalogue, rng, False
        if start is None:
            self.peak = _gaussian_product(catalogue)
        else:
            mean = np.array(start.state["mean"], float)
            self.peak = Gaussian(mean, np.reshape(start.state["covariance"], (len(mean), len(mean))))

    def run(self, draws: int, steps: int, rounds: int, progress: Callable[[str], None] = silent) -> None:
        """Distances are in posterior widths, of which a single star's posterior has √N."""
        stars, own = len(self.catalogue.names), self.catalogue.modelled
        radius, previous = math.sqrt(4 * stars + 12), np.zeros(len(own))
        for attempt in range(1, rounds + 1):
            progress(f"weighing {draws} draws for each star, round {attempt}")
            self.centre, self.expansion = (
                self.peak.mean,
                Expansion(self.catalogue, self.peak, draws, steps, self.rng),
            )
            self.peak = self.expansion.peak(self.peak)
            shift, covariance = self.peak.mean - self.centre, self.peak.covariance
            self.distance = math.sqrt(shift @ np.linalg.solve(covariance, shift))
            self.settled = self.distance**2 < max(0.2 * stars, 2) + len(shift)
            if self.settled:
                return
            direction = np.linalg.solve(covariance[np.ix_(own, own)], shift[own])
            radius /= 2 if direction @ previous < 0 else 1
            shift[own] *= radius / max(math.sqrt(direction @ shift[own]), radius)
            self.peak, previous = Gaussian(self.centre + shift, covariance), shift[own]

    def worth(self) -> Array:
        return _worth(self.catalogue, self.peak.mean, self.expansion.log_weights(self.peak.mean))[0]

    def rough_evidence(self) -> tuple[float, float]:
        """By Laplace's method. A search that has not settled is unsure by all that it still hopes to gain."""
        z = self.peak.mean if self.settled else self.centre
        height = self.expansion.log_likelihood(z[None])[0] - 0.5 * z @ z
        variance = _worth(self.catalogue, z, self.expansion.log_weights(z))[1].sum()
        error = math.hypot(_error(variance), 0.25 * len(z), 0 if self.settled else self.distance**2 / 2)
        return float(height + 0.5 * np.linalg.slogdet(self.peak.covariance)[1]), error


def _error(variance: float) -> float:
    """Of a sum of logarithms of unbiased means, which is also low by half its variance."""
    return math.sqrt(variance + variance**2 / 4)


def screen(
    catalogue: Catalogue, rng: np.random.Generator, progress: Callable[[str], None] = silent
) -> Screening:
    """A rough evidence and posterior, from a few draws of the network's Gaussian part."""
    _refuse_too_large(catalogue, _SEARCH_DRAWS)
    search = _Search(catalogue, rng)
    if (plain := catalogue.without_outliers()) is not catalogue:  # from afar, every star looks like one
        first = _Search(plain, rng)
        first.run(_SEARCH_DRAWS, 0, 4, progress)
        search.peak = first.peak
    search.run(_SEARCH_DRAWS, 0, 8, progress)
    state = {"mean": search.peak.mean.tolist(), "covariance": search.peak.covariance.tolist()}
    return Screening(*search.rough_evidence(), state)


def rough(catalogue: Catalogue, start: Screening, rng: np.random.Generator) -> Joint:
    """For a model that is ruled out: one more look, and a Gaussian posterior."""
    search = _Search(catalogue, rng, start)
    search.run(_SEARCH_DRAWS, PROPOSAL_STEPS, 1)
    fit = smooth.gaussian_fit(catalogue.parameters, search.peak, *search.rough_evidence(), rng)
    log_weights = search.expansion.log_weights(search.centre)
    return Joint(fit, log_mean(log_weights), search.expansion.points, weights_of(log_weights))


def _checked_fit(expansion: Expansion, peak: Gaussian, rng: np.random.Generator) -> tuple[Fit, float]:
    """The fit, and the rms error of its ln L against the simulator at its own draws."""
    catalogue, enough = expansion.catalogue, 2 * len(expansion.mending) + 8
    is_narrow = np.diag(peak.covariance)[catalogue.modelled].max(initial=0) < 0.05**2
    for attempt in range(3):
        fit = smooth.fit(catalogue.parameters, expansion.log_likelihood, peak, rng)
        if not len(catalogue.modelled):
            return fit, 0.0
        z = _some_draws(fit, 4 if is_narrow and not attempt else enough, rng)
        gaps = expansion.gaps(z)
        if gaps.std() < (_TOLERANCE if attempt else _TOLERANCE / 2):
            return fit, math.sqrt(np.mean(gaps**2))
        if len(z) == enough:
            expansion.mend(z, gaps)
            peak = expansion.peak(peak)
    raise ConvergenceError(
        "The model is not smooth enough over the posterior of the shared parameters, which is wide. "
        "Use `sampler: importance`."
    )


def corrected(
    catalogue: Catalogue,
    draws: int,
    rng: np.random.Generator,
    progress: Callable[[str], None] = silent,
    start: Screening | None = None,
) -> Joint:
    """L_i(Λ) is the mean importance weight of the star's draws from q(own parameters | star, Λ)."""
    stars = len(catalogue.names)
    size = max(draws, _FEWEST_DRAWS // max(stars, 16))
    _refuse_too_large(catalogue, size)
    search = _Search(catalogue, rng, start or screen(catalogue, rng, progress))
    search.run(size, PROPOSAL_STEPS, 8, progress)
    if _too_few(search.worth()) and _bytes(catalogue, 4 * size) <= MAX_BYTES:
        search.run(size := 4 * size, PROPOSAL_STEPS, 8, progress)
    if not search.settled:
        raise ConvergenceError("The shared parameters did not settle. Raise `draws`, or train longer.")
    expansion, peak = search.expansion, search.peak

    progress("sampling the shared parameters")
    fit, misfit = _checked_fit(expansion, peak, rng)
    some = _some_draws(fit, 16, rng)
    quality, weights = np.zeros((2, stars)), np.zeros((stars, size))
    for z in some:
        log_weights = expansion.log_weights(z)
        quality += np.array(_worth(catalogue, z, log_weights)) / len(some)
        weights += weights_of(log_weights) / len(some)
    worth, variances = quality
    _judge(catalogue, fit, worth)
    fit.log_evidence_error = math.hypot(fit.log_evidence_error, _error(variances.sum()), misfit)
    fit.diagnostics["likelihood_calls"] = stars * size * len(expansion.coefficients[0])
    return Joint(fit, log_mean(expansion.log_weights(median(fit))), expansion.points, weights)


def _judge(catalogue: Catalogue, fit: Fit, worth: Array) -> None:
    fit.diagnostics |= {
        "median_star_samples": float(np.median(worth)),
        "least_star_samples": float(worth.min()),
    }
    if _too_few(worth):
        raise ConvergenceError(
            f"The draws of these stars are worth fewer than 5: {listing(catalogue.names[worth < 5])}. "
            "Raise `draws`, or train the network for more `steps` and on these stars' errors."
        )
    if (worth < 10).any():
        fit.notes.append(
            f"The draws of these stars are worth fewer than 10: {listing(catalogue.names[worth < 10])}. "
            "Their own results are rough; raise `draws` to improve them."
        )
