"""Labels on edges: one table of them, a folder with tables of their nodes too, or a graph of DGL's."""

import re
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
import torch
from annotated_types import Len

from ..data import DataError, EdgeDataset
from ..data.errors import abridged
from ..data.pairs import pair_keys
from ..data.typed import typed_fields
from .account import Account, Choice
from .cells import Decimal, Spelling, floats_of
from .dates import looks_like_dates
from .edge_tables import DATES
from .files import existing
from .parts import MASKS, mask_columns, says_parts
from .splits import Rows, Splitting, drop_repeats
from .table import Table, key_of
from .targets import Labelling, is_labelled, strata_of, target_fields
from .typed_columns import (
    Asked,
    dates_of,
    edge_rows,
    features_of,
    labels_of,
    node_types_of,
    notes_on,
    snapshots_of,
    splits_of,
)
from .typed_files import typed_graph
from .typed_graph import Relation, with_labels
from .typed_sheets import TypeKeys

HELD_OUT = 0.15


def read_edge_labels(
    path: str | None,
    target: str | Annotated[list[str], Len(1)] = "label",
    kind: Literal["classes", "regression"] | None = None,
    log: bool = False,
    censored: Literal["drop", "bound"] | None = None,
    positive: str | int | bool | None = None,
    source: str | None = None,
    destination: str | None = None,
    types: list[str] | None = None,
    categorical: list[str] | None = None,
    numeric: list[str] | None = None,
    ignore: list[str] | None = None,
    allow_leak: list[str] | None = None,
    date: Choice = None,
    edge_date: Choice = None,
    group: str | None = None,
    split_column: Choice = None,
    decimal: Decimal = None,
    missing: list[str] | None = None,
) -> EdgeDataset:
    asked = Asked(
        list(dict.fromkeys([target] if isinstance(target, str) else target)),
        Labelling(kind, log, censored, positive),
        Splitting(date or None, group, split_column),
        Spelling(decimal, missing),
        categorical=categorical or (),
        numeric=numeric or (),
        ignore=ignore or (),
        edge_date=edge_date,
    )
    data = _edge_dataset(existing(path), TypeKeys(source, destination, types), asked, date is None)
    return replace(data, allowed_leaks=tuple(allow_leak or ()))


def loaded_edges(loaded: Any) -> EdgeDataset:
    """The data set for the graph that a user's function has returned."""
    return _edge_dataset(loaded, TypeKeys(), Asked(["label"], Labelling(), Splitting(), Spelling()), True)


def _edge_dataset(source: Any, keys: TypeKeys, asked: Asked, finds_dates: bool) -> EdgeDataset:
    def has_target(_: str, table: Table, __: bool) -> bool:
        return (
            table.find(asked.targets[0], asked.targets[0].partition(".")[2] or asked.targets[0]) is not None
        )

    graph = typed_graph(source, replace(keys, no_nodes=asked.no_nodes), asked.spelling, has_target)
    # Of a relation and its mirror, the one with the labels stays.
    graph.relations.sort(key=lambda each: not each.has(asked.targets[0]))
    asked.apply_to(graph)
    graph.without_mirrors()
    labelled, names = with_labels(graph.relations, graph.nodes, asked.targets, "nodes")
    graph.put_first(labelled)
    assert labelled.account is not None
    table, splitting = labelled.account.table, asked.splitting
    if finds_dates and splitting == Splitting() and not _has_split(labelled):
        splitting = Splitting(_date_column(labelled.account, asked))
    asked = replace(asked, targets=names, splitting=splitting)
    labels, notes = labels_of(labelled, asked)
    pairs = (triples := graph.triples())[: len(labelled.pairs), ::2].contiguous()
    keys_of_pairs, is_mirrored = _pair_numbers(pairs.numpy())
    # A date's rows stay together, and a pair's later rows must not join its first in training.
    rows = Rows(
        is_labelled(labels), strata_of(labels), None if splitting.date else keys_of_pairs, held_out=HELD_OUT
    )
    splits = splits_of(labelled, rows, splitting)
    if is_mirrored and len(splits["splits"]) == 1:
        notes += drop_repeats(splits, keys_of_pairs, "edges, or their reverses,", table.row_name)
    dates = dates_of(graph, labelled, asked) if splitting.date else None
    features, types = features_of(labelled, asked, graph.is_dgls), node_types_of(graph, asked)
    targets, inference = target_fields(labels, asked.labelling, splits["splits"])
    ends = {
        role: each.ids[places]
        for role, each, places in zip(("source", "destination"), labelled.ends, labelled.pairs.T, strict=True)
    }
    return EdgeDataset(
        **typed_fields(types, triples, [each.title for each in graph.relations]),
        **features,
        **targets,
        **splits,
        pairs=pairs,
        edge_rows=edge_rows(torch.arange(len(triples)), labelled),
        snapshots=snapshots_of(graph, labelled, dates, splits["splits"][0]) if dates else None,
        row_names={"row": table.rows} | ends,
        notes=(inference, *notes, *notes_on(graph, types)),
    )


def _has_split(labelled: Relation) -> bool:
    assert labelled.account is not None
    table = labelled.account.table
    has_column = mask_columns(table) or any(says_parts(table, each) for each in labelled.account.free())
    return bool(has_column or table.parts is not None or MASKS.keys() & (labelled.arrays or {}))


def _date_column(edges: Account, asked: Asked) -> str | None:
    """A random split of dated edges would train on the future."""
    table, named = edges.table, {*map(key_of, asked.no_nodes)}
    free = {table.header[each]: each for each in edges.free() if key_of(table.header[each]) not in named}
    found = [
        name
        for name, column in free.items()
        if looks_like_dates(table, column) or _is_unix_time(table, column)
    ]
    # Plain numbers under such a name count days or steps, unless they are the hours of a real date.
    found = [name for each in DATES for name in found or free if key_of(name) == each][:1] or found
    if len(found) > 1:
        raise DataError(
            f"{table.name} has several columns of dates ({abridged(found)}): "
            f"name the edges' own, as in task.date={found[0]}, or set task.date=false"
        )
    return next(iter(found), None)


def _is_unix_time(table: Table, column: int) -> bool:
    is_named_so = re.search(r"time|date|_at$|^ts$", key_of(table.header[column]))
    return bool(is_named_so) and floats_of(table[:1].texts(column))[0] > 1e8


def _pair_numbers(pairs: np.ndarray) -> tuple[np.ndarray, bool]:
    """A number that the edges between two nodes share, and whether all of them are listed both ways."""
    size = int(pairs.max()) + 1
    forwards, backwards = pairs @ [size, 1], pairs @ [1, size]
    return pd.factorize(pair_keys(pairs, size))[0], bool(pd.Index(backwards).isin(forwards).all())
