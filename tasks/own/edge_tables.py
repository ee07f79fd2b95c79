"""A table of edges: its columns' roles, and then the edges by those."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from ..data import DataError
from ..data.errors import abridged
from .account import Account, Choice
from .cells import NO_NUMBER, Spelling, finite_numbers, floats_of, numbers_in
from .dates import joint_date_ranks, looks_like_dates
from .graph_files import SOURCES, TARGETS, GraphKeys
from .table import Table, category_of, folded, id_of, without_stray_stops

WEIGHTS, TYPES = ("weight",), ("type", "edge_type", "etype", "relation", ":type")
# With 1 and 2 after them, these name the ends too. No header is known by them, as they may be ids.
NUMBERED = ("id", "id_", "node", "node_")
DATES = ("date", "time", "timestamp", "datetime", "year")
SOURCE, DESTINATION, WEIGHT, TYPE, DIRECTION, DATE = (
    "source",
    "destination",
    "weight",
    "type",
    "direction",
    "date",
)
# Gephi's Type.
DIRECTIONS = {"directed", "undirected"}
MOST_TYPES = 10_000


def edge_roles(edges: Table, keys: GraphKeys, ids: np.ndarray, spelling: Spelling) -> Account:
    account = Account(edges := _with_its_header(edges, keys, ids))
    named = [*filter(None, edges.header)]
    by_place = not edges.has_header or (len(named) == 2 and edges.find(*SOURCES, *TARGETS) is None)
    for role, key in ((WEIGHT, "weight"), (TYPE, "edge_type"), (DATE, "edge_date")):
        account.optional(role, key, getattr(keys, key))
    ends = {
        SOURCE: (keys.source, (*SOURCES, *(f"{each}1" for each in NUMBERED))),
        DESTINATION: (keys.destination, (*TARGETS, *(f"{each}2" for each in NUMBERED))),
    }
    for role, (name, usual) in sorted(ends.items(), key=lambda each: each[1][0] is None):
        account.needed(role, role, name, named if by_place else usual)
    if not (edges.has_header or (keys.source and keys.destination)):
        _refuse_further_ends(account, ids)
    for role, choice, usual in ((WEIGHT, keys.weight, WEIGHTS), (TYPE, keys.edge_type, TYPES)):
        while choice is None and (column := account.optional(role, role, None, usual)) is not None:
            texts = edges.distinct(column)[1]
            if spelling.means_nothing(texts, NO_NUMBER if role == WEIGHT else frozenset({""})).all():
                account.roles[column] = "empty"
            elif set(map(category_of, texts)) <= DIRECTIONS:
                account.roles[column] = DIRECTION
            else:
                break
    return account


def _refuse_further_ends(account: Account, ids: np.ndarray) -> None:
    """Such a file may list each node's neighbours, or begin with row numbers."""
    edges = account.table
    for column in account.free()[:1]:
        values = edges.ids(column)[1]
        # Weights such as 1, 2 and 3 are ids too, but take far fewer values than the ends do.
        are_few = "" not in values and 2 * len(values) < len(edges.ids(account.columns(DESTINATION)[0])[1])
        if not are_few and pd.Index(values, dtype=object).isin([*ids, ""]).all():
            name = edges.header[column]
            raise DataError(
                f"{edges.name} has no header, and its column {name} may hold ids too. If each row is one "
                f"edge, name its columns, as in task.source=1 task.destination=2, or task.weight={name}"
            )


def _with_its_header(edges: Table, keys: GraphKeys, ids: np.ndarray) -> Table:
    """Where no header was recognised, a first row of words that look like no ids is one all the same."""
    if edges.has_header or len(edges) < 2:
        return edges
    first = [each.strip() for each in edges.cells.iloc[0]]
    has_numbers = not np.isnan(floats_of(first)).all()
    if has_numbers or not set(map(_shape, first)).isdisjoint(map(_shape, ids)):
        return edges
    if keys.source and keys.source.isdecimal():
        return replace(edges[1:], skipped={edges.name: [*edges.skipped[edges.name], edges.rows[0]]})
    return replace(edges[1:], header=first, has_header=True)


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", folded(id_of(name)))


def date_ranks_of(nodes: Account, edges: Account, choice: Choice) -> list[np.ndarray]:
    """The nodes' dates, and on the same scale the edges', if they have any."""
    dated = nodes.table, nodes.columns(DATE)[0]
    if choice is None:
        edges.optional(DATE, "edge_date", None, [nodes.table.header[dated[1]], *DATES])
    if found := edges.columns(DATE):
        return joint_date_ranks([dated, (edges.table, found[0])])
    for column in edges.free() if choice is None else ():
        if may_be_dates(dated, edges.table, column):
            name = edges.table.header[column]
            raise DataError(
                f"{edges.table.name}: column {name} may hold the edges' dates, by which later edges are "
                f"hidden from earlier parts. Set task.edge_date={name}, or task.edge_date=false"
            )
    return joint_date_ranks([dated])


def may_be_dates(dated: tuple[Table, int], edges: Table, column: int) -> bool:
    filled = edges[edges.cells[column].to_numpy() != ""][:1000]
    if not len(filled):
        return False
    if looks_like_dates(filled, column):
        return True
    try:
        own, others = joint_date_ranks([dated, (filled, column)])
    except DataError:
        return False
    return bool(others.max() >= np.median(own) and others.min() <= own.max())


def read_edges(
    account: Account, ids: np.ndarray, spelling: Spelling, fitted_types: tuple[str, ...] = ()
) -> dict[str, Any]:
    """A data set's fields, with an edge for each row. `fitted_types` are those of a trained model."""
    edges, index, ends = account.table, pd.Index(ids, dtype=object), []
    for role in (SOURCE, DESTINATION):
        codes, texts = edges.ids(column := account.columns(role)[0])
        ends.append(index.get_indexer(pd.Index(texts, dtype=object))[codes])
        hint = f". If other columns hold the ids, name them with task.id and task.{role}"
        edges.refuse(ends[-1] < 0, column, "{} is the id of no node" + hint)
    fields: dict[str, Any] = {"edges": torch.from_numpy(np.stack(ends))}
    for column in account.columns(WEIGHT):
        hint = " (task.weight=false reads no weights)"
        weights = finite_numbers(edges, column, numbers_in(edges, column, spelling), hint)
        edges.refuse(~(weights >= 0), column, "a weight is a number from 0 up, not {}" + hint)
        fields["edge_weight"] = torch.from_numpy(weights).float()
    for column in account.columns(TYPE):
        codes, texts = edges.distinct(column)
        keys = without_stray_stops([category_of(each) for each in texts], fitted_types)
        types = fitted_types or tuple(sorted(set(keys)))
        if len(types) > MOST_TYPES:
            raise DataError(
                f"{edges.name} has {len(types):,} edge types; {MOST_TYPES:,} are the most: see task.edge_type"
            )
        numbers = pd.Index(types).get_indexer(keys)[codes]
        edges.refuse(numbers < 0, column, "the model knows no type {}, but " + abridged(types))
        fields |= {"edge_type": torch.from_numpy(numbers), "type_names": types}
    return fields


def undirected_rows(account: Account) -> np.ndarray:
    for column in account.columns(DIRECTION):
        codes, texts = account.table.distinct(column)
        return np.array([category_of(each) == "undirected" for each in texts])[codes]
    return np.zeros(len(account.table), bool)
