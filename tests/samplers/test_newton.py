import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gcekit import ConvergenceError, Gaussian
from gcekit.sampling.newton import newton


@given(st.integers(1, 6), st.integers(0, 1000), st.booleans())
def test_it_finds_a_normal_posterior_through_noise(count, seed, skewed):
    rng = np.random.default_rng(seed)
    root, mean = rng.normal(0, 10, (count, count)), rng.normal(0, 1, count)
    precision = root @ root.T + 2 * np.eye(count)

    def height(z):
        return 7 - 0.5 * np.einsum("ij,ij->i", (z - mean) @ precision, z - mean) + rng.normal(0, 1e-3, len(z))

    shape, top, settled = newton(height, Gaussian(np.zeros(count), 0.01 * np.eye(count)), skewed=skewed)
    assert settled
    assert top == pytest.approx(7, abs=0.02)
    assert (shape.mean - mean) @ precision @ (shape.mean - mean) < 0.01
    np.testing.assert_allclose(np.linalg.eigvals(shape.covariance @ precision).real, 1, atol=0.15)


def test_it_stays_on_the_possible_side_of_a_cliff():
    def height(z):
        return np.where(z[:, 0] < 0.5, -50 * (z[:, 0] - 1) ** 2, -np.inf)

    shape, top, _ = newton(height, Gaussian(np.zeros(1), np.eye(1) / 100))
    assert 0.3 < shape.mean[0] < 0.5
    assert top == pytest.approx(height(shape.mean[None])[0], abs=0.01)
    with pytest.raises(ConvergenceError, match="impossible"):
        newton(height, Gaussian(np.ones(1), np.eye(1)))
