"""A graph with types, whose first type's nodes or first relation's edges a trained model is asked about."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ..data import DataError, Dataset, EdgeDataset, NodeDataset
from ..data.datasets import PARTS, NodeType
from ..data.errors import abridged
from ..data.from_dgl import array_features
from ..data.same_graph import is_same_graph
from ..data.typed import forward_titles, parts_of_title, typed_fields
from ..features.node_types import known_places
from ..preprocessing import Column, Preprocessing
from .cells import LARGEST, Spelling
from .node_tables import Features
from .type_names import type_key
from .typed_columns import edge_rows
from .typed_files import typed_graph
from .typed_graph import Items, TypedGraph
from .typed_nodes import names_with_types
from .typed_sheets import TypeKeys
from .unseen import Unseen, has_named_categories, unseen_fields
from .unseen_nodes import flags_as_trained, gaps, new_categories


def unseen_typed(
    source: Any, fitted: Preprocessing, settings: Mapping[str, Any], trained_edges: Tensor | None
) -> Unseen:
    """`source` is a path or a DGL graph. `settings` are the keys that the model's data was read with."""
    spelling = Spelling(settings.get("decimal"), settings.get("missing"))
    titles = forward_titles(fitted.relations)
    named = [each for key in ("categorical", "numeric", "ignore") for each in settings.get(key) or ()]
    named += fitted.target_names
    keys = TypeKeys(settings.get("source"), settings.get("destination"), settings.get("types"), named, True)
    names = {parts_of_title(title)[1] for title in titles}
    graph = typed_graph(source, keys, spelling, lambda name, *_: name in names or not source.is_dir())
    _keep_as_trained(graph, fitted, titles)
    asked = graph.relations[0] if fitted.labels_edges else graph.nodes[0]
    notes, problems = [], {}

    def features(items: Items, columns: tuple[Column, ...], width: int) -> dict[str, Any]:
        own = replace(fitted, columns=columns)
        found = _features(items, own, width, spelling, graph.is_dgls)
        if found["features"] is not None and columns:
            # For its neighbours, such a value counts as missing.
            is_infinite = found["features"].abs() > LARGEST
            found["features"] = found["features"].masked_fill(is_infinite, torch.nan)
            if len(empty := gaps(found["features"], found["columns"], own)) and empty[0]:
                raise DataError(f"in {items.name}, {empty[0]}")
            problems[items] = np.where(is_infinite.any(dim=1), "a feature is not finite, or is no number", "")
            notes.extend(new_categories(found, own, f"rows of {items.name}"))
        return found

    types = [
        NodeType(known.name, tuple(each.ids.tolist()), **features(each, known.columns, known.width))
        for each, known in zip(graph.nodes, fitted.node_types, strict=True)
    ]
    fields = typed_fields(types, triples := graph.triples(), titles)
    if size := sum(len(each.ids) for each in fitted.node_types):
        places = known_places(types, fitted.node_types)
        if not is_same_graph(fields["edges"], places, size, trained_edges):
            raise DataError(
                "the model has embeddings of its own graph's nodes, and this graph lacks most of that one's "
                "edges: add the new rows to the tables that it was trained on, with or without labels"
            )
    if fitted.labels_edges:
        relation = graph.relations[0]
        data: Any = EdgeDataset(
            **fields,
            **features(relation, fitted.columns, len(fitted.columns)),
            **unseen_fields(fitted, count := len(relation.pairs)),
            pairs=triples[:count, ::2].contiguous(),
            edge_rows=edge_rows(torch.arange(len(triples)), relation),
        )
        shown = pd.DataFrame(relation.pairs, columns=["source", "destination"])
    else:
        node_names = names_with_types(types)
        data = NodeDataset(
            **fields, **unseen_fields(fitted, len(node_names)), features=None, node_names=node_names
        )
        shown = pd.DataFrame({"id": graph.nodes[0].ids})
    if asked.arrays is None and asked.account is not None:
        shown = asked.account.table.as_frame()
    found = problems.get(asked, np.full(len(shown), "")).astype(object)
    rows = torch.from_numpy(np.flatnonzero(found == ""))
    data = replace(data, splits=[dict.fromkeys(PARTS, rows)], notes=tuple(notes))
    if fitted.labels_edges and (listed := graph.relations[0].listed):
        shown, of_edges = listed[0].as_frame(), found
        found = np.full(len(shown), "an end is missing, or is in no table of nodes", object)
        found[listed[1]] = of_edges
    return Unseen(shown, found, data if len(rows) else None)


def _keep_as_trained(graph: TypedGraph, fitted: Preprocessing, titles: tuple[str, ...]) -> None:
    """The model's types and relations, in its order. A lone relation's file may have any name."""

    def key(title: str) -> tuple[str, ...]:
        first, name, second = map(type_key, parts_of_title(title))
        return (first, second) if len(titles) == 1 == len(graph.relations) else (first, name, second)

    # A table's columns may come in another order.
    turned = [
        replace(each, ends=each.ends[::-1], pairs=each.pairs[:, ::-1].copy()) for each in graph.relations
    ]
    relations = {key(each.title): each for each in (*turned, *graph.relations)}
    if missing := [title for title in titles if key(title) not in relations]:
        has = abridged([each.title for each in graph.relations])
        raise DataError(
            f"the model was trained with the edges {abridged(missing)}, and this has {has}: give a folder "
            "with all the tables, named as in training"
        )
    nodes = {type_key(each.name): each for each in graph.nodes}
    if missing := [each.name for each in fitted.node_types if type_key(each.name) not in nodes]:
        raise DataError(f"the model was trained with the nodes {abridged(missing)}, which this graph lacks")
    graph.nodes = [nodes[type_key(each.name)] for each in fitted.node_types]
    graph.relations = [relations[key(title)] for title in titles]


def _features(
    items: Items, fitted: Preprocessing, width: int, spelling: Spelling, is_dgls: bool
) -> dict[str, Any]:
    if not width:
        return {"features": None}
    if items.arrays is None:
        if items.account is None or not fitted.columns:
            needed = "a table of their features" if fitted.columns else 'a DGL graph with their "feat"'
            raise DataError(f"for {items.name}, the model needs {needed}")
        (features := Features(items.account, spelling, is_dgls)).as_trained(fitted)
        found = features.read()
        return found | {"columns": tuple(flags_as_trained(each, fitted) for each in found["columns"])}
    found = array_features(items.arrays.get("feat"), f"{items.name}'s", fitted.columns)
    if has_named_categories(fitted.columns) or len(found.get("columns", ())) != (
        len(fitted.columns) or width
    ):
        raise DataError(
            f'the "feat" of {items.name} does not have the columns that the model was trained with'
        )
    return found


def smallest_typed(fitted: Preprocessing) -> Dataset:
    """One node of each type, so that a model can be built before any data is at hand."""

    def features(columns: tuple[Column, ...], width: int) -> dict[str, Any]:
        return {"features": torch.zeros(1, len(columns) or width) if width else None, "columns": columns}

    types = [NodeType(each.name, ("",), **features(each.columns, each.width)) for each in fitted.node_types]
    titles = forward_titles(fitted.relations)
    fields = typed_fields(types, torch.zeros(1, 3, dtype=torch.int64), titles)
    if not fitted.labels_edges:
        return NodeDataset(**fields, **unseen_fields(fitted, len(types)), features=None)
    rows = torch.zeros(2, dtype=torch.int64)
    own = features(fitted.columns, len(fitted.columns))
    return EdgeDataset(**fields, **own, **unseen_fields(fitted, 1), pairs=rows[None], edge_rows=rows)
