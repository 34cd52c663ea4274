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
_GENE_ID = re.compile(r"ENS[A-Z]*G\d{6}|^(hg\d\d|mm\d\d|GRC[hm]\d\d|HUMAN|MOUSE)[-_]")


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
    # BD Rhapsody marks every antibody, so the rest are genes.
    rhapsody = any(name.lower().endswith("|pabo") for name in names)
    if not rhapsody and (holds == "antibodies" or (holds == "auto" and not _has_genes(names))):
        return [ANTIBODY] * len(names)
    return [ANTIBODY if is_marked(name) else GENE for name in names]


def _has_genes(names: Sequence[str]) -> bool:
    """A short list has genes if it has gene ids, or a panel that is marked off from many other names."""
    if len(names) > LARGEST_PANEL or 2 * sum(bool(_GENE_ID.search(name)) for name in names) > len(names):
        return True
    marked = [name for name in names if is_marked(name) and re.search(r"(?<![a-z])cd\d", name, re.I)]
    unmarked = [name for name in names if not is_marked(name)]
    if len(marked) < 3 or len(unmarked) < max(50, 2 * len(marked)):
        return False
    return 5 * sum(name.upper().startswith("CD") for name in unmarked) < len(unmarked)
