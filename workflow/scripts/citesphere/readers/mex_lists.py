"""The feature and barcode lists beside a Matrix Market file. Standard library only."""

import re

from citesphere.readers.features import GENE, classify
from citesphere.readers.files import Member, Mex
from citesphere.readers.layout import is_blank, open_lines, split
from citesphere.readers.limits import check_size
from citesphere.readers.options import Options

_RESAVED = re.compile(r'([,;])"?(Gene Expression|\w+ Capture)')


def read_features(part: Mex, options: Options) -> tuple[list[str], list[str], list[str]]:
    """The names, classes and ids. A line has a name; an id and a name; or these and a type."""
    rows = []
    delimiter = ""
    with open_lines(part.features) as lines:
        for line in lines:
            if not is_blank(line):
                delimiter = delimiter or (found[1] if (found := _RESAVED.search(line)) else "\t")
                rows.append(split(line, delimiter) if '"' in line else line.rstrip().split(delimiter))
                check_size(part.features, "features", len(rows))
    names = [row[min(1, len(row) - 1)] for row in rows]
    ids = [row[0] if len(row) > 1 else "" for row in rows]
    if rows and all(len(row) > 2 for row in rows):
        return names, classify(names, [row[2] for row in rows], options.features), ids
    of_genes = part.features.name.startswith("genes.") or all("ENS" in gene_id for gene_id in ids)
    if of_genes and options.features == "auto" and all(ids):
        return names, [GENE] * len(names), ids
    return names, classify(names, holds=options.features), ids


def read_barcodes(file: Member) -> list[str]:
    """The first field of each line."""
    barcodes = []
    with open_lines(file) as lines:
        for line in lines:
            if barcode := line.partition("\t")[0].strip(' "\n'):
                barcodes.append(barcode)
                check_size(file, "barcodes", len(barcodes))
    return barcodes
