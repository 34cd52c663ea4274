from dataclasses import replace

import numpy as np
import pytest

from citesphere.simulate import Design, simulate, write_cellranger, write_cells
from report.names import ANTIBODIES, CONDITION, GATE, LABELS, SAMPLES, TITLE
from reporting import Steps
from running import write_experiment


@pytest.fixture(scope="session")
def analysed(tmp_path_factory):
    """A simulated experiment with RNA, whose names look like markup, maths and formulas. One antibody is dead."""
    folder = tmp_path_factory.mktemp("report")
    rows = []
    design = Design(samples=3, cells=600, spike_in_share=0.2, genes=300, doublet_share=0.02)
    for name, sample in zip(SAMPLES, simulate(design), strict=True):
        sample.counts[:, sample.antibodies.index("CD20")] = 0
        antibodies = [ANTIBODIES.get(antibody, antibody) for antibody in sample.antibodies]
        labels = np.array([LABELS.get(label, label) for label in sample.labels])
        files = {"counts": folder / f"{sample.name}.h5", "cells": folder / f"{sample.name}.csv"}
        write_cellranger(files["counts"], replace(sample, antibodies=antibodies))
        write_cells(files["cells"], replace(sample, labels=labels))
        rows.append({"sample": name, **files, "condition": CONDITION if sample.condition == "control" else "treated"})
    write_experiment(
        folder,
        rows,
        species={"native": "human", "spike_in": "mouse"},
        columns={"label": "label"},
        gates={GATE: {"positive": [ANTIBODIES["CD3"]], "negative": [ANTIBODIES["CD8"]]}},
        figures={"title": TITLE, "dpi": 72, "sphere": [ANTIBODIES["CD3"], ANTIBODIES["CD4"], ANTIBODIES["CD8"]]},
    )
    return Steps(folder).analyse().summarise().compare()


@pytest.fixture(scope="session")
def report(analysed):
    return analysed.draw().report()
