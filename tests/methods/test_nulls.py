import numpy as np
import pytest
from scipy import optimize, stats

from citesphere.likelihood import Likelihood
from citesphere.nulls import fit_nulls, log_pmf, upper_tail
from em_oracle import expectation_maximisation, log_likelihood


def draw(seed, rate, alpha, omega, cells=400):
    rng = np.random.default_rng(seed)
    size = rng.lognormal(0, 0.4, cells)
    return rng.poisson(rng.gamma(alpha, rate / alpha, cells) * size) * (rng.random(cells) >= omega), size


def parameters(nulls):
    return nulls.alpha[0], nulls.beta[0], nulls.omega[0]


@pytest.mark.parametrize(("model", "rate", "alpha", "omega"), [("nb", 30, 5, 0), ("nb", 1, 1, 0), ("zinb", 8, 3, 0.3)])
def test_the_fit_is_where_the_papers_em_ends(model, rate, alpha, omega):
    y, size = draw(0, rate, alpha, omega)
    nulls = fit_nulls(y[:, None], size, model)
    np.testing.assert_allclose(parameters(nulls), expectation_maximisation(y, size, omega and 0.5), rtol=1e-3)
    assert nulls.log_likelihood[0] == pytest.approx(log_likelihood(y, size, *parameters(nulls)), abs=1e-7)


@pytest.mark.parametrize("seed", range(25))
def test_no_search_finds_a_better_fit(seed):
    rng = np.random.default_rng(seed)
    truth = np.exp(rng.uniform(-2, 6)), np.exp(rng.uniform(-1, 8)), rng.choice([0, 0.1, 0.6])
    y, size = draw(seed, *truth, cells=150)
    nulls = fit_nulls(y[:, None], size)

    def cost(x):
        return -log_likelihood(y, size, np.exp(x[1]), np.exp(x[1] - x[0]), x[2])

    start = [np.log(truth[0]), np.log(truth[1]), truth[2] + 0.01]
    best = optimize.minimize(cost, start, bounds=[(start[0] - 2, start[0] + 2), (-4, 12), (0, 0.95)])
    assert nulls.converged[0]
    assert nulls.log_likelihood[0] > -best.fun - 1e-3


def test_the_derivatives_are_those_of_the_value():
    y, size = draw(1, 3, 2, 0.2)
    likelihood, rows = Likelihood(y[None].astype(float), size[None]), np.array([0])
    theta, step = np.array([[1.0, 0.3, 0.25]]), 1e-6
    _, gradient, hessian = likelihood(rows, theta)
    for axis in range(3):
        above, below = (likelihood(rows, theta + sign * step * np.eye(3)[axis]) for sign in (1, -1))
        np.testing.assert_allclose((above[0] - below[0]) / (2 * step), gradient[:, axis], rtol=1e-5)
        np.testing.assert_allclose((above[1] - below[1]) / (2 * step), hessian[:, axis], rtol=1e-5)


def test_both_bounds_are_reached_and_an_empty_antibody_spoils_no_other():
    steady = np.tile([4, 5, 6], 50)
    nulls = fit_nulls(np.column_stack([steady, 0 * steady]), np.ones(150))
    assert nulls.log_likelihood[0] == pytest.approx(stats.poisson.logpmf(steady, 5).sum(), abs=1e-4)
    assert (nulls.omega[0], list(nulls.converged)) == (0, [True, False])
    assert np.isnan(nulls.alpha[1])


def test_an_entry_of_size_zero_is_left_out():
    y, size = draw(2, 5, 2, 0.2)
    masked = fit_nulls(y[:, None], (size * (np.arange(400) < 300))[:, None])
    np.testing.assert_allclose(parameters(masked), parameters(fit_nulls(y[:300, None], size[:300])), rtol=1e-4)


def test_tails_and_masses_match_scipy_far_out():
    y, reference = np.array([0, 1, 7, 40, 400]), stats.nbinom(3, 3 / (3 + 6.0))
    np.testing.assert_allclose(upper_tail(y, 6.0, 3.0, 0.2), np.where(y, 0.8 * reference.sf(y - 1), 1), rtol=1e-10)
    np.testing.assert_allclose(np.exp(log_pmf(y, 6.0, 3.0, 0.2)), 0.8 * reference.pmf(y) + 0.2 * (y == 0), rtol=1e-10)
