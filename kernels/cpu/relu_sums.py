"""Σ weight · ReLU(x[j] + e) over each node's edges.

With a `matrix`, an edge's row is its few non-zero codes times the matrix, made in the piece's `scratch`.
"""

from typing import Any

import numpy as np

from .launch import PIECES, inner, parallel, prange

# Fewer pieces than elsewhere, as each has a gradient of the whole matrix.
PARTS = 16


@inner
def _multiply(values: Any, codes: int, matrix: Any, width: int, out: Any) -> None:
    for column in range(width):
        out[column] = 0
    for code in range(codes):
        if values[code] != 0:
            _add_scaled(out, values[code], matrix[code * width :], width)


@inner
def _add_scaled(sums: Any, scale: Any, row: Any, width: int) -> None:
    for column in range(width):
        sums[column] += scale * row[column]


@parallel
def forward(
    pieces: Any,
    offsets: Any,
    edges: Any,
    ends: Any,
    x: Any,
    e: Any,
    matrix: Any,
    weight: Any,
    width: int,
    scratch: Any,
    out: Any,
) -> None:
    codes = len(matrix) // width
    for piece in prange(PARTS):
        for node in range(pieces[piece * PIECES // PARTS], pieces[(piece + 1) * PIECES // PARTS]):
            sums = out[node * width :]
            for column in range(width):
                sums[column] = 0
            for place in range(offsets[node], offsets[node + 1]):
                edge, row = edges[place], x[ends[place] * width :]
                own = scratch[piece * width :] if codes else e[edge * width :]
                if codes:
                    _multiply(e[edge * codes :], codes, matrix, width, own)
                scale = weight[edge] if len(weight) else np.float32(1)
                for column in range(width):
                    z = row[column] + own[column]
                    sums[column] += scale * (np.float32(0) if z <= 0 else z)


@parallel
def backward(
    pieces: Any,
    offsets: Any,
    edges: Any,
    ends: Any,
    x: Any,
    e: Any,
    matrix: Any,
    weight: Any,
    grad: Any,
    width: int,
    scratch: Any,
    grad_x: Any,
    grad_e: Any,
) -> None:
    """Over the edges grouped by source. With a matrix, `grad_e` sums each piece's gradient of that."""
    codes = len(matrix) // width
    for piece in prange(PARTS):
        for node in range(pieces[piece * PIECES // PARTS], pieces[(piece + 1) * PIECES // PARTS]):
            row, sums = x[node * width :], grad_x[node * width :]
            for column in range(width):
                sums[column] = 0
            for place in range(offsets[node], offsets[node + 1]):
                edge, grads = edges[place], grad[ends[place] * width :]
                own = scratch[piece * width :] if codes else e[edge * width :]
                if codes:
                    _multiply(e[edge * codes :], codes, matrix, width, own)
                passed = scratch[(PARTS + piece) * width :] if codes else grad_e[edge * width :]
                scale = weight[edge] if len(weight) else np.float32(1)
                for column in range(width):
                    passed[column] = grads[column] * (
                        scale if row[column] + own[column] > 0 else np.float32(0)
                    )
                _add_scaled(sums, np.float32(1), passed, width)
                for code in range(codes):
                    value = e[edge * codes + code]
                    if value != 0:
                        _add_scaled(grad_e[(piece * codes + code) * width :], value, passed, width)
