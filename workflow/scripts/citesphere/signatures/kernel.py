"""The compiled pass over a sparse matrix's entries: each cell's moments by bin, and its sums by signature.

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


class Layout(NamedTuple):
    """A sample's genes. Those that are left out stand in one more bin, after the last.

    Indices are unsigned, which spares each look-up Numba's test for a negative one.
    """

    bin: np.ndarray  # (genes,)
    offset: np.ndarray  # (genes,)
    listed: np.ndarray  # (genes,) 1 where any signature has the gene
    first: np.ndarray  # (genes + 1,) where each gene's signatures start in `signature`
    signature: np.ndarray  # (memberships,)
    offset_powers: np.ndarray  # (3, bins) the number of genes, and their sums of offset^2 and offset^3


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Numba caches beside the source or, where that is read-only, in the user's cache folder."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # neither can be written
        return numba.njit(function, **options)


@_compiled
def bincount(indices: np.ndarray, weights: np.ndarray, length: int) -> np.ndarray:
    """NumPy's, to the bit, less its copies of both arrays: for callers that load Numba anyway."""
    sums = np.zeros(length)
    for entry in range(len(indices)):
        sums[np.uint32(indices[entry])] += weights[entry]
    return sums


@_compiled
def has_repeats(indices: np.ndarray, indptr: np.ndarray, columns: int) -> bool:
    """Whether any row of a CSR matrix lists a column twice. Rows that ascend are passed quickly."""
    last_row = np.full(columns, -1, dtype=np.int32)
    for row in range(len(indptr) - 1):
        own, falls = indices[indptr[row] : indptr[row + 1]], False
        for entry in range(len(own) - 1):
            falls |= own[entry + 1] <= own[entry]
        if falls:
            for column in own:
                if last_row[column] == row:
                    return True
                last_row[column] = row
    return False


@_compiled
def scan_cells(
    values: np.ndarray, genes: np.ndarray, indptr: np.ndarray, cells: np.ndarray, layout: Layout, signatures: int
) -> tuple[np.ndarray, np.ndarray]:
    """Scan the listed rows of a CSR matrix of log expression.

    Returns (cells, 4, bins): the mean of x, its second and third central moments, and the bin's weight in the mean z.
    And (cells, signatures, 2): the sum of the signature's expression, plain and with those weights.
    """
    bins = layout.offset_powers.shape[1]
    moments, sums = np.empty((len(cells), 4, bins)), np.zeros((len(cells), signatures, 2))
    powers, hits = np.empty((bins + 1, 3)), np.empty(len(values), dtype=np.uint32)
    for row, cell in enumerate(cells):
        entries = slice(indptr[cell], indptr[cell + 1])
        found = _add_powers(values[entries], genes[entries], layout, powers, hits)
        _centre(powers, layout.offset_powers, moments[row])
        _add_members(values[entries], genes[entries], hits[:found], layout, moments[row, 3], sums[row])
    return moments, sums


@_compiled
def _add_powers(values: np.ndarray, genes: np.ndarray, layout: Layout, powers: np.ndarray, hits: np.ndarray) -> int:
    """What a cell's entries add to each bin's sums of x, x^2 and x^3. Lists the entries of signature genes."""
    bin_of, offset_of, listed = layout.bin, layout.offset, layout.listed
    powers[:] = 0
    found = np.uint64(0)
    for entry in range(len(values)):
        gene, value = genes[entry], np.float64(values[entry])
        bin, offset = bin_of[gene], offset_of[gene]
        x = value - offset
        powers[bin, 0] += value
        powers[bin, 1] += value * (x - offset)
        powers[bin, 2] += value * (value * value - 3 * offset * x)
        hits[found] = entry
        found += listed[gene]  # a branch here would be mispredicted all the time
    return int(found)


@_compiled
def _centre(powers: np.ndarray, offset_powers: np.ndarray, moments: np.ndarray) -> None:
    for bin in range(moments.shape[1]):
        m, squares, cubes = offset_powers[0, bin], offset_powers[1, bin], offset_powers[2, bin]
        share = 1 / m
        mean, square, cube = (
            powers[bin, 0] * share,
            (powers[bin, 1] + squares) * share,
            (powers[bin, 2] - cubes) * share,
        )
        second = square - mean * mean
        varies = second > ROUNDING * (square + squares * share + ROUNDING)
        moments[0, bin] = mean
        moments[1, bin] = second if varies else 0.0
        moments[2, bin] = cube - mean * (3 * square - 2 * mean * mean) if varies else 0.0
        moments[3, bin] = math.sqrt((1 - share) / second) if varies and mean > 0 else 0.0


@_compiled
def _add_members(
    values: np.ndarray, genes: np.ndarray, hits: np.ndarray, layout: Layout, weights: np.ndarray, sums: np.ndarray
) -> None:
    """In rounds, to avoid branches: each hit's first signature, then the second of those that have one, and so on."""
    bin_of, first, signature_of = layout.bin, layout.first, layout.signature
    one = np.uint64(1)
    depth, left = np.uint64(0), np.uint64(len(hits))
    while left:
        kept = np.uint64(0)
        for hit in range(left):
            entry = hits[kept] = hits[hit]
            gene, value = genes[entry], values[entry]
            membership = first[gene] + depth
            signature = signature_of[membership]
            sums[signature, 0] += value
            sums[signature, 1] += value * weights[bin_of[gene]]
            kept += np.uint64(membership + one < first[gene + one])
        depth, left = depth + one, kept
