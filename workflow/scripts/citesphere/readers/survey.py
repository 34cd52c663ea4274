"""A cheap look at a counts file, for planning a run."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from citesphere.readers.features import ANTIBODY, GENE, classify
from citesphere.readers.files import Source, locate, reading
from citesphere.readers.layout import find_layout, first_features
from citesphere.readers.mex_lists import read_features
from citesphere.readers.options import Options


@dataclass(frozen=True)
class Survey:
    files: list[Path]
    has_rna: bool
    has_antibodies: bool


def input_files(path: str | Path, raw: bool = False) -> list[Path]:
    """The files that reading this file or folder uses. Pass `raw` for the sheet's `empty`."""
    with reading(path):
        return locate(Path(path), raw).files


def survey(
    path: str | Path, settings: Mapping[str, Any] | None = None, columns: Mapping[str, Any] | None = None
) -> Survey:
    """What `read_counts` will find, given the config's `input` and `columns` sections."""
    with reading(path):
        source = locate(Path(path))
        classes = _classes(source, Options(**(settings or {}), columns=columns or {}))
    return Survey(source.files, GENE in classes, ANTIBODY in classes)


def _classes(source: Source, options: Options) -> set[str]:
    if source.reader == "mex":
        return {kind for part in source.parts for kind in read_features(part, options)[1]}
    if source.reader == "hdf5":
        from citesphere.readers import hdf5

        return hdf5.classes(source, options)
    found = set(classify(first_features(find_layout(source.path, options)), holds=options.features))
    return found | {ANTIBODY} if options.features == "both" else found
