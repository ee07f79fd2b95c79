"""The mean, maximum, minimum and standard deviation of each node's neighbours, in one pass."""

from typing import Any

import numpy as np

from .launch import PIECES, parallel, prange


@parallel
def forward(
    pieces: Any, offsets: Any, edges: Any, ends: Any, x: Any, width: int, epsilon: Any, winners: Any, out: Any
) -> None:
    """`out` starts as zeros. `winners` gets the first edge with the maximum, and that with the minimum."""
    for piece in prange(PIECES):
        for node in range(pieces[piece], pieces[piece + 1]):
            start, stop = offsets[node], offsets[node + 1]
            means, highs = out[4 * node * width :], out[(4 * node + 1) * width :]
            lows, spreads = out[(4 * node + 2) * width :], out[(4 * node + 3) * width :]
            highest, lowest = winners[2 * node * width :], winners[(2 * node + 1) * width :]
            share = np.float32(1 / max(stop - start, 1))
            for place in range(start, stop):
                row, edge, is_first = x[ends[place] * width :], np.int32(edges[place]), place == start
                for column in range(width):
                    means[column] += share * row[column]
                for column in range(width):
                    wins = is_first | (row[column] > highs[column])
                    highs[column] = row[column] if wins else highs[column]
                    highest[column] = edge if wins else highest[column]
                for column in range(width):
                    wins = is_first | (row[column] < lows[column])
                    lows[column] = row[column] if wins else lows[column]
                    lowest[column] = edge if wins else lowest[column]
            for place in range(start, stop):
                row = x[ends[place] * width :]
                for column in range(width):
                    spreads[column] += (row[column] - means[column]) * (row[column] - means[column])
            for column in range(width if stop > start else 0):
                spreads[column] = np.sqrt(share * spreads[column] + epsilon)


@parallel
def backward(
    pieces: Any,
    offsets: Any,
    edges: Any,
    ends: Any,
    degrees: Any,
    x: Any,
    width: int,
    winners: Any,
    found: Any,
    grad: Any,
    grad_x: Any,
) -> None:
    """Over the edges grouped by source. `found` is `forward`'s result, and `grad_x` starts as zeros."""
    zero = np.float32(0)
    for piece in prange(PIECES):
        for source in range(pieces[piece], pieces[piece + 1]):
            row, sums = x[source * width :], grad_x[source * width :]
            for place in range(offsets[source], offsets[source + 1]):
                node, edge = np.int64(ends[place]), np.int32(edges[place])
                share = np.float32(1 / degrees[node])
                means, spreads = found[4 * node * width :], found[(4 * node + 3) * width :]
                of_mean, of_high = grad[4 * node * width :], grad[(4 * node + 1) * width :]
                of_low, of_spread = grad[(4 * node + 2) * width :], grad[(4 * node + 3) * width :]
                highest, lowest = winners[2 * node * width :], winners[(2 * node + 1) * width :]
                for column in range(width):
                    standardised = (row[column] - means[column]) / spreads[column]
                    sums[column] += share * (of_mean[column] + of_spread[column] * standardised)
                for column in range(width):
                    high, low = of_high[column], of_low[column]
                    sums[column] += (high if highest[column] == edge else zero) + (
                        low if lowest[column] == edge else zero
                    )
