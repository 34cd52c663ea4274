"""`method: paper`, through Snakemake, against the authors' published tables."""

import shutil

import anndata
import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats

from running import ROOT, snakemake


def run_example(name, counts, folder):
    shutil.copytree(ROOT / "config/examples" / name / "config", folder / "config")
    config = yaml.safe_load((folder / "config/config.yaml").read_text())
    config["downloads"][0]["local"] = str(counts)
    (folder / "config/config.yaml").write_text(yaml.safe_dump(config))
    snakemake(folder, "calls")
    cells = anndata.concat([anndata.read_h5ad(path) for path in sorted(folder.glob("results/samples/*.h5ad"))])
    return cells, pd.read_csv(folder / "results/tables/background.tsv", sep="\t", index_col="antibody")


def test_skin(data, tmp_path):
    cells, nulls = run_example("skin", data / "skin/counts.csv.gz", tmp_path)
    published = pd.read_csv(data / "skin/published_corrected.csv.gz", index_col=0).rename(index=str)
    assert cells.shape == published.shape
    np.testing.assert_array_equal(cells.to_df("corrected"), published.loc[cells.obs_names, cells.var_names])
    best = pd.read_csv(data / "skin/zinb_log_likelihood.csv", index_col=0)["log_likelihood"]
    assert (nulls["log_likelihood"][best.index] > best - 1e-3).all()
    assert nulls["converged"].all()
    native = cells[cells.obs["role"] == "native"]
    np.testing.assert_allclose(
        native.layers["qvalue"], stats.false_discovery_control(native.layers["pvalue"]), atol=1e-300
    )


def test_cord_blood(data, tmp_path):
    cells, nulls = run_example("cord-blood", data / "cbmc/counts.csv.gz", tmp_path)
    assert nulls.at["CD3", "alpha"] == pytest.approx(10.30, abs=0.005)
    assert nulls.at["CD3", "beta"] == pytest.approx(0.2074, abs=0.00005)
    for layer, name in [("qvalue", "qvalues"), ("expression", "expression")]:
        published = pd.read_csv(data / f"cbmc/published_{name}.csv.gz", index_col=0)
        np.testing.assert_allclose(cells.to_df(layer), published.loc[cells.obs_names, cells.var_names], atol=1e-4)
    assert cells.layers["positive"][cells.obs["role"] == "native"].sum() == 17_735
