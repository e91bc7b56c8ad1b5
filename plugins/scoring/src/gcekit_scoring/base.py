"""What the problems of one star and of many have in common."""

import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import xarray as xr
from scipy.special import log_ndtr

from gcekit import Array, Context, Fit, InputError, StarProblem, Stars, TrackModel, Values
from gcekit.arrays import batch_size
from gcekit.elements import element_of
from gcekit_scoring.likelihoods import Gaussian

_TRACK_DRAWS = 100
_OUTLIER_MARGIN = 0.2


def log_terms(residual: Array, variance: Array, upper_limit: Array) -> Array:
    """ln of the density of each measured − predicted value; for a limit, of the chance to lie below it."""
    terms = -0.5 * (residual**2 / variance + np.log(2 * np.pi * variance))
    return (
        np.where(upper_limit, log_ndtr(residual / np.sqrt(variance)), terms) if upper_limit.any() else terms
    )


def name_some(names: Any) -> str:
    return ", ".join(map(str, names[:5])) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")


class StarsBase(StarProblem):
    def __init__(self, likelihood: Gaussian, model: TrackModel, stars: Stars) -> None:
        self.likelihood, self.model, self.stars = likelihood, model, stars
        self.birth = stars.birth_times(model.end_time)
        reach = 5 * np.nan_to_num(stars.time_error)
        if (outside := (self.birth + reach <= 0) | (self.birth - reach > model.end_time)).any():
            raise InputError(
                f"The {stars.time_kind.replace('_', ' ')} of {name_some(stars.names[outside])} lies outside "
                f"the model's {model.end_time:g} Gyr, by more than 5 times its error. Is it in Gyr? "
                "Otherwise exclude such stars, or give their errors.",
                ("data",),
            )

    def without(self, ratio: str) -> Self:
        other = copy.copy(self)
        for name in [
            name for name in vars(other) if isinstance(getattr(type(self), name, 0), cached_property)
        ]:
            del vars(other)[name]
        hidden = np.array(self.stars.ratios) == ratio
        other.stars = replace(self.stars, values=np.where(hidden, np.nan, self.stars.values))
        return other

    def offsets(self, values: Values) -> Array:
        """The zero points (draw, ratio)."""
        if not self.likelihood.zero_points:
            return np.zeros((batch_size(values), len(self.stars.ratios)))
        return np.column_stack([values[f"zero_point_{element_of(ratio)}"] for ratio in self.stars.ratios])

    def zero_points(self, values: Values) -> Array:
        return self.offsets(values)[0]

    def total_errors(self, values: Values) -> Array:
        return np.hypot(self.stars.errors, self.likelihood.model_errors(values, self.stars.ratios))

    def star_log_likelihood(self, values: Values, predicted: Array, rows: Array) -> Array:
        measured = self.stars.values[rows, None]
        extra = self.likelihood.model_errors(values, self.stars.ratios)
        variance = self.stars.errors[rows, None] ** 2 + extra**2
        terms = log_terms(
            measured - predicted - self.zero_points(values), variance, self.stars.upper_limit[rows, None]
        )
        total = np.where(np.isnan(measured), 0, terms).sum(axis=2)
        return np.where(np.isnan(total), -np.inf, total)

    @cached_property
    def _log_outlier_density(self) -> Array:
        """Uniform over the box around the sample."""
        values = self.stars.values
        low = np.fmin.reduce(values, axis=0) - _OUTLIER_MARGIN
        width = np.fmax.reduce(values, axis=0) + _OUTLIER_MARGIN - low
        return np.nansum(
            np.log(np.where(self.stars.upper_limit, values - low, 1 + 0 * values) / width), axis=1
        )

    def with_outliers(self, values: Values, star_terms: Array, rows: slice | Array = slice(None)) -> Array:
        """The stars' terms (draw, star) under the mixture."""
        if not self.likelihood.outliers:
            return star_terms
        share = values["outlier_fraction"][:, None]
        with np.errstate(divide="ignore"):
            return np.logaddexp(
                np.log1p(-share) + star_terms, np.log(share) + self._log_outlier_density[rows]
            )

    def combine(self, values: Values, star_terms: Array) -> Array:
        hyperprior = self.likelihood.log_hyperprior(values, self.parameters)
        return self.with_outliers(values, star_terms).sum(axis=1) + hyperprior

    def describe_model(self, fit: Fit, context: Context, earliest: float) -> dict[str, xr.Dataset]:
        """Posterior tracks and channel shares. Adds the model's caveats to the fit."""
        rng, model = context.rng("tracks"), self.model
        values = fit.draws(_TRACK_DRAWS, rng) | self.star_parameters.draw(_TRACK_DRAWS, rng)
        times = model.end_time * np.linspace(np.sqrt(earliest / model.end_time), 1, 48) ** 2
        tracks = (model.predict(values, times) + self.offsets(values)[:, None]).astype(np.float32)
        rate = model.formation_rate(values, times).astype(np.float32)
        groups = {
            "tracks": xr.Dataset(
                {
                    "abundance": (("draw", "time", "ratio"), tracks),
                    "formation_rate": (("draw", "time"), rate),
                },
                {"time": ("time", times, {"units": "Gyr"}), "ratio": list(self.stars.ratios)},
                {"end_time": model.end_time, "solar_scale": model.solar_scale},
            )
        }
        births = np.clip(np.nan_to_num(self.birth, nan=0.7 * model.end_time), times[0], times[-1])
        fit.notes += model.notes(values, births.max(keepdims=True))
        if (shares := model.shares(values, typical := float(np.median(births)))) is not None:
            groups["shares"] = xr.Dataset({"share": shares.mean("draw")}, attrs={"time": typical})
        return groups

    def describe_residuals(
        self, fit: Fit, mean: Array, spread: Array, errors: Array, inlier: Array | None = None
    ) -> xr.Dataset:
        """The predictions beside the stars. Adds a verdict to the fit if they lie too far apart."""
        stars = self.stars
        misfit = np.where(stars.upper_limit, np.nan, ((stars.values - mean) ** 2 + spread**2) / errors**2)
        if inlier is not None:
            misfit[inlier < 0.5] = np.nan
        count = np.isfinite(misfit).sum()
        reduced = fit.diagnostics["chi_square_per_value"] = float(np.nansum(misfit) / max(count, 1))
        if reduced > max(1 + 4 * np.sqrt(2 / max(count, 1)), 1.2):
            worst = stars.ratios[int(np.argmax(np.nansum(misfit, axis=0)))]
            fit.notes.append(
                "Warning: The model fits badly. It misses the data by more than their errors, "
                f"most in [{worst}]."
            )
        table = ("star", "ratio")
        return xr.Dataset(
            {
                "observed": (table, stars.values, {"units": "dex"}),
                "predicted": (table, mean, {"units": "dex"}),
                "predicted_sd": (table, spread, {"units": "dex"}),
                "total_error": (table, errors, {"units": "dex"}),
            },
            {"star": np.asarray(stars.names, dtype=object), "ratio": list(stars.ratios)},
        )
