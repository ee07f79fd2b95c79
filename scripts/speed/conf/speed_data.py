"""The benchmark's own data sets."""

from dataclasses import replace

import numpy as np
import torch

from gnngrid.tasks.data import EdgeDataset, NodeDataset
from gnngrid.tasks.data.datasets import NodeType
from gnngrid.tasks.data.splits import split_of_masks
from gnngrid.tasks.data.typed import as_triples, title_of, typed_fields
from gnngrid.tasks.preprocessing import Column


def hubs(nodes: int, edges: int, features: int = 128, classes: int = 40) -> NodeDataset:
    """A graph of ogbn-arxiv's shape and split sizes, whose degrees follow a power law in random order."""
    rng = np.random.default_rng(0)
    popularity = rng.permutation(np.arange(1, nodes + 1) ** -0.7)
    cited = rng.choice(nodes, edges // 2, p=popularity / popularity.sum())
    pairs = np.stack([rng.integers(nodes, size=len(cited)), cited])
    pairs = pairs[:, pairs[0] != pairs[1]]
    labels, draws = rng.integers(classes, size=nodes), torch.from_numpy(rng.random(nodes))
    centres = 0.3 * rng.standard_normal((classes, features), dtype=np.float32)
    return NodeDataset(
        features=torch.from_numpy(centres[labels] + rng.standard_normal((nodes, features), dtype=np.float32)),
        edges=torch.from_numpy(np.concatenate([pairs, pairs[::-1]], axis=1)),
        targets=torch.from_numpy(labels),
        target_kind="classes",
        classes=classes,
        splits=[split_of_masks(draws < 0.54, (draws >= 0.54) & (draws < 0.72), draws >= 0.72)],
        split_name="random",
    )


def tissues(graphs: int, nodes: int, edges: int) -> NodeDataset:
    """Graphs of PPI's size side by side. The last four are held out."""
    each = hubs(nodes, edges, features=50)
    graph = torch.arange(graphs).repeat_interleave(nodes)
    return replace(
        each,
        features=each.features.repeat(graphs, 1),
        edges=torch.cat([each.edges + place * nodes for place in range(graphs)], dim=1),
        targets=each.targets.repeat(graphs),
        splits=[split_of_masks(graph < graphs - 4, (graph - graphs) // 2 == -2, graph >= graphs - 2)],
        node_counts=torch.full((graphs,), nodes),
    )


def payments(accounts: int, merchants: int, count: int, features: int = 8) -> EdgeDataset:
    """Fraud follows from a payment's first feature and its merchant's."""
    types = [
        NodeType(name, tuple(map(str, range(size))), torch.randn(size, features))
        for name, size in (("account", accounts), ("merchant", merchants))
    ]
    pairs = torch.stack(
        [torch.randint(accounts, (count,)), (merchants * torch.rand(count) ** 3).long()], dim=1
    )
    own, draws = torch.randn(count, features), torch.rand(count)
    is_fraud = own[:, 0] + types[1].features[pairs[:, 1], 0] + torch.randn(count) > 2
    pairs[:, 1] += accounts
    return EdgeDataset(
        **typed_fields(types, as_triples([pairs]), [title_of("account", "pays", "merchant")]),
        features=own,
        columns=tuple(Column(str(each)) for each in range(features)),
        pairs=pairs,
        edge_rows=torch.arange(count).repeat(2),
        targets=is_fraud[:, None].float(),
        target_kind="binary",
        splits=[split_of_masks(draws < 0.7, (draws >= 0.7) & (draws < 0.85), draws >= 0.85)],
        split_name="random",
    )
