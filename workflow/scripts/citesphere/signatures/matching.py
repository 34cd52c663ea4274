"""Find the genes that signatures name among an experiment's."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from citesphere.signatures.bins import NO_BIN, Pool
from citesphere.signatures.bundled import other_names
from citesphere.signatures.genes import Genes, ensembl_id, fold
from citesphere.species import sort_genes

MATCHED = "matched"


class Match(NamedTuple):
    """What became of one gene of a signature. Only a `status` of `matched` is scored."""

    signature: str
    gene: str
    matched: str
    status: str


def match_sets(
    sets: Mapping[str, Sequence[str]], pool: Pool, places: np.ndarray
) -> tuple[list[np.ndarray], list[Match]]:
    """Each set's genes to score, as places in the pool, and what became of every gene that it names.

    Names are matched in the pool, so they mean the same gene in every sample. `places` are those of one sample.
    """
    found = find_genes({gene for genes in sets.values() for gene in genes}, pool)
    status = np.where(np.isin(np.arange(len(pool.genes)), places), MATCHED, "not in sample")
    statuses = np.where(pool.bins == NO_BIN, "no counts", status).tolist()
    members, matches = [], []
    for signature, genes in sets.items():
        scored = {found[gene] for gene in genes if gene in found and statuses[found[gene]] == MATCHED}
        members.append(np.array(sorted(scored), dtype=int))
        matches += [
            Match(signature, gene, pool.genes.symbols[found[gene]], statuses[found[gene]])
            if gene in found
            else Match(signature, gene, "", "not found")
            for gene in genes
        ]
    return members, matches


def unscored_notes(names: Iterable[str], members: Sequence[np.ndarray]) -> list[str]:
    """A sentence on the signatures that have no gene to score, if there are any."""
    empty = [f"'{name}'" for name, genes in zip(names, members, strict=True) if not len(genes)]
    listed = ", ".join(empty[:10]) + (f" and {len(empty) - 10:,} more" if len(empty) > 10 else "")
    return [f"No gene of these signatures has counts, so their scores are NaN: {listed}."] if empty else []


def find_genes(names: Iterable[str], pool: Pool) -> dict[str, int]:
    """The place in the pool of each name that is found. Of several equal matches, the most expressed is taken.

    In turn: the name as it is; less a genome prefix or an id's version; by the gene's other name; in any case; and by
    its orthologue. Other names match only in their own case, as human CCL13 is mouse Ccl2, but not human CCL2.
    """
    exact, folded = _index(pool.genes)
    names = list(names)
    blank = [""] * len(names)
    bare = [ensembl_id(name) or name for name in sort_genes(names, blank, blank, None).symbols]
    others = other_names(plain for name, plain in zip(names, bare, strict=True) if name not in exact)
    found = {}
    for name, plain in zip(names, bare, strict=True):
        own, orthologues = others.get(plain, ([], []))
        for index, keys in (
            (exact, [name]),
            (exact, [plain]),
            (exact, own),
            (folded, [fold(plain)]),
            (exact, orthologues),
        ):
            if candidates := [place for key in keys for place in index.get(key, ())]:
                found[name] = max(candidates, key=pool.means.__getitem__)
                break
    return found


def _index(genes: Genes) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
    exact, folded = defaultdict(list), defaultdict(list)
    for place, (symbol, id) in enumerate(zip(genes.symbols, genes.ids, strict=True)):
        exact[symbol].append(place)
        exact[id].append(place)
        folded[fold(symbol)].append(place)
    exact.pop("", None)
    return exact, folded
