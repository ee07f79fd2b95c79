"""Sums over each node's edges, and products along them. `ends` are the other nodes, in `edges`' order."""

from typing import Any

import numpy as np

from .lanes import LANES, load, multiply_add, prefetch, repeat, store, total
from .launch import PIECES, inner, parallel, prange, serial
from .sorting import AHEAD

LINE = 16


@inner
def _fetch_row(x: Any, start: int, width: int) -> None:
    for column in range(0, width, LINE):
        prefetch(x, start + column)


@parallel
def weighted_sum(
    pieces: Any, offsets: Any, edges: Any, ends: Any, weight: Any, x: Any, heads: int, width: int, out: Any
) -> None:
    """`width` is a head's. Columns go in blocks that stay in registers over all of a node's edges."""
    stride, is_shuffled = heads * width, len(edges) > 0
    for piece in prange(PIECES):
        for node in range(pieces[piece], pieces[piece + 1]):
            start, stop = np.uint64(offsets[node]), np.uint64(offsets[node + 1])
            for head in range(heads):
                column, last, scale = head * width, (head + 1) * width, repeat(1.0)
                while column < last:
                    a = b = c = d = repeat(0.0)
                    left, at = last - column, node * stride + column
                    if left >= 4 * LANES:
                        for place in range(start, stop):
                            _fetch_row(x, ends[place + np.uint64(AHEAD)] * stride + column, 4 * LANES)
                            if is_shuffled:
                                prefetch(weight, edges[place + np.uint64(AHEAD)] * heads)
                                scale = repeat(weight[np.uint64(edges[place] * heads + head)])
                            elif len(weight):
                                scale = repeat(weight[np.uint64(np.int64(place) * heads + head)])
                            row = ends[place] * stride + column
                            a = multiply_add(scale, load(x, row), a)
                            b = multiply_add(scale, load(x, row + LANES), b)
                            c = multiply_add(scale, load(x, row + 2 * LANES), c)
                            d = multiply_add(scale, load(x, row + 3 * LANES), d)
                        store(out, at + 2 * LANES, c, left)
                        store(out, at + 3 * LANES, d, left)
                        column += 4 * LANES
                    else:
                        for place in range(start, stop):
                            prefetch(x, ends[place + np.uint64(AHEAD)] * stride + column)
                            if is_shuffled:
                                prefetch(weight, edges[place + np.uint64(AHEAD)] * heads)
                                scale = repeat(weight[np.uint64(edges[place] * heads + head)])
                            elif len(weight):
                                scale = repeat(weight[np.uint64(np.int64(place) * heads + head)])
                            row = ends[place] * stride + column
                            a = multiply_add(scale, load(x, row, left), a)
                            if left > LANES:
                                b = multiply_add(scale, load(x, row + LANES, left - LANES), b)
                        column += 2 * LANES
                    store(out, at, a, left)
                    if left > LANES:
                        store(out, at + LANES, b, left - LANES)


@serial
def scattered_sum(src: Any, dst: Any, weight: Any, x: Any, width: int, out: Any) -> None:
    """Add to `out` what `weighted_sum` gives for one head, to the bit, without sorting the edges."""
    scale, sources, destinations = repeat(1.0), len(x) // width, len(out) // width
    for edge in range(len(src)):
        if not (0 <= src[edge] < sources and 0 <= dst[edge] < destinations):
            raise IndexError("an edge names a node that the graph does not have")
        if len(weight):
            scale = repeat(weight[edge])
        for column in range(0, width, LANES):
            left, row, at = width - column, src[edge] * width + column, dst[edge] * width + column
            store(out, at, multiply_add(scale, load(x, row, left), load(out, at, left)), left)


