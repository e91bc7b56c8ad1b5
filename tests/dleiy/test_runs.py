"""Whole runs, from mock files to results and figures."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gcekit
from gcekit.registry import installed
from gcekit_dleiy.figures.physics import table_yields

QUICK = {"use": "importance", "effective_samples": 200}
TRUTH = """
model:
  use: dleiy
  sources: {agb: {elements: [Ba], delays: {use: exponential, timescale: 1.0}, min_delay: 0.1}}
elements: [Mg, Fe, Ba]
parameters: {y_fe_ia: 4.5e-3, alpha: -1.5, t_min: 0.1, y_ba_cc: 5e-9, y_ba_agb: 6e-8, "eta[dwarf]": 25}
"""


def test_mock_files_with_another_source_are_recovered(command):
    Path("truth.yaml").write_text(TRUTH)
    making = ("mock", "truth.yaml", "--out", "mock", "--set", "galaxies={dwarf: {inflow_time: 2}}")
    assert command(*making).returncode == 0
    assert "exists already" in command(*making).stderr
    truth = json.loads(Path("mock/truth.json").read_text())["dwarf"]
    assert (truth["eta"], truth["y_mg_cc"], truth["f_out"]) == (25, 3e-3, 0.025)

    timescale = "model.sources.agb.delays.timescale"
    with Path("mock/experiment.yaml").open("a") as file:
        print(f"sampler: {json.dumps(QUICK)}", file=file)
        print(
            f"parameters: {{y_mg_cc: 3e-3, {timescale}: {{prior: loguniform, min: 0.1, max: 10}}}}", file=file
        )
    finished = command("run", "mock/experiment.yaml", "--out", "fit")
    assert finished.returncode == 0, finished.stderr
    assert "could not be drawn" not in finished.stderr
    assert "rest on the fixed y_mg_cc" in finished.stdout
    row = pd.read_csv("fit/summary.csv").iloc[0]
    for name, value in {"y_ba_agb": 6e-8, "y_fe_ia": 4.5e-3, "eta[dwarf]": 25, timescale: 1}.items():
        width = (row[f"{name}_p84"] - row[f"{name}_p16"]) / 2
        assert abs(row[f"{name}_p50"] - value) < 3 * width < value, name
    ours = {name for name in installed().names("figure") if name.startswith("dwarf_")}
    assert ours <= {path.stem for path in Path("fit/figures").iterdir()}

    stars = gcekit.open("fit")["default"]["galaxy_00"]["inlier_probability"].to_pandas()
    assert stars[stars.index.str.startswith("outlier")].median() < 0.1
    assert stars[stars.index.str.startswith("star")].median() > 0.99


@pytest.fixture(scope="module")
def comparison():
    data = {"use": "mock_galaxies", "stars": 60, "galaxies": {"dwarf": {}}}
    model = {"use": "dleiy", "cells": 32, "draws": 20}
    compare = {"model.histories": ["inferred", "per_star", "per_galaxy"]}
    fixed = {"f_out": 0.025, "alpha": -2}
    return gcekit.load(
        {"model": model, "data": data, "parameters": fixed, "sampler": QUICK, "compare": compare}
    ).run()


def test_ratios_lead_and_the_scale_is_marked_as_the_priors(comparison):
    medians = [name.removesuffix("_p50") for name in comparison.summary if name.endswith("_p50")]
    assert medians[:4] == ["y_mg_cc/y_fe_cc", "y_fe_ia/y_mg_cc", "kappa/y_mg_cc[dwarf]", "n_ia"]
    assert comparison.summary["n_ia_p50"].to_numpy() == pytest.approx(comparison.summary["y_fe_ia_p50"] / 0.7)
    assert any("set by the prior" in note and not only for note, only in comparison.notes().items())


def test_methods_are_compared_but_their_evidences_are_not(comparison):
    assert comparison.summary["data_set"].tolist() == [1, 2, 3]
    assert comparison.summary["probability"].isna().all()
    assert 1 <= comparison.record("diagnostics", "per_galaxy")["effective_draws[dwarf]"] < 20
    assert 0.5 < comparison.record("diagnostics", "per_star")["surviving_mass[dwarf]"] <= 1 + 1e-6


def test_a_model_that_misses_the_stars_says_so(reference):
    members = {"g": reference.member("sculptor_like")}
    wrong = dict(reference.truth) | {"eta": 2, "y_mg_cc": 1e-3}
    notes = list(reference.experiment(members, parameters=wrong, sampler=QUICK).run().notes())
    assert "Warning: The model misses many stars of g: f_out piles up at its limit, 0.25." in notes[:2]


@pytest.mark.parametrize("histories", ["inferred", "per_star"])
def test_simulated_tracks_follow_the_truth(reference, histories):
    vice, times = reference.table("fornax_like_track"), [3, 6, 9]
    model = {"histories": histories, "exhausted_gas": "floor", "draws": 20}
    experiment = reference.experiment({"g": reference.member("fornax_like")}, model)
    tracks = experiment.simulate(dict(reference.truth) | {"eta[g]": [40, 20]}, times)["abundance"]
    assert tracks.dims == ("draw", "time", "ratio")
    assert tracks.shape == (2, 3, 2)
    for ratio, column in (("Fe/H", "fe_h"), ("Mg/Fe", "mg_fe")):
        expected = np.interp(times, vice["time_gyr"], vice[column])
        assert tracks.sel(ratio=ratio)[0].values == pytest.approx(expected, abs=0.12)


def test_the_offline_example_simulates_each_galaxy(command):
    assert command("simulate", "mock_dwarfs", "--out", "track.csv", "--details").returncode == 0
    track = pd.read_csv("track.csv")
    assert {"time", "sculptor_like,Fe/H", "fornax_like,Mg/Fe", "gas[fornax_like]"} <= set(track)
    assert track.notna().all(axis=None)


@pytest.mark.downloads
def test_sculptor_and_fornax_give_the_prototypes_answer():
    experiment = gcekit.load("dwarfs")
    assert [len(variant.problem()[1].parameters.free) for variant in experiment.variants] == [9, 11, 14]
    row = gcekit.load(experiment.settings() | {"compare": None, "sampler": QUICK}).run().summary.iloc[0]
    assert row["log10_evidence"] * np.log(10) == pytest.approx(-332.4, abs=1.5)
    for name, median, sd in (("alpha", -2.14, 0.43), ("t_min", 0.23, 0.04), ("eta[sculptor]", 80, 28)):
        assert row[f"{name}_p50"] == pytest.approx(median, abs=0.4 * sd)


def test_table_yields_match_a_direct_integral_over_the_imf():
    table = gcekit.resolve("yields", "chieffi04").table("ccsn")
    stars = table.isel(model=np.isclose(table["Z"], 1e-3))
    mass = np.linspace(8, 40, 2000)
    number = gcekit.resolve("imf", "chabrier").density(mass, {"alpha_imf": np.array([-2.3])})[0]
    expected = [
        np.trapezoid(
            number * mass * np.interp(mass, stars["mass"], stars["yields"].sel(element=element)), mass
        )
        for element in ("Fe", "Mg")
    ]
    assert table_yields("Mg")["chieffi04"] == pytest.approx(expected, rel=0.05)
