import anndata
import numpy as np
import pandas as pd
import pytest

from citesphere.simulate import Design, simulate_sample


@pytest.fixture
def blood():
    """Simulated human cells, with their true labels."""
    sample = simulate_sample(Design(cells=400, spike_in_share=0, genes=1000))
    obs = pd.DataFrame({"label": sample.labels}, index=sample.barcodes.astype(object))
    var = pd.DataFrame({"gene_ids": sample.genes.ids}, index=np.array(sample.genes.names, dtype=object))
    return anndata.AnnData(sample.rna, obs, var)
