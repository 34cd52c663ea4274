"""The ZINB log-likelihood and its derivatives, for many antibodies at once.

The parameters are the log rate, the dispersion phi = 1 / alpha and the dropout share omega. With phi, the Poisson
limit is a plain bound at 0.
"""

import numpy as np
from scipy import special


def rising_terms(y: np.ndarray, phi: np.ndarray) -> np.ndarray:
    """The sum of log(1 + k phi) over k < y, and its first two derivatives in phi, stacked."""
    alpha = 1 / phi
    digamma = special.digamma(y + alpha) - special.digamma(alpha)
    trigamma = special.zeta(2, y + alpha) - special.zeta(2, alpha)
    exact = (
        special.gammaln(y + alpha) - special.gammaln(alpha) + y * np.log(phi),
        alpha * (y - alpha * digamma),
        alpha**2 * (2 * alpha * digamma + alpha**2 * trigamma - y),
    )
    # Near the Poisson limit those differences cancel, and a short series is exact to rounding.
    s1 = y * (y - 1) / 2
    s2, s3 = s1 * (2 * y - 1) / 3, s1**2
    series = (phi * (s1 - phi * (s2 / 2 - phi * s3 / 3)), s1 - phi * (s2 - phi * s3), 2 * phi * s3 - s2)
    return np.where(y * phi < 1e-3, series, exact)


class Likelihood:
    """Counts and sizes, both (antibodies, cells). An entry of size 0 and count 0 adds nothing."""

    def __init__(self, counts: np.ndarray, size: np.ndarray) -> None:
        self.counts, self.size = counts, size
        self.totals = counts.sum(axis=1)
        self.detected = np.count_nonzero(counts, axis=1)
        # The gamma functions depend on a count's value alone, so they are taken once for each value.
        tallies = [np.unique(row, return_counts=True) for row in counts]
        self.values = [values for values, _ in tallies]
        self.repeats = [repeats for _, repeats in tallies]
        self.zero_sizes = [sizes[row == 0] for row, sizes in zip(counts, size, strict=True)]
        factorials = [repeats @ special.gammaln(values + 1) for values, repeats in tallies]
        self.constant = special.xlogy(counts, size).sum(axis=1) - factorials

    def __call__(self, rows: np.ndarray, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The log-likelihood, gradient and Hessian of the antibodies `rows` at `theta` (rows, 3)."""
        value, gradient, hessian = self._negative_binomial(rows, theta)
        extra = self._dropout(rows, theta)
        return value + extra[0], gradient + extra[1], hessian + extra[2]

    def _negative_binomial(self, rows: np.ndarray, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        log_rate, phi = theta[:, 0], theta[:, 1]
        y = self.counts[rows]
        x = self.size[rows] * (np.exp(log_rate) * phi)[:, None]
        log = np.log1p(x)
        u = x / (1 + x)
        yu = y * u
        logs, us, uus = log.sum(axis=1), u.sum(axis=1), np.vecdot(u, u)
        yus, yuus = yu.sum(axis=1), np.vecdot(yu, u)

        owner, values = _ragged(self.values, rows)
        terms = rising_terms(values, phi[owner]) * _ragged(self.repeats, rows)[1]
        rising = [np.bincount(owner, term, len(rows)) for term in terms]

        value = self.constant[rows] + rising[0] + self.totals[rows] * log_rate - np.vecdot(y, log) - logs / phi
        gradient, hessian = np.zeros((len(rows), 3)), np.zeros((len(rows), 3, 3))
        gradient[:, 0] = self.totals[rows] - yus - us / phi
        gradient[:, 1] = rising[1] + (logs - us) / phi**2 - yus / phi
        hessian[:, 0, 0] = yuus - yus + (uus - us) / phi
        hessian[:, 0, 1] = hessian[:, 1, 0] = (yuus - yus + uus / phi) / phi
        hessian[:, 1, 1] = rising[2] + (2 * (us - logs) + uus) / phi**3 + yuus / phi**2
        return value, gradient, hessian

    def _dropout(self, rows: np.ndarray, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What zero inflation adds to the negative binomial."""
        owner, size = _ragged(self.zero_sizes, rows)
        ends = np.searchsorted(owner, np.arange(len(rows) + 1))
        filled = ends[:-1] < ends[1:]

        def total(terms: np.ndarray) -> np.ndarray:
            sums = np.zeros(len(rows))
            sums[filled] = np.add.reduceat(terms, ends[:-1][filled])
            return sums

        phi, omega = theta[:, 1], theta[:, 2]
        x = size * (np.exp(theta[:, 0]) * phi)[owner]
        log, u, dropout = np.log1p(x), x / (1 + x), omega[owner]
        log_zero, gap = -log / phi[owner], log - u
        zero = np.exp(np.maximum(log_zero, -150))
        mixed = dropout + (1 - dropout) * zero
        lost = dropout / mixed
        spread, slope, cross = lost * (1 - lost), (1 - zero) / mixed, zero / mixed**2
        lost_u, lost_uu, lost_gap = total(lost * u), total(lost * u * u), total(lost * gap)

        detected = self.detected[rows]
        value = detected * np.log1p(-omega) + np.where(omega > 0, total(np.log(mixed) - log_zero), 0)
        gradient = np.stack([lost_u / phi, -lost_gap / phi**2, total(slope) - detected / (1 - omega)], axis=1)
        hessian = np.empty((len(rows), 3, 3))
        hessian[:, 0, 0] = (lost_u - lost_uu) / phi + total(spread * u * u) / phi**2
        hessian[:, 0, 1] = hessian[:, 1, 0] = -lost_uu / phi**2 - total(spread * u * gap) / phi**3
        hessian[:, 1, 1] = (2 * lost_gap - lost_uu) / phi**3 + total(spread * gap * gap) / phi**4
        hessian[:, 0, 2] = hessian[:, 2, 0] = total(cross * u) / phi
        hessian[:, 1, 2] = hessian[:, 2, 1] = -total(cross * gap) / phi**2
        hessian[:, 2, 2] = -total(slope * slope) - detected / (1 - omega) ** 2
        return value, gradient, hessian


def _ragged(arrays: list[np.ndarray], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The chosen arrays end to end, after each element's position in `rows`."""
    chosen = [arrays[row] for row in rows]
    return np.repeat(np.arange(len(rows)), [len(array) for array in chosen]), np.concatenate(chosen)
