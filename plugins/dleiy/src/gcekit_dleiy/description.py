"""What a result stores about each galaxy, and the warnings that go with it."""

import numpy as np
import xarray as xr
from scipy.special import kolmogorov

from gcekit import Array, Context, Fit
from gcekit.arrays import quantiles, resample, take
from gcekit.threads import chunks, thread_map
from gcekit_dleiy.bound import BATCH, BoundDleiy, at_times
from gcekit_dleiy.chemistry import of_galaxy
from gcekit_dleiy.method import Method, Tracks
from gcekit_dleiy.scale import anchors, scale_note

_SAMPLES, _POINTS_EACH, _TIMES = 64, 150, 100
_FEW_DRAWS, _LOW_SURVIVAL, _POOR_FIT = 10, 0.9, 1e-3


def describe(model: BoundDleiy, fit: Fit, context: Context) -> dict[str, xr.Dataset]:
    """The groups `galaxy_00`, `galaxy_01`, ..., each with the galaxy's name as its attribute `galaxy`."""
    values = fit.draws(_SAMPLES, context.rng("described draws"))

    def group(name: str) -> xr.Dataset:
        method, rng, tracks = model.methods[name], context.rng(f"galaxy {name}"), []
        for rows in chunks(_SAMPLES, BATCH):
            tracks += method.tracks(model.draws(take(values, rows), name), rng)
        own = of_galaxy(values, name)
        parts = [
            _stars(method, tracks, own["f_out"], rng),
            _histories(method, tracks, rng),
            _metallicities(method, tracks),
            _delays(method, own),
        ]
        surviving = np.mean([one.share @ one.weight.sum(axis=1) for one in tracks])
        return xr.merge(parts, join="exact", compat="equals").assign_attrs(
            galaxy=name,
            stellar_mass=method.galaxy.stellar_mass or np.nan,
            surviving_mass=float(surviving),
            effective_draws=float(np.mean([1 / np.sum(one.share**2) for one in tracks])),
        )

    groups = dict(zip(model.methods, thread_map(group, model.methods), strict=True))
    fit.notes.append(scale_note(model))
    fit.diagnostics["scale_anchored"] = float(bool(anchors(model)))
    for name, found in groups.items():
        _diagnose(model, fit, name, found)
    return {f"galaxy_{index:02d}": found for index, found in enumerate(groups.values())}


def _stars(method: Method, tracks: list[Tracks], outliers: Array, rng: np.random.Generator) -> xr.Dataset:
    """The fitted stars in the table's order, and stars drawn from the posterior."""
    stars, order, table = method.stars, np.argsort(method.rows), ("star", "ratio")
    inlier = np.mean(
        [method.inlier_probability(*pair) for pair in zip(tracks, outliers, strict=True)], axis=0
    )
    true = []
    for one in tracks:
        chosen = resample((one.share[:, None] * one.weight).ravel() + 1e-300, _POINTS_EACH, rng)
        true.append(one.abundance.transpose(0, 2, 1).reshape(-1, len(stars.ratios))[chosen])
    points = np.concatenate(true)
    # Each point takes its errors, and its gaps, from a real star of about its metallicity.
    donors = np.searchsorted(stars.values[:, 0], rng.normal(points[:, 0], 0.1))
    donors = np.clip(donors + rng.integers(-3, 3, len(points)), 0, len(stars) - 1)
    noise, correlation = rng.standard_normal(points.shape), method.correlations[donors]
    noise = correlation * noise[:, :1] + np.sqrt(1 - correlation**2) * noise
    points = np.where(np.isnan(stars.values[donors]), np.nan, points + noise * stars.errors[donors])
    return xr.Dataset(
        {
            "observed": (table, stars.values[order], {"units": "dex"}),
            "upper_limit": (table, stars.upper_limit[order]),
            "inlier_probability": ("star", inlier[order]),
            "predictive": (("point", "ratio"), points.astype(np.float32), {"units": "dex"}),
        },
        {"star": np.asarray(stars.names[order], dtype=object), "ratio": list(stars.ratios)},
    )


