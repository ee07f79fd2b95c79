"""Labels on nodes: a folder of tables, GraphML, an .npz file, or a file of DGL's."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import torch
from annotated_types import Len

from ...variants.passing.dgl_setup import dgl
from ..data import DataError, NodeDataset
from ..data.errors import abridged
from ..data.from_dgl import node_dataset
from ..features.columns import ROBUST_SCALING
from .account import Account, Choice
from .cells import Decimal, Spelling
from .edge_lists import graph_edges, snapshots
from .edge_tables import date_ranks_of, edge_roles, read_edges, undirected_rows
from .files import existing
from .graph_files import GraphKeys, graph_files, has_tables, listed_parts
from .measurements import Keep, Measuring, node_labels
from .node_arrays import Arrays, dgl_graphs_in, read_arrays
from .node_tables import Features, node_ids
from .parts import UNUSED
from .splits import Rows, Splitting, given_splits, split_fields
from .targets import Label, Labelling, array_labels, is_labelled, strata_of, target_fields
from .typed_columns import Asked
from .typed_files import has_typed_tables
from .typed_nodes import HELD_OUT, typed_nodes
from .typed_sheets import TypeKeys


@dataclass
class _Graph:
    """What a file of any format gives."""

    ids: np.ndarray
    labels: list[Label]
    features: dict[str, Any]
    listed: dict[str, Any]
    """With an edge for each of the file's rows."""
    is_undirected: np.ndarray
    splits: dict[str, Any]
    notes: list[str]
    dates: list[np.ndarray] = field(default_factory=list)
    node_counts: torch.Tensor | None = None
    row_names: dict[str, np.ndarray] = field(default_factory=dict)


def read_nodes(
    path: str | None,
    target: str | Annotated[list[str], Len(1)] = "label",
    kind: Literal["classes", "regression"] | None = None,
    log: bool = False,
    censored: Literal["drop", "bound"] | None = None,
    categorical: list[str] | None = None,
    ignore: list[str] | None = None,
    directed: bool = False,
    date: str | None = None,
    group: str | None = None,
    decimal: Decimal = None,
    missing: list[str] | None = None,
    positive: str | int | bool | None = None,
    numeric: list[str] | None = None,
    allow_leak: list[str] | None = None,
    split_column: Choice = None,
    header: bool = True,
    id: str | None = None,
    source: str | None = None,
    destination: str | None = None,
    weight: Choice = None,
    edge_type: Choice = None,
    edge_date: Choice = None,
    qualifier: Choice = None,
    units: Choice = None,
    measurement: Choice = None,
    keep: Keep = None,
    types: list[str] | None = None,
) -> NodeDataset:
    file, names = existing(path), list(dict.fromkeys([target] if isinstance(target, str) else target))
    labelling, splitting = Labelling(kind, log, censored, positive), Splitting(date, group, split_column)
    keys = GraphKeys(id, source, destination, weight, edge_type, edge_date, header)
    measuring = Measuring(qualifier, units, measurement, keep)
    if edge_date and not date:
        raise DataError("task.edge_date hides edges by the dates of the nodes: name those with task.date")
    chosen = categorical or [], numeric or [], ignore or []
    asked = Asked(names, labelling, splitting, Spelling(decimal, missing), measuring, *chosen, edge_date)
    stored = dgl_graphs_in(file)
    if (len(stored) == 1 and not stored[0][0].is_homogeneous) if stored else has_typed_tables(file):
        if directed or id or weight or edge_type or not header:
            raise DataError("task.directed, id, weight, edge_type and header are for one type of nodes")
        data = typed_nodes(stored[0][0] if stored else file, TypeKeys(source, destination, types), asked)
        return replace(data, allowed_leaks=tuple(allow_leak or ()))
    if types:
        raise DataError(f"task.types is for a folder with a table for each type, which {file.name} is not")
    if not stored and has_tables(file):
        graph = _from_tables(file, keys, asked)
    elif categorical or numeric or keys != GraphKeys() or measuring != Measuring():
        raise DataError(f"{file.name} has arrays, and no columns for keys such as task.categorical to name")
    else:
        graph = _from_arrays(read_arrays(file, stored), file, asked)
    return replace(_dataset(graph, asked, directed), allowed_leaks=tuple(allow_leak or ()))


def _dataset(graph: _Graph, asked: Asked, directed: bool) -> NodeDataset:
    splits, is_undirected = graph.splits["splits"], torch.from_numpy(graph.is_undirected)
    targets, inference = target_fields(graph.labels, asked.labelling, splits)
    edges = graph_edges(graph.listed, len(graph.ids), directed, is_undirected)
    dated = snapshots(graph.listed, directed, is_undirected, graph.dates, splits[0]) if graph.dates else None
    return NodeDataset(
        **graph.features,
        **edges,
        **targets,
        **graph.splits,
        snapshots=dated,
        node_counts=graph.node_counts,
        node_names=tuple(graph.ids.tolist()) if graph.features["features"] is None else (),
        reading=("directed",) * directed + (ROBUST_SCALING,) * _needs_scaling(graph),
        row_names=graph.row_names or {"id": graph.ids},
        notes=(inference, *_summary(graph, edges, directed, dated), *graph.notes),
    )


def loaded_nodes(loaded: Any) -> NodeDataset:
    """The data set for what a user's function has returned: a graph, or a sequence of them."""
    graphs = [loaded] if isinstance(loaded, dgl.DGLGraph) else [loaded[each] for each in range(len(loaded))]
    if not all(isinstance(each, dgl.DGLGraph) for each in graphs) or (
        len(graphs) == 1 and graphs[0].is_homogeneous
    ):
        return node_dataset(loaded)
    asked = Asked(["label"], Labelling(), Splitting(), Spelling())
    if len(graphs) == 1:
        return typed_nodes(graphs[0], TypeKeys(), asked)
    path = Path("the function's graphs")
    return _dataset(
        _from_arrays(read_arrays(path, [(each, UNUSED) for each in graphs]), path, asked), asked, True
    )


