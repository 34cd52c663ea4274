"""Scores, mean z and p-values of signatures in one sample's cells."""

import logging
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from citesphere.errors import InputError
from citesphere.signatures.bins import NO_BIN, Pool, merge_small_bins
from citesphere.signatures.expression import Expression
from citesphere.signatures.kernel import Layout, score_cells
from citesphere.signatures.matching import match_sets, unscored_notes
from citesphere.signatures.sets import GeneSets
from citesphere.testing import benjamini_hochberg

RESULTS = {"score": np.float32, "zscore": np.float32, "pvalue": np.float64}
MAX_SCORES = 500_000_000
PROGRESS_SECONDS = 10
log = logging.getLogger(__name__)


def score_sets(expression: Expression, pool: Pool, places: np.ndarray, sets: GeneSets) -> dict[str, Any]:
    """Match and score gene sets in the cells that take part. Returns the keys of `scores.h5`, less `barcodes`.

    `places` has the place in the pool of each gene that takes part, or -1. Results are NaN for a cell with no RNA, and
    for a signature with no gene to score.
    """
    members, matches = match_sets(sets, pool, places)
    return {
        **_score(expression, _lay_out(pool, places, expression.genes, members)),
        "signatures": np.array(list(sets), dtype=object),
        "genes": np.array([len(genes) for genes in sets.values()], dtype=int),
        "matched_genes": np.array([len(genes) for genes in members], dtype=int),
        "matches": matches,
        "notes": unscored_notes(sets, members),
    }


def _score(expression: Expression, layout: Layout) -> dict[str, np.ndarray]:
    shape = (int(expression.cells.sum()), len(layout.size))
    if shape[0] * shape[1] > MAX_SCORES:
        raise InputError(
            f"{shape[0]:,} cells by {shape[1]:,} signatures are more than the {MAX_SCORES:,} scores that a sample "
            "may have. Score fewer signatures at a time."
        )
    results = {name: np.full(shape, np.nan, dtype=dtype) for name, dtype in RESULTS.items()}
    rows, reported = expression.cells.cumsum() - 1, time.monotonic()
    for chunk in expression:
        cells = np.flatnonzero(chunk.measured)
        scored = score_cells(chunk.values, chunk.indices.view(np.uint32), chunk.indptr, cells, layout)
        for result, values in zip(results.values(), scored, strict=True):
            result[rows[chunk.cells][cells]] = values
        if time.monotonic() > reported + PROGRESS_SECONDS:
            log.info("Scored %d%% of the cells.", 100 * chunk.cells.stop / len(rows))
            reported = time.monotonic()
    return results | {"qvalue": benjamini_hochberg(results["pvalue"])}


def _lay_out(pool: Pool, places: np.ndarray, taking_part: np.ndarray, members: Sequence[np.ndarray]) -> Layout:
    """The bins hold only this sample's genes, so that one it lacks is no part of the null either."""
    columns, places = np.flatnonzero(taking_part)[places >= 0], places[places >= 0]
    bins, means = np.full(len(taking_part), NO_BIN), np.zeros(len(taking_part))
    bins[columns], means[columns] = pool.bins[places], pool.means[places]
    bins = merge_small_bins(bins)
    count = bins.max(initial=NO_BIN) + 1
    bins[bins == NO_BIN] = count

    def by_bin(values: np.ndarray) -> np.ndarray:
        return np.bincount(bins, values, count + 1)

    m = by_bin(np.ones(len(bins)))
    offset = means - (by_bin(means) / np.maximum(m, 1))[bins]
    column_of = np.zeros(len(pool.genes), dtype=int)
    column_of[places] = columns
    genes = column_of[np.concatenate([np.empty(0, dtype=int), *members])]
    sizes = np.array([len(signature) for signature in members], dtype=int)
    signatures = np.repeat(np.arange(len(members)), sizes)
    k, member_offsets = np.zeros((2, count, len(members)))
    np.add.at(k, (bins[genes], signatures), 1)
    np.add.at(member_offsets, (bins[genes], signatures), offset[genes])
    memberships, m = np.bincount(genes, minlength=len(bins)), m[:-1, None]
    variance_weight = k * (m - k) / np.maximum(m - 1, 1)
    # Unsigned indices spare the kernel Numba's test for negative ones.
    return Layout(
        bin=bins.astype(np.uint16),
        offset=offset,
        listed=(memberships > 0).astype(np.uint8),
        first=np.r_[0, memberships.cumsum()].astype(np.uint64),
        signature=signatures[np.argsort(genes, kind="stable")].astype(np.uint32),
        genes_in_bin=m.ravel(),
        offset_squares=by_bin(offset**2)[:-1],
        offset_cubes=by_bin(offset**3)[:-1],
        members=k,
        member_offsets=member_offsets,
        variance_weight=variance_weight,
        skew_weight=variance_weight * (m - 2 * k) / np.maximum(m - 2, 1),
        size=np.where(sizes > 0, sizes, np.nan),
    )
