# pyright: basic, reportArgumentType=false, reportOperatorIssue=false, reportIndexIssue=false
# pyright: reportGeneralTypeIssues=false, reportReturnType=false
"""Each relation's rows times its block-diagonal map, for all relations in one launch."""

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

from ..ranges import Groups
from ..structure import prepared
from .launch import ceil_div, launch
from .pieces import load_rows

TILE = tl.constexpr(32)


@prepared
def _tables(groups: Groups) -> tuple[Tensor, Tensor]:
    """For each tile of rows: its group, its start and its group's end. And where each group starts."""
    counts = np.array(groups.counts)
    stops, tiles = counts.cumsum(), -(-counts // TILE.value)
    group = np.repeat(np.arange(len(counts)), tiles)
    within = np.arange(len(group)) - (tiles.cumsum() - tiles)[group]
    table = np.stack([group, (stops - counts)[group] + within * TILE.value, stops[group]], axis=1)
    return torch.from_numpy(table).to(groups.device), torch.from_numpy(np.r_[0, stops]).to(groups.device)


def grouped_product(rows: Tensor, maps: Tensor, groups: Groups) -> Tensor:
    (_, blocks, inputs, outputs), table = maps.shape, _tables(groups)[0]
    out = rows.new_empty(len(rows), blocks * outputs)
    grid = (len(table), blocks, ceil_div(outputs, TILE.value))
    launch(_product, grid, rows, maps, table, out, blocks, inputs, outputs)
    return out


def map_gradients(rows: Tensor, grad: Tensor, groups: Groups, out: Tensor) -> None:
    relations, blocks, inputs, outputs = out.shape
    grid = relations * blocks, ceil_div(inputs, TILE.value), ceil_div(outputs, TILE.value)
    launch(_map_gradients, grid, rows, grad, _tables(groups)[1], out, blocks, inputs, outputs)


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
