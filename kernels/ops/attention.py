"""Attention's scores, and their softmax over each destination's in-edges."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..cpu import attention
from ..cpu.launch import PIECES
from ..structure import Structure, require_rows, walk
from .first_order import Operation
from .segments import gather_dst, gather_src, segment_sum


def edge_softmax(structure: Structure, scores: Tensor) -> Tensor:
    """The softmax of `scores`, (edges, ...), over each destination's in-edges."""
    return _Softmax(structure, 1.0, 1.0)(None, None, scores)


def additive_softmax(
    structure: Structure,
    src: Tensor | None,
    dst: Tensor | None,
    edge: Tensor | None,
    slope: float,
    temperature: float,
) -> Tensor:
    """`edge_softmax` of LeakyReLU(src[j] + dst[i] + edge[e]) / temperature, for terms of one shape.

    Without the nodes' terms, the slope and the temperature must be 1.
    """
    return _Softmax(structure, slope, temperature)(src, dst, edge)


def head_dot(x: Tensor, vectors: Tensor) -> Tensor:
    """out[i, k] = x[i, k] · vectors[k] for each head k."""
    return _HeadDot()(x, vectors)


def leaky_dot(structure: Structure, x_src: Tensor, x_dst: Tensor, vectors: Tensor, slope: float) -> Tensor:
    """out[e, k] = vectors[k] · LeakyReLU(x_src[j, k] + x_dst[i, k]) for each edge e = j → i and head k."""
    return _LeakyDot(structure, slope)(x_src, x_dst, vectors)


@dataclass
class _Softmax(Operation):
    structure: Structure
    slope: float
    temperature: float

    def plain(self, *inputs: Any) -> Tensor:
        (src, dst, scores), structure = inputs, self.structure
        if src is not None:
            z = gather_src(structure, src) + gather_dst(structure, dst)
            scores = F.leaky_relu(z if scores is None else z + scores, self.slope) / self.temperature
        if structure.num_edges == 0:
            return scores
        ends = structure.dst
        maxima = torch.segment_reduce(ends.sort(scores.detach()), "max", offsets=ends.offsets(), unsafe=True)
        weights = (scores - gather_dst(structure, maxima)).exp()
        return weights / gather_dst(structure, segment_sum(structure, weights))

    def _terms(self, src: Any, dst: Any, own: Any) -> tuple[Any, ...]:
        slopes = np.float32(1 / self.temperature), np.float32(self.slope / self.temperature)
        return *walk(self.structure), src, dst, own, *slopes, (own if src is None else src).shape[1:].numel()

    def forward(self, *inputs: Any) -> tuple[Tensor, tuple[Tensor, ...]]:
        structure, shape = self.structure, next(each for each in inputs if each is not None).shape[1:]
        for values, count in zip(
            inputs, (structure.src.size, structure.dst.size, structure.num_edges), strict=True
        ):
            require_rows(values, count, shape)
        weights = torch.empty(structure.num_edges, *shape, dtype=torch.float32)
        attention.shifted_scores(*self._terms(*inputs), weights)
        attention.normalize(*structure.dst.groups(), shape.numel(), weights.exp_())
        return weights, (weights,)

    def backward(self, grad: Tensor, *inputs_and_kept: Any) -> tuple[Tensor | None, ...]:
        src, dst, own, weights = inputs_and_kept
        grad_own = torch.empty_like(weights)
        grad_dst = weights.new_empty(self.structure.dst.size, *weights.shape[1:])
        attention.score_gradients(*self._terms(src, dst, own), weights, grad, grad_own, grad_dst)
        if src is None:
            return None, None, grad_own
        return segment_sum(self.structure.reverse(), grad_own), grad_dst, None if own is None else grad_own


@dataclass
class _LeakyDot(Operation):
    structure: Structure
    slope: float

    def plain(self, *inputs: Any) -> Tensor:
        x_src, x_dst, vectors = inputs
        pairs = gather_src(self.structure, x_src) + gather_dst(self.structure, x_dst)
        return (F.leaky_relu(pairs, self.slope) * vectors).sum(dim=2)

    def forward(self, *inputs: Any) -> tuple[Tensor, tuple[()]]:
        (x_src, x_dst, vectors), structure = inputs, self.structure
        require_rows(x_src, structure.src.size, vectors.shape)
        require_rows(x_dst, structure.dst.size, vectors.shape)
        scores = x_src.new_empty(structure.num_edges, len(vectors))
        attention.leaky_dot(
            *walk(structure), x_src, x_dst, vectors, np.float32(self.slope), *vectors.shape, scores
        )
        return scores, ()

    def backward(self, grad: Tensor, *inputs_and_kept: Any) -> tuple[Tensor | None, ...]:
        (x_src, x_dst, vectors), slope = inputs_and_kept, np.float32(self.slope)
        of_src, of_dst = x_src.new_empty(x_src.shape), x_dst.new_empty(x_dst.shape)
        attention.leaky_slopes(*walk(self.structure), x_src, x_dst, grad, slope, *vectors.shape, of_dst)
        attention.leaky_slopes(
            *walk(self.structure.reverse()), x_dst, x_src, grad, slope, *vectors.shape, of_src
        )
        # LeakyReLU(z) is its derivative times z, and z is the two nodes' sum.
        grad_vectors = (of_src * x_src).sum(dim=0) + (of_dst * x_dst).sum(dim=0)
        return of_src.mul_(vectors), of_dst.mul_(vectors), grad_vectors


class _HeadDot(Operation):
    def plain(self, *inputs: Any) -> Tensor:
        x, vectors = inputs
        return (x * vectors).sum(dim=2)

    def forward(self, *inputs: Any) -> tuple[Tensor, tuple[()]]:
        x, vectors = inputs
        require_rows(x, len(x), vectors.shape)
        attention.head_dot(x, vectors, *vectors.shape, out := x.new_empty(x.shape[:2]))
        return out, ()

    def backward(self, grad: Tensor, *inputs_and_kept: Any) -> tuple[Tensor | None, ...]:
        x, vectors = inputs_and_kept
        grad_x, sums = x.new_empty(x.shape), x.new_zeros(PIECES, *vectors.shape)
        attention.head_dot_gradients(x, vectors, grad, *vectors.shape, grad_x, sums)
        return grad_x, sums.sum(dim=0)
