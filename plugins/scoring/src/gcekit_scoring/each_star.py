"""What a fit of many stars says about each of them."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from gcekit import Array, Fit, ParameterSet, Values
from gcekit.arrays import batch_size, quantiles, take
from gcekit_scoring.bank import Bank
from gcekit_scoring.base import StarsBase, name_some
from gcekit_scoring.search import DENSITY, wide_resolution

_FAR = 5.0
"""Errors, each with 0.05 dex added, between a star and the nearest run."""


@dataclass(frozen=True)
class Moments:
    predicted: Array
    predicted_sd: Array
    own: dict[str, tuple[Array, Array]]
    """The mean and standard deviation of the birth time, and of each `per: star` parameter."""
    inlier: Array


def median_point(fit: Fit) -> dict[str, Array]:
    return {name: quantiles(draws, fit.weights, [0.5]) for name, draws in fit.values.items()}


def typical_points(fit: Fit, rng: np.random.Generator, rough: bool = False) -> Values:
    """Draws of the shared parameters, whose spread matters to a star only where there are few stars."""
    assert isinstance(fit.problem, StarsBase)
    count = 32 if not fit.problem.star_parameters else min(200 // len(fit.problem.stars), 16)
    return median_point(fit) if rough or count < 8 else fit.draws(count, rng)


def moments(bank: Bank, points: Values) -> Moments:
    problem, each = bank.problem, [take(points, slice(i, i + 1)) for i in range(batch_size(points))]
    found = [bank.posteriors(point) for point in each]
    means, count = np.array([one.mean for one in found]), len(bank.stars.ratios)
    mean = means.mean(axis=0)
    spread = np.sqrt(means.var(axis=0) + np.mean([one.variance for one in found], axis=0))
    own = {
        name: (mean[:, i], spread[:, i]) for i, name in enumerate(["birth_time", *bank.values], start=count)
    }
    inlier = np.ones(len(bank.stars))
    if problem.likelihood.outliers:
        terms = np.array([bank.star_terms(point) for point in each])
        odds = np.exp(terms - problem.with_outliers(points, terms))
        inlier = (odds * (1 - points["outlier_fraction"][:, None])).mean(axis=0)
    return Moments(mean[:, :count], spread[:, :count], own, inlier)


def _prior_bank(problem: StarsBase, tracks: int, density: float, width: float, seed: int) -> Bank:
    """A bank over all of the model's parameters, shared or not."""
    varied = ParameterSet(problem.model.parameters.free)
    return Bank(problem, varied, wide_resolution(problem, len(varied), tracks, density, width), seed)


def table(problem: StarsBase, bank: Bank, found: Moments, median: Values, seed: int) -> xr.Dataset:
    alone = _prior_bank(problem, 2048, DENSITY / 2, 1.3, seed)
    columns = {
        "log_evidence_share": problem.with_outliers(median, bank.star_terms(median)[None])[0],
        "log_evidence_alone": problem.with_outliers(median, alone.star_terms(median)[None])[0],
        **({"inlier_probability": found.inlier} if problem.likelihood.outliers else {}),
    }
    for name, (mean, spread) in found.own.items():
        columns |= {name: mean, f"{name}_sd": spread}
    names = np.asarray(problem.stars.names, dtype=object)
    return xr.Dataset({name: ("star", column) for name, column in columns.items()}, {"star": names})


def growth(problem: StarsBase, bank: Bank, fit: Fit) -> xr.Dataset | None:
    """The model's shared parameters from the first n stars, by a normal approximation about the fit."""
    free = [p for p in problem.parameters.free if p.name in problem.model.parameters]
    count = len(problem.stars)
    if not free or count < 20 or not problem.star_parameters:
        return None
    centre = fit.weights @ fit.z
    covariance = np.atleast_2d(np.cov(fit.z[:, : len(free)].T, aweights=fit.weights))
    steps = 0.3 * np.sqrt(np.diag(covariance))
    points = problem.parameters.from_normal(
        centre + np.diag(steps, -1)[:, :-1] @ np.eye(len(free), len(centre))
    )
    terms = [bank.star_terms(take(points, slice(i, i + 1))) for i in range(len(free) + 1)]
    mixed = problem.with_outliers(points, np.array(terms))
    scores = ((mixed[1:] - mixed[0]) / steps[:, None]).T
    sizes = np.unique(np.geomspace(5, count, 40).round().astype(int))
    share, identity, z = (sizes / count)[:, None], np.eye(len(free)), centre[: len(free)]
    gradient = np.cumsum(scores - scores.mean(axis=0), axis=0)[sizes - 1] + (share - 1) * z
    widths = np.linalg.inv(identity + share[..., None] * (np.linalg.inv(covariance) - identity))
    means = z + np.einsum("nij,nj->ni", widths, gradient)
    bands = means[..., None] + np.sqrt(np.einsum("nii->ni", widths))[..., None] * np.array([-1, 0, 1])
    estimate = np.stack([p.prior.from_normal(bands[:, i]) for i, p in enumerate(free)], axis=1)
    coords = {"stars": sizes, "parameter": [p.name for p in free], "percentile": [16, 50, 84]}
    return xr.Dataset({"estimate": (("stars", "parameter", "percentile"), estimate)}, coords)


def unreachable(problem: StarsBase) -> list[str]:
    """Names the stars that no run from the priors comes near, and the ratios in which they differ."""
    stars = problem.stars
    small = dict.fromkeys(problem.likelihood.error_parameters(stars.ratios), 0.0)
    bank = _prior_bank(problem, 512, DENSITY / 2, 1.5, 0)
    nearest = bank.posteriors(problem.parameters.complete(small), floor=0.05).mean[:, : len(stars.ratios)]
    distance = (stars.values - nearest) / np.hypot(stars.errors, 0.05)
    far = np.where(stars.upper_limit, -distance, np.abs(distance)) > _FAR
    return [
        f"Warning: The model cannot produce the [{ratio}] of {name_some(stars.names[rows])}, "
        "given the other values."
        for ratio, rows in zip(stars.ratios, far.T, strict=True)
        if rows.any()
    ]
