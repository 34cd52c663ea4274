"""The command line and the resources of a job."""

import math
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from citesphere.layout import PACKAGE


def command_for(conda: bool) -> Callable[..., str]:
    """The param that starts a step. It takes `input` and `output`, so a change in it reruns nothing."""
    python = "python" if conda else sys.executable

    def command(wildcards: Any, input: Any, output: Any) -> str:
        words = [python, "-P", str(PACKAGE / "__main__.py"), "step"]
        for name, paths in input.items():
            words += [f"--input={name}={path}" for path in ([paths] if isinstance(paths, str) else paths)]
        words += [f"--output={name}={path}" for name, path in output.items()]
        return shlex.join(words)

    return command


def memory(base_mb: float, per_input_mb: float = 0) -> Callable[..., int]:
    """Megabytes that grow with a job's input files, and double on each retry."""
    return _growing(base_mb, per_input_mb / 1e6)


def minutes(base: float, per_input_gb: float = 0) -> Callable[..., int]:
    """Run time that grows with a job's input files, and doubles on each retry."""
    return _growing(base, per_input_gb / 1e9)


def threads_if_large(threads: int, from_mb: float) -> Callable[..., int]:
    """Small jobs finish sooner side by side, on a thread each."""
    return lambda wildcards, input: threads if _size(filter(os.path.exists, input)) >= from_mb * 1e6 else 1


def _size(paths: Iterable[str]) -> int:
    return sum(Path(path).stat().st_size for path in paths)


def _growing(base: float, per_byte: float) -> Callable[..., int]:
    def amount(wildcards: Any, input: Any, attempt: int) -> int:
        # Snakemake catches the error for an input that is not made yet, and asks again when it is.
        return math.ceil(base + per_byte * _size(input)) * 2 ** (attempt - 1)

    return amount


def any_of(names: Iterable[str]) -> str:
    """A wildcard constraint that matches just these."""
    return "|".join(map(re.escape, names))


def results_among(targets: Iterable[Iterable[str]]) -> list[str]:
    """The files that users see, among those of all targets."""
    return sorted({path for files in targets for path in files if path.startswith("results/")})
