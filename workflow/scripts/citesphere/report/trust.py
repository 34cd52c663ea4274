"""What each source of background is, and how far the FDR can be trusted under it."""

from typing import NamedTuple


class Source(NamedTuple):
    """`short` and `check` are `name` and `trust` in a few words, for the table."""

    name: str
    short: str
    check: str
    trust: str


_NEGATIVE_CELLS = (
    "The error rate is as good as those cells: if they carry a protein, its positive cells are missed, and if they "
    "bind less background than other cells, there are more false calls."
)
SOURCES = {
    "spike_in": Source(
        "spike-in cells",
        "spike-ins",
        "checked",
        "The error rate is checked on held-out spike-in cells, which should carry none of the proteins.",
    ),
    "label": Source("cells labelled as negative", "labelled cells", "as good as they are", _NEGATIVE_CELLS),
    "signature": Source(
        "negative cells, found by their RNA signature", "signature cells", "as good as they are", _NEGATIVE_CELLS
    ),
    "empty_droplets": Source(
        "empty droplets",
        "empty droplets",
        "model-based",
        "The error rate is model-based, and not checked against control cells: cells bind more background than empty "
        "droplets hold, and a model bridges the gap.",
    ),
    "none": Source(
        "the cells themselves",
        "native cells",
        "model-based",
        "With no controls to compare with, the error rate is model-based and unchecked, and a protein that is dim, "
        "or dim on every cell, can read as background.",
    ),
}
_PAPER = (
    "This run used method: paper, which trusts its model, and on real data often makes more false calls than it "
    "states. The rate among controls is measured on the cells that the model was fitted to."
)


def source(name: str, method: str) -> Source:
    return SOURCES[name]._replace(check="not calibrated", trust=_PAPER) if method == "paper" else SOURCES[name]
