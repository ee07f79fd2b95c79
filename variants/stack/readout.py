"""From the blocks' states to those that a head reads."""

from typing import Any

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
from .block import first_rows
from .padding import BatchedGraphs
from .settings import Pooling, Stack

SET2SET_STEPS = 3


class Readout:
    """Jumping knowledge over the depths (Xu et al. 2018), and then pooling over each graph's nodes."""

    def __init__(self, stack: Stack, widths: list[int], is_embedded: bool, per_graph: bool) -> None:
        """`widths` are those of the states at each depth, from the input on."""
        self.jumping_knowledge = stack.jumping_knowledge
        self.pooling: Pooling = stack.readout
        # Raw input features are no hidden state, but they can be given scores of their own.
        joins_input = is_embedded or len(widths) == 1 or stack.jumping_knowledge == "scores"
        self.joined = slice(0 if joins_input else 1, None)
        self.joined_widths = widths[self.joined]
        self.concatenates = stack.jumping_knowledge in ("concat", "scores")
        self.width = sum(self.joined_widths) if self.concatenates else widths[-1]
        self.set2set = Set2Set(self.width) if per_graph and stack.readout == "set2set" else None
        self.graph_width = self.width if self.set2set is None else 2 * self.width

    def node_states(self, states: list[Any]) -> list[Any]:
        """Return the states, followed by their combination if there is jumping knowledge."""
        if self.jumping_knowledge == "none":
            return states
        joined = [first_rows(h, len(states[-1])).to_dense() for h in states[self.joined]]
        if self.concatenates:
            return [*states, torch.cat(joined, dim=1)]
        stacked = torch.stack(joined)
        return [*states, stacked.sum(dim=0) if self.jumping_knowledge == "sum" else stacked.amax(dim=0)]

    def graph_states(self, graphs: BatchedGraphs, h: Tensor) -> Tensor:
        if self.set2set is None:
            return graphs.drop_padding(pool(self.pooling, graphs.membership, h))
        return graphs.drop_padding(self.set2set(graphs.membership, h))


def membership_of(graph_of_node: Tensor, graphs: int) -> Structure:
    """The structure with an edge from each node to its graph."""
    return Structure(
        Endpoints.one_each(len(graph_of_node), graph_of_node.device), Endpoints(graph_of_node, graphs)
    )


def pool(kind: Pooling, membership: Structure, h: Tensor) -> Tensor:
    """The sum, mean or maximum over each graph's nodes. A graph without nodes gets zeros."""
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
        summary = h.new_zeros(membership.dst.size, 2 * h.shape[1])
        state = None
        for _ in range(SET2SET_STEPS):
            state = self.lstm(summary, state)
            query = state[0]
            weights = edge_softmax(membership, edge_dot(membership, h, query))
            summary = torch.cat([query, weighted_sum(membership, h, weights)], dim=1)
        return summary
