"""The signature note, written out literally on dense arrays."""

import numpy as np
import pandas as pd
from scipy import stats


def centred(counts, bins=50):
    """Centred log expression of the genes with counts, those genes' columns, and their bins."""
    expression = np.log1p(counts / counts.sum(axis=1, keepdims=True) * 1e5)
    means = expression.mean(axis=0)
    columns = np.flatnonzero(means)
    cut = pd.qcut(means[columns], bins, labels=False, duplicates="drop")
    assert pd.Series(cut).value_counts().min() >= 3, "this oracle merges no bins"
    return expression[:, columns] - means[columns], columns, cut


def exact(counts, signature, bins=50):
    """The score, mean z and p-value of a signature, given as columns of `counts`."""
    values, columns, cut = centred(counts, bins)
    inside = np.isin(columns, signature)
    total, z, variance, third = np.zeros((4, len(values)))
    for bin in set(cut[inside]):
        block, members = values[:, cut == bin], inside[cut == bin]
        d, m, k = block - block.mean(axis=1, keepdims=True), len(members), members.sum()
        expressed = counts[:, columns[cut == bin]].any(axis=1)
        total += d[:, members].sum(axis=1)
        z[expressed] += stats.zscore(block[expressed], axis=1, ddof=1)[:, members].sum(axis=1)
        variance += k * (m - k) / (m - 1) * (d**2).mean(axis=1)
        third += k * (m - k) / (m - 1) * (d**3).mean(axis=1) * (m - 2 * k) / (m - 2)
    u, g = total / np.sqrt(variance), np.maximum(third / variance**1.5, 0)
    p = stats.norm.cdf(-(6 * u + g) / (3 + np.sqrt(np.maximum(9 + 6 * g * u + g**2, 0))))
    p[~counts[:, signature].any(axis=1) & (total > 0)] = 1
    return total / inside.sum(), z / inside.sum(), p


def sampled(counts, signature, draws, rng, bins=50):
    """Section 1: the raw score of each cell, and those of `draws` compatible random signatures (cells, draws)."""
    values, columns, cut = centred(counts, bins)
    inside = np.isin(columns, signature)
    chosen = np.zeros((draws, len(columns)))
    for bin in set(cut[inside]):
        chosen[:, cut == bin] = rng.permuted(np.tile(inside[cut == bin], (draws, 1)), axis=1)
    return values[:, inside].mean(axis=1), values @ chosen.T / inside.sum()
