"""A graph as two tables, of nodes and of edges."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from ...variants.stack.inputs import Column
from ..data import DataError
from ..data.errors import some
from .cells import NOTHING, Spelling, finite_numbers, is_numeric, numbers_in
from .files import check_shape, file_in
from .parsing import naming, read_table
from .table import Table, category_of, key_of

IDS = ("id", "node_id", "nodeid", "node", "name")
SOURCES, TARGETS = ("source", "src", "from", "source_id"), ("target", "dst", "to", "destination", "target_id")
WEIGHTS, TYPES = ("weight",), ("type", "edge_type", "etype", "relation")
TOTALS = ("total", "totals", "sum", "grand_total")
MOST_TYPES = 10_000


def read_tables(path: Path) -> tuple[Table, Table, np.ndarray]:
    """The nodes, the edges, and the nodes' ids. `path` is their folder, or a file in it."""
    folder = path if path.is_dir() else path.parent
    files: Any = [file_in(folder, [stem]) for stem in ("nodes", "edges")]
    nodes = read_table(files[0], naming(IDS), "a column id")
    edges = read_table(files[1], naming(SOURCES, TARGETS), "the columns source and target")
    column = nodes.column(*IDS)
    ids = nodes.texts(column)
    nodes.refuse(ids == "", column, "the id is missing")
    nodes.refuse(pd.Index(ids).duplicated(), column, "the id {} is repeated")
    if key_of(ids[-1]) in TOTALS and not (edges.cells == ids[-1]).to_numpy().any():
        nodes[-1:].refuse(np.array([True]), column, "{} has no edge, and looks like a row of sums: remove it")
    return nodes, edges, ids


def feature_columns(nodes: Table, others: Collection[int | None]) -> list[int]:
    """A column without a name is a table's row numbers, as pandas and R write them."""
    others = {*others, nodes.column(*IDS)}
    return [
        # By name, which refuses one that stands twice.
        nodes.column(name)
        for place, name in enumerate(nodes.header)
        if place not in others and name and not key_of(name).startswith("unnamed:")
    ]


def read_features(nodes: Table, kinds: dict[int, bool | None], spelling: Spelling) -> dict[str, Any]:
    """`kinds` says of each column whether it is categorical, or None. A category is its number, or NaN."""
    if not kinds:
        return {"features": None}
    check_shape(nodes.name, len(nodes), len(kinds))
    features, columns = np.empty((len(nodes), len(kinds)), order="F"), []
    for place, (column, is_categorical) in enumerate(kinds.items()):
        name, found = nodes.header[column], None if is_categorical else numbers_in(nodes, column, spelling)
        if found is not None and (is_categorical is False or is_numeric(nodes, column, found)):
            hint = f". For categories, set task.categorical=[{name}]" * (is_categorical is None)
            features[:, place] = finite_numbers(nodes, column, found, hint)
            columns.append(Column(name))
        else:
            codes, texts = nodes.distinct(column)
            known = np.array([category_of(each) for each in texts], dtype=object)
            known[spelling.means_nothing(texts, NOTHING)] = None
            numbers, categories = pd.factorize(known, sort=True)
            features[:, place] = np.where(numbers < 0, np.nan, numbers)[codes]
            columns.append(Column(name, tuple(categories)))
    return {"features": torch.from_numpy(features), "columns": tuple(columns)}


def read_edges(
    edges: Table, ids: np.ndarray, spelling: Spelling, fitted_types: tuple[str, ...] | None
) -> dict[str, Any]:
    """`fitted_types` are those of a trained model."""
    index, ends = pd.Index(ids, dtype=object), []
    for names in (SOURCES, TARGETS):
        codes, texts = edges.distinct(column := edges.column(*names))
        ends.append(index.get_indexer(pd.Index(texts, dtype=object))[codes])
        edges.refuse(ends[-1] < 0, column, "{} is the id of no node")
    fields: dict[str, Any] = {"edges": torch.from_numpy(np.stack(ends))}
    if (column := edges.find(*WEIGHTS)) is not None:
        weights = finite_numbers(edges, column, numbers_in(edges, column, spelling))
        edges.refuse(~(weights >= 0), column, "a weight is a number from 0 up, not {}")
        fields["edge_weight"] = torch.from_numpy(weights).float()
    if (
        fitted_types != ()
        and (column := edges.column(*TYPES) if fitted_types else edges.find(*TYPES)) is not None
    ):
        codes, texts = edges.distinct(column)
        keys = [category_of(each) for each in texts]
        types = fitted_types or tuple(sorted(set(keys)))
        if len(types) > MOST_TYPES:
            raise DataError(f"{edges.name} has {len(types):,} edge types; {MOST_TYPES:,} are the most")
        numbers = pd.Index(types).get_indexer(keys)[codes]
        edges.refuse(numbers < 0, column, "the model knows no type {}, but " + some(types))
        fields |= {"edge_type": torch.from_numpy(numbers), "type_names": types}
    return fields


def unread_columns(edges: Table) -> list[str]:
    read = {edges.find(*names) for names in (SOURCES, TARGETS, WEIGHTS, TYPES)}
    return [name for place, name in enumerate(edges.header) if name and place not in read]