@parallel
def edge_dot(
    pieces: Any, offsets: Any, edges: Any, ends: Any, x: Any, own: Any, heads: int, width: int, out: Any
) -> None:
    stride = heads * width
    for piece in prange(PIECES):
        for node in range(pieces[piece], pieces[piece + 1]):
            for place in range(offsets[node], offsets[node + 1]):
                _fetch_row(x, ends[np.uint64(place + AHEAD // 2)] * stride, stride)
                row, at = ends[np.uint64(place)] * stride, edges[np.uint64(place)] * heads
                for head in range(heads):
                    dot, column, last = repeat(0.0), head * width, (head + 1) * width
                    while column + LANES <= last:
                        dot = multiply_add(load(x, row + column), load(own, node * stride + column), dot)
                        column += LANES
                    if column < last:
                        left = last - column
                        dot = multiply_add(
                            load(x, row + column, left), load(own, node * stride + column, left), dot
                        )
                    out[np.uint64(at + head)] = total(dot)


@parallel
def product_sum(
    pieces: Any, offsets: Any, x_ends: Any, y_ends: Any, x: Any, y: Any, width: int, out: Any
) -> None:
    for piece in prange(PIECES):
        for node in range(pieces[piece], pieces[piece + 1]):
            start, stop = np.uint64(offsets[node]), np.uint64(offsets[node + 1])
            whole = width - width % (4 * LANES)
            for column in range(0, whole, 4 * LANES):
                a = b = c = d = repeat(0.0)
                for place in range(start, stop):
                    _fetch_row(x, x_ends[place + np.uint64(AHEAD)] * width + column, 4 * LANES)
                    _fetch_row(y, y_ends[place + np.uint64(AHEAD)] * width + column, 4 * LANES)
                    i, j = x_ends[place] * width + column, y_ends[place] * width + column
                    a = multiply_add(load(x, i), load(y, j), a)
                    b = multiply_add(load(x, i + LANES), load(y, j + LANES), b)
                    c = multiply_add(load(x, i + 2 * LANES), load(y, j + 2 * LANES), c)
                    d = multiply_add(load(x, i + 3 * LANES), load(y, j + 3 * LANES), d)
                store(out, node * width + column, a, LANES)
                store(out, node * width + column + LANES, b, LANES)
                store(out, node * width + column + 2 * LANES, c, LANES)
                store(out, node * width + column + 3 * LANES, d, LANES)
            for column in range(whole, width, 2 * LANES):
                a, b, left = repeat(0.0), repeat(0.0), width - column
                for place in range(start, stop):
                    prefetch(x, x_ends[place + np.uint64(AHEAD)] * width + column)
                    prefetch(y, y_ends[place + np.uint64(AHEAD)] * width + column)
                    i, j = x_ends[place] * width + column, y_ends[place] * width + column
                    a = multiply_add(load(x, i, left), load(y, j, left), a)
                    b = multiply_add(load(x, i + LANES, left - LANES), load(y, j + LANES, left - LANES), b)
                store(out, node * width + column, a, left)
                if left > LANES:
                    store(out, node * width + column + LANES, b, left - LANES)


@parallel
def winners(pieces: Any, offsets: Any, ends: Any, x: Any, width: int, maxima: Any, out: Any) -> None:
    """For each node and column, the maximum and the first neighbour that has it; else 0 and −1."""
    for piece in prange(PIECES):
        for node in range(pieces[piece], pieces[piece + 1]):
            best, chosen = maxima[node * width : (node + 1) * width], out[node * width : (node + 1) * width]
            for column in range(width):
                best[column], chosen[column] = 0, -1
            for place in range(offsets[node], offsets[node + 1]):
                _fetch_row(x, ends[place + AHEAD // 2] * width, width)
                row, end = x[ends[place] * width :], np.int32(ends[place])
                for column in range(width):
                    value = row[column]
                    wins = (value > best[column]) | (value != value) | (chosen[column] < 0)
                    best[column] = value if wins else best[column]
                    chosen[column] = end if wins else chosen[column]


@parallel
def to_winners(chosen: Any, grad: Any, width: int, out: Any) -> None:
    """Each thread has columns of its own."""
    for block in prange((width + LINE - 1) // LINE):
        for node in range(len(chosen) // width):
            for column in range(block * LINE, min((block + 1) * LINE, width)):
                if chosen[node * width + column] >= 0:
                    out[chosen[node * width + column] * width + column] += grad[node * width + column]
