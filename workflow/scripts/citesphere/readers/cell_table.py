"""The sheet's `cells` table: barcodes, and text about each."""

from itertools import islice
from pathlib import Path

import numpy as np

from citesphere.errors import InputError
from citesphere.readers.counts import Counts, embedding_in, text
from citesphere.readers.files import locate
from citesphere.readers.layout import barcode_columns, is_blank, open_lines, read_head, split


def read_cell_table(path: Path) -> Counts:
    """The table as barcodes with columns. The barcode is the first column, unless another plainly is."""
    if locate(path).reader != "table":
        raise InputError(f"{path} is given as `cells`, which must be a CSV or TSV whose first column is the barcode.")
    head = read_head(path)
    header, skip = head.header, head.skip
    if len(header) == 1 and len(header[0].lstrip("ACGT")) <= len(header[0]) - 12:
        header, skip = [""], skip - 1  # a bare list, such as barcodes.tsv
    columns: list[list[str]] = [[] for _ in header]
    with open_lines(path) as lines:
        for number, line in enumerate(islice(lines, skip, None), skip + 1):
            if is_blank(line):
                continue
            fields = split(line, head.delimiter)
            if any(fields[len(header) :]):
                raise InputError(f"{path}: line {number} has {len(fields)} fields, but the header has {len(header)}.")
            for values, value in zip(columns, fields + [""] * len(header), strict=False):
                values.append(value)
    candidates = barcode_columns(head)
    barcodes = columns[0 if 0 in candidates or not candidates else candidates[0]]
    named = {
        name: text(values) for name, values in zip(header, columns, strict=True) if name and values is not barcodes
    }
    tags = np.zeros((len(barcodes), 0), np.int32)
    return Counts(path, "cells table", text(barcodes), tags, columns=named, embedding=embedding_in(named))
