"""Time signature scores against Pegasus and scanpy, on one simulated matrix, and check that Pegasus agrees.

    python benchmarks/signatures.py --pegasus-python VENV/bin/python [--cells 27418]

Pegasus needs a venv of its own: pip install pegasuspy "setuptools<81". Each tool runs in its own process, with every
core open to it; the short case takes the median of three rounds. All get the same log values; with `counts`, the same
raw counts, which they normalise on the clock. Imports and a first call on a few cells are not timed. Only citesphere
computes p-values, q-values and calls too.
"""

import argparse
import gc
import json
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

GENES, BLOCK, TOTAL = 20_000, 1000, 100_000
# Sets and genes a set, with the least ratio wanted over each peer.
CASES = {(5, 10): {"pegasus": 2, "scanpy": 10}, (50, 200): {"pegasus": 15, "scanpy": 10}}
ROUNDS = {(5, 10): 3, (50, 200): 1}


def write_matrix(folder, cells):
    """Simulated blood cells with about 1,000 non-zeros each, as counts and as log values."""
    from citesphere.simulate import Design, simulate_sample

    rna = simulate_sample(Design(cells=cells, spike_in_share=0, genes=GENES, rna_depth=1150)).rna
    np.save(folder / "indices.npy", rna.indices.astype(np.int32, copy=False))
    np.save(folder / "indptr.npy", rna.indptr.astype(np.int32, copy=False))
    values = rna.data.astype(np.float32)
    np.save(folder / "counts.npy", values)
    values *= np.repeat((TOTAL / rna.sum(axis=1)).astype(np.float32), np.diff(rna.indptr))
    np.save(folder / "log.npy", np.log1p(values, out=values))
    # Pegasus bins genes with no counts too, so there must be none for the scores to agree.
    expressed = np.count_nonzero(rna.sum(axis=0))
    print(f"{cells:,} simulated cells, {expressed:,} of {GENES:,} genes expressed, {rna.nnz / cells:,.0f} a cell")
    if expressed < GENES:
        sys.exit("Too few cells for every gene to have counts. Raise --cells.")


def with_citesphere(data, sets, raw):
    from citesphere.signatures.notebook import score_anndata

    result = score_anndata(data, sets, normalised=not raw)
    return result.X, result.X.nbytes + sum(layer.nbytes for name, layer in result.layers.items() if name)


def with_pegasus(data, sets, raw):
    import pegasus
    import pegasusio

    data = pegasusio.UnimodalData(data, genome="simulated", modality="rna")
    if raw:
        data.var["robust"] = True
        pegasus.log_norm(data, norm_count=TOTAL)
    pegasus.calc_signature_score(data, sets, standardize=False)
    return data.obs[list(sets)].to_numpy(), 0


def with_scanpy(data, sets, raw):
    import scanpy

    if raw:
        scanpy.pp.normalize_total(data, target_sum=TOTAL)
        scanpy.pp.log1p(data)
    for name, genes in sets.items():
        scanpy.tl.score_genes(data, genes, score_name=name, n_bins=50)
    return data.obs[list(sets)].to_numpy(), 0


TOOLS = {"citesphere": with_citesphere, "pegasus": with_pegasus, "scanpy": with_scanpy}


def measure(folder, tool, values, number, size):
    """In a process of its own: print the wall and CPU seconds, and the peak MB above the matrix and the results."""
    warnings.simplefilter("ignore")
    arrays = tuple(np.load(folder / f"{name}.npy") for name in (values, "indices", "indptr"))
    matrix = sparse.csr_matrix(arrays, shape=(len(arrays[2]) - 1, GENES))
    names = pd.Index([f"G{number}" for number in range(GENES)])
    rng = np.random.default_rng(0)
    sets = {f"set{index}": list(rng.choice(names, size, replace=False)) for index in range(number)}

    def annotated(rows):
        return anndata.AnnData(rows, pd.DataFrame(index=map(str, range(rows.shape[0]))), pd.DataFrame(index=names))

    TOOLS[tool](annotated(matrix[: 2 * BLOCK].copy()), {"set0": sets["set0"]}, values == "counts")
    data = annotated(matrix)
    gc.collect()  # or the imports' garbage is collected on the clock
    before, start = resident_mb(), clocks()
    scores, result_bytes = TOOLS[tool](data, sets, values == "counts")
    seconds = clocks() - start
    above = resident_mb("VmHWM") - before - result_bytes / 1e6
    np.save(folder / f"{tool}.npy", scores)
    print(json.dumps([*seconds, above]))


def clocks():
    return np.array([time.perf_counter(), time.process_time()])


def resident_mb(field="VmRSS"):
    """Resident memory now, or its peak, on Linux."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1.024e-3


def compare(folder, pythons, values, case):
    rounds = {tool: [] for tool in pythons}
    for tool, python in [*pythons.items()] * ROUNDS[case]:
        command = [python, __file__, "--measure", json.dumps([str(folder), tool, values, *case])]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        rounds[tool].append(json.loads(done.stdout.splitlines()[-1]))
    measured = {tool: np.median(figures, axis=0) for tool, figures in rounds.items()}
    wall, cpu, above = measured.pop("citesphere")
    print(f"{case[0]} sets of {case[1]} genes, from {values}")
    print(f"  citesphere {wall:7.2f} s ({cpu:.2f} CPU s), {above:.0f} MB above the matrix and results (at most 500)")
    for tool, (their_wall, their_cpu, _) in measured.items():
        ratios = f"{their_wall / wall:.1f} times as long (at least {CASES[case][tool]}), {their_cpu / cpu:.1f} in CPU"
        print(f"  {tool:10} {their_wall:7.2f} s, {ratios}")
    if "pegasus" in measured:
        gap = np.abs(np.load(folder / "citesphere.npy") - np.load(folder / "pegasus.npy")).max()
        print(f"  Scores differ from Pegasus's by at most {gap:.1e}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cells", type=int, default=274_182)
    parser.add_argument("--pegasus-python", help="a Python that has Pegasus; without it, Pegasus is left out")
    parser.add_argument("--no-scanpy", action="store_true", help="leave out scanpy, which takes minutes")
    parser.add_argument("--values", nargs="+", choices=["log", "counts"], default=["log"])
    parser.add_argument("--measure", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return measure(Path(options.measure[0]), *options.measure[1:])
    pythons = {"citesphere": sys.executable, "pegasus": options.pegasus_python}
    pythons["scanpy"] = None if options.no_scanpy else sys.executable
    with tempfile.TemporaryDirectory() as folder:
        write_matrix(Path(folder), options.cells)
        for values in options.values:
            for case in CASES:
                compare(Path(folder), {tool: python for tool, python in pythons.items() if python}, values, case)
    return None


if __name__ == "__main__":
    main()
