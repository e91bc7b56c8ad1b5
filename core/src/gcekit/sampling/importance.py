"""Adaptive importance sampling: the default sampler, the evidence of a chain, and leave-one-out fits."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gcekit.arrays import Array, effective_size, log_sum_exp, normalised
from gcekit.errors import ConvergenceError
from gcekit.fit import Fit, silent
from gcekit.problem import Problem
from gcekit.sampling.mixture import Mixture, fit_mixture, moments
from gcekit.sampling.peaks import beyond_valleys, climb, log_prior
from gcekit.sampling.proposals import Proposal, fit_proposal

_MEMORY = 5
"""The latest rounds, whose points shape the next proposal."""
_PACE = 1.5
"""The least growth of the power in a round. A tempered posterior can be far more bent than the real one."""
_SCOUTS = 2048
"""Early points that are tested for lying on the slope of another mode."""
_NEGLIGIBLE = math.log(1e-4)
"""The share of the evidence below which a mode is left out."""


@dataclass
class _Round:
    """The possible points among `size` draws from a proposal."""

    proposal: Proposal
    size: int
    z: Array
    log_likelihood: Array
    log_densities: list[Array]
    """At its points, those of the remembered rounds' proposals."""
    log_weights: Array
    """With its own proposal alone, which makes them unbiased."""


@dataclass(frozen=True)
class _Estimate:
    log_weights: Array
    size: int
    worth: float
    log_evidence: float
    error: float

    @staticmethod
    def of(rounds: list[_Round]) -> "_Estimate":
        log_weights = np.concatenate([own.log_weights for own in rounds])
        size, worth = sum(own.size for own in rounds), effective_size(log_weights)
        if not worth:
            return _Estimate(log_weights, size, 0.0, -math.inf, math.inf)
        log_evidence = float(log_sum_exp(log_weights)) - math.log(size)
        return _Estimate(log_weights, size, worth, log_evidence, math.sqrt(max(1 / worth - 1 / size, 0)))


class _Pool:
    """Points from several proposals, weighted as if they came from their mixture."""

    def __init__(self, problem: Problem, rng: np.random.Generator, max_draws: int) -> None:
        self.problem, self.rng, self.max_draws = problem, rng, max_draws
        self.dimensions = len(problem.parameters.free)
        self.enough = 80 + 10 * self.dimensions + self.dimensions**2 // 4
        """The effective points from which a proposal can be fitted."""
        self.rounds: list[_Round] = []
        self.calls = 0
        self.state = "it had hardly begun"

    def log_likelihood(self, z: Array) -> Array:
        if self.calls + len(z) > self.max_draws:
            raise ConvergenceError(
                f"Importance sampling did not converge in {self.calls:,} draws: {self.state}. "
                "Raise the sampler's `max_draws`, or try `sampler: dynesty`."
            )
        self.calls += len(z)
        return self.problem.log_likelihood_at(z)

    def draw(self, proposal: Proposal, size: int) -> _Round:
        z = proposal.draw(size, self.rng)
        values = self.log_likelihood(z)
        z, values = z[np.isfinite(values)], values[np.isfinite(values)]
        own = proposal.log_density(z)
        self.rounds.append(_Round(proposal, size, z, values, [], values + log_prior(z) - own))
        if len(self.rounds) > _MEMORY:
            del self.rounds[0]
            for kept in self.rounds:
                del kept.log_densities[:1]
        return self.rounds[-1]

    def can_fit(self) -> bool:
        return sum(len(own.z) for own in self.rounds) >= 4 * self.dimensions + 10

    def points(self) -> tuple[Array, Array, Array]:
        """z, ln L and ln(prior / proposal)."""
        for own in self.rounds:
            missing = self.rounds[len(own.log_densities) :]
            own.log_densities += [other.proposal.log_density(own.z) for other in missing]
        sizes = np.array([own.size for own in self.rounds])
        terms = np.hstack([own.log_densities for own in self.rounds]) + np.log(sizes / sizes.sum())[:, None]
        z = np.vstack([own.z for own in self.rounds])
        values = np.concatenate([own.log_likelihood for own in self.rounds])
        return z, values, log_prior(z) - log_sum_exp(terms, axis=0)

    def tempered(self, least: float) -> tuple[Proposal, float]:
        """A proposal for prior × likelihood^power, at the highest power that the points show, or `least`."""
        z, values, log_ratio = self.points()
        power = max(_highest_power(values, log_ratio, min(self.enough, len(z) / 2)), least, 1e-18)
        return self._fitted(z, log_ratio + power * values, most=4), power

    def refitted(self) -> Proposal:
        z, values, log_ratio = self.points()
        return self._fitted(z, log_ratio + values, most=8)

    def _fitted(self, z: Array, log_weights: Array, most: int) -> Proposal:
        """Where a few points outweigh the rest, flatter weights take the fit part of the way."""
        power = _highest_power(log_weights, np.zeros(len(z)), 0.7 * min(self.enough, len(z) / 2))
        return fit_proposal(z, power * log_weights, self.rng, most)


