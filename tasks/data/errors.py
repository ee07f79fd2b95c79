"""What is wrong with a data set, in words."""

from collections.abc import Sequence


class DataError(Exception):
    """A data set's files are missing or are not the expected ones."""


def some(values: Sequence[object], most: int = 20) -> str:
    return ", ".join(map(str, values[:most])) + (
        f" and {len(values) - most:,} more" if len(values) > most else ""
    )
