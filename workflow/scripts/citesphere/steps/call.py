"""Call one sample's cells at the FDR, and write its result file."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd

from citesphere import __version__, store
from citesphere.adjustment import Adjustment
from citesphere.evidence import judge
from citesphere.gates import apply_gates, check_gates, name_populations
from citesphere.outcome import Outcome, blocks
from citesphere.steps.job import Job

READ = ["barcodes", "label", "native_rna", "spike_in_rna", "embedding", "dropped", "notes", "checksums"]


def run(job: Job) -> None:
    read, cells = store.load(job.input("input"), *READ), store.load(job.input("cells"))
    tests = store.load(job.input("tests"), *Outcome._fields, "mean_consensus", "panel")
    tests["antibodies"] = {field: np.array(values) for field, values in tests["antibodies"].items()}
    outcome = Outcome(*(tests[field] for field in Outcome._fields))
    gates, native = job.settings["gates"], cells["role"] == "native"
    check_gates(gates, tests["panel"])

    with h5py.File(job.outputs["result"], "w") as file:
        anndata.io.write_elem(file, "/", anndata.AnnData())
        totals, hashtags = _write_counts(job, cells, file)
        positive, cut = _write_layers(job, cells, file)
        var = _var(cells, outcome, tests["mean_consensus"], positive[native].sum(axis=0), cut)
        tested = {name: at for at, name in enumerate(var.index) if not outcome.antibodies["status"][at]}
        members = apply_gates(gates, positive[native], tested)
        obs = _obs(job, read, cells).assign(total_counts=totals, size_factor=outcome.size_factor)
        if gates:
            population = np.full(len(obs), "", dtype=object)
            population[native] = name_populations(members, native.sum())
            obs["population"] = pd.Categorical(population)
        obsm = {"hashtags": hashtags, "X_embedding": read["embedding"]}
        obsm = {name: values for name, values in obsm.items() if values.shape[1]}
        for slot, value in {"obs": obs, "var": var, "obsm": obsm, "uns": _uns(job, read, cells, outcome)}.items():
            anndata.io.write_elem(file, slot, value)

    ledger = Counter(zip(cells["role"], cells["reason"], strict=True))
    ledger.update({("excluded", reason): barcodes for reason, barcodes in read["dropped"].items()})
    tally = {
        "antibodies": (var.to_dict("list") | {"antibody": list(var.index)}),
        "nulls": {field: outcome.antibodies[field].tolist() for field in ("beta", "log_likelihood", "converged")},
        "ledger": [{"role": role, "reason": reason, "barcodes": n} for (role, reason), n in sorted(ledger.items())],
        "gates": {gate: None if inside is None else int(inside.sum()) for gate, inside in members.items()},
        "condition": job.settings["annotations"].get("condition", ""),
        "batch": outcome.batch,
    }
    store.save(job.outputs["tally"], tally | {key: cells[key] for key in ("source", "groups", "means")})


def _new_array(file: h5py.File, name: str, shape: tuple[int, int], dtype: Any) -> h5py.Dataset:
    """An empty array that anndata can read, to fill block by block."""
    dataset = file.create_dataset(name, shape, dtype)
    dataset.attrs.update({"encoding-type": "array", "encoding-version": "0.2.0"})
    return dataset


def _write_counts(job: Job, cells: dict[str, Any], file: h5py.File) -> tuple[np.ndarray, np.ndarray]:
    """Write X; return each cell's total and its hashtag counts."""
    tags = store.load(job.input("input"), "counts")["counts"]
    counts = tags.take(cells["columns"], axis=1)
    anndata.io.write_elem(file, "X", counts)
    return counts.sum(axis=1), tags[:, cells["hashtag_columns"]]


