import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def plain_strings():
    """The tests write h5ad files, and not every version of anndata writes the string arrays of pandas 3."""
    with pd.option_context("future.infer_string", False):
        yield
