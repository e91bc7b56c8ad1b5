"""One star: every parameter is sampled."""

from dataclasses import dataclass, field

import numpy as np
import xarray as xr

from gcekit import Array, Context, Fit, Normal, Parameter, ParameterSet, Stars, TrackModel, Uniform, Values
from gcekit.arrays import batch_size, log_sum_exp, take
from gcekit.threads import chunks, thread_map
from gcekit_scoring.base import StarsBase, log_terms
from gcekit_scoring.likelihoods import Gaussian

_EXACT = 0.005
"""A birth time that is known to this share of itself is taken as exact."""


@dataclass
class _LastBatch:
    """Leaving a ratio out changes no prediction, so those problems share the predictions of one batch."""

    key: bytes = b""
    predicted: Array = field(default_factory=lambda: np.empty(0))


class SingleStar(StarsBase):
    def __init__(
        self, likelihood: Gaussian, model: TrackModel, stars: Stars, parameters: ParameterSet
    ) -> None:
        super().__init__(likelihood, model, stars)
        self.star_parameters = ParameterSet()
        self._last = _LastBatch()
        birth, error, end = float(self.birth[0]), float(stars.time_error[0]), model.end_time
        if error <= _EXACT * birth:
            self.parameters, self._times = parameters, np.array([min(birth, end)])
            return
        limits = {"min": 0.0, "max": end}
        prior = Uniform(**limits) if np.isnan(birth) else Normal(mean=birth, sd=error, **limits)
        time = Parameter("birth_time", prior, "When the star formed.", "Gyr", r"$T_\mathrm{birth}$")
        self.parameters = ParameterSet([*parameters.values(), time])
        low, high = np.maximum(prior.from_normal(np.array([-6.0, 6.0])), end / 1000)
        self._times = np.geomspace(low, high, int(np.log(high / low) / 0.08) + 4)

    def _predict(self, values: Values) -> Array:
        key = np.column_stack([np.zeros(batch_size(values)), *values.values()]).tobytes()
        if key != self._last.key:
            batches = chunks(batch_size(values), 8192)
            self._last.predicted = np.concatenate([self._at_birth(take(values, rows)) for rows in batches])
            self._last.key = key
        return self._last.predicted

    def _at_birth(self, values: Values) -> Array:
        tracks = self.model.predict(values, self._times)
        if len(self._times) == 1:
            return tracks[:, 0] + self.offsets(values)
        left, share = self._neighbours(values)
        rows = np.arange(len(tracks))
        return (
            tracks[rows, left] * (1 - share[:, None])
            + tracks[rows, left + 1] * share[:, None]
            + self.offsets(values)
        )

    def _neighbours(self, values: Values) -> tuple[Array, Array]:
        wanted = np.log(np.maximum(values["birth_time"], 1e-9))
        position = np.interp(wanted, np.log(self._times), np.arange(len(self._times)))
        left = np.minimum(position.astype(int), len(self._times) - 2)
        return left, position - left

    def log_likelihood(self, values: Values) -> Array:
        predicted = self._predict(values)
        batches = chunks(len(predicted), 1024)
        result = np.concatenate(
            thread_map(lambda rows: self._compare(take(values, rows), predicted[rows]), batches)
        )
        if np.isnan(self.birth[0]):  # the birth time follows the star formation rate, not its flat prior
            left, share = self._neighbours(values)
            rate, rows = self.model.formation_rate(values, self._times), np.arange(len(left))
            with np.errstate(divide="ignore"):
                result += np.log(
                    (rate[rows, left] * (1 - share) + rate[rows, left + 1] * share) * self.model.end_time
                )
        return np.where(np.isnan(result), -np.inf, result)

    def _mixed(self, values: Values, predicted: Array) -> tuple[Array, Array] | None:
        """The model errors that are summed over, and ln of each one's term (draw, node)."""
        stars = self.stars
        seen = np.isfinite(stars.values[0])
        mixture = self.likelihood.mixed_errors(values, np.min(stars.errors[0, seen], initial=1))
        if mixture is None:
            return None
        errors, terms = mixture
        residual, limit = stars.values[0] - predicted, stars.upper_limit[0] & seen
        variance = stars.errors[0, :, None] ** 2 + errors**2
        plain = seen & ~limit
        terms -= 0.5 * np.log(2 * np.pi * variance[plain]).sum(axis=0)
        terms -= residual[:, plain] ** 2 @ (0.5 / variance[plain])
        for column in np.flatnonzero(limit):
            terms += log_terms(residual[:, column, None], variance[column], np.ones(1, bool))
        return errors, terms

    def _compare(self, values: Values, predicted: Array) -> Array:
        if mixed := self._mixed(values, predicted):
            return log_sum_exp(mixed[1])
        stars = self.stars
        variance = stars.errors**2 + self.likelihood.model_errors(values, stars.ratios) ** 2
        terms = log_terms(stars.values - predicted, variance, stars.upper_limit)
        return terms[:, np.isfinite(stars.values[0])].sum(axis=1)

    def predictions(self, fit: Fit) -> tuple[Array, Array]:
        predicted = self._predict(fit.values)
        weights = np.where(np.isfinite(predicted), fit.weights[:, None], 0)
        predicted = np.nan_to_num(predicted)
        with np.errstate(invalid="ignore"):
            weights /= weights.sum(axis=0)
        mean = (weights * predicted).sum(axis=0)
        return mean[None], np.sqrt((weights * (predicted - mean) ** 2).sum(axis=0))[None]

    def check(self) -> list[str]:
        predicted = self._predict(self.parameters.draw(512, np.random.default_rng(0)))
        impossible = np.isnan(predicted).all(axis=1).mean()
        distance = (self.stars.values - predicted) / np.hypot(self.stars.errors, 0.05)
        distance = np.abs(np.where(self.stars.upper_limit, np.minimum(distance, 0), distance))
        beyond = np.isfinite(self.stars.values[0]) & ~(distance < 4).any(axis=0)
        findings = []
        if impossible > 0.05:
            findings.append(
                f"About {impossible:.0%} of the draws from the priors run out of gas, or form no stars at "
                "this star's birth. They have zero likelihood."
            )
        if beyond.any():
            ratios = ", ".join(f"[{ratio}]" for ratio in np.array(self.stars.ratios)[beyond])
            findings.append(f"Warning: No run from the priors comes near the measured {ratios}.")
        return findings

    def describe(self, fit: Fit, context: Context) -> dict[str, xr.Dataset]:
        mean, spread = self.predictions(fit)
        values = fit.draws(500, context.rng("model errors"))
        extra = np.median(self.likelihood.model_errors(values, self.stars.ratios), axis=0)
        if mixed := self._mixed(values, self._at_birth(values)):
            errors, terms = mixed
            extra = np.sqrt(np.mean(np.exp(terms - log_sum_exp(terms)[:, None]) @ errors**2))
            fit.diagnostics["model_error"] = float(extra)
        runs = self._at_birth(self.parameters.draw(2000, context.rng("impossible runs")))
        fit.diagnostics["impossible_runs"] = float(np.isnan(runs).all(axis=1).mean())
        return {
            "predictions": self.describe_residuals(fit, mean, spread, np.hypot(self.stars.errors, extra)),
            **self.describe_model(fit, context, min(self.model.end_time / 25, self._times[-1] / 2)),
        }
