import numpy as np
import pytest
from scipy import stats

from citesphere import transforms
from citesphere.nulls import Nulls

COUNTS = np.random.default_rng(0).poisson([0.5, 4, 90], (30, 3))


def test_size_factors_follow_d6_and_d7():
    means, controls = stats.gmean(COUNTS + 1, axis=1), np.arange(30) < 10
    np.testing.assert_allclose(transforms.size_factors(COUNTS, controls=controls), means / stats.gmean(means[:10]))
    np.testing.assert_allclose(transforms.size_factors(COUNTS, "arithmetic"), COUNTS.sum(1) / COUNTS.sum(1).mean())


def test_the_transforms_follow_d1_to_d3():
    logs = np.log1p(COUNTS)
    np.testing.assert_allclose(np.expm1(transforms.log_normalise(COUNTS, 1000)), 1000 * COUNTS / COUNTS.sum(1)[:, None])
    np.testing.assert_allclose(transforms.clr(COUNTS), logs - logs.mean(axis=1, keepdims=True), atol=1e-12)
    np.testing.assert_allclose(transforms.clr_seurat(np.array([[0, 3, 15]])), [np.log([1, 7 / 4, 19 / 4])])


@pytest.mark.parametrize("count", [0, 1, 9])
def test_the_posterior_mean_is_that_of_bayes_rule(count):
    alpha, beta, omega, size = 2.0, 0.7, 0.3, 1.4
    prior = stats.gamma(alpha, scale=1 / beta)
    mass, moment = (prior.expect(lambda rate, k=k: rate**k * stats.poisson.pmf(count, rate * size)) for k in (0, 1))
    expected = (1 - omega) * moment / (omega * (count == 0) + (1 - omega) * mass)
    nulls = Nulls(*np.array([[alpha], [beta], [omega], [0], [1]]))
    assert transforms.posterior_mean(np.array([[count]]), np.array([size]), nulls)[0, 0] == pytest.approx(expected)


def test_a_zero_in_a_deep_cell_has_a_finite_logarithm():
    nulls = Nulls(*np.array([[500.0], [1.0], [0.1], [0], [1]]))
    assert np.isfinite(np.log10(transforms.posterior_mean(np.array([[0]]), np.array([50.0]), nulls))).all()
