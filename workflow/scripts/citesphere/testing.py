"""Control of the false discovery rate."""

import numpy as np


def benjamini_hochberg(p: np.ndarray) -> np.ndarray:
    """Adjust p-values (tests,) or (tests, families) within each column. NaN is no test, and stays NaN."""
    p = np.asarray(p)
    q = np.full(p.shape, np.nan, dtype=np.result_type(p, np.float32))
    for column in np.ndindex(p.shape[1:]):
        values = np.ascontiguousarray(p[:, *column])
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        q[order, *column] = step_up(values[order], np.arange(1, len(order) + 1) / len(order))
    return q


def step_up(p: np.ndarray, share: np.ndarray) -> np.ndarray:
    """The q-values of ascending `p`, given the share of all tests at or below each."""
    return np.minimum.accumulate(np.minimum(p / share, 1)[::-1])[::-1]
