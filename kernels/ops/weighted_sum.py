"""The weighted sum over in-edges and the dot product along edges.

Each one's gradient is written in terms of the two, so both have derivatives of every order.
"""

from typing import Any

import torch
from torch import Tensor

from ..cpu import sums
from ..cpu.launch import is_compiled_for
from ..gpu import is_triton_for
from ..structure import OneEach, Structure, is_constant, require_rows, take_rows, walk
from ..switch import is_plain_torch
from .bags import bag_sum

# Elements that the dot product gathers at a time: few enough to stay in the processor's cache.
DOT_CHUNK = 2**18
GPU_DOT_CHUNK = 2**25
# Up to so many products, sorting the edges pays only from a second sum on. A batch's pooling has just one.
SCATTERED = 2**20


def weighted_sum(structure: Structure, x: Tensor, weight: Tensor | None = None) -> Tensor:
    """out[i] = Σ weight[e] · x[j] over the edges e = j → i, with no tensor of edges × features.

    `x` is (sources, ...). `weight` is (edges,), or (edges, heads) for an `x` of (sources, heads, ...).
    """
    if weight is not None and weight.dtype != x.dtype:
        weight = weight.to(x.dtype)
    if is_plain_torch():
        messages = x.index_select(0, structure.src.ids)
        if weight is not None:
            messages = messages * weight.view(*weight.shape, *[1] * (x.dim() - weight.dim()))
        return x.new_zeros(structure.dst.size, *x.shape[1:]).index_add(0, structure.dst.ids, messages)
    if torch.is_grad_enabled() and (x.requires_grad or (weight is not None and weight.requires_grad)):
        return _WeightedSum.apply(structure, x, weight)  # pyright: ignore[reportReturnType]
    return _weighted_sum(structure, x, weight)


def edge_dot(structure: Structure, x_src: Tensor, x_dst: Tensor, heads: int | None = None) -> Tensor:
    """out[e] = x_src[j] · x_dst[i] for the edge e = j → i; with `heads`, (edges, heads) of such products."""
    if is_plain_torch():
        products = x_src.index_select(0, structure.src.ids) * x_dst.index_select(0, structure.dst.ids)
        products = products.flatten(1)
        return (products.unflatten(1, (heads, -1)) if heads else products).sum(dim=-1)
    return _EdgeDot.apply(structure, x_src, x_dst, heads)  # pyright: ignore[reportReturnType]


def _weighted_sum(structure: Structure, x: Tensor, weight: Tensor | None) -> Tensor:
    shape, heads = (structure.dst.size, *x.shape[1:]), 1 if weight is None else weight.shape[1:].numel()
    require_rows(x, structure.src.size, shape[1:])
    require_rows(
        weight,
        structure.num_edges,
        () if weight is None or weight.dim() == 1 else shape[1:2] if heads > 1 else (1,),
    )
    if structure.num_edges == 0:
        return x.new_zeros(shape)
    if is_compiled_for(x, weight):
        width = x.shape[1:].numel()
        if heads == 1 and 0 < structure.num_edges * width <= SCATTERED and _is_first_sum(structure):
            out = x.new_zeros(shape)
            sums.scattered_sum(structure.src.ids.long(), structure.dst.ids.long(), weight, x, width, out)
            return out
        out = x.new_empty(shape)
        sums.weighted_sum(*_walk_with(structure, weight), x, heads, width // heads, out)
        return out
    if weight is None and isinstance(structure.dst, OneEach):
        return take_rows(x.detach(), structure.src.ids).detach()
    if is_triton_for(x, weight):
        from ..gpu import sums as on_gpu

        return on_gpu.weighted_sum(structure, x, weight)
    # No longer a view, so that callers may change the result in place.
    return bag_sum(structure, x, weight, heads).view(shape).detach()


def _is_first_sum(structure: Structure) -> bool:
    is_first = _is_first_sum not in structure.memo
    structure.memo[_is_first_sum] = True
    return is_first


def _walk_with(structure: Structure, weight: Tensor | None) -> tuple[Any, ...]:
    """A constant weight is sorted once, and then read in one sweep. The loop takes no `edges` for that."""
    pieces, offsets, edges, ends = walk(structure)
    if weight is None or structure.dst.is_sorted():
        return pieces, offsets, edges[:0], ends, weight
    if not is_constant(weight):
        return pieces, offsets, edges, ends, weight
    known = structure.memo.setdefault(_walk_with, {})
    if id(weight) not in known:
        known[id(weight)] = weight, weight.numpy()[edges[: len(weight)]].ravel()
    return pieces, offsets, edges[:0], ends, known[id(weight)][1]


class _WeightedSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, structure: Structure, x: Tensor, weight: Tensor | None) -> Tensor:
        ctx.structure = structure
        ctx.save_for_backward(x if ctx.needs_input_grad[2] else None, weight)
        return _weighted_sum(structure, x, weight)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        (grad,), (x, weight) = grads, ctx.saved_tensors
        _, needs_x, needs_weight = ctx.needs_input_grad
        return (
            None,
            weighted_sum(ctx.structure.reverse(), grad, weight) if needs_x else None,
            edge_dot(ctx.structure, x, grad, *weight.shape[1:]) if needs_weight else None,
        )


class _EdgeDot(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, structure: Structure, x_src: Tensor, x_dst: Tensor, heads: int | None) -> Tensor:
        ctx.structure = structure
        ctx.save_for_backward(x_src, x_dst)
        dots = x_src.new_empty((structure.num_edges, heads) if heads else structure.num_edges)
        x_src, x_dst, width = x_src.contiguous(), x_dst.contiguous(), x_src.shape[1:].numel()
        require_rows(x_src, structure.src.size, x_dst.shape[1:])
        require_rows(x_dst, structure.dst.size, x_src.shape[1:])
        if is_compiled_for(x_src, x_dst):
            sums.edge_dot(*walk(structure), x_src, x_dst, heads or 1, width // (heads or 1), dots)
            return dots
        if is_triton_for(x_src, x_dst):
            from ..gpu import sums as on_gpu

            on_gpu.edge_dot(structure, x_src, x_dst, heads or 1, dots)
            return dots
        step = max(1, (DOT_CHUNK if dots.is_cpu else GPU_DOT_CHUNK) // width)
        for start in range(0, structure.num_edges, step):
            chunk = slice(start, start + step)
            products = take_rows(x_src, structure.src.ids[chunk])
            products *= take_rows(x_dst, structure.dst.ids[chunk])
            torch.sum(products.view(-1, width // (heads or 1)), dim=1, out=dots[chunk].view(-1))
        return dots

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        (grad,), (x_src, x_dst) = grads, ctx.saved_tensors
        _, needs_src, needs_dst, _ = ctx.needs_input_grad
        return (
            None,
            weighted_sum(ctx.structure.reverse(), x_dst, grad) if needs_src else None,
            weighted_sum(ctx.structure, x_src, grad) if needs_dst else None,
            None,
        )
