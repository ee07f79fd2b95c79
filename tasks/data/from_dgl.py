"""Data sets from a user's DGL graphs. docs/extending.md lists the fields that are read."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from ...kernels import SparseRows
from ...variants import structure_of
from ...variants.passing.dgl_setup import dgl
from ..preprocessing import Column
from .arrays import undirected
from .datasets import GraphDataset, ItemDataset, NodeDataset, PairDataset, Split, TripleDataset
from .errors import DataError, abridged
from .node_files import related_items
from .pairs import numbered_pairs
from .splits import random_splits, split_of_masks

MASKS = ("train_mask", "val_mask", "test_mask")
EDGE_FIELDS = ("feat", "etype", "weight")
# Integers in more columns are counts, as of words. Larger ones are amounts.
MOST_CODE_COLUMNS, MOST_CODES = 16, 256
CODES = tuple(map(str, range(MOST_CODES)))


def node_dataset(loaded: Any) -> NodeDataset:
    graph = _one_graph(loaded)
    if "label" not in graph.ndata:
        raise DataError(f'the graph needs ndata["label"], and has {list(graph.ndata)}')
    targets = _targets(graph.ndata["label"])
    is_labelled = targets["targets"] >= 0 if "classes" in targets else ~targets["targets"].isnan().all(dim=1)
    features = node_features_of([graph])
    has_codes = features is not None and not features.is_floating_point()
    return NodeDataset(
        **(array_features(features, "ndata") if has_codes else {"features": features}),
        **edges_of([graph]),
        **targets,
        **_splits(graph.ndata, is_labelled.nonzero().flatten(), held_out=0.2),
        notes=unread_notes([graph]),
    )


def graph_dataset(loaded: Any) -> GraphDataset:
    items = [] if isinstance(loaded, dgl.DGLGraph) else [loaded[index] for index in range(len(loaded))]
    if not items or not all(isinstance(item, tuple | list) and len(item) == 2 for item in items):
        raise DataError("a graph task's function must return a sequence of (graph, label) pairs")
    graphs, labels = zip(*items, strict=True)
    return GraphDataset(
        **packed(graphs),
        **_targets(torch.stack([torch.as_tensor(label) for label in labels])),
        **_splits({}, torch.arange(len(graphs)), held_out=0.1),
        notes=unread_notes(graphs),
    )


def packed(graphs: Any) -> dict[str, Any]:
    edges, features = edges_of(graphs), node_features_of(graphs)
    node_counts = torch.tensor([graph.num_nodes() for graph in graphs])
    return edges | {
        "node_counts": node_counts,
        "edge_counts": torch.tensor([graph.num_edges() for graph in graphs]),
        "features": torch.ones(int(node_counts.sum()), 1) if features is None else features,
        "node_vocabulary": vocabulary_of(features),
    }


def triple_dataset(loaded: Any) -> TripleDataset:
    graph = _one_graph(loaded)
    contents = edges_of([graph])
    (src, dst), types = contents["edges"], contents["edge_type"]
    triples = torch.stack([src, torch.zeros_like(src) if types is None else types, dst], dim=1)
    if any(mask in graph.edata for mask in MASKS):
        splits = _splits(graph.edata, torch.arange(len(triples)), held_out=0.1)
    else:
        # All edges between two nodes go into one part: an edge's reverse would give it away.
        triples = triples.unique(dim=0)
        _, pairs = triples[:, ::2].sort(dim=1).values.unique(dim=0, return_inverse=True)
        splits = _splits({}, pairs.unique(), held_out=0.1)
        splits["splits"] = [
            split_of_masks(*(torch.isin(pairs, each) for each in split.values()))
            for split in splits["splits"]
        ]
    return TripleDataset(
        triples=triples,
        entities=tuple(map(str, range(graph.num_nodes()))),
        relations=tuple(map(str, range(int(triples[:, 1].max()) + 1))),
        **splits,
        notes=unread_notes([graph], (), ("etype",)),
    )


def item_dataset(loaded: Any) -> ItemDataset:
    graph = _one_graph(loaded)
    features = node_features_of([graph])
    if features is None or any(mask in graph.edata for mask in MASKS):
        raise DataError('recommendation needs ndata["feat"], and makes its own splits, so it takes no masks')
    src, dst = edges_of([graph])["edges"]
    items = related_items(undirected(src, dst, graph.num_nodes()), _one_hot(features))
    return replace(items, notes=unread_notes([graph], of_edges=()))


def pair_dataset(loaded: Any) -> PairDataset:
    graph = _one_graph(loaded)
    if any(mask in graph.edata for mask in MASKS):
        raise DataError("plain link prediction makes its own splits, so it takes no masks")
    features = node_features_of([graph])
    src, dst = edges_of([graph])["edges"]
    both_ways = undirected(src, dst, graph.num_nodes())
    pairs = numbered_pairs(
        both_ways, torch.empty(graph.num_nodes(), 0) if features is None else _one_hot(features)
    )
    return replace(pairs, notes=unread_notes([graph], of_edges=()))


def _one_graph(loaded: Any) -> Any:
    """The graph itself, or the only one in a list or a DGL data set."""
    if not isinstance(loaded, dgl.DGLGraph) and hasattr(loaded, "__len__") and len(loaded) == 1:
        loaded = loaded[0]
    if not isinstance(loaded, dgl.DGLGraph):
        raise DataError(f"this kind of task needs one DGL graph, not a {type(loaded).__name__}")
    _require_one_type([loaded])
    return loaded


def _require_one_type(graphs: Any) -> None:
    """DGL numbers each type's nodes from 0, so two types' ids would be taken for the same nodes."""
    if not all(graph.is_homogeneous for graph in graphs):
        raise DataError("a graph has several types of nodes or edges: convert it with dgl.to_homogeneous")


def numbers_or_codes(values: Tensor) -> Tensor:
    """A matrix of floats, or of integers if they are categories, as the types of atoms or of bonds are."""
    values = values.cpu().reshape(len(values), values.shape[1:].numel())
    if values.is_floating_point() or not values.numel() or values.shape[1] > MOST_CODE_COLUMNS:
        return values.float()
    # Flags are the same either way.
    return (
        values.long() if values.long().min() >= 0 and 1 < values.long().max() < MOST_CODES else values.float()
    )


def vocabulary_of(values: Tensor | None) -> tuple[int, ...] | None:
    return None if values is None or values.is_floating_point() else tuple((values.amax(dim=0) + 1).tolist())


def _one_hot(values: Tensor) -> Tensor:
    vocabulary = vocabulary_of(values)
    return SparseRows.dense_one_hot(values, vocabulary) if vocabulary else values


def array_features(
    values: Tensor | None, whose: str, fitted: Sequence[Column] | None = None
) -> dict[str, Any]:
    """A data set's raw features, named by their numbers. A trained model says whether they are categories."""
    if values is None:
        return {"features": None}
    values = numbers_or_codes(values)
    are_codes = not values.is_floating_point() if fitted is None else any(each.categories for each in fitted)
    if values.isinf().any():
        raise DataError(
            f"{whose} features are infinite in row {int(values.isinf().any(dim=1).byte().argmax())}"
        )
    if are_codes:
        values = values.float().where(torch.isin(values, torch.arange(MOST_CODES)), torch.nan)
    columns = tuple(Column(str(place), CODES * are_codes) for place in range(values.shape[1]))
    return {"features": values, "columns": columns}


