"""NB and ZINB nulls (Eq. 21 and 25 of Zhang et al. 2020), fitted by exact maximum likelihood."""

from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from citesphere.likelihood import Likelihood

Model = Literal["zinb", "nb"]

# Bounds on the log rate, 1 / alpha and omega. An alpha of 1e7 is Poisson for any purpose.
_LOWER = np.array([-50, 1e-7, 0])
_UPPER = np.array([50, 1e4, 1 - 1e-9])
_BLOCK_ENTRIES = 1 << 18


class Nulls(NamedTuple):
    """One value an antibody in each field. An antibody without counts has NaN parameters."""

    alpha: np.ndarray
    beta: np.ndarray
    omega: np.ndarray
    log_likelihood: np.ndarray
    converged: np.ndarray

    @property
    def rate(self) -> np.ndarray:
        """The mean count at size factor 1, before dropout."""
        return self.alpha / self.beta


def fit_nulls(counts: np.ndarray, size: np.ndarray, model: Model = "zinb") -> Nulls:
    """Fit every antibody of `counts` (cells, antibodies).

    `size` is (cells,) or (cells, antibodies). An entry of size 0 is left out.
    """
    if model not in ("zinb", "nb"):
        raise ValueError(f"the model is 'zinb' or 'nb', not {model!r}")
    size = np.broadcast_to(size[:, None] if size.ndim == 1 else size, counts.shape)
    fitted = np.full((counts.shape[1], 5), np.nan)
    usable = np.flatnonzero(((counts > 0) & (size > 0)).any(axis=0))
    width = max(1, _BLOCK_ENTRIES // max(len(counts), 1))
    for start in range(0, len(usable), width):
        block = usable[start : start + width]
        sizes = np.ascontiguousarray(size[:, block].T, dtype=np.float64)
        likelihood = Likelihood(np.ascontiguousarray(counts[:, block].T * (sizes > 0), dtype=np.float64), sizes)
        fitted[block] = np.column_stack(_maximise(likelihood, _start(likelihood, model), model))
    log_rate, phi, omega, log_likelihood, converged = fitted.T
    return Nulls(1 / phi, np.exp(-log_rate) / phi, omega, log_likelihood, converged == 1)


def upper_tail(counts: np.ndarray, mean: np.ndarray, alpha: np.ndarray, omega: np.ndarray | float = 0) -> np.ndarray:
    """P(Y >= counts), where `mean` is the mean before dropout. The arguments broadcast."""
    counts, chance, alpha, omega = np.broadcast_arrays(counts, mean / (mean + alpha), alpha, omega)
    p = np.where(np.isnan(chance), np.nan, 1.0)
    seen = counts > 0
    p[seen] = (1 - omega[seen]) * special.betainc(counts[seen], alpha[seen], chance[seen])
    return p


def log_pmf(counts: np.ndarray, mean: np.ndarray, alpha: np.ndarray, omega: np.ndarray | float = 0) -> np.ndarray:
    """log P(Y = counts), where `mean` is the mean before dropout. The arguments broadcast."""
    ways = -special.betaln(counts + 1, alpha) - np.log(counts + alpha)
    kept = np.log1p(-omega) + ways + special.xlogy(counts, mean / (mean + alpha)) - alpha * np.log1p(mean / alpha)
    with np.errstate(divide="ignore"):
        return np.where(counts == 0, np.logaddexp(np.log(omega), kept), kept)


def _start(likelihood: Likelihood, model: Model) -> np.ndarray:
    """Moment estimates, with some dropout so that the search begins inside the bounds."""
    y, size = likelihood.counts, likelihood.size
    rate = likelihood.totals / size.sum(axis=1)
    mean = size * rate[:, None]
    phi = (np.minimum((y - mean) ** 2, 25 * mean * (1 + mean)) - mean).sum(axis=1) / (mean**2).sum(axis=1)
    zeros = 1 - likelihood.detected / np.count_nonzero(size, axis=1)
    omega = zeros * (0.2 if model == "zinb" else 0)
    return np.column_stack([np.log(rate / (1 - omega)), np.clip(phi / 2, 0.01, 5), omega])


def _maximise(likelihood: Likelihood, theta: np.ndarray, model: Model) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Projected Newton steps, halved where they fail. An antibody leaves the loop once it has converged."""
    upper = _UPPER if model == "zinb" else _UPPER * [1, 1, 0]
    value, gradient, hessian = likelihood(np.arange(len(theta)), theta)
    length = np.ones(len(theta))
    for _ in range(200):
        step = _newton_step(theta, gradient, hessian, upper)
        gain = np.vecdot(step, gradient)
        rows = np.flatnonzero((gain > 1e-9) & (length > 1e-9))
        if not rows.size:
            break
        trial = np.clip(theta[rows] + length[rows, None] * step[rows], _LOWER, upper)
        new = likelihood(rows, trial)
        better = new[0] > value[rows]
        moved = rows[better]
        theta[moved] = trial[better]
        value[moved], gradient[moved], hessian[moved] = (part[better] for part in new)
        length[rows] = np.where(better, 1, length[rows] / np.where(gain[rows] < 1e-6, 1e9, 3))
    return theta, value, gain < 1e-4


def _newton_step(theta: np.ndarray, gradient: np.ndarray, hessian: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """An uphill step in the parameters that no bound holds."""
    held = ((theta <= _LOWER) & (gradient <= 0)) | ((theta >= upper) & (gradient >= 0))
    for _ in range(2):
        scale = np.where(held, 0, 1 / np.sqrt(np.abs(np.diagonal(hessian, axis1=1, axis2=2)) + 1e-12))
        curvature, axes = np.linalg.eigh(hessian * scale[:, :, None] * scale[:, None, :])
        along = np.einsum("rij,ri->rj", axes, gradient * scale) / np.maximum(np.abs(curvature), 1e-8)
        step = scale * np.einsum("rij,rj->ri", axes, along)
        held |= ((theta <= _LOWER) & (step < 0)) | ((theta >= upper) & (step > 0))
    return step / np.maximum(np.abs(step[:, :1]), 1)