def _from_tables(file: Path, keys: GraphKeys, asked: Asked) -> _Graph:
    names, labelling, measuring = asked.targets, asked.labelling, asked.measuring
    splitting, spelling, ignore = asked.splitting, asked.spelling, asked.ignore
    files = graph_files(file, keys)
    is_chosen = splitting != Splitting()
    table, nodes = files.nodes, Account(files.nodes)
    targets = [nodes.named("target", "target", name) for name in names]
    ids = node_ids(nodes, files)
    nodes.ignore(name for name in ignore if name not in (splitting.date, splitting.group))
    splitting = splitting.decided(nodes)
    (features := Features(nodes, spelling, files.is_dgls)).name(asked.categorical, asked.numeric)
    labels, notes = node_labels(nodes, targets, labelling, measuring, spelling)
    features.decide()
    edges = edge_roles(files.edges, files.keys, ids, spelling)
    dates = date_ranks_of(nodes, edges, keys.edge_date) if splitting.date else []

    unread = files.unread
    if files.part_lists and not (is_chosen or splitting.given):
        parts, lists = listed_parts(files.part_lists, ids, files.keys.id)
        splits = given_splits(_rows(labels), [parts], f"from {abridged(lists)}")
        unread = [name for name in unread if name not in lists]
    else:
        splits = split_fields(_rows(labels), table, splitting)
    return _Graph(
        ids,
        labels,
        features.read(),
        read_edges(edges, ids, spelling),
        undirected_rows(edges) | files.is_undirected,
        splits,
        [
            *notes,
            *nodes.notes(),
            *edges.notes(),
            *[f"these files are not read: {abridged(unread)}"] * bool(unread),
        ],
        dates,
    )


def _from_arrays(arrays: Arrays, file: Path, asked: Asked) -> _Graph:
    names, splitting, ignore = asked.targets, asked.splitting, asked.ignore
    for name in set(names) - arrays.labels.keys():
        has = abridged(list(arrays.labels)) or "none"
        hint = ". Labels of whole graphs are for task=graphs, or labels=[...] in Python" * (
            arrays.node_counts is not None
        )
        raise DataError(f"{file.name} has no labels named {name}; it has {has}: see task.target{hint}")
    given = {name: arrays.labels[name] for name in names}
    labels = array_labels(given, arrays.nodes, asked.labelling, asked.spelling.missing, arrays.class_names)
    notes = []
    if unread := sorted(name for name in arrays.labels.keys() - {*names, "label"} if name[:1] != "_"):
        notes.append(f"these fields of ndata are not used: {abridged(unread)}")
    rows, row_names = _rows(labels), arrays.row_names()
    if arrays.node_counts is not None:
        rows = replace(rows, related=row_names["graph"], strata=None, held_out=HELD_OUT / 2)
    if arrays.parts and splitting == Splitting():
        splits = given_splits(
            rows, arrays.parts, f"from {arrays.parts_from} (task.split_column=false draws splits)"
        )
    else:
        splits = split_fields(rows, None, splitting, "by-graph")
    columns = [str(place) for place in range(0 if arrays.features is None else arrays.features.shape[1])]
    for name in set(ignore) - set(columns):
        raise DataError(f"{file.name} has no feature {name} for task.ignore: they are numbered from 0")
    return _Graph(
        np.arange(arrays.nodes).astype(str),
        labels,
        arrays.feature_fields(ignore),
        arrays.edges,
        np.zeros(arrays.edges["edges"].shape[1], bool),
        splits,
        [*arrays.notes, *notes],
        node_counts=arrays.node_counts,
        row_names=row_names,
    )


def _rows(labels: list[Label]) -> Rows:
    return Rows(is_labelled(labels), strata_of(labels), held_out=HELD_OUT)


def _needs_scaling(graph: _Graph) -> bool:
    """Whether any number is other than 0 or 1. Only then do runs from before that scaling differ."""
    are_numeric = torch.tensor(
        [not each.categories for each in graph.features.get("columns", ())], dtype=torch.bool
    )
    features, weights = graph.features["features"], graph.listed.get("edge_weight", torch.ones(1))
    return bool((weights != 1).any()) or (
        features is not None and bool(((features != 0) & (features != 1)).any(dim=0)[are_numeric].any())
    )


def _summary(graph: _Graph, edges: dict[str, Any], directed: bool, dated: list[Any] | None) -> list[str]:
    (src, dst), ways = graph.listed["edges"], 1 if directed else 2
    count, width = edges["edges"].shape[1] // ways, len(graph.features.get("columns", ()))
    features = f"{width:,} features" if width else "no features, so each node gets an embedding"
    notes = [
        f"{len(graph.ids):,} nodes, {count:,} {'directed' if directed else 'undirected'} edges, {features}"
    ]
    if not directed and count < len(src):
        loops = int((src == dst).sum())
        notes.append(
            f"of {len(src):,} listed edges, {loops:,} are loops and left out, and "
            f"{len(src) - loops - count:,} are merged with a repeat or reverse (task.directed=true keeps all)"
        )
    if unlabelled := int((~is_labelled(graph.labels)).sum()):
        notes.append(f"{unlabelled:,} nodes have no label: they stay in the graph, and are not scored")
    if dated:
        seen = (f"{int(each['nodes'].sum()):,} and {each['edges'].shape[1] // ways:,}" for each in dated)
        notes.append(
            "nodes and edges up to each part's last date: train sees {}, valid {}, test {}".format(*seen)
        )
    return notes
