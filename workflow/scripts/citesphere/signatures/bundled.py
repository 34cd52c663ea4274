"""The package's own data: built-in gene sets, and a table of human and mouse gene names."""

import gzip
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

DATA = Path(__file__).with_name("data")


def builtin_gmt(species: Literal["human", "mouse"]) -> Path:
    """The file of the built-in sets. Both species have the same names."""
    return DATA / f"{species}.gmt"


def other_names(names: Iterable[str]) -> dict[str, tuple[list[str], list[str]]]:
    """For each known symbol or Ensembl id: the gene's own id and symbol, and those of its orthologues."""
    wanted = set(names) - {""}
    found: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    if wanted:
        for line in gzip.decompress((DATA / "gene_names.tsv.gz").read_bytes()).decode().splitlines():
            fields = line.split("\t")
            for name in wanted.intersection(fields):
                human, mouse = fields[:2], fields[2:]
                found[name][0].extend(filter(None, human if name in human else mouse))
                found[name][1].extend(filter(None, mouse if name in human else human))
    return dict(found)
