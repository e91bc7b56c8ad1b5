import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from gcekit import ConvergenceError
from gcekit.arrays import effective_size
from gcekit.sampling.importance import importance_around, importance_fit
from gcekit.sampling.mixture import Mixture, fit_mixture, runs
from gcekit.sampling.peaks import climb, log_prior
from gcekit.sampling.proposals import Straighten, Stretch, fit_proposal

from . import known

PROBLEMS = {
    "one parameter": (lambda: known.normal(1), 10_000),
    "six parameters": (known.normal, 15_000),
    "far out in the prior": (lambda: known.normal(offset=4), 18_000),
    "fourteen narrow": (lambda: known.normal(14, 1 / 10, 1 / 50), 30_000),
    "four valleys": (known.curved, 30_000),
    "seven valleys": (lambda: known.curved(14), 80_000),
    "28 half-Cauchy scatters": (known.scatters, 70_000),
    "needle with a start": (known.needle, 8_000),
    "a spike amid a mode": (lambda: known.modes([[0.5] * 4] * 2, [0.3, 0.02], [0.5, 0.5]), 150_000),
    "two modes": (lambda: known.separated(10), 20_000),
    "a wide and a narrow mode": (lambda: known.separated(4, (0.2, 0.04), (0.5, 0.5)), 25_000),
    "eight modes": (
        lambda: known.modes(1.2 * np.vstack([np.eye(4), -np.eye(4)]), [0.06] * 8, [1 / 8] * 8),
        40_000,
    ),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_it_recovers_the_evidence_and_posterior_in_few_calls(name):
    make, budget = PROBLEMS[name]
    problem = make()
    fit = importance_fit(problem, np.random.default_rng(0))
    known.assert_recovered(fit, problem)
    assert fit.log_evidence_error < 0.016
    assert fit.diagnostics["likelihood_calls"] == problem.draws <= budget
    assert effective_size(fit.log_weights) >= 4000


def test_errors_cover_the_scatter_between_seeds():
    problem = known.curved(4)
    fits = [importance_fit(problem, np.random.default_rng(seed), effective_samples=500) for seed in range(25)]
    pulls = np.array([(fit.log_evidence - problem.log_evidence) / fit.log_evidence_error for fit in fits])
    assert 0.2 < pulls.std() < 1.1
    assert abs(pulls.mean()) < 3 / np.sqrt(len(pulls))


@pytest.mark.parametrize(("shift", "scale"), [(15, 1), (0, 0.05), (0, 20)])
def test_a_poor_start_is_mended(shift, scale):
    problem = known.normal(4, 1e-3, 5e-4)
    start = Mixture(np.ones(1), (problem.mean + shift * problem.sd)[None], np.diag(scale * problem.sd)[None])
    known.assert_recovered(importance_fit(problem, np.random.default_rng(0), start=start), problem)


def test_a_search_finds_the_mode_that_the_draws_missed():
    problem, rng = known.separated(), np.random.default_rng(0)
    one_mode = rng.normal(0.75, 0.1, (2000, 4))
    known.assert_recovered(importance_around(problem, one_mode, np.zeros(2000), rng, search=True), problem)


def test_data_that_few_draws_allow():
    problem = known.Known(
        lambda x: np.where(x[:, 0] > 3, 0, -np.inf), np.log(0.0013499), [3.2831, 0], [0.2656, 1]
    )
    known.assert_recovered(importance_fit(problem, np.random.default_rng(0)), problem)


def test_it_gives_up_rather_than_give_an_unconverged_number():
    with pytest.raises(ConvergenceError, match="Raise the sampler's `max_draws`"):
        importance_fit(known.curved(), np.random.default_rng(0), max_draws=12_000)


def bent(rng, size=3000):
    x = rng.standard_normal((size, 3))
    return np.column_stack([x[:, 0], 0.1 * x[:, 1] + 0.2 * x[:, 0] ** 2, 0.05 * np.exp(0.5 * x[:, 2])])


@pytest.mark.parametrize("kind", [Stretch, Straighten])
def test_a_layer_has_the_inverse_and_jacobian_that_it_claims(kind):
    rng = np.random.default_rng(0)
    layer = kind.fit(bent(rng), np.full(3000, 1 / 3000), 3000)
    assert layer.freedom
    z = 3 * bent(rng, 50)
    y, log_jacobian = layer.forward(z)
    np.testing.assert_allclose(layer.backward(y), z, atol=1e-9)
    slopes = np.stack([(layer.forward(z + 1e-7 * axis)[0] - y) / 1e-7 for axis in np.eye(3)], axis=1)
    np.testing.assert_allclose(np.linalg.slogdet(slopes)[1], log_jacobian, atol=1e-4)


def test_a_proposal_draws_from_its_own_density():
    rng = np.random.default_rng(0)
    proposal = fit_proposal(bent(rng), np.zeros(3000), rng, most=4)
    z = proposal.draw(2**16, rng)
    for target in (log_prior(z), multivariate_normal.logpdf(z, [0, 0.1, 0.05], np.square([0.5, 0.1, 0.01]))):
        assert np.exp(target - proposal.log_density(z)).mean() == pytest.approx(1, abs=0.02)


def test_a_mixture_is_recovered_from_weighted_points():
    rng = np.random.default_rng(0)
    z = np.vstack([rng.normal(-2, 0.1, (2000, 2)), rng.normal(1, 0.3, (2000, 2))])
    mixture = fit_mixture(z, np.repeat(np.log([1, 3]), 2000), rng)
    order = np.argsort(mixture.shares)
    np.testing.assert_allclose(mixture.shares[order], [0.25, 0.75], atol=0.01)
    np.testing.assert_allclose(mixture.roots[order, 0, 0], [0.1, 0.3], rtol=0.08)


@given(st.lists(st.floats(1e-6, 1), min_size=1, max_size=8), st.integers(0, 500))
def test_runs_cover_all_rows_in_their_shares(shares, size):
    cuts = runs(np.array(shares), size, np.random.default_rng(size))
    assert [row for cut in cuts for row in range(size)[cut]] == list(range(size))
    assert np.allclose([cut.stop - cut.start for cut in cuts], np.divide(shares, sum(shares)) * size, atol=1)


def test_climbing_finds_each_peak_once_with_its_mass():
    problem = known.separated(4, (0.1, 0.05))
    starts = np.outer([1.0, 0.4, -0.6, -1.1], np.ones(4)) + np.random.default_rng(0).normal(0, 0.1, (4, 4))
    peaks = climb(problem.log_likelihood_at, starts)
    shares = np.exp([peak.log_mass - problem.log_evidence for peak in peaks])
    np.testing.assert_allclose(shares, [0.3, 0.7], rtol=0.02)
