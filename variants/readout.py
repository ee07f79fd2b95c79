"""From node states to graph states."""

from typing import Literal, TypeAlias

import torch
from torch import Tensor

from ..kernels import Structure, divide_by_degree, neighbour_max, weighted_sum

Readout: TypeAlias = Literal["sum", "mean", "max"]


def read_out(kind: Readout, membership: Structure, h: Tensor, mask: Tensor | None = None) -> Tensor:
    """Pool each graph's real nodes. A graph that has none gets zeros."""
    if mask is not None:
        nodes = torch.nonzero(mask).squeeze(1)
        membership = Structure.from_edges(nodes, membership.dst.ids[nodes], len(h), membership.dst.size)
    if kind == "max":
        return neighbour_max(membership, h)
    sums = weighted_sum(membership, h)
    return divide_by_degree(membership, sums) if kind == "mean" else sums
