"""The one reader of users' tables: separated text, and workbooks. Every cell is read as text."""

import csv
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from io import BytesIO, StringIO
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from ..data import DataError
from ..data.errors import some
from .files import content_of, suffix_of, text_of
from .table import Table, key_of

SEPARATORS = "\t;,|"
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
# The header is looked for among this many rows.
TOP_ROWS = 100

HeaderMatch: TypeAlias = Callable[[list[str]], int]
"""How well a row's cells, as `key_of` gives them, match a header: 0 for not at all."""


class _Start(NamedTuple):
    """Where a table starts in one way to read its file. The best way sorts last."""

    match: int
    """0 for a table without a header."""
    fit: int
    row: int


def naming(*columns: Collection[str]) -> HeaderMatch:
    """A header has one of each collection's names."""
    return lambda cells: all(not set(map(key_of, names)).isdisjoint(cells) for names in columns)


def read_table(
    path: Path, match: HeaderMatch, wanted: str, unnamed: Sequence[str] = (), header: bool = True
) -> Table:
    """`wanted` says what a header has. With `unnamed`, a table of just those columns needs no header.

    Without `header`, the columns are named 1, 2 and so on.
    """
    if suffix_of(path) in WORKBOOKS:
        text, sheets = "", _sheets(path)
        tops = {name: sheet.head(TOP_ROWS).to_numpy().tolist() for name, sheet in sheets.items()}
    else:
        text, sheets = text_of(path).replace("\r\n", "\n").replace("\r", "\n"), {}
        if "\0" in text:
            raise DataError(f"{path} has NUL bytes: it is neither a table of text nor named like a workbook")
        tops = {separator: _top_rows(text, separator) for separator in SEPARATORS}
    starts = {
        way: start
        for way, rows in tops.items()
        if (start := _start_of(rows, match, len(unnamed)) if header else _first_full_row(rows))
    }
    if not starts:
        first = next((row for rows in tops.values() for row in rows if any(row)), None)
        if first is None:
            raise DataError(f"{path} is empty")
        raise DataError(
            f"{path} has no header with {wanted}; it begins with {' '.join(first)[:100]!r}. "
            "If that is no header, task.header=false names the columns 1, 2 and so on"
        )
    way = max(starts, key=lambda each: starts[each][:2])
    has_header = bool(starts[way].match)
    if sheets and len(rivals := [each for each in starts if starts[each].match == starts[way].match]) > 1:
        raise DataError(
            f"{path} has several sheets with {wanted} ({some(rivals)}): save the one to use alone"
        )
    cells = (sheets[way] if sheets else _parsed(path, text, way, tops[way])).iloc[starts[way].row :]
    names = [each.strip() for each in cells.iloc[0]] if has_header else list(unnamed)
    if not header:
        names = [str(place + 1) for place in range(cells.shape[1])]
    table = Table(path.name, names, cells.iloc[int(has_header) :], "" if sheets else way, has_header)
    table = _tidied(table, _rows_of_an_empty_cell(text, way))
    if '"' in text:
        _refuse_swallowed_rows(table)
    return table


def _sheets(path: Path) -> dict[Any, pd.DataFrame]:
    content = BytesIO(content_of(path))
    try:
        sheets = pd.read_excel(content, None, header=None, dtype=object, na_filter=False, engine="calamine")
    except Exception as error:
        raise DataError(f"{path} cannot be read as a workbook: {error}") from error
    return {name: sheet.map(str).astype(object).set_axis(sheet.index + 1) for name, sheet in sheets.items()}


def _top_rows(text: str, separator: str) -> list[list[str]]:
    try:
        return list(
            islice(csv.reader(StringIO(text[: 2**23]), delimiter=separator, skipinitialspace=True), TOP_ROWS)
        )
    except csv.Error:
        return []


def _start_of(rows: list[list[str]], match: HeaderMatch, unnamed: int) -> _Start | None:
    """The first of the best headers. A title is narrower than the table."""
    filled = [[place for place, cell in enumerate(row, start=1) if cell.strip()] for row in rows]
    widths, matches = [max(each, default=0) for each in filled], [match([*map(key_of, row)]) for row in rows]
    if any(matches):
        body = max((width for width, each in zip(widths, matches, strict=True) if not each), default=0)
        fits = [min(width, body or width) * bool(each) for width, each in zip(widths, matches, strict=True)]
        row = max(range(len(rows)), key=lambda place: (fits[place], matches[place]))
        return _Start(matches[row], fits[row], row)
    # One cell may be left open.
    fitting = [
        place
        for place, row in enumerate(rows)
        if unnamed and len(row) >= unnamed and len(filled[place]) in (unnamed - 1, unnamed)
    ]
    return _Start(0, len(fitting), fitting[0]) if 2 * len(fitting) >= sum(map(bool, filled)) > 0 else None


def _first_full_row(rows: list[list[str]]) -> _Start | None:
    """The first with as many cells as most have."""
    widths = [len(row) * any(map(str.strip, row)) for row in rows]
    if not any(widths):
        return None
    usual = mode(filter(None, widths))
    return _Start(0, usual, widths.index(usual))


def _parsed(path: Path, text: str, separator: str, top: list[list[str]]) -> pd.DataFrame:
    try:
        cells = pd.read_csv(
            StringIO(text),
            sep=separator,
            names=range(max(map(len, top))),
            index_col=False,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        cause = str(error).partition("error: ")[2].strip()
        cause = cause.replace("EOF inside string", "a quote is never closed,")
        raise DataError(f"{path.name} is no table: {cause}") from error
    return cells.set_axis(cells.index + 1)


def _rows_of_an_empty_cell(text: str, separator: str) -> list[int]:
    """In a table of one column, programs write a missing value as "", which is no empty row."""
    rows = csv.reader(StringIO(text), delimiter=separator) if '\n""\n' in text else ()
    return [number for number, row in enumerate(rows, start=1) if row == [""]]


def _tidied(table: Table, kept_rows: list[int]) -> Table:
    """Without empty rows, and without columns that have neither a name nor a value."""
    is_filled, header = table.cells.to_numpy() != "", table.header
    names = header + [""] * (is_filled.shape[1] - len(header))
    kept = [place for place, name in enumerate(names) if name or is_filled[:, place].any()]
    # Rows of whitespace, and the fence of a table that was copied from Markdown.
    is_row = is_filled.any(axis=1)
    for row in np.flatnonzero(is_row & ~is_filled.all(axis=1) & (is_filled.sum(axis=1) == 1)):
        is_row[row] = bool("".join(table.cells.iloc[row]).strip().removeprefix("```"))
    is_row |= np.isin(table.rows, kept_rows) & (len(kept) == 1)
    cells = table.cells.iloc[np.flatnonzero(is_row), kept].set_axis(range(len(kept)), axis=1)
    tidy = replace(table, header=[names[place] for place in kept], cells=cells)
    if not len(tidy):
        raise DataError(f"{table.name} has a header and no rows")
    if not tidy.header[-1]:
        row = tidy.rows[is_filled[is_row, kept[-1]].argmax()]
        raise DataError(
            f"{table.name}, row {row}, has more cells than the header: is a separator in a value?"
        )
    return tidy


def _refuse_swallowed_rows(table: Table) -> None:
    """Two stray quotes make one cell of the rows between them."""
    separators = len(table.header) - 1
    for column in range(len(table.header)):
        cells = table.cells[column].to_numpy()
        has_rows = [
            "\n" in each and each.count(table.separator) == separators * each.count("\n") for each in cells
        ]
        table.refuse(np.array(has_rows), column, "a quote runs on into the next rows: {}")
