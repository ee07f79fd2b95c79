"""Tables that refer to each other by ids, as a database exports them: which are nodes, and which edges."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from ..data import DataError
from ..data.errors import abridged
from .account import Account, is_named
from .cells import NOTHING, Spelling
from .edge_tables import DESTINATION, SOURCE
from .files import files_in, stem_of, suffix_of, unread_files
from .node_tables import ROW_OF_SUMS, TOTALS, unique_ids
from .parsing import WORKBOOKS, read_table
from .parts import has_part_files, part_files, read_parts
from .table import Table, key_of
from .type_names import END_NOUNS, Mention, are_two_roles, mention_in, type_key
from .typed_graph import AreEdges, Nodes, Relation, TypedGraph

TABLES = (".csv", ".tsv", ".tab", ".txt", *WORKBOOKS)
REFERENCE, ONE_TYPE = "other nodes", "node"


class NoEndsError(DataError):
    pass


@dataclass(frozen=True)
class TypeKeys:
    """The keys under `task` that say which columns hold nodes."""

    source: str | None = None
    destination: str | None = None
    types: Sequence[str] | None = None
    """Each is COLUMN:TYPE."""
    no_nodes: Sequence[str] = ()
    """Columns that other keys have named."""

    @property
    def ends(self) -> list[str]:
        return [key_of(each or "") for each in (self.source, self.destination)]

    def given_types(self) -> dict[str, str]:
        parted = [each.rpartition(":") for each in self.types or ()]
        if not all(column and kind for column, _, kind in parted):
            raise DataError("task.types lists COLUMN:TYPE, as in task.types=[seller:account]")
        return {key_of(column): kind.strip() for column, _, kind in parted}


@dataclass(eq=False)
class _Sheet:
    name: str
    account: Account
    mentions: dict[int, Mention] = field(default_factory=dict)
    """The columns that hold nodes, but for `own`."""
    own: int | None = None
    kinds: set[str] = field(default_factory=set)
    """The keys by which others name its rows."""


def typed_tables(path: Path, keys: TypeKeys, spelling: Spelling, are_edges: AreEdges) -> TypedGraph:
    """`path` is a folder, or one table of edges."""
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
    tabled = {sheet: _nodes(sheet) for sheet in sheets if not _is_relation(sheet, sheets, are_edges)}
    tabled = {sheet: nodes for sheet, nodes in tabled.items() if nodes is not None}
    types = _Types(tabled, spelling)
    columns = {sheet: types.of_columns(sheet, sheet in tabled) for sheet in sheets}
    relations = [
        each for sheet in sheets for each in _relations(sheet, columns[sheet], tabled.get(sheet), types)
    ]
    if not relations:
        raise NoEndsError(
            f"{path} has no table with two columns of ids, such as source and target, or user_id and "
            "item_id: name them with task.source and task.destination"
        )
    nodes = list(dict.fromkeys(end for each in relations for end in each.ends))
    for each in nodes:
        _refuse_sums(each, relations)
    used = {each.account.table.name for each in (*nodes, *relations) if each.account}
    notes = (
        unread_files(path, [*parts, *(each for each in files if each.name in used)]) if path.is_dir() else []
    )
    return TypedGraph(nodes, relations, notes)


def _refuse_sums(nodes: Nodes, relations: list[Relation]) -> None:
    if nodes.account is not None and key_of(nodes.ids[-1]) in TOTALS:
        ends = (each.pairs[:, side] for each in relations for side in (0, 1) if each.ends[side] is nodes)
        is_alone = np.array([all(len(nodes.ids) - 1 not in each for each in ends)])
        nodes.account.table[-1:].refuse(is_alone, nodes.account.columns("id")[0], ROW_OF_SUMS)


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


def _sheet(name: str, table: Table, keys: TypeKeys, stems: set[str]) -> _Sheet:
    ends, given = keys.ends, keys.given_types()
    mentions = {
        column: mention_in(title)
        for column, title in enumerate(table.header)
        if is_named(title) and key_of(title) not in map(key_of, keys.no_nodes)
    }
    end_words = {each.end for each in mentions.values() if not each.kind or each.is_id}
    found = {}
    for column, each in mentions.items():
        key = key_of(table.header[column])
        # Without its counterpart, source is as likely a feature, and target_id a type beside drug_id.
        is_end = not each.kind and each.end is not None and 1 - each.end in end_words
        if not each.kind and (noun := key.partition("_")[0].removesuffix("id")) in END_NOUNS and not is_end:
            each = Mention(noun, each.is_id, None)
        each = each._replace(kind=given.get(key, each.kind), end=ends.index(key) if key in ends else each.end)
        if each.is_id or is_end or key in (*ends, *given) or (each.kind and type_key(each.kind) in stems):
            found[column] = each
    return _Sheet(name, Account(table), found)


def _find_own_id(sheet: _Sheet, stems: set[str]) -> None:
    table, own_key = sheet.account.table, type_key(sheet.name)
    plain = {column: each for column, each in sheet.mentions.items() if each.end is None}
    # Beside an id, a column named as its table is, such as city in cities.csv, is a name.
    named = [each for each in plain if type_key(plain[each].kind) in ("", own_key, type_key(ONE_TYPE))]
    named.sort(key=lambda column: (bool(plain[column].kind), not plain[column].is_id))
    if not named and len(sheet.mentions) != 2:
        named = [each for each in list(plain)[:1] if type_key(plain[each].kind) not in stems]
    if not named or (len(sheet.mentions) > 1 and plain[named[0]].kind and not _is_unique(table, named[0])):
        return
    sheet.own = named[0]
    sheet.kinds = {own_key, *{type_key(sheet.mentions.pop(sheet.own).kind)} - {"", type_key(ONE_TYPE)}}
    for column in named[1:]:
        if not plain[column].is_id:
            del sheet.mentions[column]


def _is_unique(table: Table, column: int) -> bool:
    codes, texts = table.ids(column)
    return pd.Index(texts[codes][(texts != "")[codes]]).is_unique


def _is_relation(sheet: _Sheet, sheets: list[_Sheet], are_edges: AreEdges) -> bool:
    named = {type_key(mention.kind) for each in sheets for mention in each.mentions.values()}
    return len(sheet.mentions) > 1 and (
        sheet.own is None or are_edges(sheet.name, sheet.account.table, bool(sheet.kinds & named))
    )


def _nodes(sheet: _Sheet) -> Nodes | None:
    if sheet.own is None:
        return None
    return Nodes(name=sheet.name, account=sheet.account, ids=unique_ids(sheet.account, sheet.own))


class _Types:
    """Says which type each column holds. A type without a table has the ids that such columns name."""

    def __init__(self, tabled: dict[_Sheet, Nodes], spelling: Spelling) -> None:
        self.spelling = spelling
        self.tabled = list(tabled.values())
        self.by_key: dict[str, Nodes] = {}
        for sheet, nodes in tabled.items():
            for key in sheet.kinds:
                if (other := self.by_key.setdefault(key, nodes)) is not nodes:
                    raise DataError(
                        f"{other.name} and {nodes.name} are tables of one type of nodes: join them"
                    )

    def ids_in(self, table: Table, column: int) -> tuple[np.ndarray, np.ndarray]:
        """As `Table.ids`, with an empty text for none."""
        codes, texts = table.ids(column)
        return codes, np.where(self.spelling.means_nothing(texts, NOTHING), "", texts)

    def of_columns(self, sheet: _Sheet, are_nodes: bool) -> dict[int, Nodes]:
        table = sheet.account.table
        if are_nodes:
            # A second id, such as a tax number, joins nothing.
            mentions = {
                column: each
                for column, each in sheet.mentions.items()
                if type_key(each.kind) in self.by_key or not _is_unique(table, column)
            }
        else:
            mentions = self._ends(sheet)
        found = {column: self._type_of(sheet, column, mentions) for column in mentions}
        for column, nodes in found.items():
            if nodes not in self.tabled:
                ids = self.ids_in(table, column)[1]
                nodes.ids = np.array(sorted({*nodes.ids, *ids[ids != ""]}), object)
        return found

    def _ends(self, sheet: _Sheet) -> dict[int, Mention]:
        """Of more columns, those that say that they are ends come first, and then those with a table."""
        mentions = sheet.mentions
        if len(mentions) < 2:
            return {}
        ranked = sorted(
            mentions,
            key=lambda each: (
                mentions[each].end is None,
                mentions[each].kind != "" and type_key(mentions[each].kind) not in self.by_key,
            ),
        )
        first, second = sorted(sorted(ranked[:2]), key=lambda each: {0: 0, None: 1, 1: 2}[mentions[each].end])
        kinds = mentions[first].kind, mentions[second].kind
        if all(kinds) and not any(type_key(each) in self.by_key for each in kinds):
            ids = [{*self.ids_in(sheet.account.table, each)[1]} for each in (first, second)]
            # Whole numbers are shared by any two types.
            if are_two_roles(*kinds) or any(not each.isdecimal() for each in ids[0] & ids[1] - {""}):
                return {first: Mention("", True, 0), second: Mention("", True, 1)}
        return {first: mentions[first], second: mentions[second]}

    def _type_of(self, sheet: _Sheet, column: int, mentions: dict[int, Mention]) -> Nodes:
        kind, table = mentions[column].kind, sheet.account.table
        if not kind:
            in_name = [each for each in re.split(r"[\W_]+", sheet.name) if type_key(each) in self.by_key]
            ids = {*self.ids_in(table, column)[1]} - {""}
            fitting = [each for each in self.tabled if ids.issubset(each.ids)]
            beside = [each.kind for each in mentions.values() if each.kind]
            if len(in_name) == 2 == len(mentions):
                kind = in_name[list(mentions).index(column)]
            elif len(fitting) == 1 or (len(self.tabled) == 1 and not beside):
                return (fitting or self.tabled)[0]
            elif beside or not self.tabled:
                kind = (*beside, ONE_TYPE)[0]
            else:
                name, others = table.header[column], [each.name for each in fitting or self.tabled]
                raise DataError(
                    f"{table.name}: it is not clear which of {abridged(others)} the column {name} holds. "
                    f"Name it so, as in {name}_{others[0]}, or set task.types=[{name}:{others[0]}]"
                )
        return self.by_key.setdefault(type_key(kind), Nodes(name=kind, ids=np.empty(0, object)))


def _relations(sheet: _Sheet, columns: dict[int, Nodes], own: Nodes | None, types: _Types) -> list[Relation]:
    """A table of nodes has one for each column that names others. Any other table is one."""
    account, table = sheet.account, sheet.account.table
    places = {
        column: places_in(table, column, nodes, types.ids_in(table, column))
        for column, nodes in columns.items()
    }
    if own is not None:
        account.roles |= dict.fromkeys(columns, REFERENCE)
        return [
            Relation(
                name=f"{sheet.name}.{key_of(table.header[column])}",
                ends=(own, columns[column]),
                pairs=np.stack([np.arange(len(table)), found], axis=1)[found >= 0],
            )
            for column, found in places.items()
        ]
    if not columns:
        return []
    others = [each for each in (sheet.own, *sheet.mentions) if each is not None and each not in columns]
    account.roles |= dict(zip(columns, (SOURCE, DESTINATION), strict=True)) | dict.fromkeys(
        others, "other ids"
    )
    for column, found in places.items():
        table.refuse(found < 0, column, "it is empty")
    first, second = columns.values()
    return [
        Relation(
            name=sheet.name, account=account, ends=(first, second), pairs=np.stack([*places.values()], 1)
        )
    ]


def places_in(table: Table, column: int, nodes: Nodes, ids: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """Each row's node among these, or −1 for an empty cell."""
    codes, texts = ids
    places = pd.Index(nodes.ids, dtype=object).get_indexer(pd.Index(texts, dtype=object))
    hint = f"If {table.header[column]} holds something else, see task.types and task.ignore"
    table.refuse(((places < 0) & (texts != ""))[codes], column, f"{{}} is no id in {nodes.name}. {hint}")
    return places[codes]
