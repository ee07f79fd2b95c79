# pyright: basic, reportArgumentType=false, reportOperatorIssue=false, reportIndexIssue=false
# pyright: reportGeneralTypeIssues=false, reportReturnType=false
"""Each relation's rows times its block-diagonal map, for all relations in one launch."""

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

from .pieces import launch, load_rows

TILE = tl.constexpr(32)


def grouped_product(rows: Tensor, maps: Tensor, counts: list[int]) -> Tensor:
    _, blocks, inputs, outputs = maps.shape
    stops, tiles = np.cumsum(counts), -(-np.array(counts) // TILE.value)
    relation = np.repeat(np.arange(len(counts)), tiles)
    starts = (stops - counts)[relation] + (
        np.arange(len(relation)) - (tiles.cumsum() - tiles)[relation]
    ) * TILE.value
    table = torch.from_numpy(np.stack([relation, starts, stops[relation]], axis=1)).to(rows.device)
    out = rows.new_empty(len(rows), blocks * outputs)
    grid = (len(table), blocks, triton.cdiv(outputs, TILE.value))
    launch(_product, grid, rows, maps, table, out, blocks, inputs, outputs)
    return out


def map_gradients(rows: Tensor, grad: Tensor, counts: list[int], out: Tensor) -> None:
    relations, blocks, inputs, outputs = out.shape
    offsets = torch.tensor([0, *np.cumsum(counts)], device=rows.device)
    grid = relations * blocks, triton.cdiv(inputs, TILE.value), triton.cdiv(outputs, TILE.value)
    launch(_map_gradients, grid, rows, grad, offsets, out, blocks, inputs, outputs)


@triton.jit
def _store_rows(
    out: tl.tensor,
    rows: tl.tensor,
    has_row: tl.tensor,
    width: tl.tensor,
    columns: tl.tensor,
    values: tl.tensor,
) -> None:
    tl.store(
        out + rows[:, None] * width + columns[None, :], values, has_row[:, None] & (columns < width)[None, :]
    )


@triton.jit
def _product(
    x: tl.tensor,
    maps: tl.tensor,
    table: tl.tensor,
    out: tl.tensor,
    blocks: tl.constexpr,
    inputs: tl.constexpr,
    outputs: tl.constexpr,
) -> None:
    tile, block = table + 3 * tl.program_id(0), tl.program_id(1)
    rows, columns = tl.load(tile + 1) + tl.arange(0, TILE), tl.program_id(2) * TILE + tl.arange(0, TILE)
    has_row, matrix = rows < tl.load(tile + 2), (tl.load(tile) * blocks + block) * inputs
    sums = tl.zeros((TILE, TILE), tl.float32)
    for first in range(0, inputs, TILE):
        inner = first + tl.arange(0, TILE)
        left = load_rows(x, rows * blocks + block, has_row, inputs, inner, inner < inputs)
        right = load_rows(maps, matrix + inner, inner < inputs, outputs, columns, columns < outputs)
        sums = tl.dot(left, right, sums, input_precision="ieee")
    _store_rows(out, rows * blocks + block, has_row, outputs, columns, sums)


@triton.jit
def _map_gradients(
    x: tl.tensor,
    grad: tl.tensor,
    offsets: tl.tensor,
    out: tl.tensor,
    blocks: tl.constexpr,
    inputs: tl.constexpr,
    outputs: tl.constexpr,
) -> None:
    matrix = tl.program_id(0).to(tl.int64)
    start, stop = tl.load(offsets + matrix // blocks), tl.load(offsets + matrix // blocks + 1)
    inner = tl.program_id(1) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(2) * TILE + tl.arange(0, TILE)
    sums = tl.zeros((TILE, TILE), tl.float32)
    while start < stop:
        places = start + tl.arange(0, TILE)
        rows, has_row = places * blocks + matrix % blocks, places < stop
        left = load_rows(x, rows, has_row, inputs, inner, inner < inputs)
        right = load_rows(grad, rows, has_row, outputs, columns, columns < outputs)
        sums = tl.dot(tl.trans(left), right, sums, input_precision="ieee")
        start += TILE
    _store_rows(out, matrix * inputs + inner, inner < inputs, outputs, columns, sums)
