"""Simulated RNA counts. Marker genes have their real symbols; other symbols and all ids are made up."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from citesphere.simulate.blood import CELL_TYPES
from citesphere.simulate.design import Design

MARKERS = list(dict.fromkeys(gene for cell_type in CELL_TYPES.values() for gene in cell_type.genes.split()))
MARKER_SHARE = 0.003
AMBIENT_SHARE = 0.01
CHUNK_CELLS = 2000


@dataclass(frozen=True)
class Transcriptome:
    """Genes as Cell Ranger lists them. `profiles` is cell types by genes, with a last row for spike-ins."""

    names: list[str]
    ids: list[str]
    genomes: list[str]
    profiles: np.ndarray


def make_transcriptome(design: Design) -> Transcriptome:
    """Human genes, then mouse genes where there is a spike-in. Only a two-species reference has prefixes."""
    rng = design.generator(1)
    symbols = MARKERS + [f"GENE{number}" for number in range(len(MARKERS) + 1, design.genes + 1)]
    size = len(symbols)
    baseline = rng.lognormal(0, 1.3, size)
    baseline[: len(MARKERS)] = 0.001
    native = baseline / baseline.sum() * rng.lognormal(0, 0.15, (len(CELL_TYPES), size))
    for profile, cell_type in zip(native, CELL_TYPES.values(), strict=True):
        markers = [MARKERS.index(gene) for gene in cell_type.genes.split()]
        profile[markers] = MARKER_SHARE * rng.lognormal(0, 0.5, len(markers))
    ids = [f"G9{number:010d}" for number in range(size)]
    if not design.spike_in_share:
        return Transcriptome(symbols, [f"ENS{id}" for id in ids], ["GRCh38"] * size, _with_ambient(native))
    profiles = np.block([[native, np.zeros_like(native)], [np.zeros_like(baseline), baseline]])
    return Transcriptome(
        [f"GRCh38_{symbol}" for symbol in symbols] + [f"mm10___{symbol.capitalize()}" for symbol in symbols],
        [f"GRCh38_ENS{id}" for id in ids] + [f"mm10___ENSMUS{id}" for id in ids],
        ["GRCh38"] * size + ["mm10"] * size,
        _with_ambient(profiles),
    )


def _with_ambient(profiles: np.ndarray) -> np.ndarray:
    profiles = profiles / profiles.sum(axis=1, keepdims=True)
    return (1 - AMBIENT_SHARE) * profiles + AMBIENT_SHARE * profiles.mean(axis=0)


def draw_rna(rng: np.random.Generator, profiles: np.ndarray, types: np.ndarray, depth: np.ndarray) -> sparse.csr_array:
    """Draw `depth` molecules for each droplet from the profile of its type."""
    # A table of each profile's quantiles turns a draw into one look-up.
    steps = 100 * profiles.shape[1]
    tables = np.array([np.searchsorted(row.cumsum(), (np.arange(steps) + 0.5) / steps) for row in profiles], np.int32)
    chunks = []
    for start in range(0, len(types), CHUNK_CELLS):
        molecules = depth[start : start + CHUNK_CELLS]
        genes = tables[
            np.repeat(types[start : start + CHUNK_CELLS], molecules), rng.integers(steps, size=molecules.sum())
        ]
        pointers = np.r_[0, molecules.cumsum()].astype(np.int32)
        chunk = sparse.csr_array((np.ones_like(genes), genes, pointers), shape=(len(molecules), profiles.shape[1]))
        chunk.sum_duplicates()
        chunks.append(chunk)
    return sparse.vstack(chunks, format="csr")
