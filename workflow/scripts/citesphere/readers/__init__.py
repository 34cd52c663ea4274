"""Every format that labs bring, behind `read_counts`. Importing this package loads nothing heavy."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from citesphere.readers.files import locate, reading
from citesphere.readers.options import Options

if TYPE_CHECKING:
    from citesphere.readers.counts import Counts

__all__ = ["Options", "read_counts"]


def read_counts(path: str | Path, options: Options | None = None) -> Counts:
    """Read every barcode of a counts file or folder, in any supported format."""
    with reading(path):
        source = locate(Path(path), raw=bool(options and options.prefer_raw))
        return import_module(f"citesphere.readers.{source.reader}").read(source, options or Options())
