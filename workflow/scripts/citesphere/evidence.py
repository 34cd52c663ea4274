"""What a user needs to judge each antibody's calls in a sample."""

import numpy as np

from citesphere.outcome import LADDER, Outcome


def judge(outcome: Outcome, called: np.ndarray, natives: int, cut: np.ndarray) -> dict[str, np.ndarray]:
    """Columns of `var`, from each antibody's number of native calls and the largest p-value among them (or -1)."""
    status, controls = outcome.antibodies["status"], outcome.control_probes
    tested = status == ""
    passing = outcome.ladder_probes <= cut
    isotypes = np.sort(outcome.isotype_probes[~np.isnan(outcome.isotype_probes)])
    with np.errstate(invalid="ignore"):
        control_rate = (controls <= cut).sum(axis=0) / (~np.isnan(controls)).sum(axis=0)
        isotype_rate = np.searchsorted(isotypes, cut, side="right") / len(isotypes)
    return {
        "verdict": np.where(tested, np.where(called > 0, "signal", "no signal"), status),
        "cutoff": np.where(passing.any(axis=0), LADDER[passing.argmax(axis=0)], np.nan),
        "positive_cells": called,
        "positive_fraction": np.where(tested, called / natives, np.nan),
        "control_rate": np.where(tested, control_rate, np.nan),
        "isotype_rate": np.where(tested, isotype_rate, np.nan),
    }
