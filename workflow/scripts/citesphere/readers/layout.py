"""Work out how a text table is laid out, from its first lines. Standard library only."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from citesphere.errors import InputError
from citesphere.readers.features import LARGEST_PANEL
from citesphere.readers.files import FORMATS, Member, not_text, open_bytes
from citesphere.readers.limits import LIMITS, check_size
from citesphere.readers.options import Options

MISSING = frozenset({"", "na", "nan", "n/a", "#n/a", "null", "none", "<na>", "-", "."})

_HEAD_LINES, _HEAD_CHARACTERS = 200, 1 << 20
_OPEN_QUOTE = re.compile(r'(^|[,;\t])"[^"]*$')
_NUMBER = re.compile(r"[-+\u2212(']?(\d[\d.,' \xa0\u202f]*|[.,]\d+)([eE][-+]?\d+)?[)%]?|-?inf")
_BARCODE_HEADER = re.compile(r"(cell[-_. ]?)?(barcodes?|bc|cb)|cells?([-_. ]?(id|index|name)s?)?|obs_names", re.I)
_INDEX_HEADER = re.compile(r"|x|v1|\.\.\.1|unnamed: 0|_?index|id|row[-_. ]?(names?)?", re.I)
_FEATURE_HEADER = re.compile(
    r"(genes?|features?|antibody|antibodies|proteins?|markers?|adts?|tags?)([-_. ]?(id|name|symbol)s?)?|symbol", re.I
)
_PER_CELL_HEADER = re.compile(
    r"(sample|batch|donor|patient|lane|replicate|condition|species|label|cluster|cell[-_. ]?type)s?([-_. ]?(id|name))?"
    r"|orig\.ident|seurat_clusters|leiden|louvain|.*_snn_res\..*|(ncount|nfeature|n|pct|percent)[_.].+|n(umi|genes?)"
    r"|total([-_. ]?(counts?|umis?))?|(umap|tsne)[-_. ]?\d",
    re.I,
)
_DNA = re.compile("[ACGT]{12}")
_CELL_NAME = re.compile(r"[ACGT]{8}|cell|^(c|bc|x|v)?[-_]?\d+$", re.I)
_FEATURE_NAME = re.compile(r"(?<![a-z])(CD\d|Ig[ADEGM]|HLA|ENS[A-Z]*G\d|gene|hto|hashtag)", re.I)


class NoCountsError(InputError):
    """A table of text alone."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} has no column of counts. Give a table of counts, or one of: {FORMATS}.")


@dataclass(frozen=True)
class Head:
    """A table's header and first rows. `skip` is the number of lines up to and including the header."""

    path: Path
    delimiter: str
    skip: int
    header: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Layout:
    """`index` is the column that names the rows, if any; `text` lists every column that is not counts."""

    head: Head
    cells_in_rows: bool
    index: int | None
    text: list[int]

    @cached_property
    def counted(self) -> list[str]:
        """The header's names for the columns of counts."""
        text = set(self.text)
        return [name for column, name in enumerate(self.head.header) if column not in text]


@contextmanager
def open_lines(file: Member) -> Iterator[Iterator[str]]:
    """The lines of a text file, whatever its line ends, none longer than the limit.

    A line break in a quoted field becomes a space.
    """

    def lines(text: io.TextIOWrapper) -> Iterator[str]:
        longest = LIMITS["bytes in one line"]
        while line := text.readline(longest + 1):
            if '"' in line and line.count('"') % 2 and _OPEN_QUOTE.search(line):
                line = f"{line.rstrip()} {text.readline(longest)}"
            if len(line) > longest:
                check_size(file, "bytes in one line", len(line))
            if "\0" in line:
                raise not_text(file)
            yield line

    with open_bytes(file) as stream, io.TextIOWrapper(stream, encoding="utf-8-sig") as text:
        yield lines(text)


