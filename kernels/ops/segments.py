"""Moving values between nodes and edges: gathers and reductions."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..cpu import sums
from ..cpu.launch import is_on_host
from ..structure import Structure, constant, prepared, require_rows, take_rows, walk
from .bags import bags
from .first_order import Operation
from .weighted_sum import weighted_sum

MAX_MODE = 2
# Up to this many elements, torch's own gather wins by having no Python in its backward pass.
SMALL = 2**15


def gather_src(structure: Structure, x: Tensor) -> Tensor:
    """Each edge's row of its source node. Unlike indexing, the gradient is summed in a fixed order."""
    return _gather(structure.src_to_edges(), x)


def gather_dst(structure: Structure, x: Tensor) -> Tensor:
    return _gather(structure.dst_to_edges(), x)


def _gather(nodes_to_edges: Structure, x: Tensor) -> Tensor:
    is_small = is_on_host(x) and nodes_to_edges.num_edges * x.shape[1:].numel() < SMALL
    if x.requires_grad and torch.is_grad_enabled() and not is_small:
        return weighted_sum(nodes_to_edges, x)
    return take_rows(x, nodes_to_edges.src.ids)


def segment_sum(structure: Structure, edge_values: Tensor, weight: Tensor | None = None) -> Tensor:
    """The weighted sum of each destination's in-edges' rows."""
    return weighted_sum(structure.edges_to_dst(), edge_values, weight)


def divide_by_degree(structure: Structure, totals: Tensor) -> Tensor:
    """Turn sums over in-edges into means; a node with no in-edges keeps its zero."""
    return totals / structure.dst.degrees().clamp(min=1).view(-1, *[1] * (totals.dim() - 1))


@prepared
def mean_weights(structure: Structure, dtype: torch.dtype) -> Tensor:
    """For each edge, 1 over its destination's in-degree."""
    return constant(take_rows(structure.dst.degrees().to(dtype).reciprocal(), structure.dst.ids))


def neighbour_max(structure: Structure, x: Tensor) -> Tensor:
    """out[i] = max x[j] over the edges j → i, or zero if there is none."""
    return _Max(structure)(x) if structure.num_edges else weighted_sum(structure, x)


@dataclass
class _Max(Operation):
    structure: Structure

    def plain(self, *inputs: Any) -> Tensor:
        (x,), dst = inputs, self.structure.dst
        (sources, offsets), rows = bags(self.structure, 1), x.reshape(len(x), -1)
        # Gathering the winners that embedding_bag finds gives the second derivatives which it lacks.
        *_, winners = torch.embedding_bag(rows.detach().requires_grad_(), sources, offsets, False, MAX_MODE)
        # Indexing sums its gradient in a fixed order on a GPU, where `gather` does not.
        columns = torch.arange(rows.shape[1], device=rows.device)
        maxima = rows[winners.long().clamp(min=0), columns].where(dst.degrees()[:, None] > 0, 0)
        return maxima.view(dst.size, *x.shape[1:])

    def forward(self, *inputs: Any) -> tuple[Tensor, tuple[Tensor, ...]]:
        (x,), (pieces, offsets, _, ends) = inputs, walk(self.structure)
        require_rows(x, self.structure.src.size, x.shape[1:])
        maxima = x.new_empty(self.structure.dst.size, *x.shape[1:])
        winners = torch.empty_like(maxima, dtype=torch.int32)
        sums.winners(pieces, offsets, ends, x, x.shape[1:].numel(), maxima, winners)
        return maxima, (winners,)

    def backward(self, grad: Tensor, *inputs_and_kept: Any) -> tuple[Tensor | None, ...]:
        x, winners = inputs_and_kept
        sums.to_winners(winners, grad, x.shape[1:].numel(), grad_x := x.new_zeros(x.shape))
        return (grad_x,)
