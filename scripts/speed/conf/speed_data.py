"""The benchmark's own data sets."""

import numpy as np
import torch

from gnngrid.tasks.data import NodeDataset
from gnngrid.tasks.data.splits import split_of_masks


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
