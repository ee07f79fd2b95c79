"""An ablation's table: rows in their file's order, each with its difference from a base row."""

from ..errors import UsageError, suggestion
from .matrix import tables_of
from .rows import Row


def set_differences(rows: list[Row], base: str, is_required: bool) -> None:
    """`base` is a row's name, label or id. A table without just one such row gets none."""
    for table in tables_of(rows):
        ranked = [row for row in table if row.ranked_mean is not None]
        found = [row for row in ranked if base in (row.name, row.id)]
        found = found or [row for row in ranked if base == (row.label or row.variant)]
        if len(found) > 1 and is_required:
            names = ", ".join(f"{row.id} ({row.name})" for row in found[:5])
            raise UsageError(f"several rows on {table[0].task} are {base}: choose the base among {names}")
        for row in ranked if len(found) == 1 else ():
            row.base, row.difference = found[0].name, (row.ranked_mean or 0) - (found[0].ranked_mean or 0)


def require_row(rows: list[Row], base: str) -> None:
    known = {name for row in rows for name in (row.name, row.label or row.variant)}
    if base not in known | {row.id for row in rows}:
        raise UsageError(f"there is no row {base} to be the base. {suggestion(base, known)}")


def in_file_order(rows: list[Row]) -> list[Row]:
    """Reference rows follow the file's, by their rank."""
    tables = (sorted(table, key=lambda row: (row.place is None, row.place or 0)) for table in tables_of(rows))
    return [row for table in tables for row in table]
