from dataclasses import replace

import numpy as np
import pytest

import gcekit
from gcekit import Context, ConvergenceError, GcekitError, InputError, ParameterSet
from gcekit.sampling.chains import disagreement
from gcekit.sampling.importance import importance_fit

from . import known

SAMPLERS = ["importance", "emcee", "dynesty"]


def sample(sampler, problem):
    return gcekit.resolve("sampler", sampler).sample(problem, Context())


@pytest.mark.parametrize("sampler", ["emcee", "dynesty"])
@pytest.mark.parametrize(
    "make",
    [lambda: known.normal(1), lambda: known.curved(4, 1 / 4, 1 / 10), known.needle],
    ids=["1", "curved", "start"],
)
def test_known_evidences_and_posteriors_are_recovered_in_batches(sampler, make):
    problem = make()
    fit = sample(sampler, problem)
    assert fit.diagnostics["likelihood_calls"] == problem.draws > 15 * problem.calls
    known.assert_recovered(fit, problem)
    known.assert_recovered(fit.importance, problem)
    assert fit.problem is fit.importance.problem is problem
    heavy = fit.weights > 1e-9
    np.testing.assert_allclose(fit.log_likelihood[heavy], problem.log_likelihood_at(fit.z[heavy]), atol=1e-6)


@pytest.mark.parametrize(
    ("bound", "proposal"), [("single", "RSlice"), ("multi", "rwalk"), ("none", "slice"), ("balls", "unif")]
)
def test_dynestys_other_methods(bound, proposal):
    problem = known.normal(2, 0.1, 0.05)
    settings = {"bound": bound, "proposal": proposal, "dlogz": 0.01, "live_points": 60}
    fit = sample({"use": "dynesty", **settings}, problem)
    assert abs(fit.log_evidence - problem.log_evidence) < 3 * fit.log_evidence_error < 1


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_with_no_free_parameter_the_evidence_is_the_likelihood(sampler):
    problem = known.Known(lambda x: -x[:, 0], None, [0], [1])
    problem.parameters = ParameterSet([replace(problem.parameters["x0"], value=2.0)])
    fit = sample(sampler, problem)
    assert (fit.log_evidence, fit.log_evidence_error, *fit.values["x0"]) == (-2, 0, 2)


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_data_that_only_exclude_half_the_prior(sampler):
    problem = known.Known(
        lambda x: np.where(x[:, 0] > 0, 3, -np.inf), 3 - np.log(2), [0.7979, 0], [0.6028, 1]
    )
    known.assert_recovered(sample(sampler, problem), problem)


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize(("value", "message"), [(-np.inf, "impossible"), (np.nan, "not a number")])
def test_a_likelihood_without_a_value_is_named(sampler, value, message):
    with pytest.raises(GcekitError, match=message):
        sample(sampler, known.Known(lambda x: np.full(len(x), value), None, [0, 0], [1, 1]))


@pytest.mark.parametrize("shares", [(0.7, 0.3), (0.95, 0.05)])
def test_emcee_says_that_it_missed_a_mode(shares):
    with pytest.raises(ConvergenceError, match=r"separate modes: \d+% of the posterior"):
        sample("emcee", known.separated(4, shares=shares))


def test_dynesty_weighs_separate_modes():
    problem = known.separated(2)
    fit = sample("dynesty", problem)
    known.assert_recovered(fit, problem)
    assert fit.weights[fit.z[:, 0] > 0].sum() == pytest.approx(0.7, abs=0.05)


def test_dynesty_says_that_it_missed_a_mode():
    with pytest.raises(ConvergenceError, match="Raise the sampler's `live_points`"):
        sample({"use": "dynesty", "live_points": 25}, known.separated(4, (0.2, 0.04), (0.5, 0.5)))


def test_the_check_passes_true_draws_and_fails_shifted_ones():
    problem, rng = known.normal(1), np.random.default_rng(0)
    reference, z = importance_fit(problem, rng), rng.normal(problem.mean, problem.sd, (2000, 1))
    assert disagreement(problem, z, np.zeros(2000), 2000, reference) is None
    assert "off by" in disagreement(problem, z + 0.25 * problem.sd, np.zeros(2000), 2000, reference)


@pytest.mark.parametrize(
    ("sampler", "limit", "value"), [("emcee", "max_steps", 200), ("dynesty", "max_calls", 2000)]
)
def test_a_run_that_is_cut_short_has_no_result(sampler, limit, value):
    with pytest.raises(ConvergenceError, match=f"Raise the sampler's `{limit}`"):
        sample({"use": sampler, limit: value}, known.normal())


@pytest.mark.parametrize("settings", [{"use": "emcee", "walkers": 20}, {"use": "dynesty", "live_points": 20}])
def test_too_small_an_ensemble_is_refused_at_once(settings):
    with pytest.raises(InputError, match="14 free parameters need"):
        gcekit.resolve("sampler", settings).check(known.normal(14))


def test_the_samplers_agree_on_the_sun():
    written = gcekit.load("solar").settings()
    written["compare"] = {"model.channels.ccsn.yields": ["chieffi04"], "sampler": SAMPLERS}
    result = gcekit.load(written).run()
    assert set(result.summary["status"]) == {"converged"}, result.notes()
    reference, *others = (row for _, row in result.summary.iterrows())
    for row in others:
        for name, draws in result[reference["variant"]]["posterior"].data_vars.items():
            assert abs(row[f"{name}_p50"] - reference[f"{name}_p50"]) < 0.15 * draws.std()
        for score in ("log10_evidence", "log10_loo_cv"):
            assert abs(row[score] - reference[score]) < 3 * np.hypot(
                row[f"{score}_err"], reference[f"{score}_err"]
            )
