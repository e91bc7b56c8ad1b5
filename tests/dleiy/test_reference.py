"""Against VICE, and against an independent prototype of the paper's method."""

import re
from dataclasses import replace

import numpy as np
import pytest

import gcekit
from gcekit.arrays import quantiles
from gcekit.sampling.importance import importance_fit
from gcekit_dleiy.chemistry import Chemistry
from gcekit_dleiy.histories import Histories
from gcekit_dleiy.infall import evolve
from gcekit_dleiy.likelihood import GalaxyProblem
from gcekit_dleiy.mdf import Mdf
from gcekit_dleiy.mock import PAIR
from gcekit_dleiy.model import Dleiy

PAPER = {"histories": "per_star", "exhausted_gas": "truncate"}


@pytest.mark.parametrize("galaxy", PAIR)
@pytest.mark.parametrize(("cells", "least_surviving"), [(None, 0.8), (1000, 0)])
def test_likelihood_checks(reference, galaxy, cells, least_surviving):
    checks = reference.table("likelihood_checks").query("galaxy == @galaxy")
    checks = checks[checks["surviving_mass_fraction"] > least_surviving]
    problem = reference.problem(reference.member(galaxy), PAPER | {"cells": cells}, mdf=reference.mdf(galaxy))
    values = {name: checks[name.partition("[")[0]].to_numpy(float) for name in problem.parameters}
    assert problem.log_likelihood(values) == pytest.approx(checks["ln_l"], abs=0.5)
    surviving = [tracks.weight.sum(axis=1).mean() for tracks in reference.tracks(problem, values)]
    assert surviving == pytest.approx(checks["surviving_mass_fraction"], abs=0.003)


def misses(vice, formed, abundance, column):
    """From VICE's track, between 0.2 and 98 per cent of the mass."""
    inside = (formed > 0.002) & (formed < 0.98)
    return (abundance - np.interp(formed, vice["mass_fraction"], vice[column]))[inside]


def true_history(vice):
    return Histories(np.append(0, vice["time_gyr"]), np.append(0, vice["mass_fraction"])[None])


@pytest.mark.parametrize("galaxy", PAIR)
def test_the_papers_tracks_match_vice(reference, galaxy):
    vice = reference.table(f"{galaxy}_track")
    edges = np.arange(-6, 2, 0.0005)
    clock = np.append(-6, np.maximum.accumulate(vice["fe_h"]))
    mdf = Mdf(edges, np.diff(np.interp(edges, clock, np.append(0, vice["mass_fraction"])))[None])
    model = {"histories": "per_star", "exhausted_gas": "floor", "cells": 400}
    problem = reference.problem(reference.member(galaxy), model, mdf=mdf, histories=true_history(vice))
    (tracks,) = reference.tracks(problem, reference.values(problem, PAIR[galaxy].eta))
    miss = misses(vice, tracks.formed[0], tracks.abundance[0, 1], "mg_fe")
    assert np.sqrt(np.mean(miss**2)) < 0.005
    assert np.abs(miss).max() < 0.02


@pytest.mark.parametrize("galaxy", PAIR)
def test_inferred_tracks_match_vice_given_its_gas_law(reference, galaxy):
    vice, infall = reference.table(f"{galaxy}_track"), PAIR[galaxy]
    residence = {"median": infall.depletion_time / (infall.eta + 0.6), "power": 0}
    model = {"residence": residence | {"sd": 0, "power_sd": 0, "drift": 0}}
    problem = reference.problem(reference.member(galaxy), model, histories=true_history(vice))
    (tracks,) = reference.tracks(problem, reference.values(problem, infall.eta))
    miss = misses(vice, tracks.formed[0], tracks.abundance[0, 1], "mg_fe")
    assert np.sqrt(np.mean(miss**2)) < 0.005
    assert np.abs(miss).max() < 0.02
    assert np.median(np.abs(misses(vice, tracks.formed[0], tracks.abundance[0, 0], "fe_h"))) < 0.005


