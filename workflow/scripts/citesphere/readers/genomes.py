"""Join Cell Ranger 2's matrices, of which there is one a genome."""

from dataclasses import replace

import numpy as np

from citesphere.errors import InputError
from citesphere.readers.counts import Counts, text
from citesphere.readers.matrix import place_rows


def join_genomes(parts: list[Counts]) -> Counts:
    """All genes, on the union of the barcodes."""
    first = parts[0]
    if len(parts) == 1:
        return first
    if any(part.names or part.rna is None for part in parts):
        raise InputError(f"{first.path} holds several matrices that are not one a genome. Name the one to read.")
    from scipy.sparse import hstack

    barcodes, blocks = first.barcodes, [part.rna for part in parts]
    if not all(np.array_equal(part.barcodes, barcodes) for part in parts):
        union = list(dict.fromkeys(barcode for part in parts for barcode in part.barcodes.tolist()))
        blocks = [place_rows(part.rna, part.rows_of(union)) for part in parts]
        barcodes = text(union)
    return replace(
        first,
        barcodes=barcodes,
        tags=np.zeros((len(barcodes), 0), np.int32),
        rna=hstack(blocks, format="csr"),
        genes=[gene for part in parts for gene in part.genes],
        gene_ids=[gene for part in parts for gene in part.gene_ids],
        genomes=[genome for part in parts for genome in part.genomes],
    )
