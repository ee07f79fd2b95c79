# pyright: basic, reportArgumentType=false, reportOperatorIssue=false, reportIndexIssue=false
# pyright: reportGeneralTypeIssues=false, reportReturnType=false
"""Cutting a graph into pieces of bounded work, whatever its hubs, without asking the device for a count.

The edges, sorted by node, are cut at each node's start and at every multiple of PIECE. A node's first piece
is its head. Its others are tails, and tail k starts at edge k · PIECE. One launch reduces the tails, and a
second the heads with their tails' results. Nothing is atomic, so sums have a fixed order.
"""

from typing import Any, NamedTuple

import triton
import triton.language as tl
from torch import Tensor

from ..structure import FEW, Endpoints, OneEach, Structure, prepared
from .launch import ceil_div

PIECE = tl.constexpr(64)
MOST_COLUMNS = 128


class Tile(NamedTuple):
    """What a program takes at a time."""

    step: int
    """Edges, or tails."""
    columns: int
    warps: int


def tile_for(width: int) -> Tile:
    columns = min(1 << (width - 1).bit_length(), MOST_COLUMNS)
    return Tile(16 if columns <= 64 else 8, columns, 1)


def tails_of(ends: Endpoints) -> int:
    """A small graph is left uncut, which spares it a launch."""
    return 0 if len(ends.ids) <= FEW or isinstance(ends, OneEach) else ceil_div(len(ends.ids), PIECE.value)


@prepared
def sorted_edges(structure: Structure) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Each destination's offset; and in their order the edges' destinations, sources and ids."""
    ids, order, offsets = structure.dst.sorted()
    return offsets, ids, structure.dst.sort(structure.src.ids), order


@triton.jit
def piece_of(offsets: tl.tensor, owners: tl.tensor, tails: tl.tensor, is_tail: tl.constexpr) -> Any:
    """This program's number, its node, and the range of its edges."""
    item = tl.program_id(0).to(tl.int64)
    if is_tail:
        node, start = tl.load(owners + item * PIECE), item * PIECE
        # A piece that starts with its node is a head.
        stop = tl.where(tl.load(offsets + node) == start, start, tl.load(offsets + node + 1))
    else:
        node, start, stop = item, tl.load(offsets + item), tl.load(offsets + item + 1)
    if tails is not None:
        stop = tl.minimum(stop, (start // PIECE + 1) * PIECE)
    return item, node, start, stop


@triton.jit
def own_tails(offsets: tl.tensor, node: tl.tensor) -> Any:
    return tl.load(offsets + node) // PIECE + 1, (tl.load(offsets + node + 1) + PIECE - 1) // PIECE


@triton.jit
def load_rows(
    x: tl.tensor,
    rows: tl.tensor,
    has_row: tl.tensor,
    stride: tl.tensor,
    columns: tl.tensor,
    has_column: tl.tensor,
) -> Any:
    places = rows.to(tl.int64)[:, None] * stride + columns[None, :]
    return tl.load(x + places, has_row[:, None] & has_column[None, :], 0.0)
