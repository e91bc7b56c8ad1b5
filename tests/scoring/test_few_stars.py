"""A few stars leave wide posteriors, with long tails and second peaks in the model's error."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gcekit
from gcekit_scoring import direct, many, search

BASE = {"model": "chempy", "elements": ["Mg", "Fe"], "parameters": {"log10_n_ia": -2.9, "log10_beta": 0.5}}


def stars(iron, magnesium):
    return pd.DataFrame({"[Fe/H]": iron, "e_[Fe/H]": 0.1, "[Mg/Fe]": magnesium, "e_[Mg/Fe]": 0.1})


PAIR = stars([-1.9, -2.2], [0.2, 0.1])
METAL_POOR = stars([-2.6, -2.4, -2.8, -2.2, -2.5], 0.0)


def on_a_grid(table):
    """log10 of the evidence, and the cumulative posterior of `sigma_model`, by a plain double sum."""
    problem = gcekit.load(BASE | {"data": table}).variant().problem()[1]
    from_the_start = replace(search.wide_resolution(problem, 3, 1024, 64, 1.8), earliest=0.015)
    exact = search.on_bank(problem, from_the_start, 0)
    slopes, edges = np.linspace(-3.9, -1.1, 29), np.linspace(0, 1, 41) ** 2
    errors, error_prior = (edges[1:] + edges[:-1]) / 2, np.diff(stats.beta.cdf(edges, 1, 10**0.5))
    points = (problem.parameters.complete({"alpha_imf": a, "sigma_model": e}) for a in slopes for e in errors)
    likelihood = np.exp([exact.star_terms(point).sum() for point in points]).reshape(len(slopes), -1)
    mass = 0.1 * stats.norm.pdf(slopes, -2.3, 0.3) @ likelihood * error_prior
    return np.log10(mass.sum()), lambda x: np.interp(x, edges, np.append(0, mass.cumsum() / mass.sum()))


def assert_matches(table, seeds):
    evidence, cumulative = on_a_grid(table)
    for seed in seeds:
        sampler = {"use": "importance", "effective_samples": 1000}
        row = gcekit.load(BASE | {"data": table, "seed": seed, "sampler": sampler}).run().summary.iloc[0]
        assert abs(row["log10_evidence"] - evidence) < 0.02 + 2 * row["log10_evidence_err"]
        found = [cumulative(row[f"sigma_model_p{level}"]) for level in (16, 50, 84)]
        np.testing.assert_allclose(found, [0.16, 0.5, 0.84], atol=0.04)


@pytest.mark.parametrize("table", [PAIR, METAL_POOR], ids=["tail", "second peak"])
def test_the_whole_posterior_is_found_from_any_seed(table):
    assert_matches(table, range(3))


def test_a_posterior_that_no_surface_fits_is_still_sampled(monkeypatch):
    monkeypatch.setattr(many, "interpolate", lambda *_: None)
    assert_matches(PAIR, [0])


def test_too_many_stars_for_that_are_refused(monkeypatch):
    monkeypatch.setattr(many, "interpolate", lambda *_: None)
    monkeypatch.setattr(direct, "_MOST_PAIRS", 100)
    result = gcekit.load(BASE | {"data": PAIR}).run()
    assert list(result.summary["status"]) == ["failed"]
    assert "too irregular to interpolate" in next(iter(result.notes()))


def test_a_batch_of_draws_gives_the_same_as_each_alone():
    problem = gcekit.load(BASE | {"data": METAL_POOR}).variant().problem()[1]
    resolution = search.wide_resolution(problem, 3, 64, 16, 1.4)
    given = [{"alpha_imf": slope, "sigma_model": 0.3} for slope in np.linspace(-3, -2, 20)]
    alone = [search.on_bank(problem, resolution, 0).star_terms(problem.parameters.complete(g)) for g in given]
    batch = problem.parameters.complete(dict(pd.DataFrame(given).items()))
    np.testing.assert_allclose(search.on_bank(problem, resolution, 0).bank.each_draw(batch), alone, atol=1e-4)
