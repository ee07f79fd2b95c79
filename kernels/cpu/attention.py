"""Attention's scores and their softmax over each node's edges."""

from typing import Any

import numpy as np

from .lanes import LANES, add, if_positive, load, multiply_add, prefetch, repeat, store, total
from .launch import PIECES, even_piece, inner, parallel, prange
from .sorting import AHEAD


@inner
def _leaky(z: Any, values: Any, slope: Any) -> Any:
    """`values` times the derivative of LeakyReLU at z."""
    return if_positive(z, values, multiply_add(values, slope, repeat(0.0)))


@inner
def _sum_of_terms(src: Any, dst: Any, own: Any, end: int, node: int, edge: int, heads: int, head: int) -> Any:
    z = own[np.uint64(edge * heads + head)] if len(own) else np.float32(0)
    return z + src[np.uint64(end * heads + head)] + dst[np.uint64(node * heads + head)] if len(src) else z


@parallel
def shifted_scores(
    pieces: Any,
    offsets: Any,
    edges: Any,
    ends: Any,
    src: Any,
    dst: Any,
    own: Any,
    above: Any,
    below: Any,
    heads: int,
    out: Any,
) -> None:
    """The sum of the source's, the destination's and the edge's own term, where they are given, times `above`
    or `below` by its sign, less the node's greatest."""
    for piece in prange(PIECES):
        for node in range(pieces[piece], pieces[piece + 1]):
            start, stop = np.uint64(offsets[node]), np.uint64(offsets[node + 1])
            for head in range(heads):
                top = np.float32(-np.inf)
                for place in range(start, stop):
                    prefetch(src, ends[place + np.uint64(AHEAD)] * heads)
                    z = _sum_of_terms(src, dst, own, ends[place], node, edges[place], heads, head)
                    score = max(z, np.float32(0)) * above + min(z, np.float32(0)) * below
                    out[np.uint64(edges[place] * heads + head)] = score
                    top = max(top, score)
                for place in range(start, stop):
                    out[np.uint64(edges[place] * heads + head)] -= top


@parallel
def normalize(pieces: Any, offsets: Any, edges: Any, heads: int, weights: Any) -> None:
    for piece in prange(PIECES):
        for node in range(pieces[piece], pieces[piece + 1]):
            start, stop = np.uint64(offsets[node]), np.uint64(offsets[node + 1])
            for head in range(heads):
                whole = np.float32(0)
                for place in range(start, stop):
                    whole += weights[np.uint64(edges[place] * heads + head)]
                share = np.float32(1) / whole
                for place in range(start, stop):
                    weights[np.uint64(edges[place] * heads + head)] *= share


@parallel
def score_gradients(
    pieces: Any,
    offsets: Any,
    edges: Any,
    ends: Any,
    src: Any,
    dst: Any,
    own: Any,
    above: Any,
    below: Any,
    heads: int,
    weights: Any,
    grad: Any,
    grad_own: Any,
    grad_dst: Any,
) -> None:
    for piece in prange(PIECES):
        for node in range(pieces[piece], pieces[piece + 1]):
            start, stop = np.uint64(offsets[node]), np.uint64(offsets[node + 1])
            for head in range(heads):
                mean = whole = np.float32(0)
                for place in range(start, stop):
                    prefetch(src, ends[place + np.uint64(AHEAD)] * heads)
                    at = np.uint64(edges[place] * heads + head)
                    mean += weights[at] * grad[at]
                for place in range(start, stop):
                    at = np.uint64(edges[place] * heads + head)
                    z = _sum_of_terms(src, dst, own, ends[place], node, edges[place], heads, head)
                    grad_own[at] = (
                        weights[at] * (grad[at] - mean) * (below + (above - below) * np.float32(z > 0))
                    )
                    whole += grad_own[at]
                grad_dst[node * heads + head] = whole


@parallel
def leaky_dot(
    pieces: Any,
    offsets: Any,
    edges: Any,
    ends: Any,
    x: Any,
    own: Any,
    vectors: Any,
    slope: Any,
    heads: int,
    width: int,
    out: Any,
) -> None:
    stride = heads * width
    for piece in prange(PIECES):
        for node in range(pieces[piece], pieces[piece + 1]):
            for place in range(np.uint64(offsets[node]), np.uint64(offsets[node + 1])):
                for head in range(heads):
                    dot, last = repeat(0.0), (head + 1) * width
                    for column in range(head * width, last, LANES):
                        prefetch(x, ends[place + np.uint64(AHEAD // 2)] * stride + column)
                        left = last - column
                        z = add(
                            load(x, ends[place] * stride + column, left),
                            load(own, node * stride + column, left),
                        )
                        dot = multiply_add(_leaky(z, z, repeat(slope)), load(vectors, column, left), dot)
                    out[np.uint64(edges[place] * heads + head)] = total(dot)


@parallel
def leaky_slopes(
    pieces: Any,
    offsets: Any,
    edges: Any,
    ends: Any,
    x: Any,
    own: Any,
    grad: Any,
    slope: Any,
    heads: int,
    width: int,
    out: Any,
) -> None:
    """For each node and column, the sum over its edges of `grad` times the derivative of LeakyReLU."""
    stride = heads * width
    for piece in prange(PIECES):
        for node in range(pieces[piece], pieces[piece + 1]):
            for head in range(heads):
                last = (head + 1) * width
                for column in range(head * width, last, LANES):
                    sums, left = repeat(0.0), last - column
                    mine = load(own, node * stride + column, left)
                    for place in range(np.uint64(offsets[node]), np.uint64(offsets[node + 1])):
                        prefetch(x, ends[place + np.uint64(AHEAD)] * stride + column)
                        z = add(load(x, ends[place] * stride + column, left), mine)
                        passed = repeat(grad[np.uint64(edges[place] * heads + head)])
                        sums = add(sums, _leaky(z, passed, repeat(slope)))
                    store(out, node * stride + column, sums, left)


@parallel
def head_dot(x: Any, vectors: Any, heads: int, width: int, out: Any) -> None:
    for row in prange(len(out) // heads):
        for head in range(heads):
            dot, last = repeat(0.0), (head + 1) * width
            for column in range(head * width, last, LANES):
                left = last - column
                dot = multiply_add(
                    load(x, np.int64(row) * heads * width + column, left), load(vectors, column, left), dot
                )
            out[np.int64(row) * heads + head] = total(dot)


@parallel
def head_dot_gradients(
    x: Any, vectors: Any, grad: Any, heads: int, width: int, grad_x: Any, sums: Any
) -> None:
    """`sums` gets each piece's gradient of the vectors."""
    stride, zero = heads * width, np.float32(0)
    for piece in prange(PIECES):
        start, stop = even_piece(piece, len(grad) // heads)
        for row in range(start, stop):
            for head in range(heads):
                scale, last = repeat(grad[row * heads + head]), (head + 1) * width
                for column in range(head * width, last, LANES):
                    left, at, own = last - column, row * stride + column, np.int64(piece) * stride + column
                    store(grad_x, at, multiply_add(scale, load(vectors, column, left), repeat(zero)), left)
                    store(sums, own, multiply_add(scale, load(x, at, left), load(sums, own, left)), left)