@pytest.mark.parametrize(
    ("track", "changes"),
    [
        ("sculptor_like", {}),
        ("fornax_like", {}),
        ("slope1_sculptor_like", {"alpha": -1}),
        ("slope_fornax_like", {"t_min": 0.05}),
    ],
)
def test_the_infall_model_matches_vice(reference, track, changes):
    vice, infall = reference.table(f"{track}_track"), PAIR[re.sub(r"slope\d?_", "", track)]
    vice = vice[vice["mass_fraction"].between(0.01, 0.995)]
    values = dict(reference.truth) | {"eta": infall.eta, "f_out": 0} | changes
    found = evolve(infall, Chemistry(Dleiy(), ["Mg"]), {key: np.array([v]) for key, v in values.items()})

    def at_vice(column):
        return np.interp(vice["time_gyr"], found.time, column)

    assert at_vice(found.gas) == pytest.approx(vice["gas_msun"], rel=0.02)
    assert at_vice(np.cumsum(found.mass) / found.mass.sum()) == pytest.approx(
        vice["mass_fraction"], abs=0.002
    )
    assert at_vice(found.abundance[0]) == pytest.approx(vice["fe_h"], abs=0.02)
    assert at_vice(found.abundance[1]) == pytest.approx(vice["mg_fe"], abs=0.02)


def fitted(reference, model, columns="draw_*"):
    """The fiducial pair's fit with the prototype's metallicity draws, and its quantities by its names."""
    members = {str(index): reference.member(galaxy, columns) for index, galaxy in enumerate(PAIR)}
    variant = reference.experiment(members, model).variant()
    loaded = zip(variant.data.members.items(), PAIR, strict=True)
    data = replace(
        variant.data, members={key: replace(g, mdf=reference.mdf(name)) for (key, g), name in loaded}
    )
    problem = GalaxyProblem(variant.model.bind(variant.parameters, variant.ratios, data))
    problem.prepare(gcekit.Context())
    fit = importance_fit(problem, np.random.default_rng(0), effective_samples=300)
    found = {}
    for name, draws in (problem.derived(fit.values) | fit.values).items():
        name = re.sub(r"kappa(.*)\[(\d)\]", r"(1+eta_\2-r)\1", name)
        found[re.sub(r"\[(\d)\]", r"_\1", name)] = draws
    return fit, found


@pytest.mark.parametrize(("histories", "columns"), [("sfh_draws", "draw_*"), ("true_sfh", "true")])
def test_reference_posteriors(reference, histories, columns):
    fit, found = fitted(reference, PAPER, columns)
    expected = reference.cases["fiducial"]["posterior"][histories]
    assert fit.log_evidence == pytest.approx(expected["ln_z"], abs=0.5)
    offsets = {
        quantity: float(quantiles(found[quantity], fit.weights, [0.5])[0] - median) / ((high - low) / 2)
        for quantity, (_, low, median, high, _) in expected["quantiles"].items()
    }
    assert offsets == pytest.approx(dict.fromkeys(offsets, 0), abs=0.3)


def test_the_default_recovers_the_ratios_that_the_papers_method_misses(reference):
    case = reference.cases["fiducial"]
    fit, found = fitted(reference, {})
    truth = {"y_fe_ia/y_mg_cc": 4.5 / 3.5, "alpha": -2}
    truth |= {"(1+eta_0-r)/y_mg_cc": 50.6 / 3.5e-3, "(1+eta_1-r)/y_mg_cc": 40.6 / 3.5e-3}
    for name, value in truth.items():
        lowest, *_, highest = case["posterior"]["sfh_draws"]["quantiles"][name]
        assert not lowest < value < highest
        lowest, highest = quantiles(found[name], fit.weights, [0.025, 0.975])
        assert lowest < value < highest, name
        assert highest - lowest < 0.6 * abs(value), name
