"""What is wrong with a data set, in words."""

from collections.abc import Sequence


class DataError(Exception):
    """A data set's files are missing or are not the expected ones."""


def abridged(values: Sequence[object], most: int = 20) -> str:
    """List the first values for a message, as in "a, b and 3 more"."""
    shown = ", ".join(map(str, values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"
