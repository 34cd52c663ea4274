"""Time reading plus the species split against scanpy and pandas, as whole processes, on simulated files.

    python benchmarks/reading.py [--cells 50000] [--only h5 mex table geo] [--threads 2] [--keep FOLDER]

citesphere runs its `read` step, so it also checks every count and writes its working files; the peers write nothing.
Each tool must find the same native and spike-in cells. `geo` is dense, genes by cells, with 0.172 times `--cells`.
"""

import argparse
import gzip
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

GENES, GEO_CELLS = 18_000, 0.172
SPLIT = """
native = 100 * human >= 95 * (human + mouse)
print(f"{(100 * mouse >= 95 * (human + mouse)).sum():,} control, {native.sum():,} native")
"""
SCANPY = """
import sys, numpy as np, scanpy
data = scanpy.{}(sys.argv[1], gex_only=False)
human, mouse = (data.X @ data.var_names.str.startswith(start).astype(np.float32) for start in ("GRCh38", "mm10"))
antibodies = data.X[:, np.flatnonzero(data.var["feature_types"] == "Antibody Capture")].toarray()
"""
PANDAS_TABLE = """
import sys, pandas
table = pandas.read_csv(sys.argv[1], index_col=0)
mouse = table.pop("species") == "mouse"
human, antibodies = ~mouse, table.to_numpy()
"""
PANDAS_GEO = """
import sys, pandas
table = pandas.read_csv(sys.argv[1], index_col=0)
human, mouse = (table[table.index.str.startswith(start)].sum() for start in ("GRCh38", "mm10"))
"""
CASES = {
    "h5": ("filtered_feature_bc_matrix.h5", "scanpy", SCANPY.format("read_10x_h5")),
    "mex": ("filtered_feature_bc_matrix", "scanpy", SCANPY.format("read_10x_mtx")),
    "table": ("antibodies.csv", "pandas", PANDAS_TABLE),
    "geo": ("rna.csv.gz", "pandas", PANDAS_GEO),
}


def write(case, path, cells):
    import numpy as np
    import pandas as pd
    from scipy import io, sparse

    from citesphere.simulate import Design, simulate_sample, write_cellranger

    cells = round(GEO_CELLS * cells) if case == "geo" else cells
    sample = simulate_sample(Design(cells=cells, antibodies=198, genes=GENES * (case != "table"), rna_depth=2000))
    if case == "h5":
        write_cellranger(path, sample)
    elif case == "table":
        pd.DataFrame(sample.counts, sample.barcodes, sample.antibodies).assign(species=sample.species).to_csv(path)
    elif case == "geo":
        by_gene = sample.rna.T.tocsr()
        spelled = np.arange(by_gene.max() + 1).astype(str).astype(object)
        with gzip.open(path, "wt", compresslevel=4) as file:
            print("", *sample.barcodes, sep=",", file=file)
            for row, gene in enumerate(sample.genes.names):
                print(gene, ",".join(spelled[by_gene[[row]].toarray()[0]].tolist()), sep=",", file=file)
    else:
        path.mkdir()
        genes, tags = sample.genes, sample.antibodies
        types = ["Gene Expression"] * len(genes.names) + ["Antibody Capture"] * len(tags)
        lists = {"features": [genes.ids + tags, genes.names + tags, types], "barcodes": [sample.barcodes]}
        for name, columns in lists.items():
            pd.DataFrame(columns).T.to_csv(path / f"{name}.tsv.gz", sep="\t", header=False, index=False)
        with gzip.open(path / "matrix.mtx.gz", "wb", compresslevel=4) as file:
            io.mmwrite(file, sparse.hstack([sample.rna, sparse.csr_array(sample.counts)], format="csr").tocoo().T)


def measure(command, stdin=""):
    """Wall seconds, CPU seconds, peak megabytes and the last line printed."""
    start = time.perf_counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([sys.executable, *map(str, command)], text=True, **pipes) as process:
        process.stdin.write(stdin)
        process.stdin.close()
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(output)
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes, output.splitlines()[-1]


def with_citesphere(path, threads):
    settings = {"sample": "a", "row": {"counts": str(path)}, "species": {"native": "human", "spike_in": "mouse"}}
    with tempfile.TemporaryDirectory() as work:
        command = ["-m", "citesphere", "step", "--threads", threads, "--log", f"{work}/log"]
        command += [f"--output={name}={work}/{name}.h5" for name in ("input", "rna")]
        return measure(command, json.dumps({"step": "read", "settings": settings}))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cells", type=int, default=50_000)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=2, help="the quickest run counts")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the simulated files for the next run")
    options = parser.parse_args()
    folder = (options.keep or Path(tempfile.mkdtemp())) / str(options.cells)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        for case in options.only:
            name, peer, script = CASES[case]
            if not (path := folder / name).exists():
                # A child starts with its parent's peak memory, so the parent stays small.
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    pool.apply(write, (case, path, options.cells))
            ours = min(with_citesphere(path, options.threads) for _ in range(options.repeats))
            theirs = min(measure(["-W", "ignore", "-c", script + SPLIT, path]) for _ in range(options.repeats))
            if not all(part in ours[3] for part in theirs[3].split(", ")):
                sys.exit(f"{case}: citesphere found '{ours[3]}', but {peer} found '{theirs[3]}'")
            for tool, (wall, cpu, megabytes, _) in (("citesphere", ours), (peer, theirs)):
                print(f"{case:6}{tool:11}{wall:7.2f} s wall {cpu:7.2f} s CPU {megabytes:7.0f} MB")
            ratios = theirs[0] / ours[0], theirs[1] / ours[1], ours[2] / theirs[2]
            print(
                "{:6}{:.1f} times as fast ({:.1f} in CPU), in {:.2f} of the memory\n".format(case, *ratios), flush=True
            )
    finally:
        if not options.keep:
            shutil.rmtree(folder.parent)


if __name__ == "__main__":
    main()