def _highest_power(log_likelihood: Array, log_ratio: Array, wanted: float) -> float:
    """The highest power of the likelihood, up to 1, at which the points are worth `wanted` draws."""

    def suffices(power: float) -> bool:
        return effective_size(log_ratio + power * log_likelihood) >= wanted

    power = next((float(power) for power in 0.5 ** np.arange(60) if suffices(power)), 0.0)
    for factor in (2**0.5, 2**0.25, 2**0.125) if 0 < power < 1 else ():
        power *= factor if suffices(power * factor) else 1
    return power


def _follow_in(pool: _Pool, progress: Callable[[str], None]) -> tuple[Proposal, list[_Round]]:
    """Follow prior × likelihood^power from the prior up to the posterior. Also gives the first rounds."""
    proposal, power, size = Proposal.of(Mixture.prior(pool.dimensions)), 0.0, 4 * pool.enough
    early = [pool.draw(proposal, max(size, _SCOUTS))]
    while not pool.can_fit():
        if pool.calls > min(100_000, pool.max_draws / 3):
            raise ConvergenceError(
                f"The data are impossible under nearly all of {pool.calls:,} draws from the priors."
            )
        early.append(pool.draw(proposal, pool.calls))
    while True:
        proposal, power = pool.tempered(min(_PACE * power, 1))
        if power == 1:
            return proposal, early
        pool.state = f"it reached only the power {power:.2g} of the likelihood"
        progress(f"adapting, at power {power:.2g} of the likelihood")
        pool.draw(proposal, size)


def _other_modes(pool: _Pool, early: list[_Round], proposal: Proposal, fit: Fit) -> Mixture | None:
    """Peaks that the proposal misses, beyond a valley or amid the draws. Tempering loses narrow ones."""

    def covered(z: Array, heights: Array) -> Array:
        density = proposal.log_density(z)
        return (density > log_prior(z) - 2) & (heights - density < fit.log_evidence + 3)

    top = fit.z[np.argmax(fit.log_likelihood + log_prior(fit.z))]
    peaks = climb(pool.log_likelihood, top[None], covariance=moments(fit.z, fit.weights).covariance)
    scouts = np.vstack([own.z for own in early])
    heights = np.concatenate([own.log_likelihood for own in early]) + log_prior(scouts)
    highest = np.argsort(-heights)[:_SCOUTS]
    if len(starts := beyond_valleys(pool.log_likelihood, scouts[highest], heights[highest], top, most=4)):
        peaks += climb(pool.log_likelihood, starts, known=covered)
    found = [
        Mixture.single(peak.shape)
        for peak in peaks
        if peak.log_mass > fit.log_evidence + _NEGLIGIBLE
        and peak.height - proposal.log_density(peak.shape.mean[None])[0] > fit.log_evidence + 3
    ]
    return Mixture.blend(*((1 / len(found), mode) for mode in found)).with_skirt() if found else None


def _best_run(rounds: list[_Round]) -> list[_Round]:
    """The last rounds, back to one whose proposal costs more than it adds, or has missed a part."""
    run = rounds[-1:]
    for earlier in rounds[-2::-1]:
        own, rest = _Estimate.of([earlier]), _Estimate.of(run)
        if not own.worth or own.worth / own.size < 0.5 * rest.worth / rest.size:
            break
        if abs(own.log_evidence - rest.log_evidence) > 3 * math.hypot(own.error, rest.error):
            break
        run = [earlier, *run]
    return run


