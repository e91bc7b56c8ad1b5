"""Ensemble Markov chain Monte Carlo."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from pydantic import Field

from gcekit import Array, Citation, Context, ConvergenceError, Fit, InputError, Problem, Sampler
from gcekit.sampling.chains import disagreement, possible_points
from gcekit.sampling.importance import importance_around, importance_fit
from gcekit.sampling.journal import journalled
from gcekit.sampling.peaks import climb, log_posterior, log_prior

_TIMES = 50
"""Autocorrelation times that a chain must span, after its burn-in, for their estimate to be trusted."""
_BURN_IN = 0.2
_STORED_STEPS = 1500
"""A longer chain is thinned, which bounds the memory."""


class Emcee(Sampler):
    """An ensemble of Markov chains, by emcee.

    The walkers start around the highest peak of the posterior and run until they span 50 autocorrelation
    times. The evidence comes from importance sampling around the chain, as in Philcox et al. 2018. That
    sample also searches for other modes, and the fit is refused if the chain disagrees with it.
    """

    effective_samples: int = Field(2000, ge=100, le=1_000_000)
    """It runs until the chain is worth this many independent draws."""
    walkers: int | None = Field(None, ge=8, le=10_000)
    """By default 64, or four for each free parameter if that is more."""
    max_steps: int = Field(100_000, ge=100, le=100_000_000)
    """It gives up, with a message, after this many steps of each walker."""

    def citations(self) -> Sequence[Citation]:
        authors = "Foreman-Mackey, D. and Hogg, D. W. and Lang, D. and Goodman, J."
        title = "emcee: The MCMC Hammer"
        return [Citation("foremanmackey13", authors, 2013, "PASP", "125", "306", title, "1202.3665")]

    def check(self, problem: Problem) -> None:
        free = len(problem.parameters.free)
        if self.walkers is not None and self.walkers < 2 * free:
            raise InputError(f"{free} free parameters need at least {2 * free} walkers.", ("walkers",))

    def seconds(self, call: float) -> float:
        return max(self.effective_samples / 3000, 1) * (2 + 130_000 * call)

    def sample(self, problem: Problem, context: Context) -> Fit:
        rng = context.rng("emcee")
        if not problem.parameters.free:
            return importance_fit(problem, rng)
        walkers = self.walkers or max(64, 4 * len(problem.parameters.free))
        with journalled(problem, context) as journal:
            z, heights, diagnostics = self._walk(journal, _around_peak(journal, walkers, rng), rng, context)
            context.progress("importance sampling around the chain")
            equal = np.zeros(len(z))
            around = importance_around(journal, z, equal, rng, search=problem.start is None)
        if fault := disagreement(problem, z, equal, diagnostics["effective_samples"], around):
            raise ConvergenceError(
                f"The chain does not cover the posterior, which may have separate modes: {fault}. "
                "Use `sampler: importance`, which can weigh them."
            )
        return Fit(
            problem,
            z,
            equal,
            heights - log_prior(z),
            around.log_evidence,
            around.log_evidence_error,
            importance=replace(around, problem=problem),
            diagnostics=diagnostics | {"likelihood_calls": journal.calls},
        )

    def _walk(
        self, problem: Problem, start: Array, rng: np.random.Generator, context: Context
    ) -> tuple[Array, Array, dict[str, float]]:
        """The converged chain's points, their `log_posterior`, and its diagnostics."""
        import emcee

        walkers, dimensions = start.shape
        density = partial(log_posterior, problem.log_likelihood_at)
        moves = [(emcee.moves.DEMove(), 0.8), (emcee.moves.StretchMove(), 0.2)]
        ensemble = emcee.EnsembleSampler(walkers, dimensions, density, moves=moves, vectorize=True)
        ensemble.log_prob_fn = density  # emcee's wrapper would print a traceback at any error, or at Ctrl-C
        state = emcee.State(start, random_state=np.random.RandomState(rng.integers(2**32)).get_state())
        states = ensemble.sample(state, iterations=self.max_steps, store=False, skip_initial_state_check=True)
        stored: list[Array] = []
        thinning, next_look = 1, min(300, self.max_steps)
        for step, state in enumerate(states, start=1):
            if step % thinning == 0:
                stored.append(np.column_stack([state.coords, state.log_prob]))
            if len(stored) == _STORED_STEPS:
                stored, thinning = stored[1::2], 2 * thinning
            if step < next_look:
                continue
            chain = np.array(stored[int(_BURN_IN * len(stored)) :])
            time = _autocorrelation_time(chain[..., :-1])
            times = len(chain) / time
            shortfall = max(_TIMES / times, self.effective_samples / (walkers * times))
            context.progress(f"{step:,} of about {step * max(shortfall, 1):,.0f} steps")
            if shortfall <= 1:
                points = chain[:: max(int(time / 4), 1)].reshape(-1, dimensions + 1)
                diagnostics = {"effective_samples": walkers * times, "autocorrelation_time": time * thinning}
                return points[:, :-1], points[:, -1], diagnostics | {"steps": step, "walkers": walkers}
            next_look = min(int(step * min(1.05 * shortfall, 2)), self.max_steps)
        raise ConvergenceError(
            f"The chain did not converge in {self.max_steps:,} steps: it spans {times:.0f} autocorrelation "
            f"times, and needs {times * shortfall:.0f}. Raise the sampler's `max_steps`, "
            "or use `sampler: importance`."
        )


def _autocorrelation_time(chain: Array) -> float:
    """The longest of any parameter, in stored steps. A walker that never moved makes it the whole chain."""
    from emcee.autocorr import integrated_time

    if (np.ptp(chain, axis=0) == 0).any():
        return float(len(chain))
    return max(float(integrated_time(chain, tol=0).max()), 1.0)


def _around_peak(problem: Problem, walkers: int, rng: np.random.Generator) -> Array:
    log_likelihood, dimensions = problem.log_likelihood_at, len(problem.parameters.free)
    guess = problem.start

    def draw(size: int) -> Array:
        if guess is None:
            return rng.standard_normal((size, dimensions))
        return rng.multivariate_normal(guess.mean, guess.covariance, size, method="cholesky")

    z, values, _ = possible_points(log_likelihood, draw, 512 if guess is None else 16)
    starts = z[np.argsort(-values - log_prior(z))[: 4 if guess is None else 1]]
    peaks = climb(log_likelihood, starts, covariance=guess.covariance if guess else None)
    peak = max(peaks, key=lambda peak: peak.log_mass).shape
    ball = partial(rng.multivariate_normal, peak.mean, 0.1 * peak.covariance, method="eigh")
    return possible_points(log_likelihood, ball, walkers)[0]
