"""Batch correction: choose a consensus, and rotate a sample's counts to it."""

import numpy as np

from citesphere import sphere


def agreeing_samples(means: np.ndarray) -> np.ndarray:
    """Mark the samples whose control means (samples, antibodies) agree.

    They are the tightest half of the samples, and any other that is about as close to its centre.
    """
    if len(means) <= 2:
        return np.ones(len(means), dtype=bool)
    distances = np.stack([sphere.distance(mean, means) for mean in means])
    half = max(2, (len(means) + 1) // 2)
    nearest = np.sort(distances, axis=1)[:, :half]
    centre = nearest.sum(axis=1).argmin()
    return distances[centre] <= 1.25 * nearest[centre, -1]


def correct_counts(counts: np.ndarray, source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, int]:
    """Rotate counts (cells, antibodies) from one mean to another, and count the coordinates clipped at 0.

    Each cell keeps its total, up to rounding. A cell without counts stays as it is.
    """
    if sphere.distance(source, target) < 1e-9:
        return counts.copy(), 0
    # A rotation is linear, so root counts can stand in for points: their length is restored below.
    roots = sphere.rotate(np.sqrt(counts, dtype=np.float64), source, target)
    clipped = int(np.count_nonzero(roots < -1e-12))
    squares = np.square(np.maximum(roots, 0, out=roots), out=roots)
    kept = squares.sum(axis=1, keepdims=True)
    squares *= counts.sum(axis=1, keepdims=True) / np.where(kept > 0, kept, 1)
    return np.rint(squares).astype(counts.dtype), clipped
