"""Posteriors of a few shared parameters under a smooth, costly likelihood. The prior is a unit normal."""

import math

import numpy as np

from gcekit import Array, Fit, Gaussian, ParameterSet
from gcekit.arrays import log_sum_exp, sobol_normal
from gcekit.sampling.importance import importance_fit
from gcekit.sampling.mixture import Mixture
from gcekit.sampling.newton import newton
from gcekit.sampling.peaks import log_prior
from gcekit.sampling.target import LogLikelihood, Target

_GAUSSIAN_SCATTER = 0.1
"""A posterior counts as Gaussian if ln(posterior / Gaussian) scatters by less than this."""
_CHECKS, _DRAWS = 32, 4096


def laplace(log_likelihood: LogLikelihood, start: Gaussian) -> Gaussian:
    """The posterior's peak and curvature."""
    return newton(lambda z: log_likelihood(z) + log_prior(z), start)[0]


def _log_gain(peak: Gaussian, z: Array) -> Array:
    """ln(Gaussian / prior)."""
    return Mixture.single(peak).log_density(z) - Mixture.prior(len(peak.mean)).log_density(z)


def gaussian_fit(
    parameters: ParameterSet, peak: Gaussian, log_evidence: float, error: float, rng: np.random.Generator
) -> Fit:
    problem = Target(parameters, lambda z: log_evidence + _log_gain(peak, z), peak)
    z = peak.mean + sobol_normal(_DRAWS, len(peak.mean), rng) @ np.linalg.cholesky(peak.covariance).T
    diagnostics = {"effective_samples": float(_DRAWS)}
    return Fit(
        problem, z, np.zeros(_DRAWS), problem.function(z), log_evidence, error, diagnostics=diagnostics
    )


def fit(
    parameters: ParameterSet, log_likelihood: LogLikelihood, peak: Gaussian, rng: np.random.Generator
) -> Fit:
    """The Gaussian `peak` itself where the posterior is shown to follow it, else an importance sample."""
    if parameters.free:
        z = Mixture.single(peak).draw(_CHECKS, rng)
        log_ratios = log_likelihood(z) - _log_gain(peak, z)
        if np.isfinite(log_ratios).all() and log_ratios.std() < _GAUSSIAN_SCATTER:
            log_evidence = float(log_sum_exp(log_ratios)) - math.log(_CHECKS)
            return gaussian_fit(parameters, peak, log_evidence, log_ratios.std() / math.sqrt(_CHECKS), rng)
    return importance_fit(
        Target(parameters, log_likelihood, peak), rng, effective_samples=1000, max_draws=200_000
    )
