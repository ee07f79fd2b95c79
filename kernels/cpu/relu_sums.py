"""Σ weight · ReLU(x[j] + e) over each node's edges. With `kinds`, `e` has a row for each kind of edge."""

from typing import Any

import numpy as np

from .lanes import LANES, add, if_positive, load, multiply_add, repeat, store, total
from .launch import PIECES, inner, parallel, prange, serial

# Fewer pieces than elsewhere, as each has a gradient for every kind.
PARTS = 16
MOST_KINDS = 64


@serial
def distinct_rows(values: Any, count: int, width: int) -> tuple[Any, Any]:
    """Return each row's kind and the first row of each kind, or no kinds if there are too many."""
    kinds = np.empty(count, np.int64)
    firsts = np.empty(MOST_KINDS, np.int64)
    found = 0
    for row in range(count):
        kind = 0
        while kind < found and _differ(values, row * width, firsts[kind] * width, width):
            kind += 1
        if kind == MOST_KINDS:
            return kinds[:0], firsts[:0]
        if kind == found:
            firsts[kind] = row
            found += 1
        kinds[row] = kind
    return kinds, firsts[:found]


@inner
def _differ(values: Any, one: int, other: int, width: int) -> bool:
    distance = zero = repeat(0.0)
    for column in range(0, width, LANES):
        left = width - column
        gap = multiply_add(repeat(-1.0), load(values, one + column, left), load(values, other + column, left))
        distance = add(distance, if_positive(gap, gap, multiply_add(repeat(-1.0), gap, zero)))
    return total(distance) != 0


@parallel
def forward(
    pieces: Any,
    offsets: Any,
    edges: Any,
    ends: Any,
    kinds: Any,
    x: Any,
    e: Any,
    weight: Any,
    width: int,
    out: Any,
) -> None:
    for piece in prange(PIECES):
        zero = repeat(0.0)
        for node in range(pieces[piece], pieces[piece + 1]):
            for column in range(0, width, LANES):
                store(out, node * width + column, zero, width - column)
            for place in range(np.uint64(offsets[node]), np.uint64(offsets[node + 1])):
                edge = edges[place]
                source = ends[place] * width
                own = (kinds[edge] if len(kinds) else np.int64(edge)) * width
                scale = repeat(weight[edge] if len(weight) else np.float32(1))
                for column in range(0, width, LANES):
                    left, at = width - column, node * width + column
                    z = add(load(x, source + column, left), load(e, own + column, left))
                    store(out, at, multiply_add(scale, if_positive(z, z, zero), load(out, at, left)), left)


@parallel
def backward(
    pieces: Any,
    offsets: Any,
    edges: Any,
    ends: Any,
    kinds: Any,
    x: Any,
    e: Any,
    weight: Any,
    grad: Any,
    width: int,
    grad_x: Any,
    grad_e: Any,
) -> None:
    """Over the edges grouped by source. With `kinds`, `grad_e` has zeros for each part to add to."""
    for part in prange(PARTS):
        zero = repeat(0.0)
        own_sums = np.int64(part) * len(e) if len(kinds) else 0
        for node in range(pieces[part * PIECES // PARTS], pieces[(part + 1) * PIECES // PARTS]):
            for column in range(0, width, LANES):
                store(grad_x, node * width + column, zero, width - column)
            for place in range(np.uint64(offsets[node]), np.uint64(offsets[node + 1])):
                edge = edges[place]
                destination = ends[place] * width
                own = (kinds[edge] if len(kinds) else np.int64(edge)) * width
                scale = repeat(weight[edge] if len(weight) else np.float32(1))
                for column in range(0, width, LANES):
                    left, at, own_at = width - column, node * width + column, own_sums + own + column
                    z = add(load(x, at, left), load(e, own + column, left))
                    passed = if_positive(
                        z, multiply_add(scale, load(grad, destination + column, left), zero), zero
                    )
                    store(grad_x, at, add(load(grad_x, at, left), passed), left)
                    store(
                        grad_e,
                        own_at,
                        add(load(grad_e, own_at, left), passed) if len(kinds) else passed,
                        left,
                    )
