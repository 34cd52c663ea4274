"""The score (section 2 of the note), the mean z (section 3), and a p-value from the exact moments of the null."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from citesphere.signatures.bins import NO_BIN, merge_small_bins
from citesphere.signatures.expression import Chunk
from citesphere.signatures.kernel import Layout, scan_cells


class Scorer:
    """Scores signatures against random ones that draw k of a bin's m genes, without replacement."""

    def __init__(self, means: np.ndarray, bins: np.ndarray, members: Sequence[np.ndarray]) -> None:
        """`means` and `bins` have an entry for each column of the matrix. `members` are binned columns."""
        bins = merge_small_bins(bins)
        count = bins.max(initial=NO_BIN) + 1
        bins[bins == NO_BIN] = count
        sizes = np.bincount(bins, minlength=count + 1)
        offset = means - (np.bincount(bins, means, count + 1) / np.maximum(sizes, 1))[bins]
        self.size = np.array([len(genes) for genes in members], dtype=int)
        genes = np.concatenate([np.empty(0, dtype=int), *members])
        signatures = np.repeat(np.arange(len(members)), self.size)
        memberships = np.bincount(genes, minlength=len(bins))
        self._layout = Layout(
            bin=bins.astype(np.uint16),
            offset=offset,
            listed=(memberships > 0).astype(np.uint8),
            first=np.r_[0, memberships.cumsum()].astype(np.uint32),
            signature=signatures[np.argsort(genes, kind="stable")].astype(np.uint32),
            offset_powers=np.array([np.bincount(bins, offset**n, count + 1)[:-1] for n in (0, 2, 3)], dtype=float),
        )
        # Bins by signatures.
        self._k, self._offsets = np.zeros((2, count, len(members)))
        np.add.at(self._k, (bins[genes], signatures), 1)
        np.add.at(self._offsets, (bins[genes], signatures), offset[genes])
        self._offset_total = self._offsets.sum(axis=0)
        m, k = sizes[:-1, None], self._k
        self._variance_weight = k * (m - k) / np.maximum(m - 1, 1)
        self._skew_weight = self._variance_weight * (m - 2 * k) / np.maximum(m - 2, 1)

    def __call__(self, chunk: Chunk, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The score, mean z and p-value of some cells of a chunk, by signatures. NaN for a signature with no genes."""
        genes = chunk.indices.view(np.uint32)
        moments, sums = scan_cells(chunk.values, genes, chunk.indptr, cells, self._layout, len(self.size))
        mean, second, third, weight = moments.transpose(1, 0, 2)
        expressed, weighted = sums.transpose(2, 0, 1)
        total = expressed - self._offset_total - mean @ self._k
        z_total = weighted - weight @ self._offsets - (weight * mean) @ self._k
        p = upper_tail(total, second @ self._variance_weight, third @ self._skew_weight)
        # Where none of its genes is expressed, a score above 0 reflects only the genes' means.
        p[(expressed == 0) & (total > 0)] = 1
        p[:, self.size == 0] = np.nan
        size = np.where(self.size > 0, self.size, np.nan)
        return total / size, z_total / size, p


def upper_tail(total: np.ndarray, variance: np.ndarray, third_moment: np.ndarray) -> np.ndarray:
    """The Cornish-Fisher tail of a sum with mean 0. A left skew is taken as none, which errs on the safe side."""
    with np.errstate(divide="ignore", invalid="ignore"):
        deviation = np.sqrt(variance)
        u, skew = total / deviation, np.maximum(third_moment / (variance * deviation), 0)
        z = (6 * u + skew) / (3 + np.sqrt(np.maximum(9 + skew * (6 * u + skew), 0)))
    return np.where(variance > 0, ndtr(-z), 1)
