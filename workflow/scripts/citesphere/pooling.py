"""The pooled fit, for either method."""

from collections.abc import Mapping
from importlib import import_module
from types import ModuleType
from typing import Any, Literal

from citesphere.consensus import ConsensusSamples, find_consensus
from citesphere.digest import Digest, pooled_panel

Method = Literal["calibrated", "paper"]


def method_module(method: Method) -> ModuleType:
    """The module with a method's `anchor`, `fit` and `test`."""
    if method == "paper":
        from citesphere import paper

        return paper
    return import_module("citesphere.calibrated")


def pool(
    digests: Mapping[str, Digest], method: Method, consensus_samples: ConsensusSamples, **background: Any
) -> dict[str, Any]:
    """Everything that samples share. No consensus samples means no rotation; `background` is the config's section."""
    module = method_module(method)
    antibodies, shared = pooled_panel(digests.values())
    anchors = {name: module.anchor(digest)[:, digest.columns(shared)] for name, digest in digests.items()}
    consensus = find_consensus(shared, anchors, consensus_samples)
    common = {"method": method, "antibodies": antibodies, "shared": shared, "consensus": consensus._asdict()}
    return common | module.fit(digests, consensus, **background)
