"""The one reader of users' tables: separated text, and workbooks. Every cell is read as text."""

from __future__ import annotations

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO, StringIO
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ..data import DataError
from .files import content_of, some, suffix_of, text_of

SEPARATORS = "\t;,|"
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
# The header is looked for among this many rows.
TOP_ROWS = 100

IsHeader: TypeAlias = Callable[[list[str]], bool]
"""Gets a row's cells as `key_of` gives them."""


def folded(word: str) -> str:
    """Spellings that differ in letter case or width are one word."""
    return unicodedata.normalize("NFKC", word).casefold()


def one_spelling(codes: np.ndarray, texts: np.ndarray) -> np.ndarray:
    """Each distinct text as its word is most often spelled."""
    spellings: dict[str, str] = {}
    for text in texts[(-np.bincount(codes, minlength=len(texts))).argsort(kind="stable")]:
        spellings.setdefault(folded(text), text)
    return np.array([spellings[folded(text)] for text in texts], dtype=object)


def key_of(name: str) -> str:
    """Names are the same in any letter case, and with spaces, hyphens or underscores between their words."""
    return re.sub(r"[\s_-]+", "_", folded(name.strip()))


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str]
    cells: pd.DataFrame
    """Its columns are numbered as `header` is, and its rows as in the file, from 1."""
    separator: str = ""

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: Any) -> Table:
        return Table(self.name, self.header, self.cells.iloc[rows], self.separator)

    @property
    def rows(self) -> np.ndarray:
        return self.cells.index.to_numpy()

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places = {}
        for place, name in enumerate(self.header):
            places.setdefault(key_of(name), []).append(place)
        return places

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that any has."""
        for name in names:
            found = self._places.get(key_of(name), [])
            exact = [place for place in found if self.header[place] == name]
            if len(found) > 1 and len(exact) != 1:
                raise DataError(f"{self.name} has {len(found)} columns named {name}")
            if found:
                return (exact or found)[0]
        return None

    def column(self, *names: str) -> int:
        if (place := self.find(*names)) is None:
            raise DataError(f"{self.name} has no column {names[0]}; it has {some(self.header)}")
        return place

    def distinct(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """For each row, a number into the distinct texts; and those, without spaces around them."""
        codes, texts = pd.factorize(self.cells[column].to_numpy())
        tidy = [unicodedata.normalize("NFC", each.strip()) for each in texts]
        merged, stripped = pd.factorize(np.array(tidy, dtype=object))
        return merged[codes], np.asarray(stripped)

    def texts(self, column: int) -> np.ndarray:
        codes, texts = self.distinct(column)
        return texts[codes]

    def refuse(self, is_bad: np.ndarray, column: int, problem: str) -> None:
        """Raise for the first such row, if there is one. `{}` in `problem` stands for its cell."""
        if is_bad.any():
            first = int(is_bad.argmax())
            cell = repr(self.cells[column].iloc[first].strip()[:60])
            where = f"{self.name}, row {self.rows[first]}, column {self.header[column]}"
            raise DataError(f"{where}: {problem.replace('{}', cell, 1)}")

    def as_frame(self) -> pd.DataFrame:
        return self.cells.set_axis(self.header, axis=1).reset_index(drop=True)


def naming(*columns: Collection[str]) -> IsHeader:
    """A header has one of each collection's names."""
    return lambda cells: all(not set(map(key_of, names)).isdisjoint(cells) for names in columns)


def read_table(path: Path, is_header: IsHeader, wanted: str, unnamed: Sequence[str] = ()) -> Table:
    """`wanted` says what a header has. With `unnamed`, a table of just those columns needs no header."""
    if suffix_of(path) in WORKBOOKS:
        sheets = _sheets(path)
        tops = {name: sheet.head(TOP_ROWS).to_numpy().tolist() for name, sheet in sheets.items()}
    else:
        text = text_of(path).replace("\r\n", "\n").replace("\r", "\n")
        if "\0" in text:
            raise DataError(f"{path} is neither a table of text nor named like a workbook")
        sheets, tops = {}, {separator: _top_rows(text, separator) for separator in SEPARATORS}
    starts = {way: start for way, rows in tops.items() if (start := _start_of(rows, is_header, len(unnamed)))}
    if not starts:
        first = next((row for rows in tops.values() for row in rows if any(row)), None)
        if first is None:
            raise DataError(f"{path} is empty")
        raise DataError(f"{path} has no header with {wanted}; it begins with {' '.join(first)[:100]!r}")
    way = max(starts, key=lambda each: starts[each][0])
    if sheets and len(rivals := [each for each in starts if starts[each][0][0] == starts[way][0][0]]) > 1:
        raise DataError(
            f"{path} has several sheets with {wanted} ({some(rivals)}): save the one to use alone"
        )
    (has_header, *_), start = starts[way]
    cells = sheets[way].iloc[start:] if sheets else _parsed(path, text, way, start, tops[way])  # pyright: ignore
    header = [each.strip() for each in cells.iloc[0]] if has_header else list(unnamed)
    return _tidied(Table(path.name, header, cells.iloc[int(has_header) :], "" if sheets else way))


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


def _start_of(rows: list[list[str]], is_header: IsHeader, unnamed: int) -> tuple[tuple[Any, ...], int] | None:
    """How well the rows read as the table, and where it starts. A title has fewer cells than a header."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    headers = [place for place, row in enumerate(rows) if is_header([key_of(cell) for cell in row])]
    if headers:
        start = max(headers, key=filled.__getitem__)
        return (True, filled[start]), start
    counts = Counter(filter(None, filled))
    if unnamed and counts[unnamed] * 2 >= counts.total() > 0:
        return (False, counts[unnamed]), filled.index(unnamed)
    return None


def _parsed(path: Path, text: str, separator: str, start: int, top: list[list[str]]) -> pd.DataFrame:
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
        cause = (
            str(error)
            .partition("error: ")[2]
            .strip()
            .replace("EOF inside string", "a quote is never closed,")
        )
        raise DataError(f"{path.name} is no table: {cause}") from error
    return cells.set_axis(cells.index + 1).iloc[start:]


def _tidied(table: Table) -> Table:
    """Without empty rows, and without columns that have neither a name nor a value."""
    is_filled, header = table.cells.to_numpy() != "", table.header
    names = header + [""] * (is_filled.shape[1] - len(header))
    kept = [place for place, name in enumerate(names) if name or is_filled[:, place].any()]
    # Rows of whitespace.
    is_row = is_filled.any(axis=1)
    for row in np.flatnonzero(is_row & ~is_filled.all(axis=1) & (is_filled.sum(axis=1) == 1)):
        is_row[row] = bool("".join(table.cells.iloc[row]).strip())
    cells = table.cells.iloc[np.flatnonzero(is_row), kept].set_axis(range(len(kept)), axis=1)
    tidy = Table(table.name, [names[place] for place in kept], cells, table.separator)
    if not len(tidy):
        raise DataError(f"{table.name} has a header and no rows")
    if not tidy.header[-1]:
        row = tidy.rows[is_filled[is_row, kept[-1]].argmax()]
        raise DataError(
            f"{table.name}, row {row}, has more cells than the header: is a separator in a value?"
        )
    return tidy
