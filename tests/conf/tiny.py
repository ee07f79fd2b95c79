"""Small data sets for the kinds of task that have no generated one."""

from dataclasses import replace

import dgl
import torch

from gnngrid.tasks.data import StructureDataset, communities
from gnngrid.tasks.data.node_files import related_items
from gnngrid.tasks.data.pairs import numbered_pairs
from gnngrid.tasks.data.splits import random_splits


def items():
    graph = communities(nodes=200)
    return related_items(graph.edges, graph.features)


def pairs():
    graph = communities(nodes=200)
    return numbered_pairs(graph.edges, graph.features)


def words():
    """Features that are mostly zero."""
    graph = communities(nodes=200)
    return replace(graph, features=graph.features * (torch.rand(graph.features.shape) < 0.15))


def atoms():
    """Four atoms joined by springs, with a large energy for each element."""
    positions = (1.5 * torch.eye(4, 3) + 0.2 * torch.randn(100, 4, 3)).requires_grad_()
    numbers = torch.tensor([1, 6])[torch.randint(2, (100, 4))]
    energies = torch.stack([(torch.pdist(each) - 1.5).square().sum() for each in positions])
    return StructureDataset(
        node_counts=torch.full((100,), 4),
        atomic_numbers=numbers.flatten(),
        positions=positions.detach().view(-1, 3),
        energies=energies.detach().double() - 1000 * numbers.sum(dim=1),
        forces=-torch.autograd.grad(energies.sum(), positions)[0].view(-1, 3),
        splits=random_splits(100, 0.1),
        split_name="random",
    )


def payments():
    ends = torch.randint(30, (200,)), torch.randint(10, (200,))
    graph = dgl.heterograph({("account", "pays", "merchant"): ends})
    graph.nodes["account"].data["feat"] = torch.randn(graph.num_nodes("account"), 3)
    graph.edata.update({"feat": torch.randn(200, 2), "label": ends[1] % 2})
    return graph
