"""A graph that a trained model is asked about, and the nodes of which that model can know nothing."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.sparse import coo_array, csgraph
from torch import Tensor

from ..data import DataError, NodeDataset
from ..data.datasets import PARTS
from ..data.errors import abridged
from ..data.same_graph import is_same_graph
from ..features.sparse import embedding_places
from ..preprocessing import Column, Preprocessing
from .account import Account, is_named
from .cells import LARGEST, Spelling
from .edge_lists import graph_edges
from .edge_tables import DIRECTION, TYPE, edge_roles, read_edges, undirected_rows
from .graph_files import GraphKeys, graph_files, has_tables
from .node_arrays import dgl_graphs_in, read_arrays
from .node_tables import Features, node_ids
from .parts import FLAGS
from .splits import Splitting
from .table import key_of
from .unseen import Unseen, edges_as_trained, has_named_categories, unseen_fields

ANOTHER_GRAPH = "the model has only embeddings of its own graph's nodes, and this is another graph"


def unseen_nodes(
    path: Path, fitted: Preprocessing, settings: Mapping[str, Any], trained_edges: Tensor | None
) -> Unseen:
    """`settings` are the keys that the model's data was read with, and `trained_edges` what its run kept."""
    stored = dgl_graphs_in(path)
    are_tables, node_counts = not stored and has_tables(path), None
    if are_tables:
        shown, ids, inputs, is_undirected = _from_tables(path, fitted, settings)
    else:
        if has_named_categories(fitted.columns):
            raise DataError(f"the model has categorical features, which {path.name} cannot name: give tables")
        arrays = read_arrays(path, stored, may_be_infinite=True)
        inputs, ids = (
            edges_as_trained(arrays.edges, fitted)
            | arrays.feature_fields(settings.get("ignore") or (), fitted.columns),
            np.arange(arrays.nodes).astype(str),
        )
        shown, is_undirected = pd.DataFrame(arrays.row_names()), np.zeros(inputs["edges"].shape[1], bool)
        node_counts = arrays.node_counts
    expected = 0 if fitted.schema.node_vocabulary else len(fitted.columns) or fitted.schema.node_feats
    is_by_name = are_tables and fitted.columns
    if (width := len(inputs.get("columns", ()))) != expected and not is_by_name:
        raise DataError(f"{path.name} has {width:,} features, and the model takes {expected:,}")
    for name in ("edge_feat", "edge_type", "edge_weight"):
        if name not in fitted.schema.inputs:
            inputs.pop(name, None)
        elif name not in inputs and not (name == "edge_type" and fitted.schema.edge_vocabulary):
            raise DataError(
                f"{path.name} has no {name.replace('_', ' ')}s, and the model was trained with them"
            )
    is_infinite = np.zeros(len(ids), bool)
    if inputs["features"] is not None:
        # For its neighbours, such a value counts as missing.
        is_such = inputs["features"].abs() > LARGEST
        inputs["features"] = inputs["features"].masked_fill(is_such, torch.nan if fitted.columns else 0)
        is_infinite = is_such.any(dim=1).numpy()
    data = NodeDataset(
        **graph_edges(inputs, len(ids), bool(settings.get("directed")), torch.from_numpy(is_undirected)),
        **unseen_fields(fitted, len(ids)),
        node_names=tuple(ids.tolist()),
        node_counts=node_counts,
        notes=tuple(new_categories(inputs, fitted)),
    )
    problems = (
        _strangers(data, fitted, trained_edges)
        if fitted.schema.node_vocabulary
        else gaps(data.features, data.columns, fitted)
    )
    problems[is_infinite] = "a feature is not finite, or is no number"
    asked = torch.from_numpy(np.flatnonzero(problems == ""))
    return Unseen(
        shown, problems, replace(data, splits=[dict.fromkeys(PARTS, asked)]) if len(asked) else None
    )


