"""Moving values between nodes and edges: gathers, reductions and the softmax over in-edges."""

from typing import Any

import torch
from torch import Tensor

from .structure import Structure, take_rows
from .weighted_sum import bags, weighted_sum

MAX_MODE = 2


def gather_src(structure: Structure, x: Tensor) -> Tensor:
    """Each edge's row of its source node. Unlike indexing, the gradient is summed in a fixed order."""
    return _gather(structure.src_to_edges(), x)


def gather_dst(structure: Structure, x: Tensor) -> Tensor:
    return _gather(structure.dst_to_edges(), x)


def _gather(nodes_to_edges: Structure, x: Tensor) -> Tensor:
    if x.requires_grad and torch.is_grad_enabled():
        return weighted_sum(nodes_to_edges, x)
    return take_rows(x, nodes_to_edges.src.ids)


def segment_sum(structure: Structure, edge_values: Tensor, weight: Tensor | None = None) -> Tensor:
    """The weighted sum of each destination's in-edges' rows."""
    return weighted_sum(structure.edges_to_dst(), edge_values, weight)


def divide_by_degree(structure: Structure, sums: Tensor) -> Tensor:
    """Turn sums over in-edges into means; a node with no in-edges keeps its zero."""
    return sums / structure.dst.degrees().clamp(min=1).view(-1, *[1] * (sums.dim() - 1))


def neighbour_max(structure: Structure, x: Tensor) -> Tensor:
    """out[i] = max x[j] over the edges j → i, or zero if there is none."""
    if structure.num_edges == 0:
        return weighted_sum(structure, x)
    sources, offsets = bags(structure, 1)
    rows = x.reshape(len(x), -1)
    # Gathering the winners that embedding_bag finds gives the second derivatives which it lacks.
    *_, winners = torch.embedding_bag(rows.detach().requires_grad_(), sources, offsets, False, MAX_MODE)
    maxima = rows.gather(0, winners.long().clamp(min=0)).where(structure.dst.degrees()[:, None] > 0, 0)
    return maxima.view(structure.dst.size, *x.shape[1:])


def relu_sum(structure: Structure, x: Tensor, edge_values: Tensor, weight: Tensor | None = None) -> Tensor:
    """out[i] = Σ weight[e] · ReLU(x[j] + edge_values[e]), with one new tensor of edges × features."""
    return segment_sum(structure, gather_src(structure, x).add_(edge_values).relu_(), weight)


def edge_softmax(structure: Structure, scores: Tensor) -> Tensor:
    """The softmax of `scores`, (edges, ...), over each destination's in-edges."""
    return _EdgeSoftmax.apply(structure, scores)  # pyright: ignore[reportReturnType]


class _EdgeSoftmax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, structure: Structure, scores: Tensor) -> Tensor:
        ctx.structure = structure
        weights = scores.clone()
        if structure.num_edges:
            dst = structure.dst
            maxima = torch.segment_reduce(dst.sort(scores), "max", offsets=dst.offsets(), unsafe=True)
            weights.sub_(gather_dst(structure, maxima)).exp_()
            weights.div_(gather_dst(structure, segment_sum(structure, weights)))
        ctx.save_for_backward(weights)
        return weights

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[None, Tensor]:
        (grad,), (weights,) = grads, ctx.saved_tensors
        weighted = weights * grad
        totals = gather_dst(ctx.structure, segment_sum(ctx.structure, weighted))
        return None, torch.addcmul(weighted, weights, totals, value=-1)
