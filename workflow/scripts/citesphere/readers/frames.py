"""The tables inside an AnnData file, as text, in each of the encodings that anndata has used."""

from pathlib import Path

import h5py
import numpy as np

from citesphere.readers.counts import text
from citesphere.readers.datasets import strings
from citesphere.readers.files import damaged
from citesphere.readers.limits import check_size


def column_names(frame: h5py.HLObject) -> list[str]:
    """The names of a table's columns, less its index."""
    if isinstance(frame, h5py.Dataset):
        return list(frame.dtype.names[1:])
    return text(np.atleast_1d(frame.attrs.get("column-order", []))).tolist()


def index(path: Path, frame: h5py.HLObject, what: str) -> np.ndarray:
    """A table's row names, which are `what`: barcodes or features."""
    name = frame.dtype.names[0] if isinstance(frame, h5py.Dataset) else text([frame.attrs["_index"]])[0]
    return _values(path, frame, name, what)


def column(path: Path, frame: h5py.HLObject, name: str, length: int) -> np.ndarray:
    """One column, with empty text for missing values."""
    values = _values(path, frame, name, "barcodes")
    if values.shape != (length,):
        raise damaged(path, f"the column '{name}' of {frame.name} does not have {length:,} values")
    return values


def _values(path: Path, frame: h5py.HLObject, name: str, what: str) -> np.ndarray:
    if isinstance(frame, h5py.Dataset):
        check_size(path, what, frame.size)
        categories = frame.file.get(f"uns/{name}_categories")
        return text(frame[name]) if categories is None else _decode(path, frame[name], categories)
    node = frame[name]
    if isinstance(node, h5py.Group) and "codes" in node:
        check_size(path, what, node["codes"].size)
        return _decode(path, node["codes"][()], node["categories"])
    if f"__categories/{name}" in frame:
        check_size(path, what, node.size)
        return _decode(path, node[()], frame[f"__categories/{name}"])
    return _plain(path, node, what)


def _plain(path: Path, node: h5py.HLObject, what: str) -> np.ndarray:
    if isinstance(node, h5py.Group):
        return np.where(node["mask"][()], "", _plain(path, node["values"], what))
    values = strings(path, node, what)
    if node.dtype.kind == "f":
        return text(["" if value == "nan" else value.removesuffix(".0") for value in values.tolist()])
    return values


def _decode(path: Path, codes: np.ndarray, categories: h5py.HLObject) -> np.ndarray:
    names = np.append(_plain(path, categories, "barcodes"), text([""]))
    if len(codes) and (codes.min() < -1 or codes.max() >= len(names) - 1):
        raise damaged(path, f"a column has codes beyond {categories.name}")
    return names[codes]
