"""A data set's statistics, and signs that its split leaks."""

from typing import Any

import numpy as np
import scipy.sparse
import torch
from scipy.sparse import csgraph
from torch import Tensor

from ...kernels import starts_of
from ..predictions import class_names
from . import Dataset, GraphDataset, NodeDataset, StructureDataset, TripleDataset
from .datasets import Labelled, OneGraph
from .leaks import label_copies, repeats

type Facts = dict[str, Any]


def survey(data: Dataset, split: int) -> tuple[Facts, list[str]]:
    parts = data.splits[split]
    facts: Facts = {"split": f"{data.split_name}, {' / '.join(f'{len(rows):,}' for rows in parts.values())}"}
    facts["split"] += f"; one of {len(data.splits)}" * (len(data.splits) > 1)
    if isinstance(data, StructureDataset):
        counts = data.node_counts
        facts |= {
            "structures": len(counts),
            "atoms in each": _range(counts),
            "elements": len(data.atomic_numbers.unique()),
        }
        facts["forces"] = "no" if data.forces is None else "yes"
    elif isinstance(data, TripleDataset):
        training = data.triples[parts["train"]]
        edges = torch.cat([training.T[::2], training.T[::2].flip(0)], dim=1)
        facts |= _graph_facts(edges, len(data.entities), False) | {"edge types": len(data.relations)}
    elif isinstance(data, GraphDataset):
        edges = data.edges + starts_of(data.node_counts).repeat_interleave(data.edge_counts)
        facts |= {"graphs": len(data.node_counts), "nodes in each": _range(data.node_counts)}
        facts |= _graph_facts(edges, len(data.features), True) | _label_facts(data, parts["train"])
    elif isinstance(data, OneGraph):
        facts |= _graph_facts(data.edges, data.nodes, False) | _label_facts(data, parts["train"])
        facts |= _homophily(data, parts["train"]) if isinstance(data, NodeDataset) else {}
        if data.node_types:
            facts["node types"] = ", ".join(f"{len(each.ids):,} {each.name}" for each in data.node_types)
        if data.features is not None:
            facts["features"] = data.features.shape[1]
    return facts, [*repeats(data, parts), *label_copies(data, parts).values()]


def _range(values: Tensor) -> str:
    return f"{values.min():,.6g} to {values.max():,.6g}, mean {values.double().mean():,.4g}"


def _graph_facts(edges: Tensor, nodes: int, are_many: bool) -> Facts:
    """The distance is a lower bound, from two sweeps: the largest component's, or the components' median."""
    degrees = edges[1].bincount(minlength=nodes)
    adjacency = scipy.sparse.csr_array((np.ones(edges.shape[1], np.float32), edges.numpy()), (nodes, nodes))
    count, labels = csgraph.connected_components(adjacency, directed=False)
    sizes, farthest = np.bincount(labels), np.unique(labels, return_index=True)[1]
    for _ in range(2):
        distances = csgraph.dijkstra(adjacency, False, farthest, unweighted=True, min_only=True)
        farthest = np.lexsort((distances, labels))[sizes.cumsum() - 1]
    widths = distances[farthest]  # pyright: ignore[reportPossiblyUnboundVariable]
    return {
        "nodes": nodes,
        "directed edges": edges.shape[1],
        "degrees": _range(degrees),
        "spread of degrees over their mean": float(
            degrees.double().std(correction=0) / degrees.double().mean().clamp(min=1e-9)
        ),
        "nodes without an edge": int((degrees == 0).sum()),
        "components": int(count),
        **({} if are_many else {"largest component": int(sizes.max())}),
        "longest distance": int(np.median(widths[labels]) if are_many else widths[sizes.argmax()]),
    }


def _label_facts(data: Labelled, train: Tensor) -> Facts:
    labels, facts = data.targets[train], {}
    types = data.edge_feat[:, 0] if data.edge_vocabulary and data.edge_feat is not None else data.edge_type
    if types is not None:
        facts["edge types"] = len(types.unique())
    if data.target_kind == "regression":
        return facts | {"training labels": _range(labels[~labels.isnan()])}
    if data.target_kind == "binary" and labels.shape[1] > 1:
        shares = labels.nanmean(dim=0)
        return facts | {
            "training labels": f"{len(shares)} targets, {shares.min():.1%} to {shares.max():.1%} positive"
        }
    counts = labels.flatten().long().bincount(minlength=data.classes or 2).tolist()
    names = class_names(data.class_names, len(counts))
    shares = [
        f"{name} {count / len(labels):.1%}"
        for count, name in sorted(zip(counts, names, strict=True), reverse=True)
    ]
    return facts | {
        "training labels": ", ".join(shares if len(shares) <= 10 else [*shares[:5], "…", *shares[-2:]])
    }


def _homophily(data: NodeDataset, train: Tensor) -> Facts:
    """Over the edges within the training part. Beyond chance it is Platonov et al.'s adjusted homophily."""
    is_known = torch.zeros(len(data.targets), dtype=torch.bool).index_fill_(0, train, True)
    ends = data.targets.view(len(is_known), -1)[:, 0][data.edges[:, is_known[data.edges].all(dim=0)]]
    if (ends := ends[:, ~ends.isnan().any(dim=0)]).shape[1] < 2:
        return {}
    if data.target_kind == "regression":
        return {"homophily beyond chance": float(ends.corrcoef()[0, 1].nan_to_num())}
    alike = float((ends[0] == ends[1]).double().mean())
    chance = float((ends.flatten().long().bincount() / ends.numel()).square().sum())
    return {
        "homophily": f"{alike:.3g} of {ends.shape[1]:,} edges among training nodes join one class",
        "homophily beyond chance": (alike - chance) / max(1 - chance, 1e-9),
    }
