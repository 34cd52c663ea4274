"""Signature calls set against antibody calls, so that RNA and protein check each other."""

from collections.abc import Mapping

import numpy as np

from citesphere.summaries.pooling import Experiment
from citesphere.summaries.records import Row, ratio

COLUMNS = (
    "signature", "antibody", "pair", "both", "signature_only", "antibody_only", "neither",
    "correlation", "antibody_given_signature", "antibody_otherwise",
)  # fmt: skip
# Below this, the best antibody is not presented as a signature's partner.
LEAST_CORRELATION = 0.2


def correlations(joint: np.ndarray) -> np.ndarray:
    """The Pearson correlation of two calls (phi), from their 2 by 2 tables. NaN where either never varies."""
    (neither, antibody), (signature, both) = joint
    return ratio(both * neither - antibody * signature, np.sqrt(joint.sum(0).prod(0) * joint.sum(1).prod(0)))


def agreement_rows(experiment: Experiment, chosen: Mapping[int, int]) -> list[Row]:
    """A row for each signature and antibody. `pair` marks a signature's partner: `chosen`, or the `best` target."""
    phi = correlations(experiment.joint)
    targets = (experiment.column("kind", "") == "target").any(axis=0)
    rows = []
    for k, j in np.argwhere(experiment.joint.sum(axis=(0, 1)) > 0).tolist():
        (neither, antibody), (signature, both) = experiment.joint[:, :, k, j].astype(int).tolist()
        if k in chosen:
            pair = "chosen" if chosen[k] == j else ""
        else:
            best = np.argmax(np.nan_to_num(phi[k]) * targets)
            pair = "best" if best == j and targets[j] and phi[k, j] >= LEAST_CORRELATION else ""
        values = (
            *(experiment.signatures[k], experiment.antibodies[j], pair, both, signature, antibody, neither),
            *(float(phi[k, j]), float(ratio(both, both + signature)), float(ratio(antibody, antibody + neither))),
        )
        rows.append(dict(zip(COLUMNS, values, strict=True)))
    return rows
