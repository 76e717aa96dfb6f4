"""The largest inputs that are read. Each is checked before the memory for it is taken."""

from foreshock.errors import InputError

UNPACKED_BYTES = 4 * 2**30
DENSE_VALUES = 500_000_000
COLUMNS = 250_000

_ADVICE = "Keep only the rows and columns you need, or save a large matrix as h5ad or zarr, which is read in blocks."


def check_unpacked(size: int) -> None:
    """Refuse a file that unpacks to `size` bytes, if that is too many."""
    if size > UNPACKED_BYTES:
        raise InputError(f"it unpacks to more than the limit of {UNPACKED_BYTES / 2**30:g} GiB. {_ADVICE}")


def check_values(count: int) -> None:
    """Refuse to hold `count` values in memory, if that is too many."""
    if count > DENSE_VALUES:
        raise InputError(f"it holds more than the limit of {DENSE_VALUES:,} values in memory. {_ADVICE}")


def check_dense(rows: int, columns: int) -> None:
    """Refuse to hold `rows` x `columns` values in memory, if that is too many."""
    if rows * columns > DENSE_VALUES:
        raise InputError(f"{rows:,} x {columns:,} values are past the limit of {DENSE_VALUES:,} in memory. {_ADVICE}")


def check_table(rows: int, columns: int) -> None:
    """Refuse a table file that is too wide or too large."""
    if columns > COLUMNS:
        raise InputError(f"its {columns:,} columns are past the limit of {COLUMNS:,}. {_ADVICE}")
    check_dense(rows, columns)
