"""Edges grouped by node, in the form that the other loops walk."""

from typing import Any, NamedTuple

import numpy as np

from .launch import PIECES, serial

# Loops ask for the row of the edge this far ahead, so arrays of edges have as many spare entries.
AHEAD = 16


class Groups(NamedTuple):
    pieces: Any
    """Where each piece of the nodes starts. Pieces have about the same work, also where there are hubs."""
    offsets: Any
    edges: Any
    """The edges' ids, node by node, each node's in their own order."""


@serial
def group(ids: Any, size: int) -> tuple[Any, Any, Any, bool]:
    """The fields of `Groups`, and whether the ids were sorted."""
    offsets, is_sorted = np.zeros(size + 2, np.int64), True
    for edge in range(len(ids)):
        if not 0 <= ids[edge] < size:
            raise IndexError("an edge names a node that the graph does not have")
        offsets[ids[edge] + 2] += 1
        is_sorted &= ids[max(edge - 1, 0)] <= ids[edge]
    pieces, piece = np.empty(PIECES + 1, np.int64), 0
    for node in range(size):
        offsets[node + 2] += offsets[node + 1]
        while piece * (len(ids) + 2 * size) <= PIECES * (offsets[node + 1] + 2 * node):
            pieces[piece] = node
            piece += 1
    for rest in range(piece, PIECES + 1):
        pieces[rest] = size
    edges = np.zeros(len(ids) + AHEAD, np.uint32)
    if is_sorted:
        for edge in range(len(ids)):
            edges[edge] = edge
        return pieces, offsets[1:], edges, is_sorted
    for edge in range(len(ids)):
        edges[offsets[ids[edge] + 1]] = edge
        offsets[ids[edge] + 1] += 1
    return pieces, offsets[:-1], edges, is_sorted


@serial
def other_ends(ids: Any, size: int, edges: Any) -> Any:
    """`ids` in the order of `edges`."""
    ends = np.zeros(len(edges), np.uint32)
    for place in range(len(ids)):
        if not 0 <= ids[edges[place]] < size:
            raise IndexError("an edge names a node that the graph does not have")
        ends[place] = ids[edges[place]]
    return ends


@serial
def one_loop_each(src: Any, dst: Any, size: int) -> Any:
    """Return the sources, destinations and old ids of the edges between two nodes, and then of the loops."""
    found, count = np.empty((3, len(src) + size), np.int64), 0
    first_loops = np.full(size, len(src))
    for edge in range(len(src)):
        if src[edge] != dst[edge]:
            found[0, count], found[1, count], found[2, count] = src[edge], dst[edge], edge
            count += 1
        elif 0 <= dst[edge] < size:
            first_loops[dst[edge]] = min(first_loops[dst[edge]], edge)
        else:
            raise IndexError("an edge names a node that the graph does not have")
    for node in range(size):
        found[0, count], found[1, count], found[2, count] = node, node, first_loops[node]
        count += 1
    return found[0, :count], found[1, :count], found[2, :count]


@serial
def distinct_pairs(first: Any, second: Any, order: Any) -> tuple[Any, Any]:
    """Each edge's number among the distinct pairs, and an edge of each pair. `order` sorts the pairs."""
    numbers, examples, count = np.empty(len(first), np.int64), np.empty(len(first), np.int64), 0
    for edge in order:
        if (
            count == 0
            or first[edge] != first[examples[count - 1]]
            or second[edge] != second[examples[count - 1]]
        ):
            examples[count] = edge
            count += 1
        numbers[edge] = count - 1
    return numbers, examples[:count]
