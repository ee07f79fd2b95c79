"""Tables that refer to each other by ids, as a database exports them: which are nodes, and which edges."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from ..data import DataError
from ..data.errors import abridged
from .cells import NOTHING, Spelling
from .edge_tables import DESTINATION, SOURCE
from .files import unread_files
from .node_tables import ROW_OF_SUMS, TOTALS, unique_ids
from .table import Table, key_of
from .type_names import Mention, are_two_roles, type_key
from .typed_graph import AreEdges, Nodes, Relation, TypedGraph
from .typed_sheets import ONE_TYPE, Sheet, TypeKeys, is_unique, sheets_in

REFERENCE = "other nodes"


class NoEndsError(DataError):
    pass


def typed_tables(path: Path, keys: TypeKeys, spelling: Spelling, are_edges: AreEdges) -> TypedGraph:
    """`path` is a folder, or one table of edges."""
    sheets = sheets_in(path, keys)
    tabled = {sheet: _nodes(sheet) for sheet in sheets if not _is_relation(sheet, sheets, are_edges)}
    tabled = {sheet: nodes for sheet, nodes in tabled.items() if nodes is not None}
    types = _Types(tabled, spelling)
    columns = {sheet: types.of_columns(sheet, sheet in tabled) for sheet in sheets}
    relations = [
        each
        for sheet in sheets
        for each in _relations(sheet, columns[sheet], tabled.get(sheet), types, keys.is_lenient)
    ]
    if not relations:
        raise NoEndsError(
            f"{path} has no table with two columns of ids, such as source and target, or user_id and "
            "item_id: name them with task.source and task.destination"
        )
    nodes = list(dict.fromkeys(end for each in relations for end in each.ends))
    for each in nodes:
        _refuse_sums(each, relations)
    tables = [each.account.table for each in (*nodes, *relations) if each.account]
    used = {name for each in tables for name in (each.name, *each.files.values())}
    notes = unread_files(path, [path / name for name in used]) if path.is_dir() else []
    return TypedGraph(
        nodes, relations, [f"{each} (task.types=[COLUMN:TABLE] joins a table)" for each in notes]
    )


def _refuse_sums(nodes: Nodes, relations: list[Relation]) -> None:
    if nodes.account is not None and key_of(nodes.ids[-1]) in TOTALS:
        ends = (each.pairs[:, side] for each in relations for side in (0, 1) if each.ends[side] is nodes)
        is_alone = np.array([all(len(nodes.ids) - 1 not in each for each in ends)])
        nodes.account.table[-1:].refuse(is_alone, nodes.account.columns("id")[0], ROW_OF_SUMS)


def _is_relation(sheet: Sheet, sheets: list[Sheet], are_edges: AreEdges) -> bool:
    named = {type_key(mention.kind) for each in sheets for mention in each.mentions.values()}
    return len(sheet.mentions) > 1 and (
        sheet.own is None or are_edges(sheet.name, sheet.account.table, bool(sheet.kinds & named))
    )


def _nodes(sheet: Sheet) -> Nodes | None:
    if sheet.own is None:
        return None
    return Nodes(name=sheet.name, account=sheet.account, ids=unique_ids(sheet.account, sheet.own))


class _Types:
    """Says which type each column holds. A type without a table has the ids that such columns name."""

    def __init__(self, tabled: dict[Sheet, Nodes], spelling: Spelling) -> None:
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

    def of_columns(self, sheet: Sheet, are_nodes: bool) -> dict[int, Nodes]:
        table = sheet.account.table
        if are_nodes:
            # A second id, such as a tax number, joins nothing.
            mentions = {
                column: each
                for column, each in sheet.mentions.items()
                if type_key(each.kind) in self.by_key or not is_unique(table, column)
            }
        else:
            mentions = self._ends(sheet)
        found = {column: self._type_of(sheet, column, mentions) for column in mentions}
        for column, nodes in found.items():
            if nodes not in self.tabled:
                ids = self.ids_in(table, column)[1]
                nodes.ids = np.array(sorted({*nodes.ids, *ids[ids != ""]}), object)
        return found

    def _ends(self, sheet: Sheet) -> dict[int, Mention]:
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

    def _type_of(self, sheet: Sheet, column: int, mentions: dict[int, Mention]) -> Nodes:
        kind, table = mentions[column].kind, sheet.account.table
        if not kind:
            in_name = [each for each in re.split(r"[\W_]+", sheet.name) if type_key(each) in self.by_key]
            ids = {*self.ids_in(table, column)[1]} - {""}
            fitting = [each for each in self.tabled if 2 * len(ids.intersection(each.ids)) > len(ids)]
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


def _relations(
    sheet: Sheet, columns: dict[int, Nodes], own: Nodes | None, types: _Types, is_lenient: bool
) -> list[Relation]:
    """A table of nodes has one for each column that names others. Any other table is one."""
    account, table = sheet.account, sheet.account.table
    places = {
        column: places_in(table, column, nodes, types.ids_in(table, column), is_lenient and own is None)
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
    pairs, (first, second) = np.stack([*places.values()], axis=1), columns.values()
    is_edge = (pairs >= 0).all(axis=1)
    table.refuse(
        np.full(len(table), not is_edge.any()), [*columns][pairs[0].argmin()], "no row has two known ends"
    )
    account.leave_out(table[~is_edge], "lack an end")
    account.table = table[is_edge]
    return [
        Relation(
            name=sheet.name,
            account=account,
            ends=(first, second),
            pairs=pairs[is_edge],
            listed=(table, is_edge),
        )
    ]


def places_in(
    table: Table, column: int, nodes: Nodes, ids: tuple[np.ndarray, np.ndarray], is_lenient: bool = False
) -> np.ndarray:
    """Each row's node among these, or −1 for none."""
    codes, texts = ids
    places = pd.Index(nodes.ids, dtype=object).get_indexer(pd.Index(texts, dtype=object))
    if not is_lenient:
        hint = f"If {table.header[column]} holds something else, see task.types and task.ignore"
        table.refuse(((places < 0) & (texts != ""))[codes], column, f"{{}} is no id in {nodes.name}. {hint}")
    return places[codes]
