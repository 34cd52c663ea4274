"""Size factors and transforms of counts (cells, antibodies), from Appendix D of Zhang et al. 2020."""

from typing import TYPE_CHECKING, Literal

import numpy as np

if TYPE_CHECKING:
    from citesphere.nulls import Nulls

SizeFactor = Literal["geometric", "arithmetic"]


def cell_depth(counts: np.ndarray, kind: SizeFactor = "geometric") -> np.ndarray:
    """Each cell's geometric mean of counts plus one (Eq. D7), or its mean count (Eq. D6)."""
    if kind == "geometric":
        return np.exp(np.log1p(counts, dtype=np.float64).mean(axis=1))
    if kind == "arithmetic":
        return counts.mean(axis=1, dtype=np.float64)
    raise ValueError(f"the size factor is 'geometric' or 'arithmetic', not {kind!r}")


def typical_depth(depths: np.ndarray, kind: SizeFactor = "geometric") -> float:
    """The mean of cells' depths that suits their kind: g0 or a0."""
    return float(np.exp(np.log(depths).mean()) if kind == "geometric" else depths.mean())


def size_factors(counts: np.ndarray, kind: SizeFactor = "geometric", controls: np.ndarray | None = None) -> np.ndarray:
    """Each cell's depth relative to the typical depth of the rows `controls`, or of all rows."""
    depths = cell_depth(counts, kind)
    return depths / typical_depth(depths if controls is None else depths[controls], kind)


def log_normalise(counts: np.ndarray, scale: float = 10_000) -> np.ndarray:
    """Log of one plus counts per `scale` (Eq. D1). A cell without counts gives zeros."""
    totals = counts.sum(axis=1, keepdims=True, dtype=np.float64)
    return np.log1p(counts * (scale / np.where(totals > 0, totals, 1)))


def clr(counts: np.ndarray) -> np.ndarray:
    """The centred log ratio (Eq. D2)."""
    return np.log((counts + 1.0) / cell_depth(counts)[:, None])


def clr_seurat(counts: np.ndarray) -> np.ndarray:
    """The non-negative log ratio that the paper credits to Seurat 3 (Eq. D3)."""
    return np.log1p(counts / cell_depth(counts)[:, None])


def posterior_mean(counts: np.ndarray, size: np.ndarray, nulls: "Nulls") -> np.ndarray:
    """The expected rate behind each count, given each cell's size factor (Eq. 26)."""
    size = size[:, None]
    with np.errstate(divide="ignore"):
        # The odds that a zero is a dropout, in log space: a deep cell's chance of a true zero underflows.
        log_odds = np.log(nulls.omega / (1 - nulls.omega)) + nulls.alpha * np.log1p(size / nulls.beta)
    observed = np.where(counts == 0, np.exp(-np.logaddexp(0, np.minimum(log_odds, 650))), 1)
    return observed * (counts + nulls.alpha) / (size + nulls.beta)
