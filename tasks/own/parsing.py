"""The one reader of users' tables: separated text, and workbooks. Every cell is read as text."""

import csv
from collections.abc import Callable, Collection
from dataclasses import replace
from io import BytesIO, StringIO
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..data import DataError
from ..data.errors import abridged
from .files import content_of, suffix_of, text_of
from .name_lists import has_literal_quotes, without_comments
from .table import Table, key_of

SEPARATORS = "\t;,|"
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
# Some of their lines could pass for a table's.
OTHER_FORMATS = (
    *(".json", ".jsonl", ".xml", ".html", ".graphml", ".gml", ".gexf", ".nt", ".ttl", ".rdf", ".owl"),
    *(".sdf", ".mol", ".mol2", ".pdb", ".xyz", ".extxyz", ".pdf"),
)
# The header is looked for among this many rows.
TOP_ROWS = 100

type HeaderMatch = Callable[[list[str]], int]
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
    path: Path,
    match: HeaderMatch,
    wanted: str,
    header: bool = True,
    bare: int = 0,
    of_names: bool = False,
    known: Collection[str] = (),
) -> Table:
    """`wanted` says what a header has. A table of `bare` columns or more needs none.

    Without a header, the columns are named 1, 2 and so on. A table `of_names`, such as an edge list, may have
    comments, spaces between its cells, and quotes in its names. Names that are `known` already help to tell
    those from the rest.
    """
    text, sheets, comments = "", {}, []
    if suffix_of(path) in WORKBOOKS:
        sheets = _sheets(path)
        tops = {name: sheet.head(TOP_ROWS).to_numpy().tolist() for name, sheet in sheets.items()}
    else:
        text = _table_text(path)
        if of_names:
            text, comments = without_comments(text, lambda cells: header and match(cells) > 0, known)
        tops = {way: _top_rows(text, way, of_names) for way in SEPARATORS + " " * of_names}
    starts = {way: start for way, rows in tops.items() if header and (start := _header_in(rows, match))}
    if not starts and (bare or not header):
        starts = {way: start for way, rows in tops.items() if (start := _first_full_row(rows, bare))}
    if not starts:
        first = next((row for rows in tops.values() for row in rows if any(row)), None)
        if first is None:
            raise DataError(f"{path} is empty")
        hint = "" if bare else ". If that is no header, task.header=false names the columns 1, 2 and so on"
        raise DataError(f"{path} has no header with {wanted}; it begins with {' '.join(first)[:100]!r}{hint}")
    # Names may hold spaces, so those separate cells only where nothing else does.
    way = max(starts, key=lambda each: (starts[each].fit > 0, each != " ", *starts[each][:2]))
    start, has_header = starts[way].row, bool(starts[way].match)
    if sheets and len(rivals := [each for each in starts if starts[each].match == starts[way].match]) > 1:
        raise DataError(
            f"{path} has several sheets with {wanted} ({abridged(rivals)}): save the one to use alone"
        )
    is_literal = of_names and way == "\t" and has_literal_quotes(text, start + has_header, known)
    cells = (sheets[way] if sheets else _parsed(path, text, way, tops[way], is_literal)).iloc[start:]
    names = [each.strip() for each in tops[way][start]] if has_header else _numbered(cells, bare)
    if has_header and way in ("\t", " ") and _has_row_names(text, tops[way][start:]):
        names.insert(0, "")
    titles = [number for number, row in enumerate(tops[way][:start], start=1) if any(map(str.strip, row))]
    table = Table(
        path.name,
        names,
        cells.iloc[int(has_header) :],
        "" if sheets else way,
        has_header,
        skipped={path.name: sorted(titles + comments)},
    )
    table = _tidied(table, _rows_of_an_empty_cell(text, way))
    if '"' in text:
        _refuse_swallowed_rows(table)
    return table


def _table_text(path: Path) -> str:
    if (suffix := suffix_of(path)) in OTHER_FORMATS:
        raise DataError(f"{path} is a {suffix} file, where a table is needed, such as a .csv file")
    text = text_of(path).replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise DataError(f"{path} has NUL bytes: it is neither a table of text nor named like a workbook")
    return text


def _sheets(path: Path) -> dict[Any, pd.DataFrame]:
    content = BytesIO(content_of(path))
    try:
        sheets = pd.read_excel(content, None, header=None, dtype=object, na_filter=False, engine="calamine")
    except Exception as error:
        raise DataError(f"{path} cannot be read as a workbook: {error}") from error
    return {name: sheet.map(str).astype(object).set_axis(sheet.index + 1) for name, sheet in sheets.items()}


def _top_rows(text: str, separator: str, of_names: bool) -> list[list[str]]:
    top = text[: 2**23]
    # A quote in a name would swallow the rows after it.
    if of_names and separator == "\t" and has_literal_quotes(top[: 2**16], 0, ()):
        return [
            [cell.strip('"') for cell in line.split("\t")] for line in top.split("\n", TOP_ROWS)[:TOP_ROWS]
        ]
    try:
        return list(islice(csv.reader(StringIO(top), delimiter=separator, skipinitialspace=True), TOP_ROWS))
    except csv.Error:
        return []


def _header_in(rows: list[list[str]], match: HeaderMatch) -> _Start | None:
    """The first of the best headers. A title is narrower than the table."""
    if not any(matches := [match([*map(key_of, row)]) for row in rows]):
        return None
    widths = [max((place for place, cell in enumerate(row, 1) if cell.strip()), default=0) for row in rows]
    body = max((width for width, each in zip(widths, matches, strict=True) if not each), default=0)
    fits = [min(width, body or width) * bool(each) for width, each in zip(widths, matches, strict=True)]
    row = max(range(len(rows)), key=lambda place: (fits[place], matches[place]))
    return _Start(matches[row], fits[row], row)


def _first_full_row(rows: list[list[str]], least: int) -> _Start | None:
    """Where there is no header. Most rows have `least` cells or more, and a title fills just one."""
    filled = {
        place: count for place, row in enumerate(rows) if (count := sum(map(bool, map(str.strip, row))))
    }
    if not filled or (width := mode(len(rows[place]) for place in filled)) < least:
        return None
    fewest = min(2, mode(filled.values()))
    full = [
        place for place, count in filled.items() if count >= fewest and len(rows[place]) >= (least or width)
    ]
    return _Start(0, len(full) * (width > 1), full[0]) if full else None


def _has_row_names(text: str, rows: list[list[str]]) -> bool:
    """R's write.table begins each row with its quoted name, and gives that column no cell in the header."""
    header, *body = filter(any, rows)
    is_wider = all(len(row) == len(header) + 1 and row[-1] for row in body)
    return (
        bool(body) and is_wider and f'\n"{body[0][0]}"' in text and len({row[0] for row in body}) == len(body)
    )


def _numbered(cells: pd.DataFrame, least: int) -> list[str]:
    """An empty column gets no name, unless there would be too few."""
    is_named = (cells.to_numpy() != "").any(axis=0)
    is_named[:least] |= is_named.sum() < least
    return [str(place + 1) * bool(each) for place, each in enumerate(is_named)]


def _parsed(path: Path, text: str, separator: str, top: list[list[str]], is_literal: bool) -> pd.DataFrame:
    try:
        cells = pd.read_csv(
            # A StringIO would take four bytes for each character.
            BytesIO(text.encode()),
            sep=separator,
            names=range(max(map(len, top))),
            index_col=False,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            quoting=csv.QUOTE_NONE if is_literal else csv.QUOTE_MINIMAL,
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
