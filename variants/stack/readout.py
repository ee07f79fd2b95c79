"""From node states to graph states. A membership has an edge from each node to its graph."""

from typing import Literal, TypeAlias

import torch
from torch import Tensor, nn

from ...kernels import (
    Endpoints,
    Structure,
    divide_by_degree,
    edge_dot,
    edge_softmax,
    neighbour_max,
    weighted_sum,
)

Readout: TypeAlias = Literal["sum", "mean", "max", "set2set"]

SET2SET_STEPS = 3


def membership_of(graph_of_node: Tensor, graphs: int) -> Structure:
    return Structure(
        Endpoints.one_each(len(graph_of_node), graph_of_node.device), Endpoints(graph_of_node, graphs)
    )


def with_padding_apart(membership: Structure, mask: Tensor) -> Structure:
    """The padding becomes one more graph."""
    graphs = membership.dst
    return Structure(membership.src, Endpoints(graphs.ids.where(mask, graphs.size), graphs.size + 1))


def pool(kind: Readout, membership: Structure, h: Tensor) -> Tensor:
    """The sum, mean or maximum over each graph's nodes; zeros for a graph that has none."""
    if kind == "max":
        return neighbour_max(membership, h)
    sums = weighted_sum(membership, h)
    return divide_by_degree(membership, sums) if kind == "mean" else sums


class Set2Set(nn.Module):
    """An LSTM that attends to a graph's nodes a few times (Vinyals et al. 2016). It doubles the width."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTMCell(2 * width, width)

    def forward(self, membership: Structure, h: Tensor) -> Tensor:
        summary, state = h.new_zeros(membership.dst.size, 2 * h.shape[1]), None
        for _ in range(SET2SET_STEPS):
            state = query, _ = self.lstm(summary, state)
            weights = edge_softmax(membership, edge_dot(membership, h, query))
            summary = torch.cat([query, weighted_sum(membership, h, weights)], dim=1)
        return summary
