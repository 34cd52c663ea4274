"""Positive cells and labels, from a sample's scores."""

from collections.abc import Mapping
from typing import Any

import anndata
import numpy as np
import pandas as pd


def call_signatures(scores: Mapping[str, Any], fdr: float, label: bool = True) -> anndata.AnnData:
    """Cells by signatures. `scores` has the keys of `scores.h5`."""
    layers = {name: scores[name] for name in ("zscore", "pvalue", "qvalue")}
    positive = layers["positive"] = layers["qvalue"] < fdr
    names = pd.Index(scores["signatures"], dtype=object)
    obs = pd.DataFrame(index=pd.Index(scores["barcodes"], dtype=object))
    if label:
        obs["signature_label"] = pd.Categorical.from_codes(
            _best(layers["pvalue"], scores["score"], positive) + 1, names.insert(0, "")
        ).remove_unused_categories()
    var = pd.DataFrame({key: scores[key] for key in ("genes", "matched_genes")}, index=names)
    var["tested_cells"] = np.isfinite(layers["qvalue"]).sum(axis=0)
    var["positive_cells"] = positive.sum(axis=0)
    uns = {"fdr": fdr, "notes": np.array(scores["notes"], dtype=object)}
    return anndata.AnnData(scores["score"], obs=obs, var=var, layers=layers, uns=uns)


def _best(pvalue: np.ndarray, score: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """Each cell's positive signature with the least p-value, and of equals the highest score; -1 where it has none."""
    cells, signatures = np.nonzero(positive)
    order = np.lexsort((-score[positive], pvalue[positive], cells))
    labelled, first = np.unique(cells[order], return_index=True)
    best = np.full(len(positive), -1)
    best[labelled] = signatures[order[first]]
    return best
