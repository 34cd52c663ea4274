"""The compiled loop over cells. Its cost is a pass over the stored entries, plus bins times signatures for each cell.

In a cell, x is a gene's expression less its `offset`: the gene's mean less the mean of its bin's means. The note's
centred expression differs from x by a constant in each bin, which cancels. An unexpressed gene has x = -offset, so a
bin's moments are those of a cell with no counts, corrected for the stored entries.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

# A variance below this share of the sums that it was taken from is rounding error.
ROUNDING = 1e-12
# What is summed for a signature in a cell: its genes' expression, that under the null, z, and the null's moments.
OWN, EXPECTED, Z, VARIANCE, SKEW = range(5)


class Layout(NamedTuple):
    """A sample's bins and signatures. Genes that are left out stand in one more bin, after the last."""

    bin: np.ndarray  # (genes,)
    offset: np.ndarray  # (genes,)
    listed: np.ndarray  # (genes,) 1 where any signature has the gene
    first: np.ndarray  # (genes + 1,) where each gene's entries start in `signature`
    signature: np.ndarray  # (memberships,)
    genes_in_bin: np.ndarray  # (bins,) m
    offset_squares: np.ndarray  # (bins,)
    offset_cubes: np.ndarray  # (bins,)
    members: np.ndarray  # (bins, signatures) k
    member_offsets: np.ndarray  # (bins, signatures) the sum of the k offsets
    variance_weight: np.ndarray  # (bins, signatures) k (m - k) / (m - 1)
    skew_weight: np.ndarray  # (bins, signatures) that, times (m - 2k) / (m - 2)
    size: np.ndarray  # (signatures,) K; NaN where it is 0


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Numba caches beside the source or, where that is read-only, in the user's cache folder."""
    try:
        return numba.njit(function, cache=True, nogil=True, error_model="numpy")
    except RuntimeError:  # neither can be written
        return numba.njit(function, nogil=True, error_model="numpy")


@_compiled
def score_cells(
    values: np.ndarray, genes: np.ndarray, indptr: np.ndarray, cells: np.ndarray, layout: Layout
) -> np.ndarray:
    """The score, mean z and p-value (3, cells, signatures) of the listed rows of a CSR matrix of log expression."""
    bins, signatures = layout.members.shape
    results = np.empty((3, len(cells), signatures))
    powers, weights = np.empty((bins + 1, 3)), np.empty(bins)
    sums, hits = np.empty((5, signatures)), np.empty(len(values), dtype=np.uint32)
    for row, cell in enumerate(cells):
        entries = slice(indptr[cell], indptr[cell + 1])
        found = _add_powers(values[entries], genes[entries], layout, powers, hits)
        _sum_bins(powers, layout, weights, sums)
        _add_members(values[entries], genes[entries], hits[:found], layout, weights, sums)
        for signature in range(signatures):
            own, size = sums[OWN, signature], layout.size[signature]
            total = own - sums[EXPECTED, signature]
            # Where none of its genes is expressed, a score above 0 reflects only the genes' means.
            p = 1.0 if own == 0 and total > 0 else _tail(total, sums[VARIANCE, signature], sums[SKEW, signature])
            results[0, row, signature] = total / size
            results[1, row, signature] = sums[Z, signature] / size
            results[2, row, signature] = p if size > 0 else np.nan
    return results


@_compiled
def _add_powers(values: np.ndarray, genes: np.ndarray, layout: Layout, powers: np.ndarray, hits: np.ndarray) -> int:
    """What a cell's entries add to each bin's sums of x, x^2 and x^3. Lists the entries of signature genes."""
    bin_of, offset_of, listed = layout.bin, layout.offset, layout.listed
    powers[:] = 0
    found = np.uint64(0)
    for entry in range(len(values)):
        gene, value = genes[entry], values[entry]
        bin, offset = bin_of[gene], offset_of[gene]
        powers[bin, 0] += value
        powers[bin, 1] += value * (value - 2 * offset)
        powers[bin, 2] += value * (value * value - 3 * offset * (value - offset))
        hits[found] = entry
        found += listed[gene]  # a branch here would be mispredicted all the time
    return int(found)


@_compiled
def _sum_bins(powers: np.ndarray, layout: Layout, weights: np.ndarray, sums: np.ndarray) -> None:
    """Each bin's weight in the mean z; each signature's sums, short of what its own entries add."""
    sums[:] = 0
    for bin in range(len(weights)):
        m = layout.genes_in_bin[bin]
        mean = powers[bin, 0] / m
        square = (powers[bin, 1] + layout.offset_squares[bin]) / m
        cube = (powers[bin, 2] - layout.offset_cubes[bin]) / m
        second, third = square - mean * mean, cube - mean * (3 * square - 2 * mean * mean)
        if second <= ROUNDING * (square + layout.offset_squares[bin] / m + ROUNDING):
            second = third = 0.0
        weight = weights[bin] = math.sqrt((m - 1) / (m * second)) if mean > 0 and second > 0 else 0.0
        for signature in range(sums.shape[1]):
            expected = layout.member_offsets[bin, signature] + layout.members[bin, signature] * mean
            sums[EXPECTED, signature] += expected
            sums[Z, signature] -= expected * weight
            sums[VARIANCE, signature] += layout.variance_weight[bin, signature] * second
            sums[SKEW, signature] += layout.skew_weight[bin, signature] * third


@_compiled
def _add_members(
    values: np.ndarray, genes: np.ndarray, hits: np.ndarray, layout: Layout, weights: np.ndarray, sums: np.ndarray
) -> None:
    bin_of, first, signature_of = layout.bin, layout.first, layout.signature
    for entry in hits:
        gene, value = genes[entry], values[entry]
        weighted = value * weights[bin_of[gene]]
        for membership in range(first[gene], first[gene + 1]):
            sums[OWN, signature_of[membership]] += value
            sums[Z, signature_of[membership]] += weighted


@_compiled
def _tail(total: float, variance: float, third_moment: float) -> float:
    """The Cornish-Fisher upper tail. A left skew is taken as none, which errs on the safe side."""
    if variance <= 0:
        return 1.0
    deviation = math.sqrt(variance)
    u, skew = total / deviation, max(third_moment / (variance * deviation), 0.0)
    z = (6 * u + skew) / (3 + math.sqrt(max(9 + 6 * skew * u + skew * skew, 0.0)))
    return 0.5 * math.erfc(z / math.sqrt(2))
