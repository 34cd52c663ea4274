"""Tell genes from antibodies and other tags. Standard library only."""

import re
from collections.abc import Sequence

GENE, ANTIBODY, HASHTAG, OTHER, IGNORED = "gene", "antibody", "hashtag", "other", "ignored"

# No antibody panel is this large, and no transcriptome this small.
LARGEST_PANEL = 600

_TYPES = {
    **dict.fromkeys(("gene expression", "gex", "rna", "mrna", "gene", "genes"), GENE),
    **dict.fromkeys(("antibody capture", "adt", "prot", "protein", "proteins", "antibody", "ab", "abseq"), ANTIBODY),
    **dict.fromkeys(("cite", "citeseq"), ANTIBODY),
    **dict.fromkeys(("multiplexing capture", "hto", "hashtag", "hashtags", "hashing", "cmo"), HASHTAG),
    **dict.fromkeys(("peaks", "atac"), IGNORED),
}
_MARKED = re.compile(r"\|(p|st)AbO$|total[-_. ]?seq|_total[a-d]$|^(ADT|CITE|PROT)[-_]|[-_.](ADT|PROT)$", re.I)
_GENE_ID = re.compile(r"ENS[A-Z]*G\d{6}|^(hg\d\d|mm\d\d|GRC[hm]\d\d)[-_]")


def of_type(feature_type: str) -> str:
    """The class of a feature type or a modality. CRISPR guides, antigens and custom features are `OTHER`."""
    return _TYPES.get(" ".join(feature_type.lower().replace("_", " ").split()), OTHER)


def is_marked(name: str) -> bool:
    """Whether a name says that it is an antibody's."""
    return bool(_MARKED.search(name))


def classify(names: Sequence[str], types: Sequence[str] | None = None, holds: str = "auto") -> list[str]:
    """Each feature's class: from its type where the file gives types, else from `holds` and the names."""
    if types is not None:
        known = {name: of_type(name) for name in set(types)}
        if set(known.values()) != {OTHER}:
            return [known[name] for name in types]
    if holds == "antibodies" and not _shows_genes(names):
        return [ANTIBODY] * len(names)
    if holds == "auto" and len(names) <= LARGEST_PANEL and not _shows_genes(names):
        return [ANTIBODY] * len(names)
    return [ANTIBODY if is_marked(name) else GENE for name in names]


def _shows_genes(names: Sequence[str]) -> bool:
    """BD Rhapsody marks every antibody, so the rest are genes; so are features with gene ids."""
    if any(name.lower().endswith("|pabo") for name in names):
        return True
    return 2 * sum(bool(_GENE_ID.search(name)) for name in names) > len(names)
