"""AnnData (.h5ad) and MuData (.h5mu) files, read with h5py so that only the counts are loaded."""

from dataclasses import dataclass, replace
from pathlib import Path

import h5py
import numpy as np

from citesphere.errors import InputError
from citesphere.names import suggest
from citesphere.readers.counts import Counts, Features, assemble
from citesphere.readers.datasets import read_compressed, read_dense, strings
from citesphere.readers.features import ANTIBODY, GENE, HASHTAG, IGNORED, OTHER, classify, of_type
from citesphere.readers.files import damaged
from citesphere.readers.frames import column, column_names, index
from citesphere.readers.limits import check_size
from citesphere.readers.matrix import (
    Matrix,
    NotCountsError,
    as_counts,
    describe,
    place_rows,
)
from citesphere.readers.options import Options

_COUNT_LAYERS = ("counts", "raw_counts", "count", "raw", "umi", "umis")
_PROTEIN_KEYS = ("protein_expression", "protein_counts", "protein", "prot", "adt", "ADT")
_EMBEDDINGS = ("X_umap", "X_wnn_umap", "X_tsne", "GEX_X_umap")


@dataclass(frozen=True)
class _Cells:
    """One AnnData's cells. Only the `wanted` ones' counts need be read; None stands for all."""

    path: Path
    barcodes: np.ndarray
    wanted: np.ndarray | None


def classes(path: Path, file: h5py.File, options: Options) -> set[str]:
    found = {ANTIBODY} if _protein_key(file) else set()
    for group, modality in _modalities(path, file, options):
        found.update(_features(path, group["var"], modality, options).classes)
    return found


def read(path: Path, file: h5py.File, options: Options) -> Counts:
    whole = _described(path, file, options)
    parts = [whole]
    for group, modality in _modalities(path, file, options):
        own = whole if group is file else _described(path, group, options)
        cells = _Cells(path, own.barcodes, _wanted(own, whole, options))
        part = _read_counts(cells, group, modality, options)
        parts.append(replace(part, columns=own.columns, embedding=own.embedding))
    if (key := _protein_key(file)) and not parts[-1].in_panel.any():
        parts.append(_read_proteins(_Cells(path, whole.barcodes, _wanted(whole, whole, options)), file, key, options))
    return replace(_merge(parts), format="h5mu" if "mod" in file else "h5ad")


def _wanted(own: Counts, whole: Counts, options: Options) -> np.ndarray | None:
    """The cells of the sample, where the file holds several."""
    name = options.column("sample", whole.columns)
    if name is None or options.sample is None or not (marked := whole.columns[name] == options.sample).any():
        return None
    return marked if np.array_equal(own.barcodes, whole.barcodes) else None


def _no_features(path: Path, barcodes: np.ndarray) -> Counts:
    return Counts(path, "h5ad", barcodes, np.zeros((len(barcodes), 0), np.int32))


def _modalities(path: Path, file: h5py.File, options: Options) -> list[tuple[h5py.Group, str | None]]:
    """Each AnnData to read, with the class of its features where the file's layout shows it."""
    classes = (ANTIBODY, HASHTAG) if options.features == "antibodies" else (GENE, ANTIBODY, HASHTAG)
    if "mod" not in file:
        return [(file, GENE)] * (GENE in classes) if _protein_key(file) else [(file, None)]
    found = {of_type(name): group for name, group in reversed(list(file["mod"].items()))}
    if GENE not in found and ANTIBODY not in found:
        raise InputError(f"{path} has the modalities {', '.join(file['mod'])}. Name them rna, and prot or adt.")
    return [(found[modality], modality) for modality in classes if modality in found]


def _protein_key(group: h5py.Group) -> str | None:
    if "mod" in group:
        return None
    return next((f"obsm/{key}" for key in _PROTEIN_KEYS if f"obsm/{key}" in group), None)


def _features(path: Path, var: h5py.HLObject, modality: str | None, options: Options) -> Features:
    names, present = index(path, var, "features").tolist(), column_names(var)

    def first(*keys: str) -> list[str] | None:
        return next((column(path, var, key, len(names)).tolist() for key in keys if key in present), None)

    types, ids = first("feature_types", "feature_type"), first("gene_ids", "gene_id")
    found = classify(names, types, options.features)
    if modality and (types is None or modality == HASHTAG or {OTHER, IGNORED} >= set(map(of_type, types))):
        found = [modality] * len(names)
    if symbols := first("gene_symbols", "gene_symbol", "feature_name", "gene_name"):
        ids = ids or names
        names = [new or old if kind == GENE else old for new, old, kind in zip(symbols, names, found, strict=True)]
    return Features(names, found, ids, first("genome"))


