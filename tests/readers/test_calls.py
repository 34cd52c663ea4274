"""Through the whole workflow: formats and panels."""

import anndata
import numpy as np
import pytest

from citesphere.initialise import initialise
from readers.saving import FORMATS, SPECIES, simulated
from running import snakemake, write_experiment


def test_one_sample_saved_in_each_format_gives_identical_calls(tmp_path):
    rows = []
    for saver in FORMATS:
        (tmp_path / saver.__name__).mkdir()
        rows.append({"sample": saver.__name__, **saver(tmp_path / saver.__name__, simulated(cells=600))})
    # BD Rhapsody's antibody names hold their gene and tag as well.
    lines = [f"{name}|{name}|AHS{number:04}|pAbO\t{name}" for number, name in enumerate(simulated().antibodies)]
    (tmp_path / "antibodies.tsv").write_text("\n".join(["name\talias", *lines]))
    snakemake(write_experiment(tmp_path, rows, species=SPECIES, antibodies={"table": "antibodies.tsv"}), "calls")

    first, *others = (anndata.read_h5ad(path) for path in (tmp_path / "results/samples").glob("*.h5ad"))
    assert len(others) == len(FORMATS) - 1
    assert first.layers["positive"].mean() > 0.05
    for other in others:
        assert other.var_names.equals(first.var_names)
        for layer in ("positive", "qvalue", "corrected"):
            np.testing.assert_array_equal(other.layers[layer], first.layers[layer])


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_two_real_panels_are_matched_by_name(tmp_path, data):
    initialise(tmp_path, [data / "two-panels"])
    snakemake(tmp_path, "calls")
    for path in (data / "two-panels").iterdir():
        result, given = anndata.read_h5ad(tmp_path / "results/samples" / path.name), anndata.read_h5ad(path)
        assert result.var_names.tolist() == given.uns["protein_names"].tolist()
        np.testing.assert_array_equal(result.X, given.obsm["protein_expression"])
        assert 0.3 < result[:, "CD3_TotalSeqB"].layers["positive"].mean() < 0.8