def _from_tables(
    path: Path, fitted: Preprocessing, settings: Mapping[str, Any]
) -> tuple[pd.DataFrame, np.ndarray, dict[str, Any], np.ndarray]:
    trained = {each.name: settings[each.name] for each in fields(GraphKeys) if each.name in settings}
    unused: dict[str, Any] = {"edge_date": False} | {
        key: False
        for key, name in (("weight", "edge_weight"), ("edge_type", "edge_type"))
        if name not in fitted.schema.inputs
    }
    files = graph_files(path, GraphKeys(**trained | unused))
    spelling, nodes = Spelling(settings.get("decimal"), settings.get("missing")), Account(files.nodes)
    (features := Features(nodes, spelling, files.is_dgls)).as_trained(fitted)
    ids = node_ids(nodes, files)
    if not (fitted.columns or fitted.schema.node_vocabulary):
        # A published set's features have no names, so they are taken in their order.
        Splitting(split_column=False).decided(nodes)
        nodes.optional("label", "target", None, ["label"])
        for name in filter(is_named, [files.nodes.header[column] for column in nodes.free()]):
            features.take_numbers(name, "numeric")
    edges = edge_roles(files.edges, files.keys, ids, spelling)
    if fitted.relations and not edges.columns(TYPE):
        # Version 0.1.0 took Gephi's directions for types.
        edges.roles |= dict.fromkeys(edges.columns(DIRECTION), TYPE)
    inputs = features.read() | read_edges(edges, ids, spelling, fitted.relations)
    if fitted.columns:
        inputs["columns"] = tuple(flags_as_trained(each, fitted) for each in inputs["columns"])
    widths = Counter(key_of(each.vector) for each in fitted.columns if each.vector)
    for name, width in Counter(
        key_of(each.vector) for each in inputs.get("columns", ()) if each.vector
    ).items():
        if widths and width != widths[name]:
            raise DataError(
                f"{files.nodes.name}: {name} has {width:,} numbers, and the model takes {widths[name]:,}"
            )
    return files.nodes.as_frame(), ids, inputs, undirected_rows(edges) | files.is_undirected


def flags_as_trained(column: Column, fitted: Preprocessing) -> Column:
    """One program writes true and false where another writes 1 and 0."""
    known = next((each.categories for each in fitted.columns if key_of(each.name) == key_of(column.name)), ())
    if not {*known, *column.categories} <= FLAGS.keys():
        return column
    words = {FLAGS[word]: word for word in known}
    spelled = (word if word in known else words.get(FLAGS[word], word) for word in column.categories)
    return replace(column, categories=tuple(spelled))


def new_categories(inputs: dict[str, Any], fitted: Preprocessing, rows: str = "nodes") -> Iterator[str]:
    known = {key_of(each.name): each.categories for each in fitted.columns}
    for place, column in enumerate(inputs.get("columns", ())):
        if new := [
            code
            for code, name in enumerate(column.categories)
            if name not in known.get(key_of(column.name), ())
        ]:
            codes = (codes := inputs["features"][:, place].numpy())[np.isin(codes, new)]
            if names := abridged([column.categories[int(code)] for code in np.unique(codes)], 5):
                which = f"{column.name}: the categories of {len(codes):,} {rows}"
                yield f"{which} are new, and count as none: {names}"


def gaps(features: Tensor | None, columns: tuple[Column, ...], fitted: Preprocessing) -> np.ndarray:
    """A few missing values are filled in as in training. A whole column of them would be made up."""
    assert features is not None
    has_values = (~features.isnan()).any(dim=0).tolist()
    filled = {key_of(each.name) for each in compress(columns, has_values)}
    if len(columns) == len(fitted.columns):
        filled = {key_of(each.name) for each in compress(fitted.columns, has_values)}
    # Version 0.1.0 kept a column that was empty in training too, and left it unscaled.
    needed = (each for each in fitted.columns if each != Column(each.name))
    empty = list(
        dict.fromkeys(each.vector or each.name for each in needed if key_of(each.name) not in filled)
    )
    return np.full(
        len(features), f"the feature {abridged(empty, 5)} is empty in every row" * bool(empty), object
    )


def _strangers(data: NodeDataset, fitted: Preprocessing, trained_edges: Tensor | None) -> np.ndarray:
    places = embedding_places(data.node_names, fitted)
    is_known = places >= 0
    if not is_same_graph(data.edges, places, fitted.schema.node_feats, trained_edges):
        return np.full(len(places), ANOTHER_GRAPH, object)
    _, components = csgraph.connected_components(
        coo_array((np.ones(data.edges.shape[1]), data.edges.numpy()), (len(places),) * 2), directed=False
    )
    is_reached = np.isin(components, components[is_known.numpy()])
    return np.where(is_reached, "", "the node is new, and no path joins it to one with an embedding").astype(
        object
    )