def _read_counts(cells: _Cells, group: h5py.Group, modality: str | None, options: Options) -> Counts:
    """The first of the usual places that holds raw counts."""
    path, layers = cells.path, list(group.get("layers", ()))
    places = [f"layers/{name}" for wanted in _COUNT_LAYERS for name in layers if name.lower() == wanted]
    places += [place for place in ("X", "raw/X") if place in group]
    if options.layer:
        chosen = {"X": "X", "raw": "raw/X"} | {name: f"layers/{name}" for name in layers}
        if chosen.get(options.layer, "missing") in group:
            places = [chosen[options.layer]]
        elif not any(f"mod/{name}/layers/{options.layer}" in group.file for name in group.file.get("mod", ())):
            raise InputError(f"{path} has no layer '{options.layer}' (input.layer). {suggest(options.layer, chosen)}")
    faults = []
    for place in places:
        features = _features(path, group["raw/var" if place == "raw/X" else "var"], modality, options)
        try:
            matrix = _read_matrix(cells, group[place], features, options.threads)
        except NotCountsError as error:
            faults.append(f"{error} That is in {group[place].name.lstrip('/')}")
            continue
        note = f"Counts were read from {group[place].name.lstrip('/')} of {path}."
        return replace(assemble(path, "h5ad", cells.barcodes, matrix, features), notes=[note])
    others = f"; if one of the layers ({', '.join(layers)}) has raw counts, name it in input.layer" if layers else ""
    others += ". To do without the RNA, set input.features to antibodies" * (modality == GENE)
    raise InputError(f"{faults[0] if faults else f'{path} has no X'}{others}.")


def _read_matrix(cells: _Cells, node: h5py.HLObject, features: Features, threads: int) -> Matrix:
    path, barcodes, names = cells.path, cells.barcodes, features.names
    is_sparse = isinstance(node, h5py.Group)
    shape = tuple(map(int, node.attrs.get("shape", node.attrs.get("h5sparse_shape", ())) if is_sparse else node.shape))
    if shape != (len(barcodes), len(names)):
        raise damaged(path, f"{node.name} has the shape {shape}, for {len(barcodes):,} cells and {len(names):,} names")
    if not is_sparse:
        return read_dense(path, node, barcodes, names, GENE in features.classes, cells.wanted)
    by_feature = "csc" in str(node.attrs.get("encoding-type", node.attrs.get("h5sparse_format")))
    return read_compressed(path, node, barcodes, names, threads, by_feature, None if by_feature else cells.wanted)


def _read_proteins(cells: _Cells, group: h5py.Group, key: str, options: Options) -> Counts:
    """Antibodies in `obsm`: a table, or a bare array whose names are in `uns`."""
    path, barcodes, node = cells.path, cells.barcodes, group[key]
    if "column-order" in node.attrs:
        names = column_names(node)
        check_size(path, "antibody counts (cells times tags)", len(barcodes) * len(names))
        matrix = np.empty((len(barcodes), len(names)), np.int32)
        for position, name in enumerate(names):
            values = node[name]["values"] if isinstance(node[name], h5py.Group) else node[name]
            if values.shape != barcodes.shape:
                raise damaged(path, f"{values.name} does not have one value a cell")
            masked = isinstance(node[name], h5py.Group) and node[name]["mask"][()]
            matrix[:, position] = as_counts(
                np.where(masked, np.nan, values[()]),
                path,
                lambda row, name=name: describe(barcodes[row], name),  # type: ignore[misc]
            )
        return assemble(path, "h5ad", barcodes, matrix, Features(names, [ANTIBODY] * len(names)))
    if "uns/protein_names" not in group:
        raise InputError(f"{path}: {key} has no antibody names. Store it as a table, or add uns['protein_names'].")
    names = strings(path, group["uns/protein_names"], "features").tolist()
    features = Features(names, [ANTIBODY] * len(names))
    return assemble(path, "h5ad", barcodes, _read_matrix(cells, node, features, options.threads), features)


def _described(path: Path, group: h5py.Group, options: Options) -> Counts:
    """The barcodes, the embedding and the wanted columns of `obs`. The other columns are listed, with blank values."""
    counts = _no_features(path, index(path, group["obs"], "barcodes"))
    present = column_names(group["obs"])
    wanted = {options.column(key, present) for key in ("sample", "species", "label")}
    blank = np.zeros(len(counts), "U1")
    columns = {
        name: column(counts.path, group["obs"], name, len(counts)) if name in wanted else blank for name in present
    }
    for key in _EMBEDDINGS:
        node = group.get(f"obsm/{key}")
        if isinstance(node, h5py.Dataset) and node.ndim == 2 and node.shape[0] == len(counts) and node.shape[1] > 1:
            return replace(counts, columns=columns, embedding=node[:, :2].astype(np.float32))
    return replace(counts, columns=columns)


def _merge(parts: list[Counts]) -> Counts:
    """Join modalities on the barcodes of the first. A cell that one of them lacks has no counts there."""
    merged, *others = parts
    barcodes = merged.barcodes
    for part in others:
        rows = _rows_of(barcodes, part)
        if part.rna is not None:
            merged = merged.with_rna(part, place_rows(part.rna, rows))
        if part.names:
            part = replace(part, barcodes=barcodes, tags=place_rows(part.tags, rows))
            tags = np.hstack([merged.dense_tags(), part.dense_tags()]) if merged.names else part.tags
            merged = replace(merged, tags=tags, names=merged.names + part.names, kinds=merged.kinds + part.kinds)
        merged = replace(merged.annotated_by(part, rows), notes=merged.notes + part.notes)
    return merged


def _rows_of(barcodes: np.ndarray, part: Counts) -> np.ndarray:
    if np.array_equal(part.barcodes, barcodes):
        return np.arange(len(part))
    rows = part.rows_of(barcodes.tolist())
    if not np.array_equal(np.sort(rows[rows >= 0]), np.arange(len(part))):
        raise InputError(f"{part.path}: the barcodes of a modality repeat, or are not in obs. Make them unique.")
    return rows
