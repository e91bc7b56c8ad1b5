"""Many stars: the shared parameters are sampled, and all that belongs to one star is integrated out."""

import math
from collections.abc import Callable
from itertools import takewhile
from typing import Self

import numpy as np
import xarray as xr

from gcekit import (
    Array,
    Context,
    Fit,
    Gaussian,
    ParameterSet,
    Screening,
    Stars,
    TrackModel,
    Values,
)
from gcekit.arrays import batch_size, log_sum_exp, take
from gcekit.threads import chunks
from gcekit_scoring import each_star, search
from gcekit_scoring.bank import Bank
from gcekit_scoring.base import StarsBase
from gcekit_scoring.direct import direct
from gcekit_scoring.interpolation import interpolate, missed_share
from gcekit_scoring.likelihoods import Gaussian as StarLikelihood
from gcekit_scoring.search import Peak, Posterior
from gcekit_scoring.surface import coefficients

_FEW_STARS = 100
"""More leave no long tails in the error model's parameters."""
_MOST_MISSED = 0.03


class ManyStars(StarsBase):
    """`prepare` computes ln L exactly at tens to hundreds of points and interpolates between them, until
    the interpolant predicts fresh exact values across the posterior. Failing that, every value is exact."""

    screens = True

    def __init__(self, likelihood: StarLikelihood, model: TrackModel, stars: Stars, parameters: ParameterSet):
        super().__init__(likelihood, model, stars)
        shared, self.star_parameters = parameters.split_per_star()
        # The model's come first, so that the rest can change without new tracks.
        self.parameters = ParameterSet(sorted(shared.values(), key=lambda p: p.name not in model.parameters))
        self._evaluate: Callable[[Values], Array] | None = None
        self._bank: Bank | None = None
        self._diagnostics: dict[str, float] = {}

    def log_likelihood(self, values: Values) -> Array:
        if self._evaluate is None:
            self.prepare(Context())
        assert self._evaluate is not None
        return self._evaluate(values)

    def without(self, ratio: str) -> Self:
        other = super().without(ratio)
        other._evaluate = other._bank = other.start = None
        return other

    def check(self) -> list[str]:
        return each_star.unreachable(self)

    def seconds(self) -> float:
        return coefficients(len(self.parameters.free)) * (0.2 + 2e-4 * len(self.stars))

    def screen(self, context: Context) -> Screening:
        peaks = [peak for peak, _ in search.locate(self, context.seed)]
        evidence = float(log_sum_exp(np.array([peak.log_evidence for peak in peaks])))
        return Screening(evidence, self._rough_error(peaks[0]), {"peaks": [peak.as_json() for peak in peaks]})

    def _rough_error(self, peak: Peak) -> float:
        return 2 * peak.error + 0.5 * len(self.parameters.free)

    def prepare(self, context: Context) -> None:
        context.progress("finding the peak")
        if context.screening:
            peaks = map(Peak.from_json, context.screening.state["peaks"])
            found = [(peak, search.on_bank(self, peak.resolution, context.seed)) for peak in peaks]
        else:
            found = search.locate(self, context.seed)
        if context.ruled_out:
            peak, posterior = found[0]
            self.start, self.log_likelihood_error, self._bank = (
                peak.gaussian,
                self._rough_error(peak),
                posterior.bank,
            )
            self._evaluate = lambda values: self._rough(peak, values)
            return
        found = [search.refine(peak, posterior, context) for peak, posterior in found]
        self._bank = found[0][1].bank
        if not self._interpolate(found, context):
            self._evaluate, small, error = direct(self, [peak for peak, _ in found], context)
            self.start, self.log_likelihood_error = None, error  # so the sampler searches the whole prior
            self._diagnostics = {"bank_tracks": small.size, "bank_times": len(small.times)}

    def _interpolate(self, found: list[tuple[Peak, Posterior]], context: Context) -> bool:
        """Join the peaks' surfaces, and say whether they stand for the whole posterior."""
        near = list(takewhile(bool, (self._near(*pair, context) for pair in found)))
        if len(near) < len(found):
            return False
        peak, posterior = found[0]
        functions, shapes, errors = zip(*near, strict=True)
        gains, bank_errors = zip(*(search.level(*pair, context.seed) for pair in found), strict=True)
        self._evaluate = lambda values: np.max(
            [function(values) + gain for function, gain in zip(functions, gains, strict=True)], axis=0
        )
        means = np.array([shape.mean for shape in shapes])
        offsets = means - means.mean(axis=0)
        within = np.mean([shape.covariance for shape in shapes], axis=0)
        self.start = Gaussian(means.mean(axis=0), within + offsets.T @ offsets / len(shapes))
        self.log_likelihood_error = math.hypot(bank_errors[0], errors[0])
        self._diagnostics = {
            "bank_tracks": posterior.bank.size,
            "bank_times": len(posterior.bank.times),
            "bank_shift_in_sd": peak.shift,
            "interpolation_error": errors[0],
            "peaks": len(found),
        }
        of_errors = set(posterior.costly) - set(self.model.parameters)
        doubtful = of_errors and self.star_parameters and len(self.stars) <= _FEW_STARS
        return not doubtful or missed_share(posterior, context) < _MOST_MISSED

    def _near(
        self, peak: Peak, posterior: Posterior, context: Context
    ) -> tuple[Callable[[Values], Array], Gaussian, float] | None:
        """ln L around a peak, the peak's shape, and the error of interpolation."""
        if not posterior.costly:
            total = posterior.star_terms(self.parameters.complete()).sum()
            return (
                lambda values: total + self.likelihood.log_hyperprior(values, self.parameters),
                peak.gaussian,
                0.0,
            )
        if not self.star_parameters:
            return self._on_shared_track, peak.gaussian, 0.0
        return interpolate(posterior, peak, context)

    def _rough(self, peak: Peak, values: Values) -> Array:
        z = self.parameters.to_normal(values)
        offset = z - peak.gaussian.mean
        distance = np.einsum("ij,ij->i", offset @ np.linalg.inv(peak.gaussian.covariance), offset)
        return peak.log_posterior - 0.5 * distance + 0.5 * (z**2).sum(axis=1)

    def _on_shared_track(self, values: Values) -> Array:
        assert self._bank is not None
        batches = (
            take(values, rows) for rows in chunks(batch_size(values), max(2**20 // len(self.stars), 2))
        )
        return np.concatenate([self.combine(batch, self._bank.shared_track(batch)) for batch in batches])

    def _bank_for(self, seed: int = 0) -> Bank:
        """The bank that was fitted, or after a sampler that used none, a wide one."""
        wide = search.wide_resolution(self, len(self.star_parameters.free), 1024, search.DENSITY, 1.5)
        return self._bank or Bank(self, self.star_parameters, wide, seed)

    def predictions(self, fit: Fit) -> tuple[Array, Array]:
        moments = each_star.moments(self._bank_for(), each_star.typical_points(fit, np.random.default_rng(0)))
        return moments.predicted, moments.predicted_sd

    def describe(self, fit: Fit, context: Context) -> dict[str, xr.Dataset]:
        context.progress("each star's posterior")
        fit.diagnostics |= self._diagnostics
        bank = self._bank_for(context.seed)
        points = each_star.typical_points(fit, context.rng("stars"), rough=context.ruled_out)
        moments = each_star.moments(bank, points)
        median = each_star.median_point(fit)
        groups = {
            "predictions": self.describe_residuals(
                fit, moments.predicted, moments.predicted_sd, self.total_errors(median), moments.inlier
            ),
            **self.describe_model(fit, context, min(bank.times[0], self.model.end_time / 25)),
        }
        if "stars" not in fit.groups:
            groups["stars"] = each_star.table(self, bank, moments, median, context.seed)
        if self._bank and not context.ruled_out and (growth := each_star.growth(self, bank, fit)):
            groups["growth"] = growth
        return groups