def codes_as_trained(values: Tensor, name: str, vocabulary: tuple[int, ...]) -> Tensor:
    if not vocabulary:
        return values.float()
    if (
        values.shape[1] != len(vocabulary)
        or ((values < 0) | (values >= torch.tensor(vocabulary)) | (values % 1 != 0)).any()
    ):
        raise DataError(f"{name} must hold categories, numbered from 0 and below {list(vocabulary)}")
    return values.long()


def joined_field(graphs: Any, place: str, name: str) -> Tensor | None:
    found = [getattr(graph, place).get(name) for graph in graphs]
    if all(values is None for values in found):
        return None
    for index, values in enumerate(found):
        if values is None and (graphs[index].num_edges() if place == "edata" else graphs[index].num_nodes()):
            raise DataError(f'graph {index} lacks {place}["{name}"], which others have')
    present = [values for values in found if values is not None]
    if len({values.shape[1:] for values in present}) > 1:
        raise DataError(f'{place}["{name}"] has different widths in different graphs')
    return torch.cat(present).detach().cpu()


def _unread(graphs: Any, place: str, read: Collection[str] = ()) -> list[str]:
    names = {name for graph in graphs for name in getattr(graph, place)} - {"label", *MASKS, *read}
    return sorted(name for name in names if not name.startswith("_"))