def split(line: str, delimiter: str) -> list[str]:
    """A line's fields, unquoted and without outer spaces."""
    return [field.strip() for field in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def is_blank(line: str) -> bool:
    """Whether a line is empty, as a spreadsheet saves an empty row."""
    return not line.lstrip(',;\t \n"')


def is_number(field: str) -> bool:
    """Whether a field is meant as a number, in any spelling."""
    return bool(_NUMBER.fullmatch(field))


def read_head(path: Path) -> Head:
    """Find the delimiter and the header, below any comments and titles."""
    lines = _first_lines(path)
    if len(lines) < 2:
        raise InputError(f"{path} has no rows below its header. Give a table of counts, or one of: {FORMATS}.")
    delimiter = _delimiter([line for _, line in (lines[-3:-1] if len(lines) > 4 else lines[-2:])])
    rows = [split(line, delimiter) for _, line in lines]
    start = 0
    while start < len(rows) - 2 and _is_title(rows[start], rows[start + 1], max(map(len, rows[-2:]))):
        start += 1
    header, *rows = rows[start:]
    if 2 * sum(len(row) == len(header) + 1 for row in rows) > len(rows):
        # Either every row ends in a delimiter, or R wrote no name for the row names.
        header = ["", *header] if any(row[-1] for row in rows) else [*header, ""]
    return Head(path, delimiter, lines[start][0], header, rows)


def _first_lines(path: Path) -> list[tuple[int, str]]:
    found: list[tuple[int, str]] = []
    size = 0
    with open_lines(path) as lines:
        for number, line in enumerate(lines, 1):
            if is_blank(line) or (not found and line.lstrip('"').startswith("#")):
                continue
            found.append((number, line))
            size += len(line)
            if len(found) > _HEAD_LINES or (size > _HEAD_CHARACTERS and len(found) > 5):
                break
    if found and found[0][1].lstrip().startswith(("<!", "<html", "<?xml", "version https://git-lfs")):
        raise InputError(f"{path} is a web page or a download link, not counts. Download the file itself.")
    return found


def _delimiter(lines: list[str]) -> str:
    """The first delimiter that splits each of these lines. Names may hold the later ones."""
    bare = [re.sub(r'"[^"]*"', "x", line.strip(" \n")) for line in lines]
    if all("\t" in line for line in bare):
        return "\t"
    least = {delimiter: min(line.count(delimiter) for line in bare) for delimiter in ";,"}
    if any(least.values()):
        return ";" if least[";"] and 2 * least[";"] >= least[","] else ","
    return next((delimiter for delimiter in "| " if all(delimiter in line for line in bare)), ",")


def _is_title(row: list[str], below: list[str], width: int) -> bool:
    filled = sum(map(bool, row))
    return width > 1 and filled <= max(1, width // 4) and bool(row[0]) and not any(map(str.isdigit, below[1:2]))


def find_layout(path: Path, options: Options) -> Layout:
    """Decide where the cells are, and which columns are not counts."""
    head = read_head(path)
    columns = range(len(head.header))
    text = [column for column in columns if _holds_text(head, column)]
    if len(text) == len(head.header):
        raise NoCountsError(path)
    if _cells_in_rows(head, text, options):
        return _by_rows(head, text, options)
    text = text or [0]
    symbols = [column for column in text if re.search("name|symbol", head.header[column], re.I)]
    others = [column for column, name in enumerate(head.header) if name.lower() in ("", "total", "sum", "grand total")]
    return Layout(head, False, (symbols or text)[0], sorted({*text, *others}))


def _by_rows(head: Head, text: list[int], options: Options) -> Layout:
    chosen = {options.column(key, head.header) for key in ("sample", "species", "label")}
    per_cell = {column for column, name in enumerate(head.header) if name in chosen or _PER_CELL_HEADER.fullmatch(name)}
    named = barcode_columns(head)
    first = [0] if _INDEX_HEADER.fullmatch(head.header[0]) else []
    distinct = [0] if 0 in text and 2 * len(set(_column(head, 0))) > len(head.rows) else []
    index = next((column for column in named + first + distinct if column not in per_cell), None)
    text = sorted({*text, *per_cell, *named, *first})
    layout = Layout(head, True, index, text)
    if not layout.counted:
        raise NoCountsError(head.path)
    if all(map(is_number, layout.counted)):
        raise InputError(f"{head.path} has no header: its first row holds numbers. Add a row of antibody names.")
    return layout


def barcode_columns(head: Head) -> list[int]:
    """The columns that are named like barcodes, then those that hold DNA barcodes."""
    named = [column for column, name in enumerate(head.header) if _BARCODE_HEADER.fullmatch(name)]
    return named + [column for column, value in enumerate(head.rows[0]) if _DNA.search(value)]


def _column(head: Head, column: int, rows: int | None = None) -> list[str]:
    return [row[column] for row in head.rows[:rows] if column < len(row)]


def _holds_text(head: Head, column: int) -> bool:
    if all(map(str.isdigit, _column(head, column, 5))):
        return False
    values = [value for value in _column(head, column) if value.lower() not in MISSING]
    return 2 * sum(map(is_number, values)) < len(values) if values else not head.header[column]


def _cells_in_rows(head: Head, text: list[int], options: Options) -> bool:
    across, down = head.header[1:][:_HEAD_LINES], _column(head, 0)
    if _share(across, _DNA.search) > 0.9 > _share(across, re.compile("[-_.][ACGT]{15}$").search):
        return False
    if 0 not in text or (_BARCODE_HEADER.fullmatch(head.header[0]) and _share(across, _CELL_NAME.search) < 0.9):
        return True
    if _FEATURE_HEADER.fullmatch(head.header[0]):
        return False
    if options.cells_in != "auto" and _share(down, re.compile("^[ACGT]{12}").search) < 0.9:
        return options.cells_in == "rows"
    for evidence in (_named_like_cells, _not_named_like_features, _numbered):
        if evidence(down) != evidence(across):
            return evidence(down)
    if len(text) > 1:
        return True
    raise InputError(
        f"{head.path}: cannot tell whether the cells are the rows ('{down[0]}', ...) or the columns "
        f"('{across[0]}', ...). Set input.cells_in to rows or columns."
    )


def _share(names: Sequence[str], test: Callable[[str], object]) -> float:
    return sum(bool(test(name)) for name in names) / max(len(names), 1)


def _named_like_cells(names: Sequence[str]) -> bool:
    return _share(names, _CELL_NAME.search) > 0.9 and _not_named_like_features(names)


def _not_named_like_features(names: Sequence[str]) -> bool:
    return _share(names, _FEATURE_NAME.search) < 0.3 or _share(names, re.compile("(^|_)[ACGT]{16}").search) > 0.9


def _numbered(names: Sequence[str]) -> bool:
    """Whether many names differ only in their digits."""
    return len(names) >= 50 and len({re.sub(r"\d+", "", name) for name in names}) <= len(names) // 10


def first_features(layout: Layout) -> list[str]:
    """The names that decide what a table holds: all of them, or the first of a long table's rows."""
    if layout.cells_in_rows:
        return layout.counted
    names: list[str] = []
    size, index = 0, layout.index or 0
    with open_lines(layout.head.path) as lines:
        for line in islice(lines, layout.head.skip, None):
            if not is_blank(line):
                names.extend(split(line[:500] if index < 3 else line, layout.head.delimiter)[index : index + 1])
            size += len(line)
            if size > 1 << 26 and len(names) > LARGEST_PANEL:
                break
    return names
