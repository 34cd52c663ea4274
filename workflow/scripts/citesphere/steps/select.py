"""Sort a sample's panel and cells, and write its digest for the pooled fit."""

from typing import Any

import numpy as np

from citesphere import controls, store
from citesphere.consensus import control_mean
from citesphere.digest import CELL_SOURCES, Digest, draw, positions
from citesphere.errors import InputError
from citesphere.panel import sort_panel
from citesphere.steps.job import Job

# A descriptive mean of more cells than this is taken on a draw of them.
MEAN_CELLS = 50_000


def run(job: Job) -> None:
    sample, source = job.settings["sample"], job.settings["controls"]["source"]
    read = store.load(job.input("input"), *["barcodes", "counts", "names", "kinds", "role", "reason", "label", "empty"])
    panel = sort_panel(read["names"], read["kinds"], job.settings["antibody_table"])
    columns = np.flatnonzero(np.isin(panel.kinds, ["target", "isotype"]))
    if not columns.size:
        raise InputError(f"Sample '{sample}' has only hashtags and excluded tags. Check the antibody table's 'kind'.")
    counts, isotype = read.pop("counts")[:, columns], panel.kinds[columns] == "isotype"
    role, reason = _roles(job, read, counts)

    natives = np.flatnonzero(role == "native")
    background = counts[role == "control"] if source in CELL_SOURCES else read["empty"][:, columns]
    background = background[background.any(axis=1) & (source != "none")]
    controls.check_numbers(sample, source, len(background), len(natives))
    digest = Digest(panel.names[columns], isotype, panel.cross_reactive[columns], source, background, counts[natives])
    store.save(job.outputs["digest"], digest._replace(natives=digest.natives[:0])._asdict())

    labels = sorted(set(read["label"][role != "excluded"]) - {""})
    groups = [("controls", "", background, np.arange(len(background))), ("native", "", counts, natives)]
    groups += [
        ("label", name, counts, np.flatnonzero((read["label"] == name) & (role != "excluded"))) for name in labels
    ]
    hashtags = np.flatnonzero(panel.kinds == "hashtag")
    cells = {
        "role": role,
        "reason": reason,
        "columns": columns,
        "antibodies": digest.antibodies,
        "kinds": panel.kinds[columns],
        "hashtag_columns": hashtags,
        "hashtags": panel.names[hashtags],
        "source": source,
        "groups": [{"group": group, "label": label, "cells": len(rows)} for group, label, _, rows in groups],
        "means": np.array([control_mean(table[draw(rows, MEAN_CELLS)]) for _, _, table, rows in groups]),
        "notes": [f"The antibody table's '{name}' is not in this sample." for name in panel.unmatched],
    }
    store.save(job.outputs["cells"], cells)


def _roles(job: Job, read: dict[str, Any], counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    role, reason, settings = read["role"], read["reason"], job.settings["controls"]

    def exclude(cells: np.ndarray, why: str) -> None:
        cells = cells & (role != "excluded")
        role[cells], reason[cells] = "excluded", why

    exclude(~counts.any(axis=1), "no counts")
    chosen = role == "control" if settings["source"] == "spike_in" else np.zeros(len(role), dtype=bool)
    if settings["source"] == "label":
        chosen = controls.by_label(read["label"], settings["labels"])
    elif settings["source"] == "signature":
        scores = store.load(job.input("scores"), "barcodes", "signatures", "qvalue")
        found = controls.by_signature(scores["qvalue"], scores["signatures"], settings["signatures"])
        chosen[positions(scores["barcodes"][found], read["barcodes"])] = True
    exclude((role == "control") & ~chosen, "spike-in not used as a control")
    role[chosen & (role != "excluded")] = "control"
    return role, reason
