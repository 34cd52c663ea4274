"""Parse rows of counts that are nearly all one digit, as RNA's are, several times faster than a general parser."""

import numpy as np


def parse_digits(rows: list[str], delimiter: str, width: int) -> np.ndarray:
    """Rows of `width` unsigned whole numbers as an int32 array. Raises ValueError for anything else."""
    text = np.frombuffer("".join(rows).encode("ascii"), np.uint8)
    digits = text - np.uint8(ord("0"))
    is_digit = digits < 10
    leading = np.flatnonzero(is_digit[:-1] & is_digit[1:])
    # Without its leading digits, each number is one digit and then one separator.
    short = np.delete(text, leading)
    if len(short) != 2 * len(rows) * width:
        raise ValueError("a row has another number of fields")
    pairs = short.view("<u2").reshape(len(rows), width)
    values = pairs - np.uint16(ord(delimiter) << 8 | ord("0"))
    values[:, -1] = pairs[:, -1] - np.uint16(ord("\n") << 8 | ord("0"))
    if values.max() > 9:
        raise ValueError("a field is not plain digits")
    field = (leading - np.arange(len(leading))) // 2
    power = np.searchsorted(field, field, "right") - np.arange(len(field))
    if power.max(initial=0) > 8:
        raise ValueError("a number may be too large")
    counts = values.astype(np.int32)
    np.add.at(counts.ravel(), field, digits[leading] * 10 ** power.astype(np.int32))
    return counts