def unread_notes(
    graphs: Any, of_nodes: Collection[str] = ("feat",), of_edges: Collection[str] = EDGE_FIELDS
) -> tuple[str, ...]:
    """The arguments name the fields that the task reads."""
    found = {"ndata": _unread(graphs, "ndata", of_nodes), "edata": _unread(graphs, "edata", of_edges)}
    notes = [
        f"these fields of {place} are not used: {abridged(names)}" for place, names in found.items() if names
    ]
    for place, read in (("ndata", of_nodes), ("edata", of_edges)):
        own = (getattr(graph, place).get("feat") for graph in graphs if "feat" in read)
        has_integers = any(each is not None and not each.is_floating_point() for each in own)
        values = joined_field(graphs, place, "feat") if has_integers else None
        if values is not None and vocabulary_of(numbers_or_codes(values)):
            notes.append(
                f'{place}["feat"] has small integers, which are categories: make them floats for numbers'
            )
    return tuple(notes)


def _refuse_unread(graphs: Any, place: str, expected: str) -> None:
    """Where the expected fields are absent, others are probably meant as those, and must not be ignored."""
    if unread := _unread(graphs, place):
        raise DataError(f"{place} has {unread}, which gnngrid does not read: rename to {expected}, or delete")


def node_features_of(graphs: Any) -> Tensor | None:
    features = joined_field(graphs, "ndata", "feat")
    if features is None:
        _refuse_unread(graphs, "ndata", '"feat"')
    return None if features is None else numbers_or_codes(features)


def edges_of(graphs: Any, is_strict: bool = True) -> dict[str, Any]:
    _require_one_type(graphs)
    structures = [structure_of(graph) for graph in graphs]
    feat, types, weight, dgl_types = (
        joined_field(graphs, "edata", name) for name in (*EDGE_FIELDS, dgl.ETYPE)
    )
    types = dgl_types if types is None else types
    if is_strict and feat is None and types is None and weight is None:
        _refuse_unread(graphs, "edata", '"feat", "etype" or "weight"')
    for name, values in (("etype", types), ("weight", weight)):
        if values is not None and values.numel() != len(values):
            raise DataError(
                f'edata["{name}"] must have one value for each edge, not {values.shape[1:].numel()}'
            )
    return {
        "edges": torch.cat([torch.stack([each.src.ids, each.dst.ids]) for each in structures], dim=1).cpu(),
        "edge_feat": (feat := None if feat is None else numbers_or_codes(feat)),
        "edge_vocabulary": vocabulary_of(feat),
        "edge_type": None if types is None else types.long().flatten(),
        "edge_weight": None if weight is None else weight.float().flatten(),
    }


def _targets(labels: Tensor) -> dict[str, Any]:
    """One column of integers is classes, other labels of only 0 and 1 are binary, and the rest numbers."""
    labels = labels.detach().cpu().reshape(len(labels), -1)
    is_binary = ((labels == 0) | (labels == 1) | labels.isnan()).all()
    if labels.is_floating_point() or (is_binary and labels.shape[1] > 1):
        return {"targets": labels.float(), "target_kind": "binary" if is_binary else "regression"}
    classes, used = int(labels.max()) + 1, len(labels.unique())
    if labels.shape[1] > 1 or classes > 2 * used or used > max(2, len(labels) / 2):
        raise DataError(
            "these integer labels are not one column of classes numbered from 0. Number them so, or "
            "make them floats: numbers to regress on, or 0 and 1 with NaN for a missing label"
        )
    return {"targets": labels.long().flatten(), "target_kind": "classes", "classes": classes}


def _splits(data: Mapping[str, Tensor], rows: Tensor, held_out: float) -> dict[str, Any]:
    missing = [mask for mask in MASKS if mask not in data]
    if len(missing) == len(MASKS):
        return {"splits": random_splits(rows, held_out), "split_name": "random"}
    if missing:
        raise DataError(f"the graph has some split masks but no {' or '.join(missing)}")
    columns = (data[mask].cpu().bool().reshape(len(data[mask]), -1).T for mask in MASKS)
    splits: list[Split] = [split_of_masks(*masks) for masks in zip(*columns, strict=True)]
    return {"splits": splits, "split_name": "given"}
