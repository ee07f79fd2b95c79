"""Node classification sets in NumPy's and OGB's formats."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .arrays import npz_arrays, number_table, sparse_matrix, undirected
from .datasets import PARTS, ItemDataset, NodeDataset
from .source import Source
from .splits import random_splits, split_of_masks


def _node_dataset(features: Any, labels: Any, src: Any, dst: Any, **contents: Any) -> NodeDataset:
    return NodeDataset(
        edges=undirected(src, dst, len(labels)),
        features=torch.as_tensor(features, dtype=torch.float32),
        targets=torch.as_tensor(labels, dtype=torch.int64),
        target_kind="classes",
        classes=int(labels.max()) + 1,
        **contents,
    )


def read_heterophilous(source: Source) -> NodeDataset:
    """The files of Platonov et al. (2023), who score two classes by ROC-AUC."""
    arrays = npz_arrays(source.read())
    masks = (torch.from_numpy(arrays[f"{part}_masks"]) for part in ("train", "val", "test"))
    return _node_dataset(
        arrays["node_features"],
        arrays["node_labels"],
        *arrays["edges"].T,
        metric="rocauc" if arrays["node_labels"].max() == 1 else None,
        splits=[split_of_masks(*each) for each in zip(*masks, strict=True)],
        split_name="standard",
    )


def read_gnn_benchmark(source: Source) -> NodeDataset:
    """The files of Shchur et al. (2018), which have no split."""
    arrays = npz_arrays(source.read())
    return _node_dataset(
        sparse_matrix(arrays, "attr").toarray(),
        arrays["labels"],
        *sparse_matrix(arrays, "adj").nonzero(),
        splits=random_splits(len(arrays["labels"]), held_out=0.2),
        split_name="random",
    )


def read_gnn_benchmark_links(source: Source) -> ItemDataset:
    """The same graph with its edges as the thing to predict."""
    graph = read_gnn_benchmark(source)
    assert graph.features is not None
    return related_items(graph.edges, graph.features)


def related_items(both_ways: Tensor, features: Tensor) -> ItemDataset:
    src, dst = both_ways[:, both_ways[0] < both_ways[1]]
    return ItemDataset(
        triples=torch.stack([src, torch.zeros_like(src), dst], dim=1),
        entities=tuple(map(str, range(len(features)))),
        relations=("related",),
        features=features,
        splits=random_splits(len(src), held_out=0.1),
        split_name="random",
    )


def read_ogb_nodes(source: Source, split_name: str) -> NodeDataset:
    """A node set in OGB's layout. Edges are made to go both ways, as in OGB's baselines."""
    files = source.read()
    return _node_dataset(
        number_table(files, "raw/node-feat.csv.gz", np.float32),
        number_table(files, "raw/node-label.csv.gz").flatten(),
        *number_table(files, "raw/edge.csv.gz").T,
        splits=[{part: number_table(files, f"split/{split_name}/{part}.csv.gz").flatten() for part in PARTS}],
        split_name=split_name,
    )
