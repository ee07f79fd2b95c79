"""Graph classification sets in the format of TUDataset (Morris et al. 2020)."""

import numpy as np
import torch
from torch import Tensor

from ...kernels import starts_of
from .arrays import number_table
from .datasets import GraphDataset
from .source import Source
from .splits import fold_splits


def read_tu(name: str, source: Source, test_set: bool = True) -> GraphDataset:
    """Nodes without labels get their degree as a category. Repeated edges count once."""
    files = source.read()

    def categories(file: str) -> Tensor | None:
        path = f"{name}_{file}.txt"
        return number_table(files, path).unique(return_inverse=True)[1] if path in files else None

    graph_of_node = number_table(files, f"{name}_graph_indicator.txt").flatten() - 1
    src, dst = number_table(files, f"{name}_A.txt").T - 1
    _, first = np.unique((dst * len(graph_of_node) + src).numpy(), return_index=True)
    src, dst, node_counts = src[first], dst[first], graph_of_node.bincount()
    labels = categories("graph_labels")
    features = categories("node_labels")
    edge_feat = categories("edge_labels")
    assert labels is not None
    if features is None:
        features = dst.bincount(minlength=len(graph_of_node))[:, None]
    return GraphDataset(
        node_counts=node_counts,
        edge_counts=graph_of_node[dst].bincount(minlength=len(node_counts)),
        edges=torch.stack([src, dst]) - starts_of(node_counts)[graph_of_node[dst]],
        features=features,
        node_vocabulary=(int(features.max()) + 1,),
        edge_feat=None if edge_feat is None else edge_feat[first],
        edge_vocabulary=None if edge_feat is None else (int(edge_feat.max()) + 1,),
        targets=labels.flatten(),
        target_kind="classes",
        classes=int(labels.max()) + 1,
        splits=fold_splits(labels.flatten(), test_set),
        split_name="ten-fold" if test_set else "no test set; ten-fold",
        valid_is=None if test_set else "test",
    )