def importance_fit(
    problem: Problem,
    rng: np.random.Generator,
    *,
    start: Mixture | None = None,
    effective_samples: int = 4000,
    max_draws: int = 1_000_000,
    progress: Callable[[str], None] = silent,
    search: bool = False,
) -> Fit:
    """Sample a posterior and its evidence, or raise `ConvergenceError`.

    Each draw in the result is weighted by a proposal that was fixed before it was drawn. The error is that
    of random draws, which quasi-random ones stay below. It has converged when it is worth
    `effective_samples` draws and no draw holds a large part of the weight. With a `start`, or the problem's,
    it looks for modes elsewhere only if told to `search`.
    """
    if not problem.parameters.free:
        return _single_point(problem)
    pool = _Pool(problem, rng, max_draws)
    if start is None and problem.start is not None:
        start = Mixture.single(problem.start)
    if start is not None and not search:
        return _converge(pool, Proposal.of(start.with_tails()), [], effective_samples, progress)
    proposal, early = _follow_in(pool, progress)
    if start is not None:
        proposal = proposal.plus(0.5, start.with_skirt())
    modes: list[Mixture] = []
    while True:
        fit = _converge(pool, proposal, modes, effective_samples, progress)
        proposal = pool.rounds[-1].proposal
        pool.state = "it kept finding more modes"
        if (missed := _other_modes(pool, early, proposal, fit)) is None:
            fit.diagnostics["likelihood_calls"] = pool.calls
            return fit
        modes.append(missed)
        proposal = proposal.plus(0.3, missed)


def _converge(
    pool: _Pool, proposal: Proposal, modes: list[Mixture], wanted: int, progress: Callable[[str], None]
) -> Fit:
    """Draw until the sample is worth `wanted`. Each better proposal keeps a share for the `modes`."""
    rounds: list[_Round] = []
    size = 4 * pool.enough
    while True:
        rounds.append(pool.draw(proposal, size))
        run = _best_run(rounds)
        estimate = _Estimate.of(run)
        worth = estimate.worth
        even = worth > 0 and normalised(estimate.log_weights).max() * math.sqrt(worth) < 0.4
        pool.state = f"they are worth {worth:,.0f} independent ones, of the {wanted:,} wanted"
        progress(f"{worth:,.0f} of {wanted:,} effective samples")
        if worth >= wanted and even:
            return _fit(pool, run, estimate)
        efficiency = max(effective_size(rounds[-1].log_weights), 1) / size
        lacking = max(1.05 * wanted - worth, 0.1 * wanted) / efficiency
        growth = 1.12 if efficiency < 0.1 else 1.6 if efficiency < 0.5 else 32
        size = int(np.clip(lacking, 2 * pool.enough, growth * size))
        if ((efficiency < 0.5 and lacking > 0.3 * pool.calls) or not even) and pool.can_fit():
            proposal = pool.refitted()
            for mode in modes:
                proposal = proposal.plus(0.15 / len(modes), mode)


def _fit(pool: _Pool, run: list[_Round], estimate: _Estimate) -> Fit:
    return Fit(
        pool.problem,
        np.vstack([own.z for own in run]),
        estimate.log_weights,
        np.concatenate([own.log_likelihood for own in run]),
        estimate.log_evidence,
        estimate.error,
        diagnostics={"effective_samples": estimate.worth, "likelihood_calls": pool.calls},
    )


def _single_point(problem: Problem) -> Fit:
    z = np.empty((1, 0))
    log_likelihood = problem.log_likelihood_at(z)
    if not np.isfinite(log_likelihood[0]):
        raise ConvergenceError("Every parameter is fixed, and the data are impossible at those values.")
    diagnostics = {"effective_samples": 1.0, "likelihood_calls": 1.0}
    return Fit(
        problem, z, np.zeros(1), log_likelihood, float(log_likelihood[0]), 0.0, diagnostics=diagnostics
    )


def importance_around(
    problem: Problem,
    z: Array,
    log_weights: Array,
    rng: np.random.Generator,
    effective_samples: int = 4000,
    *,
    max_draws: int = 1_000_000,
    search: bool = False,
) -> Fit:
    """An importance sample of `problem` that starts from weighted draws, such as a chain."""
    start = None
    if effective_size(log_weights) > 5 * z.shape[1] > 0:
        start = fit_mixture(z, log_weights, rng)
    return importance_fit(
        problem, rng, start=start, effective_samples=effective_samples, max_draws=max_draws, search=search
    )
