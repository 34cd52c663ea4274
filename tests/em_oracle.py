"""Appendices B and C of Zhang et al. 2020, line by line, for one antibody."""

import numpy as np
from scipy import optimize, special, stats


def log_likelihood(y, t, alpha, beta, omega):
    """Eq. 21 and 25."""
    return np.log(omega * (y == 0) + (1 - omega) * stats.nbinom.pmf(y, alpha, beta / (t + beta)) + 1e-300).sum()


def expectation_maximisation(y, t, omega, steps=3000):
    """The fitted (alpha, beta, omega). Starting from omega = 0 keeps it there, which is Appendix B."""
    alpha, beta = 1.0, 1 / y.mean()
    for _ in range(steps):
        dropout = omega * (y == 0) / (omega + (1 - omega) * (beta / (t + beta)) ** alpha)  # C3
        e_one = np.mean(1 - dropout)  # C6
        e_rate = np.mean((1 - dropout) * (y + alpha) / (t + beta))  # C7
        e_log = np.mean((1 - dropout) * (special.digamma(y + alpha) - np.log(t + beta)))  # C8
        gap = np.log(e_rate / e_one) - e_log / e_one
        previous = alpha
        alpha = optimize.brentq(lambda a, gap=gap: np.log(a) - special.digamma(a) - gap, 1e-6, 1e8)  # C10, C11
        beta, omega = alpha * e_one / e_rate, dropout.mean()  # C11, C9
        if abs(alpha / previous - 1) < 1e-10:
            break
    return alpha, beta, omega
