# pyright: basic, reportArgumentType=false, reportOperatorIssue=false, reportIndexIssue=false
# pyright: reportGeneralTypeIssues=false, reportReturnType=false
"""The weighted sum over in-edges, and the dot product along edges."""

from typing import Any

import triton
import triton.language as tl
from torch import Tensor

from ..structure import Structure
from .launch import ceil_div, launch
from .pieces import load_rows, own_tails, piece_of, sorted_edges, tails_of, tile_for


def weighted_sum(
    structure: Structure, x: Tensor, weight: Tensor | None, rows: Tensor | None = None
) -> Tensor:
    """A row of `weight` has a factor for each head, or each column. `rows` gives each edge's row of it."""
    offsets, owners, ends, edges = sorted_edges(structure)
    stride, heads = x.shape[1:].numel(), 1 if weight is None else weight.shape[1:].numel()
    tails = x.new_empty(count, stride) if (count := tails_of(structure.dst)) else None
    out, (step, columns, warps) = x.new_empty(structure.dst.size, *x.shape[1:]), tile_for(stride)
    weight_rows = edges if rows is None else structure.dst.sort(rows)
    inputs = offsets, owners, ends, weight_rows, x.contiguous(), weight, tails
    for result in (out,) if tails is None else (tails, out):
        grid = result.shape[0], ceil_div(stride, columns)
        launch(_sum, grid, *inputs, result, stride, heads, result is tails, step, columns, warps=warps)
    return out


@triton.jit
def _sum(
    offsets: tl.tensor,
    owners: tl.tensor,
    ends: tl.tensor,
    weight_rows: tl.tensor,
    x: tl.tensor,
    weight: tl.tensor,
    tails: tl.tensor,
    out: tl.tensor,
    stride: tl.constexpr,
    heads: tl.constexpr,
    is_tail: tl.constexpr,
    step: tl.constexpr,
    block: tl.constexpr,
) -> None:
    item, node, start, stop = piece_of(offsets, owners, tails, is_tail)
    columns = tl.program_id(1) * block + tl.arange(0, block)
    has_column, sums = columns < stride, tl.zeros((step, block), tl.float32)
    while start < stop:
        places = start + tl.arange(0, step)
        has_edge = places < stop
        values = load_rows(x, tl.load(ends + places, has_edge, 0), has_edge, stride, columns, has_column)
        if weight is not None:
            rows = tl.load(weight_rows + places, has_edge, 0)
            if heads == 1:
                values *= tl.load(weight + rows, has_edge, 0.0)[:, None]
            else:
                values *= load_rows(weight, rows, has_edge, heads, columns // (stride // heads), has_column)
        sums += values
        start += step
    if tails is not None and not is_tail:
        first, last = own_tails(offsets, node)
        while first < last:
            numbers = first + tl.arange(0, step)
            sums += load_rows(tails, numbers, numbers < last, stride, columns, has_column)
            first += step
    tl.store(out + item * stride + columns, tl.sum(sums, axis=0), has_column)


def edge_dot(structure: Structure, x_src: Tensor, x_dst: Tensor, heads: int, out: Tensor) -> None:
    edges, width = structure.num_edges, x_src.shape[1:].numel() // heads
    inputs = structure.src.ids, structure.dst.ids, x_src, x_dst
    step, columns, warps = tile_for(width)
    launch(
        _dot, (ceil_div(edges, step), heads), *inputs, out, edges, heads, width, step, columns, warps=warps
    )


@triton.jit(do_not_specialize=["count"])
def _dot(
    src: tl.tensor,
    dst: tl.tensor,
    x_src: tl.tensor,
    x_dst: tl.tensor,
    out: tl.tensor,
    count: tl.tensor,
    heads: tl.constexpr,
    width: tl.constexpr,
    step: tl.constexpr,
    block: tl.constexpr,
) -> None:
    edges, head = tl.program_id(0).to(tl.int64) * step + tl.arange(0, step), tl.program_id(1)
    has_edge = edges < count
    j, i = tl.load(src + edges, has_edge, 0), tl.load(dst + edges, has_edge, 0)
    dots = head_dots(x_src, j * heads + head, x_dst, i * heads + head, has_edge, width, step, block)
    tl.store(out + edges * heads + head, dots, has_edge)


@triton.jit
def head_dots(
    a: tl.tensor,
    a_rows: tl.tensor,
    b: tl.tensor,
    b_rows: tl.tensor,
    has_row: tl.tensor,
    width: tl.constexpr,
    step: tl.constexpr,
    block: tl.constexpr,
) -> Any:
    products = tl.zeros((step, block), tl.float32)
    for first in tl.static_range(0, width, block):
        columns = first + tl.arange(0, block)
        left = load_rows(a, a_rows, has_row, width, columns, columns < width)
        products += left * load_rows(b, b_rows, has_row, width, columns, columns < width)
    return tl.sum(products, axis=1)