def _write_layers(job: Job, cells: dict[str, Any], file: h5py.File) -> tuple[np.ndarray, np.ndarray]:
    """Write the layers; return `positive`, and each antibody's largest p-value among the native calls."""
    shape = file["X"].shape
    positive, cut = np.empty(shape, dtype=bool), np.full(shape[1], -1.0)
    native = (cells["role"] == "native")[:, None]
    with h5py.File(job.input("tests"), "r") as tests:
        layers = {name: tests[name] for name in ("corrected", "background", "expression", "pvalue")}
        written = {name: _new_array(file, f"layers/{name}", shape, layer.dtype) for name, layer in layers.items()}
        qvalue = _new_array(file, "layers/qvalue", shape, layers["pvalue"].dtype)
        for rows, q in _qvalues(job, cells, tests):
            block = {name: layer[rows] for name, layer in layers.items()}
            for name, values in block.items():
                written[name][rows] = values
            qvalue[rows], positive[rows] = q, q < job.settings["fdr"]
            cut = np.maximum(cut, np.where(positive[rows] & native[rows], block["pvalue"], -1).max(axis=0))
    anndata.io.write_elem(file, "layers/positive", positive)
    return positive, cut


def _qvalues(job: Job, cells: dict[str, Any], tests: h5py.File) -> Iterator[tuple[slice, np.ndarray]]:
    """The sample's own q-values, or under `paper` those of the pooled adjustment, block by block."""
    parts = blocks(*tests["pvalue"].shape, entries=1 << 21)
    if "qvalue" in tests:
        yield from ((rows, tests["qvalue"][rows]) for rows in parts)
        return
    pooled = store.load_json(job.input("adjustment"))
    adjustments = [
        (column, cells["role"] == role, Adjustment(np.array(steps["p"]), np.array(steps["q"])))
        for column, name in enumerate(cells["antibodies"])
        for role, steps in pooled[name].items()
    ]
    for rows in parts:
        values = tests["pvalue"][rows]
        for column, members, adjust in adjustments:
            values[members[rows], column] = adjust(values[members[rows], column])
        yield rows, values


def _obs(job: Job, read: dict[str, Any], cells: dict[str, Any]) -> pd.DataFrame:
    text = {"sample": job.settings["sample"], **job.settings["annotations"], "label": read["label"]}
    text |= {"role": cells["role"], "reason": cells["reason"]}
    obs = pd.DataFrame(text, pd.Index(read["barcodes"], dtype=object), dtype=object)
    obs = obs.apply(lambda column: column.astype(pd.CategoricalDtype(pd.Index(sorted(set(column)), dtype=object))))
    return obs.assign(native_rna=read["native_rna"], spike_in_rna=read["spike_in_rna"])


def _var(
    cells: dict[str, Any], outcome: Outcome, consensus: np.ndarray, called: np.ndarray, cut: np.ndarray
) -> pd.DataFrame:
    columns = {"kind": cells["kinds"], "source": outcome.antibodies["source"]}
    columns |= judge(outcome, called, int((cells["role"] == "native").sum()), cut)
    columns |= {field: outcome.antibodies[field] for field in ("note", "likely_cross_reactive", "alpha", "omega")}
    columns |= {"mean_controls": cells["means"][0], "mean_native": cells["means"][1], "mean_consensus": consensus}
    return pd.DataFrame(columns, pd.Index(cells["antibodies"], dtype=object))


def _uns(job: Job, read: dict[str, Any], cells: dict[str, Any], outcome: Outcome) -> dict[str, Any]:
    checksums = np.array(read["checksums"], dtype=object).reshape(-1, 2)
    return {
        "version": __version__,
        "method": job.settings["method"],
        "fdr": job.settings["fdr"],
        "control_source": cells["source"],
        "settings": json.dumps(job.settings, sort_keys=True),
        "checksums": {"path": checksums[:, 0], "sha256": checksums[:, 1]},
        "batch": outcome.batch,
        "notes": np.array(read["notes"] + cells["notes"], dtype=object),
        "hashtags": cells["hashtags"],
    }
