"""Hand an HDF5 file to the reader of its layout."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

import h5py

from citesphere.errors import InputError
from citesphere.readers import annotated, cellranger
from citesphere.readers.counts import Counts
from citesphere.readers.files import FORMATS, Source, damaged, reading
from citesphere.readers.options import Options


def read(source: Source, options: Options) -> Counts:
    with _opened(source.path) as (file, reader):
        return reader.read(source.path, file, options)


def classes(source: Source, options: Options) -> set[str]:
    """The classes of the file's features."""
    with _opened(source.path) as (file, reader):
        return reader.classes(source.path, file, options)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[h5py.File, ModuleType]]:
    with reading(path), h5py.File(path, "r", locking=False) as file:
        try:
            if "mod" in file or "obs" in file:
                yield file, annotated
            elif cellranger.matrices(file):
                yield file, cellranger
            else:
                raise InputError(f"{path} is an HDF5 file without a count matrix. Give one of: {FORMATS}.")
        except (KeyError, RuntimeError) as error:
            raise damaged(path, str(error.args[0])) from error
