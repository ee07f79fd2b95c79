"""One graph with labels on its nodes: a folder of tables, GraphML, an .npz file, or a file of DGL's."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import torch
from annotated_types import Len

from ..data import DataError, NodeDataset
from ..data.errors import abridged
from ..features.columns import ROBUST_SCALING
from .account import Account, Choice
from .cells import Decimal, Spelling
from .edge_lists import graph_edges, snapshots
from .edge_tables import date_ranks_of, edge_roles, read_edges, undirected_rows
from .files import existing
from .graph_files import GraphKeys, graph_files, has_tables, listed_parts
from .measurements import Keep, Measuring, read_measurements
from .node_arrays import read_arrays
from .node_tables import Features, node_ids
from .splits import Rows, Splitting, given_splits, split_fields
from .targets import Label, Labelling, array_labels, is_labelled, read_labels, strata_of, target_fields

HELD_OUT = 0.2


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
) -> NodeDataset:
    file, names = existing(path), list(dict.fromkeys([target] if isinstance(target, str) else target))
    labelling, splitting = Labelling(kind, log, censored, positive), Splitting(date, group, split_column)
    keys = GraphKeys(id, source, destination, weight, edge_type, edge_date, header)
    measuring = Measuring(qualifier, units, measurement, keep)
    if edge_date and not date:
        raise DataError("task.edge_date hides edges by the dates of the nodes: name those with task.date")
    if has_tables(file):
        chosen = {"categorical": categorical or [], "numeric": numeric or [], "ignore": ignore or []}
        graph = _from_tables(
            file, keys, names, labelling, measuring, splitting, Spelling(decimal, missing), **chosen
        )
    elif categorical or numeric or keys != GraphKeys() or measuring != Measuring():
        raise DataError(f"{file.name} has arrays, and no columns for keys such as task.categorical to name")
    else:
        graph = _from_arrays(file, names, labelling, splitting, missing, ignore or [])

    splits, is_undirected = graph.splits["splits"], torch.from_numpy(graph.is_undirected)
    targets, inference = target_fields(graph.labels, labelling, splits)
    edges = graph_edges(graph.listed, len(graph.ids), directed, is_undirected)
    dated = snapshots(graph.listed, directed, is_undirected, graph.dates, splits[0]) if graph.dates else None
    return NodeDataset(
        **graph.features,
        **edges,
        **targets,
        **graph.splits,
        snapshots=dated,
        node_names=tuple(graph.ids.tolist()) if graph.features["features"] is None else (),
        reading=("directed",) * directed + (ROBUST_SCALING,) * _needs_scaling(graph),
        allowed_leaks=tuple(allow_leak or ()),
        row_names={"id": graph.ids},
        notes=(inference, *_summary(graph, edges, directed, dated), *graph.notes),
    )


def _from_tables(
    file: Path,
    keys: GraphKeys,
    names: list[str],
    labelling: Labelling,
    measuring: Measuring,
    splitting: Splitting,
    spelling: Spelling,
    categorical: list[str],
    numeric: list[str],
    ignore: list[str],
) -> _Graph:
    files = graph_files(file, keys)
    is_chosen = splitting != Splitting()
    table, nodes = files.nodes, Account(files.nodes)
    targets = [nodes.named("target", "target", name) for name in names]
    ids = node_ids(nodes, files)
    nodes.ignore(name for name in ignore if name not in (splitting.date, splitting.group))
    splitting = splitting.decided(nodes)
    (features := Features(nodes, spelling, files.is_dgls)).name(categorical, numeric)
    labels, notes = _labels(nodes, targets, labelling, measuring, spelling)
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


def _labels(
    nodes: Account, targets: list[int], labelling: Labelling, measuring: Measuring, spelling: Spelling
) -> tuple[list[Label], list[str]]:
    """And notes. Beside classes, a column such as type or unit is a feature like any other."""
    if (
        measuring == Measuring()
        and (labels := read_labels(nodes.table, targets, labelling, spelling))[0].classes
    ):
        return labels, []
    table, _, notes, _ = read_measurements(nodes, nodes.table, targets, measuring, labelling, spelling)
    return read_labels(table, targets, labelling, spelling), notes


def _from_arrays(
    file: Path,
    names: list[str],
    labelling: Labelling,
    splitting: Splitting,
    missing: list[str] | None,
    ignore: list[str],
) -> _Graph:
    arrays = read_arrays(file)
    for name in set(names) - arrays.labels.keys():
        has = abridged(list(arrays.labels)) or "none"
        raise DataError(f"{file.name} has no labels named {name}; it has {has}: see task.target")
    given = {name: arrays.labels[name] for name in names}
    labels = array_labels(given, arrays.nodes, labelling, missing, arrays.class_names)
    notes = []
    if unread := sorted(name for name in arrays.labels.keys() - {*names, "label"} if name[:1] != "_"):
        notes.append(f"these fields of ndata are not used: {abridged(unread)}")
    if arrays.parts and splitting == Splitting():
        splits = given_splits(
            _rows(labels), arrays.parts, "from the masks (task.split_column=false draws splits)"
        )
    else:
        splits = split_fields(_rows(labels), None, splitting)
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
