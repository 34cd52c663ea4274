"""Sort a sample's panel and cells, and write its digest for the pooled fit."""

from typing import Any

import numpy as np

from citesphere import controls, store
from citesphere.consensus import control_mean
from citesphere.digest import Digest, draw, positions
from citesphere.errors import InputError
from citesphere.panel import sort_panel
from citesphere.selection import assign_roles, control_counts, fill_digest
from citesphere.steps.job import Job

# A descriptive mean of more cells than this is taken on a draw of them.
MEAN_CELLS = 50_000


def run(job: Job) -> None:
    sample, method, source = job.settings["sample"], job.settings["method"], job.settings["controls"]["source"]
    read = store.load(job.input("input"), *["barcodes", "counts", "names", "kinds", "role", "reason", "label", "empty"])
    panel = sort_panel(read["names"], read["kinds"], job.settings["antibody_table"])
    columns = np.flatnonzero(np.isin(panel.kinds, ["target", "isotype"]))
    if not columns.size:
        raise InputError(f"Sample '{sample}' has only hashtags and excluded tags. Check the antibody table's 'kind'.")
    counts, isotype = read.pop("counts").take(columns, axis=1), panel.kinds[columns] == "isotype"
    role, reason = assign_roles(counts, read["role"], read["reason"], _chosen(job, read), method)
    background, natives = (
        control_counts(counts, role, read["empty"][:, columns], source),
        np.flatnonzero(role == "native"),
    )
    digest = Digest(panel.names[columns], isotype, panel.cross_reactive[columns], source, background, counts[:0])
    store.save(job.outputs["digest"], fill_digest(sample, digest, counts, role, method)._asdict())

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


def _chosen(job: Job, read: dict[str, Any]) -> np.ndarray:
    """Mark the cells that the config names as controls."""
    settings = job.settings["controls"]
    if settings["source"] == "label":
        return controls.by_label(read["label"], settings["labels"])
    chosen = (read["role"] == "control") & (settings["source"] == "spike_in")
    if settings["source"] == "signature":
        scores = store.load(job.input("scores"), "barcodes", "signatures", "qvalue")
        found = controls.by_signature(scores["qvalue"], scores["signatures"], settings["signatures"])
        chosen[positions(scores["barcodes"][found], read["barcodes"])] = True
    return chosen