def _histories(method: Method, tracks: list[Tracks], rng: np.random.Generator) -> xr.Dataset:
    """One track for each posterior sample, beside the histories that were given."""
    histories = method.galaxy.histories
    times = histories.times[-1] * np.linspace(0.06, 1, _TIMES) ** 3
    found = np.array(
        [at_times(one.only(resample(one.share, 1, rng)), times)[0] for one in tracks], np.float32
    )
    axes = ("sample", "time")
    return xr.Dataset(
        {
            "abundance": ((*axes, "ratio"), found[..., :-2], {"units": "dex"}),
            "formed": (axes, found[..., -2]),
            "gas": (axes, found[..., -1], {"units": "the stellar mass ever formed"}),
            "given_formed": (("given", "time"), histories.curves(times)[:_SAMPLES].astype(np.float32)),
        },
        {"time": ("time", times, {"units": "Gyr"})},
    )


def _metallicities(method: Method, tracks: list[Tracks]) -> xr.Dataset:
    """Shares of the stars in bins of [Fe/H]: as measured, deconvolved, and along the fitted tracks."""
    mdf, fitted = method.mdf, []
    for one in tracks:
        weights = one.share[:, None] * one.weight
        fitted.append(np.histogram(one.abundance[:, 0], mdf.edges, weights=weights)[0])
    return xr.Dataset(
        {
            "measured_mdf": ("bin", np.histogram(method.fe_h, mdf.edges)[0] / len(method.fe_h)),
            "deconvolved_mdf": (("mdf_draw", "bin"), mdf.shares),
            "fitted_mdf": ("bin", np.mean(fitted, axis=0)),
        },
        {"bin_edge": mdf.edges},
    )


def _delays(method: Method, values: dict[str, Array]) -> xr.Dataset:
    chemistry = method.chemistry
    delays, sources = np.geomspace(0.005, method.model.horizon, 120), list(chemistry.sources[1:])
    happened = np.array([chemistry.happened(source, values, delays) for source in sources], np.float32)
    return xr.Dataset(
        {"happened": (("source", "sample", "delay"), happened)},
        {"source": sources, "delay": ("delay", delays, {"units": "Gyr"})},
    )


def _metallicity_p_value(group: xr.Dataset) -> float:
    """Kolmogorov's test of the inliers' [Fe/H] against the posterior predictive stars."""
    observed, weight = group["observed"].values[:, 0], group["inlier_probability"].values + 1e-12
    order, predicted = np.argsort(observed), np.sort(group["predictive"].values[:, 0])
    gap = np.cumsum(weight[order]) / weight.sum() - np.searchsorted(predicted, observed[order]) / len(
        predicted
    )
    return float(kolmogorov(np.abs(gap).max() / np.sqrt(1 / weight.sum() + 1 / len(predicted))))


def _diagnose(model: BoundDleiy, fit: Fit, name: str, group: xr.Dataset) -> None:
    histories, surviving, draws = model.model.histories, group.surviving_mass, group.effective_draws
    if histories == "inferred":
        chance = fit.diagnostics[f"metallicity_p_value[{name}]"] = _metallicity_p_value(group)
        if chance < _POOR_FIT:
            fit.notes.append(
                f"Warning: The fit misses the metallicity distribution of {name} (p < {_POOR_FIT:g}). Check "
                "that the stars and the history belong together, or raise `residence.drift`."
            )
    else:
        fit.diagnostics[f"surviving_mass[{name}]"] = surviving
        if surviving < _LOW_SURVIVAL:
            fit.notes.append(
                f"Warning: Tracks of {name} run out of gas, and lose {1 - surviving:.0%} of the stellar mass."
            )
    if histories == "per_galaxy":
        fit.diagnostics[f"effective_draws[{name}]"] = draws
        note = f"In effect {draws:.0f} of the histories of {name} carry the weight."
        doubted = f"Warning: {note} That is too few to trust; raise `draws`."
        fit.notes.append(doubted if draws < _FEW_DRAWS else note)
    outliers = model.parameters.get(f"f_out[{name}]") or model.parameters["f_out"]
    highest = outliers.prior.bounds[1]
    if outliers.value is None and quantiles(fit.values[outliers.name], fit.weights, [0.5])[0] > 0.8 * highest:
        fit.notes.append(
            f"Warning: The model misses many stars of {name}: f_out piles up at its limit, {highest:g}."
        )
