"""Matrix Market folders, as Cell Ranger, CITE-seq-Count and BD Rhapsody write them."""

import io
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import IO

import numpy as np
from scipy.io import mminfo, mmread
from scipy.sparse import coo_array
from threadpoolctl import threadpool_limits

from citesphere.errors import InputError
from citesphere.readers.counts import Counts, Features, assemble, text
from citesphere.readers.files import Member, Mex, Source, damaged, open_bytes
from citesphere.readers.genomes import join_genomes
from citesphere.readers.limits import check_shape
from citesphere.readers.matrix import Matrix, as_counts, csr, describe, sum_repeats
from citesphere.readers.mex_lists import read_barcodes, read_features
from citesphere.readers.options import Options

_BLOCK_BYTES = 1 << 23


def read(source: Source, options: Options) -> Counts:
    # SciPy's parser takes every core of the machine, and can be limited only once a first call has loaded it.
    mminfo(io.BytesIO(_header("integer", (1, 1), 0)))
    with threadpool_limits(options.threads, user_api="scipy"):
        return join_genomes([_read_part(source, part, options) for part in source.parts])


def _read_part(source: Source, part: Mex, options: Options) -> Counts:
    with open_bytes(part.matrix) as stream:
        shape, stored = _read_header(part.matrix, stream)
        names, classes, ids = read_features(part, options)
        barcodes = text(read_barcodes(part.barcodes))
        if sorted(shape) != sorted((len(names), len(barcodes))):
            raise InputError(
                f"{part.matrix} is {shape[0]:,} by {shape[1]:,}, but {part.features} lists {len(names):,} features "
                f"and {part.barcodes} lists {len(barcodes):,} barcodes. One is cut off, or they are not of one run."
            )
        matrix = _read_entries(Path(str(part.matrix)), stream, shape, stored, barcodes, names)
    genomes = [Path(str(part.matrix)).parent.name] * len(names) if len(source.parts) > 1 else None
    form = "CITE-seq-Count MEX" if names[-1:] == ["unmapped"] else "MEX"
    return assemble(source.path, form, barcodes, matrix, Features(names, classes, ids, genomes))


def _read_header(file: Member, stream: IO[bytes]) -> tuple[tuple[int, int], int]:
    banner = stream.readline(1 << 20).lower().split()
    if banner[1:3] != [b"matrix", b"coordinate"] or banner[3:] not in ([b"integer", b"general"], [b"real", b"general"]):
        raise InputError(f"{file} does not start with '%%MatrixMarket matrix coordinate integer general'.")
    while (line := stream.readline(1 << 20)).startswith(b"%") or line.isspace():
        pass
    try:
        rows, columns, stored = map(int, line.split())
    except ValueError:
        raise damaged(file, "its header gives no size") from None
    check_shape(file, max(rows, columns), min(rows, columns), stored)
    if stored > rows * columns:
        raise damaged(file, "its header claims more counts than the matrix has room for")
    return (rows, columns), stored


def _read_entries(
    path: Path, stream: IO[bytes], shape: tuple[int, int], stored: int, barcodes: np.ndarray, names: list[str]
) -> Matrix:
    """Entries nearly always come in barcode order, and then go straight into a CSR array."""
    data, features = np.zeros(0, np.int32), np.zeros(0, np.int32)
    runs, end = [], 0
    for rows, columns, values in _blocks(path, stream, shape):
        feature, cell = (rows, columns) if shape[0] == len(names) else (columns, rows)
        span = slice(end, end := end + len(values))
        if end > stored:
            raise damaged(path, f"it has more than the {stored:,} counts that its header claims")
        # Growing with what is really there, a false header cannot claim memory.
        data.resize(end, refcheck=False)
        features.resize(end, refcheck=False)
        data[span] = as_counts(values, path, lambda at: describe(barcodes[cell[at]], names[feature[at]]))  # noqa: B023
        features[span] = feature
        starts = np.flatnonzero(np.diff(cell, prepend=np.int32(-1)))
        runs.append((cell[starts], np.diff(starts, append=len(cell)).astype(np.int32)))
    if end != stored:
        raise damaged(path, f"it has {end:,} of the {stored:,} counts that its header claims")
    cells, lengths = (np.concatenate([np.zeros(0, np.int32), *(run[part] for run in runs)]) for part in (0, 1))
    if (np.diff(cells) < 0).any():
        return coo_array((data, (np.repeat(cells, lengths), features)), shape=(len(barcodes), len(names))).tocsr()
    indptr = np.concatenate([[0], np.cumsum(np.bincount(cells, lengths, len(barcodes)))])
    return sum_repeats(csr(data, features, indptr, len(names)))


def _blocks(path: Path, stream: IO[bytes], shape: tuple[int, int]) -> Iterator[tuple[np.ndarray, ...]]:
    """Parse one block while the next is inflated."""
    pending: deque[Future] = deque()
    with ThreadPoolExecutor(1) as pool:
        while block := stream.read(_BLOCK_BYTES):
            pending.append(pool.submit(_parse, path, block + stream.readline(1000), shape))
            if len(pending) > 1:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _header(field: str, shape: tuple[int, int], stored: int) -> bytes:
    return f"%%MatrixMarket matrix coordinate {field} general\n{shape[0]} {shape[1]} {stored}\n".encode()


def _parse(path: Path, block: bytes, shape: tuple[int, int]) -> tuple[np.ndarray, ...]:
    block = block.strip()
    field = "real" if any(mark in block for mark in (b".", b"e", b"E", b"n", b"N")) else "integer"
    lines = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))) + bool(block)
    try:
        entries = mmread(io.BytesIO(b"".join([_header(field, shape, lines), block, b"\n"])), spmatrix=False)
    except (ValueError, OverflowError) as error:
        raise damaged(path, f"an entry cannot be read ({str(error).rpartition(': ')[2]})") from error
    return entries.row, entries.col, entries.data
