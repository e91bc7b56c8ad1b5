"""The scores of Philcox, Rybizki & Gutcke (2018)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
import xarray as xr

from gcekit import Array, Citation, Context, Fit, InputError, Problem, Sampler, Scorer, Scores, StarProblem
from gcekit.arrays import effective_size, log_sum_exp
from gcekit.sampling.importance import importance_around
from gcekit_scoring.base import log_terms
from gcekit_scoring.likelihoods import PHILCOX_2018

_EFFECTIVE_SAMPLES = 1000
"""Wanted for each left-out ratio."""


class Evidence(Scorer):
    """The likelihood averaged over the priors. The summary always has it, with each variant's probability."""

    def score(self, fit: Fit, context: Context) -> Scores:
        return Scores({"evidence": fit.log10_evidence})


@dataclass(frozen=True)
class _LeftOut:
    """For each ratio: the predictions (star, ratio) without it, ln(Z_all / Z_without) and that fit's size."""

    mean: Array
    spread: Array
    log_predictive: Array
    log_predictive_error: Array
    effective_samples: Array


_DONE: WeakKeyDictionary[Fit, _LeftOut] = WeakKeyDictionary()


def _fit_without(fit: Fit, ratio: str, context: Context) -> tuple[Fit, float]:
    """The fit with a ratio left out, and the error of its evidence relative to that of the whole fit."""
    assert isinstance(fit.problem, StarProblem)
    problem = fit.problem.without(ratio)
    problem.prepare(replace(context, screening=None))
    rng = context.rng(f"without {ratio}")
    if problem.start is not None:
        other = importance_around(problem, fit.z[:0], fit.log_weights[:0], rng, _EFFECTIVE_SAMPLES)
    else:
        log_likelihood = problem.log_likelihood(fit.values)
        log_weights = fit.log_weights + log_likelihood - fit.log_likelihood
        if effective_size(log_weights) >= min(_EFFECTIVE_SAMPLES, len(log_weights)):
            log_evidence = fit.log_evidence + float(log_sum_exp(log_weights) - log_sum_exp(fit.log_weights))
            other = Fit(problem, fit.z, log_weights, log_likelihood, log_evidence, fit.log_evidence_error)
            other.values = fit.values
            return other, float(np.linalg.norm(other.weights - fit.weights))
        other = importance_around(problem, fit.z, log_weights, rng, _EFFECTIVE_SAMPLES)
    errors = (other.log_evidence_error, problem.log_likelihood_error, fit.log_evidence_error)
    return other, math.hypot(*errors, fit.problem.log_likelihood_error)


def _leave_each_out(fit: Fit, context: Context) -> _LeftOut:
    """One set of weighted draws serves every ratio for which it is worth enough; the rest draw anew."""
    if fit not in _DONE:
        assert isinstance(fit.problem, StarProblem)
        sample, columns = fit.importance or fit, []
        for column, ratio in enumerate(fit.problem.stars.ratios):
            context.progress(f"leaving out [{ratio}]")
            other, error = _fit_without(sample, ratio, context)
            assert isinstance(other.problem, StarProblem)
            mean, spread = other.problem.predictions(other)
            gain = sample.log_evidence - other.log_evidence
            columns.append(
                (mean[:, column], spread[:, column], gain, error, effective_size(other.log_weights))
            )
        _DONE[fit] = _LeftOut(*(np.stack(part, axis=-1) for part in zip(*columns, strict=True)))
    return _DONE[fit]


class _LeaveOneOut(Scorer):
    def citations(self) -> Sequence[Citation]:
        return [PHILCOX_2018]

    def check(self, problem: Problem, sampler: Sampler) -> None:
        if not isinstance(problem, StarProblem):
            raise InputError(f"The score {self.use} needs a likelihood of stars, such as beta_error.")
        if not sampler.uses_likelihood:
            raise InputError(
                f"The score {self.use} needs a sampler that uses the likelihood, not {sampler.use}."
            )
        if len(problem.stars.ratios) < 2:
            raise InputError(f"The score {self.use} needs at least two elements.")

    def _scores(self, fit: Fit, left_out: _LeftOut, name: str, total: float, error: float) -> Scores:
        """The geometric mean over the measurements, from the sum of their logarithms."""
        assert isinstance(fit.problem, StarProblem)
        stars, table = fit.problem.stars, ("star", "ratio")
        per_value = 1 / math.log(10) / np.isfinite(stars.values).sum()
        group = xr.Dataset(
            {
                "observed": (table, stars.values, {"units": "dex"}),
                "predicted": (table, left_out.mean, {"units": "dex"}),
                "predicted_sd": (table, left_out.spread, {"units": "dex"}),
                "log_predictive": ("ratio", left_out.log_predictive),
                "effective_samples": ("ratio", left_out.effective_samples),
            },
            {"star": np.asarray(stars.names, dtype=object), "ratio": list(stars.ratios)},
        )
        return Scores({name: (total * per_value, error * per_value)}, {"leave_one_out": group})


class CrossValidation(_LeaveOneOut):
    """How well the model alone predicts each ratio from the others.

    The geometric mean of N(measured | μ, s² + σ²), where μ and s are the mean and standard deviation of
    the prediction with that ratio left out, and σ is the measurement's error.
    """

    def score(self, fit: Fit, context: Context) -> Scores:
        assert isinstance(fit.problem, StarProblem)
        stars, left_out = fit.problem.stars, _leave_each_out(fit, context)
        residual, variance = stars.values - left_out.mean, left_out.spread**2 + stars.errors**2
        seen = np.isfinite(stars.values)
        total = log_terms(residual, variance, stars.upper_limit)[seen].sum()
        share, pull = left_out.spread**2 / variance, residual**2 / variance
        # The sampling errors of μ and s; the ratios share their draws, so these are not added in quadrature.
        each = np.sqrt((pull * share + (pull - 1) ** 2 * share**2 / 2) / left_out.effective_samples)
        return self._scores(fit, left_out, "loo_cv", total, each[seen].sum())


class Predictive(_LeaveOneOut):
    """The geometric mean of the exact leave-one-out densities, Z_all / Z_without, with the model's error."""

    def score(self, fit: Fit, context: Context) -> Scores:
        left_out = _leave_each_out(fit, context)
        total, error = left_out.log_predictive.sum(), left_out.log_predictive_error.sum()
        return self._scores(fit, left_out, "loo_predictive", total, error)
