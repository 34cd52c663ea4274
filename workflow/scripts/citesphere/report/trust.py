"""What each source of background is, and how far the FDR can be trusted under it."""

from typing import NamedTuple


class Source(NamedTuple):
    """`check` is a few words for the table, and `trust` the same in full."""

    name: str
    check: str
    trust: str


_NEGATIVE_CELLS = (
    "The error rate is as good as those cells: if they carry a protein, its positive cells are missed, and if they "
    "bind less background than other cells, there are more false calls."
)
SOURCES = {
    "spike_in": Source(
        "spike-in cells",
        "checked",
        "The error rate is checked on held-out spike-in cells, which should carry none of the proteins.",
    ),
    "label": Source("negative cells, by label", "as good as those cells", _NEGATIVE_CELLS),
    "signature": Source("negative cells, by RNA signature", "as good as those cells", _NEGATIVE_CELLS),
    "empty_droplets": Source(
        "empty droplets",
        "model-based",
        "The error rate is model-based, and not checked against control cells: cells bind more background than empty "
        "droplets hold, and a model bridges the gap.",
    ),
    "none": Source(
        "the cells themselves",
        "model-based",
        "There are no controls, so the error rate is model-based and not checked against any.",
    ),
}
_PAPER = (
    "The paper's method takes its model on trust, and on real data often makes more false calls than it states. The "
    "rate among controls is measured on the cells that the model was fitted to."
)


def source(name: str, method: str) -> Source:
    return SOURCES[name]._replace(check="not calibrated", trust=_PAPER) if method == "paper" else SOURCES[name]
