# pyright: basic, reportArgumentType=false, reportOperatorIssue=false, reportIndexIssue=false
# pyright: reportGeneralTypeIssues=false, reportReturnType=false
"""Attention's score, softmax and sum in one pass over the edges.

A piece gives its weighted mean and the logarithm of its weights' total. To its node's head, a tail is then
one more edge, with that mean as its value and that logarithm as its score.
"""

from typing import Any

import triton
import triton.language as tl
from torch import Tensor

from ..structure import Structure
from .launch import ceil_div, launch
from .pieces import load_rows, own_tails, piece_of, sorted_edges, tails_of, tile_for
from .sums import head_dots

# Finite, so that a first score of −∞ makes no NaN.
LOWEST = tl.constexpr(-1e30)


def forward(structure: Structure, x: Tensor, terms: tuple[Any, ...]) -> tuple[Tensor, Tensor]:
    """The sums, and each node's logarithms. `terms` are src, dst, own, kept, and the two slopes."""
    (_, heads, width), (step, columns, warps) = x.shape, tile_for(x.shape[2])
    counts = tails_of(structure.dst), structure.dst.size
    tails, results = ((x.new_empty(count, heads, width), x.new_empty(count, heads)) for count in counts)
    inputs = *sorted_edges(structure), x.contiguous(), *terms, *(tails if counts[0] else (None, None))
    for count, each in zip(counts, (tails, results), strict=True):
        grid = count, heads, ceil_div(width, columns)
        launch(_attend, grid, *inputs, *each, heads, width, each is tails, step, columns, warps=warps)
    return results


def backward(
    structure: Structure, x: Tensor, terms: tuple[Any, ...], grad: Tensor, out: Tensor, logs: Tensor
) -> tuple[Tensor, Tensor]:
    """For each edge and head: the weight after dropout, and the gradient of the sum of the score's terms."""
    (_, heads, width), edges = x.shape, structure.num_edges
    weights, slopes = x.new_empty(edges, heads), x.new_empty(edges, heads)
    inputs = structure.src.ids, structure.dst.ids, x, *terms, grad, (grad * out).sum(dim=2), logs
    step, columns, warps = tile_for(width)
    grid = ceil_div(edges, step), heads
    launch(_gradients, grid, *inputs, weights, slopes, edges, heads, width, step, columns, warps=warps)
    return weights, slopes


@triton.jit
def _summed_terms(
    src: tl.tensor,
    j: tl.tensor,
    dst: tl.tensor,
    i: tl.tensor,
    own: tl.tensor,
    edges: tl.tensor,
    has_edge: tl.tensor,
) -> Any:
    z = tl.zeros(has_edge.shape, tl.float32)
    if src is not None:
        z += tl.load(src + j, has_edge, 0.0) + tl.load(dst + i, has_edge, 0.0)
    if own is not None:
        z += tl.load(own + edges, has_edge, 0.0)
    return z


@triton.jit
def _absorb(top: tl.tensor, total: tl.tensor, sums: tl.tensor, scores: tl.tensor, values: tl.tensor) -> Any:
    """`total` and `sums` are in units of exp(top)."""
    new_top = tl.maximum(top, tl.max(scores, axis=0))
    weights, shrink = tl.exp(scores - new_top), tl.exp(top - new_top)
    return new_top, total * shrink + tl.sum(weights, axis=0), sums * shrink + weights[:, None] * values


@triton.jit
def _attend(
    offsets: tl.tensor,
    owners: tl.tensor,
    ends: tl.tensor,
    edge_ids: tl.tensor,
    x: tl.tensor,
    src: tl.tensor,
    dst: tl.tensor,
    own: tl.tensor,
    kept: tl.tensor,
    positive: tl.tensor,
    negative: tl.tensor,
    tails: tl.tensor,
    tail_logs: tl.tensor,
    out: tl.tensor,
    logs: tl.tensor,
    heads: tl.constexpr,
    width: tl.constexpr,
    is_tail: tl.constexpr,
    step: tl.constexpr,
    block: tl.constexpr,
) -> None:
    item, node, start, stop = piece_of(offsets, owners, tails, is_tail)
    head, columns = tl.program_id(1), tl.program_id(2) * block + tl.arange(0, block)
    has_column, i = columns < width, tl.zeros((step,), tl.int64) + node * heads + head
    top, total = tl.full((), LOWEST, tl.float32), tl.zeros((), tl.float32)
    sums = tl.zeros((step, block), tl.float32)
    while start < stop:
        places = start + tl.arange(0, step)
        has_edge = places < stop
        j = tl.load(ends + places, has_edge, 0).to(tl.int64) * heads + head
        edges = tl.load(edge_ids + places, has_edge, 0).to(tl.int64) * heads + head
        z = _summed_terms(src, j, dst, i, own, edges, has_edge)
        scores = tl.where(has_edge, z * tl.where(z > 0, positive, negative), float("-inf"))
        values = load_rows(x, j, has_edge, width, columns, has_column)
        if kept is not None:
            values *= tl.load(kept + edges, has_edge, 0.0)[:, None]
        top, total, sums = _absorb(top, total, sums, scores, values)
        start += step
    if tails is not None and not is_tail:
        first, last = own_tails(offsets, node)
        while first < last:
            numbers = first + tl.arange(0, step)
            rows, has_tail = numbers * heads + head, numbers < last
            means = load_rows(tails, rows, has_tail, width, columns, has_column)
            top, total, sums = _absorb(
                top, total, sums, tl.load(tail_logs + rows, has_tail, LOWEST * 2), means
            )
            first += step
    total = tl.where(total == 0, 1.0, total)
    tl.store(out + (item * heads + head) * width + columns, tl.sum(sums, axis=0) / total, has_column)
    tl.store(logs + item * heads + head, top + tl.log(total))


@triton.jit(do_not_specialize=["count"])
def _gradients(
    sources: tl.tensor,
    destinations: tl.tensor,
    x: tl.tensor,
    src: tl.tensor,
    dst: tl.tensor,
    own: tl.tensor,
    kept: tl.tensor,
    positive: tl.tensor,
    negative: tl.tensor,
    grad: tl.tensor,
    mean_dots: tl.tensor,
    logs: tl.tensor,
    weights: tl.tensor,
    slopes: tl.tensor,
    count: tl.tensor,
    heads: tl.constexpr,
    width: tl.constexpr,
    step: tl.constexpr,
    block: tl.constexpr,
) -> None:
    places, head = tl.program_id(0).to(tl.int64) * step + tl.arange(0, step), tl.program_id(1)
    has_edge, edges = places < count, places * heads + head
    j = tl.load(sources + places, has_edge, 0) * heads + head
    i = tl.load(destinations + places, has_edge, 0) * heads + head
    z = _summed_terms(src, j, dst, i, own, edges, has_edge)
    slope = tl.where(z > 0, positive, negative)
    alpha = tl.exp(z * slope - tl.load(logs + i, has_edge, 0.0))
    weight = alpha
    if kept is not None:
        weight *= tl.load(kept + edges, has_edge, 0.0)
    dots = head_dots(x, j, grad, i, has_edge, width, step, block)
    tl.store(weights + edges, weight, has_edge)
    tl.store(
        slopes + edges, (weight * dots - alpha * tl.load(mean_dots + i, has_edge, 0.0)) * slope, has_edge
    )
