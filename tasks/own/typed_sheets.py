"""A folder's tables, and which of their columns hold ids: a table's own, or those of other nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pandas as pd

from ..data import DataError
from .account import Account, is_named
from .files import files_in, stem_of, suffix_of
from .parsing import WORKBOOKS, read_table
from .parts import has_part_files, part_files, read_parts
from .table import Table, key_of
from .type_names import END_NOUNS, Mention, mention_in, type_key

TABLES = (".csv", ".tsv", ".tab", ".txt", *WORKBOOKS)
ONE_TYPE = "node"


@dataclass(frozen=True)
class TypeKeys:
    """The keys under `task` that say which columns hold nodes."""

    source: str | None = None
    destination: str | None = None
    types: Sequence[str] | None = None
    """Each is COLUMN:TYPE."""
    no_nodes: Sequence[str] = ()
    """Columns that other keys have named."""
    is_lenient: bool = False
    """Whether an edge to an unknown node is left out, and stops nothing."""

    @property
    def ends(self) -> list[str]:
        return [key_of(each or "") for each in (self.source, self.destination)]

    def given_types(self) -> dict[str, str]:
        parted = [each.rpartition(":") for each in self.types or ()]
        if not all(column and kind for column, _, kind in parted):
            raise DataError("task.types lists COLUMN:TYPE, as in task.types=[seller:account]")
        return {key_of(column): kind.strip() for column, _, kind in parted}


@dataclass(eq=False)
class Sheet:
    name: str
    account: Account
    mentions: dict[int, Mention] = field(default_factory=dict)
    """The columns that hold nodes, but for `own`."""
    own: int | None = None
    kinds: set[str] = field(default_factory=set)
    """The keys by which others name its rows."""


def sheets_in(path: Path, keys: TypeKeys) -> list[Sheet]:
    files = files_in(path) if path.is_dir() else [path]
    parts = [*part_files(path).values()] if path.is_dir() and has_part_files(path) else []
    stems = {type_key(stem_of(each)) for each in files if each not in parts} if path.is_dir() else set()
    read = partial(_table, keys=keys, stems=stems, is_alone=not path.is_dir())
    tables = [
        (stem_of(each), read(each))
        for each in files
        if each not in parts and (each == path or _may_be_table(each))
    ]
    tables += [("edges", read_parts(path, read))] if parts else []
    sheets = [
        _sheet(name, table, keys, stems) for name, table in tables if not path.is_dir() or _is_data(table)
    ]
    for column in keys.given_types():
        if all(each.account.table.find(column) is None for each in sheets):
            raise DataError(f"no table has the column {column}: see task.types")
    for sheet in sheets:
        _find_own_id(sheet, stems)
    return sheets


def _may_be_table(file: Path) -> bool:
    return suffix_of(file) in TABLES and stem_of(file) not in ("readme", "license")


def _table(file: Path, keys: TypeKeys, stems: set[str], is_alone: bool) -> Table:
    named = {*filter(None, keys.ends), *keys.given_types()}

    def match(cells: list[str]) -> int:
        found = [mention_in(each) for each in cells if len(each) < 100]
        return any(each in named for each in cells) or any(
            each.is_id or (type_key(each.kind) in stems if each.kind else each.end is not None)
            for each in found
        )

    has_header = not (is_alone and all(each.isdecimal() for each in keys.ends))
    return read_table(file, match, "ids", has_header, bare=1, of_names=True)


def _is_data(table: Table) -> bool:
    """An earlier output of `predict` may lie in the folder."""
    has_predictions = table.find("problem") is not None and any("_pred" in name for name in table.header)
    return table.has_header and not has_predictions


def _sheet(name: str, table: Table, keys: TypeKeys, stems: set[str]) -> Sheet:
    ends, given = keys.ends, keys.given_types()
    mentions = {
        column: mention_in(title)
        for column, title in enumerate(table.header)
        if is_named(title) and key_of(title) not in map(key_of, keys.no_nodes)
    }
    has_ends = all(table.find(each) is not None for each in ends if each)
    end_words = {each.end for each in mentions.values() if not each.kind or each.is_id}
    found = {}
    for column, each in mentions.items():
        key = key_of(table.header[column])
        # Without its counterpart, source is as likely a feature, and target_id a type beside drug_id.
        is_end = not each.kind and each.end is not None and 1 - each.end in end_words
        if not each.kind and (noun := key.partition("_")[0].removesuffix("id")) in END_NOUNS and not is_end:
            each = Mention(noun, each.is_id, None)
        each = each._replace(kind=given.get(key, each.kind), is_id=each.is_id or key in (*ends, *given))
        if key in ends and has_ends:
            each = each._replace(end=ends.index(key))
        if each.is_id or is_end or (each.kind and type_key(each.kind) in stems):
            found[column] = each
    return Sheet(name, Account(table), found)


def _find_own_id(sheet: Sheet, stems: set[str]) -> None:
    table, own_key = sheet.account.table, type_key(sheet.name)
    plain = {column: each for column, each in sheet.mentions.items() if each.end is None}
    named = [each for each in plain if type_key(plain[each].kind) in ("", own_key, type_key(ONE_TYPE))]
    named.sort(key=lambda column: (bool(plain[column].kind), not plain[column].is_id))
    if not named and len(sheet.mentions) != 2:
        named = [each for each in list(plain)[:1] if type_key(plain[each].kind) not in stems]
    if named and (len(sheet.mentions) == 1 or not plain[named[0]].kind or is_unique(table, named[0])):
        sheet.own = named[0]
        sheet.kinds = {own_key, *{type_key(sheet.mentions.pop(sheet.own).kind)} - {"", type_key(ONE_TYPE)}}
    # A column such as rating in ratings.csv, or city in cities.csv beside an id, holds no nodes.
    for column in (each for each in named if not plain[each].is_id):
        sheet.mentions.pop(column, None)


def is_unique(table: Table, column: int) -> bool:
    codes, texts = table.ids(column)
    return pd.Index(texts[codes][(texts != "")[codes]]).is_unique
