"""A user's table as text, with its columns found by name and its faults reported by row."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..data import DataError
from ..data.errors import abridged

WRITTEN_AS_FLOAT = re.compile(r"-?(0|[1-9]\d{0,30})\.0+|-?\d(\.\d{1,30})?[eE]\+\d\d")


def folded(word: str) -> str:
    """Spellings that differ in letter case or width are one word."""
    return unicodedata.normalize("NFKC", word).casefold()


def category_of(text: str) -> str:
    """pandas writes 10 as 10.0 in a column with a gap."""
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", folded(text))


def id_of(text: str) -> str:
    """One id however a program wrote it: 7, 7.0 or 7e+00, and with any kind of space. 007 is another."""
    if not text.isascii():
        text = re.sub(r"[^\S\n]", " ", re.sub("[\u200b\u2060\ufeff]", "", text)).strip()
    if WRITTEN_AS_FLOAT.fullmatch(text) and (number := Decimal(text)) == int(number):
        return str(int(number))
    return text


def places_of(
    names: Iterable[str], known: Sequence[str], spelled: Callable[[str], str] = id_of
) -> np.ndarray:
    """Each name's place in `known`, or −1. One that is not there as it stands is looked for as `spelled`."""
    places = {spelled(name): place for place, name in enumerate(known)}
    exact = {name: place for place, name in enumerate(known)}
    return np.array([exact[each] if each in exact else places.get(spelled(each), -1) for each in names], int)


def one_spelling(codes: np.ndarray, texts: np.ndarray) -> np.ndarray:
    """Each distinct text as its word is most often spelled."""
    words, spellings = without_stray_stops([*map(folded, texts)]), {}
    for place in (-np.bincount(codes, minlength=len(texts))).argsort(kind="stable"):
        spellings.setdefault(words[place], texts[place])
    return np.array([spellings[word] for word in words], dtype=object)


def without_stray_stops(words: list[str], known: Collection[str] = ()) -> list[str]:
    """A word with a full stop is the same word without, where that occurs too. `known` ones stay apart."""
    others = set(known or words)
    return [
        each[:-1] if each[1:].endswith(".") and each[:-1] in others and each not in known else each
        for each in words
    ]


def key_of(name: str) -> str:
    """Names are the same in any letter case, and with spaces, hyphens or underscores between their words.

    Many databases put a # before a header's first name, as in #node1.
    """
    return re.sub(r"^#(?=[a-z])", "", re.sub(r"[\s_-]+", "_", folded(name.strip())))


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str]
    cells: pd.DataFrame
    """Its columns are numbered as `header` is, and its rows as in the file, from 1."""
    separator: str = ""
    """Empty for a workbook."""
    has_header: bool = True
    parts: np.ndarray | None = None
    """Where a folder has a file for each part: each row's part."""
    files: Mapping[int, str] = field(default_factory=dict)
    """Then, each part's file."""
    lacking: Mapping[int, str] = field(default_factory=dict)
    """Then, for a column that not all of them have, one that lacks it."""
    skipped: Mapping[str, list[int]] = field(default_factory=dict)
    """For each file, its rows that are a title or a comment."""

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: Any) -> Table:
        return replace(
            self, cells=self.cells.iloc[rows], parts=None if self.parts is None else self.parts[rows]
        )

    @property
    def rows(self) -> np.ndarray:
        return self.cells.index.to_numpy()

    def with_column(self, name: str, text: str) -> Table:
        cells = self.cells.copy()
        cells[len(self.header)] = np.full(len(self), text, object)
        return replace(self, header=[*self.header, name], cells=cells.astype(object))

    def file_of(self, place: int) -> str:
        return self.name if self.parts is None else self.files[self.parts[place]]

    def row_name(self, place: int) -> str:
        return f"{self.file_of(place)} " * (self.parts is not None) + f"row {self.rows[place]}"

    def listed(self, most: int = 50) -> str:
        """The rows, as a user finds them."""
        if self.parts is None:
            return f"rows {abridged(self.rows.tolist(), most)}"
        return "; ".join(
            f"{file} rows {abridged(self.rows[self.parts == part].tolist(), most)}"
            for part, file in self.files.items()
            if part in self.parts
        )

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
            raise DataError(f"{self.name} has no column {names[0]}; it has {abridged(self.header)}")
        return place

    def distinct(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """For each row, a number into the distinct texts; and those, without spaces around them."""
        codes, texts = pd.factorize(self.cells[column].to_numpy())
        tidy = [unicodedata.normalize("NFC", each.strip()) for each in texts]
        merged, stripped = pd.factorize(np.array(tidy, dtype=object))
        return merged[codes], np.asarray(stripped)

    def ids(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """As `distinct`, but two of the texts may be the same id."""
        codes, texts = self.distinct(column)
        return codes, np.array([id_of(each) for each in texts], dtype=object)

    def texts(self, column: int) -> np.ndarray:
        codes, texts = self.distinct(column)
        return texts[codes]

    def refuse(self, is_bad: np.ndarray, column: int, problem: str) -> None:
        """Raise for the first such row, if there is one. `{}` in `problem` stands for its cell."""
        if is_bad.any():
            first = int(is_bad.argmax())
            cell = repr(self.cells[column].iloc[first].strip()[:60])
            where = f"{self.file_of(first)}, row {self.rows[first]}, column {self.header[column]}"
            raise DataError(f"{where}: {problem.replace('{}', cell, 1)}")

    def as_frame(self) -> pd.DataFrame:
        return self.cells.set_axis(self.header, axis=1).reset_index(drop=True)
