"""Across tasks: the variant × task matrix, and mean ranks."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import fmean

from ..config.overrides import key_of
from ..config.own_files import reader_keys
from ..identity import SETTINGS
from .ranking import CONTEST_KEYS, ROUNDING
from .rows import Row, grouped


@dataclass(frozen=True)
class Line:
    name: str
    rows: list[Row | None]
    """One for each table."""
    mean_rank: float | None

    @property
    def first(self) -> Row:
        return next(filter(None, self.rows))


@dataclass(frozen=True)
class Matrix:
    tasks: list[str]
    lines: list[Line]
    common_tasks: list[str]
    """Those that the mean ranks are taken over."""


def tables_of(rows: list[Row]) -> list[list[Row]]:
    return grouped(rows, lambda row: (row.task, row.version))


def matrix_of(rows: list[Row]) -> Matrix:
    tables = tables_of([row for row in rows if not row.superseded])
    typed = [_typed_settings(row) for table in tables for row in table]
    shared = set.intersection(*typed) if typed else set()
    lines: dict[str, list[Row | None]] = defaultdict(lambda: [None] * len(tables))
    for column, table in enumerate(tables):
        # What was typed for all the variants on a task sets none of them apart.
        has_rivals = len({row.variant for row in table}) > 1
        common_here = set.intersection(*map(_typed_settings, table)) if has_rivals else shared
        names = [_line_name(row, common_here) for row in table]
        # Rows can differ in what was not typed, as when the defaults changed between them.
        for longer in (lambda row: row.name, lambda row: f"{row.name} ({row.id})"):
            repeats = Counter(names)
            names = [
                name if repeats[name] == 1 else longer(row) for row, name in zip(table, names, strict=True)
            ]
        for row, name in zip(table, names, strict=True):
            lines[name][column] = row
    # A line with no rank anywhere, such as one that is never applicable, would leave no task in common.
    competing = {name: line for name, line in lines.items() if any(row and row.rank for row in line)}
    common = [
        column
        for column in range(len(tables))
        if len(competing) > 1 and all(_is_complete(line[column]) for line in competing.values())
    ]
    ranks = defaultdict(list)
    for column in common:
        merits = {
            name: row.merit(row.ranked_mean) for name, line in competing.items() if (row := line[column])
        }
        for name, merit in merits.items():
            better = sum(other > merit + ROUNDING for other in merits.values())
            equal = sum(abs(other - merit) <= ROUNDING for other in merits.values())
            ranks[name].append(better + (1 + equal) / 2)
    tasks = [f"{table[0].task} {table[0].version}".strip() for table in tables]
    result = [Line(name, line, fmean(ranks[name]) if name in ranks else None) for name, line in lines.items()]
    result.sort(
        key=lambda line: (line.first.place is None, line.first.place or 0, line.mean_rank or len(lines) + 1)
    )
    return Matrix(tasks, result, [tasks[column] for column in common])


def _is_complete(row: Row | None) -> bool:
    return row is not None and row.rank is not None and not row.is_incomplete


def _typed_settings(row: Row) -> set[str]:
    prefixes = ("paper", *(f"{group}." for group in SETTINGS))
    data_keys = reader_keys(row.runs[0].config)
    return {
        # Hydra spells a swept value as Python does.
        re.sub(r"=(True|False)$", lambda found: found[0].lower(), each)
        for each in row.runs[0].overrides
        if key_of(each).startswith(prefixes)
        and not key_of(each).startswith(CONTEST_KEYS)
        and key_of(each).removeprefix("task.") not in data_keys
    }


def _line_name(row: Row, shared: set[str]) -> str:
    """Defaults differ from task to task, so rows are matched by what was typed for them."""
    if row.tried is not None:
        return row.variant + " (reference)" * row.reference
    return row.name if row.label else " ".join([row.variant, *sorted(_typed_settings(row) - shared)])
