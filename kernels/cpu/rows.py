"""What follows a layer, in one pass over its rows: norm, ReLU, dropout and residual.

A forward loop writes a byte for each element: whether it passed the ReLU and the dropout.
"""

from typing import Any

import numpy as np

from .lanes import LANES, add, load, multiply_add, repeat, store, total
from .launch import PIECES, draw, even_piece, inner, parallel, prange


@inner
def _passes(value: Any, index: Any, relu: bool, key: int, dropped: int) -> Any:
    return (draw(key, index) >= np.uint32(dropped)) & ~((value <= 0) & relu)


@parallel
def apply_epilogue(
    x: Any, residual: Any, relu: bool, key: int, dropped: int, gain: Any, passed: Any, out: Any
) -> None:
    for piece in prange(PIECES):
        start, stop = even_piece(piece, len(x))
        # In blocks, so that the second loop finds its numbers in the cache.
        for block in range(start, stop, 4096):
            first, last = np.uint64(block), np.uint64(min(block + 4096, stop))
            for index in range(first, last):
                passes = _passes(x[index], index, relu, key, dropped)
                out[index], passed[index] = x[index] * (gain if passes else np.float32(0)), passes
            if len(residual):
                for index in range(first, last):
                    out[index] += residual[index]


@parallel
def masked(x: Any, passed: Any, gain: Any, out: Any) -> None:
    for index in prange(np.uint64(len(x))):
        out[index] = x[index] * (gain if passed[index] else np.float32(0))


@parallel
def row_statistics(x: Any, width: int, epsilon: Any, means: Any, scales: Any) -> None:
    for row in prange(len(means)):
        values, sums, whole = x[row * width :], repeat(0.0), width - width % LANES
        for column in range(0, width, LANES):
            sums = add(sums, load(values, column, width - column))
        mean, sums = total(sums) / np.float32(width), repeat(0.0)
        for column in range(0, whole, LANES):
            centred = add(load(values, column), repeat(-mean))
            sums = multiply_add(centred, centred, sums)
        squares = total(sums)
        for column in range(whole, width):
            squares += (values[column] - mean) * (values[column] - mean)
        means[row], scales[row] = mean, np.float32(1) / np.sqrt(squares / np.float32(width) + epsilon)


@parallel
def column_statistics(
    x: Any,
    width: int,
    epsilon: Any,
    momentum: Any,
    running_means: Any,
    running_variances: Any,
    sums: Any,
    out: Any,
) -> None:
    """Write the means and then the scales to `out`, and update the running statistics."""
    count, means, scales = len(x) // width, out[:width], out[width:]
    # Moments about a point near the mean lose no digits where the mean is far from zero.
    stride = count // 16 + 1
    for column in range(width):
        centre = np.float32(0)
        for row in range(0, count, stride):
            centre += x[row * width + column]
        means[column] = centre / np.float32((count + stride - 1) // stride)
    for piece in prange(PIECES):
        start, stop = even_piece(piece, count)
        for column in range(0, width, LANES):
            left, at = width - column, 2 * np.int64(piece) * width + column
            firsts = seconds = repeat(0.0)
            centres = load(means, column, left)
            for row in range(start, stop):
                shifted = multiply_add(repeat(-1.0), centres, load(x, row * width + column, left))
                firsts, seconds = add(firsts, shifted), multiply_add(shifted, shifted, seconds)
            store(sums, at, firsts, left)
            store(sums, at + width, seconds, left)
    _add_up_pieces(sums, 2 * width)
    for column in range(width):
        shift = sums[column] / count
        variance = max(sums[width + column] / count - shift * shift, 0)
        means[column] += shift
        scales[column] = 1 / np.sqrt(variance + epsilon)
        running_means[column] += momentum * (means[column] - running_means[column])
        running_variances[column] += momentum * (variance * count / (count - 1) - running_variances[column])


@inner
def _add_up_pieces(sums: Any, width: int) -> None:
    """Leave the totals in the first piece's place."""
    for column in range(0, width, LANES):
        totals = repeat(0.0)
        for piece in range(PIECES):
            totals = add(totals, load(sums, piece * width + column, width - column))
        store(sums, column, totals, width - column)


@parallel
def normalize_with_epilogue(
    x: Any,
    width: int,
    by_row: bool,
    means: Any,
    scales: Any,
    weight: Any,
    bias: Any,
    residual: Any,
    relu: bool,
    key: int,
    dropped: int,
    gain: Any,
    passed: Any,
    out: Any,
) -> None:
    """`means` and `scales` are the rows' or else the columns'."""
    for row in prange(len(x) // width):
        start = row * width
        values, results, flags = x[start:], out[start:], passed[start:]
        if by_row:
            mean, scale = means[row], scales[row]
            for column in range(width):
                results[column] = (values[column] - mean) * scale * weight[column] + bias[column]
        else:
            for column in range(width):
                normalized = (values[column] - means[column]) * scales[column]
                results[column] = normalized * weight[column] + bias[column]
        if relu and not dropped:
            for column in range(width):
                passes = not results[column] <= 0
                results[column] = results[column] if passes else np.float32(0)
                flags[column] = passes
        elif len(passed):
            for column in range(width):
                passes = _passes(results[column], start + column, relu, key, dropped)
                results[column] *= gain if passes else np.float32(0)
                flags[column] = passes
        if len(residual):
            values = residual[start:]
            for column in range(width):
                results[column] += values[column]


@inner
def _through_mask(grad: Any, passed: Any, gain: Any, start: int, width: int, results: Any) -> None:
    grads, flags = grad[start:], passed[start:]
    if len(passed):
        for column in range(width):
            results[column] = grads[column] * (gain if flags[column] else np.float32(0))
    else:
        for column in range(width):
            results[column] = grads[column]


@parallel
def layer_norm_gradients(
    x: Any,
    width: int,
    means: Any,
    scales: Any,
    weight: Any,
    grad: Any,
    passed: Any,
    gain: Any,
    sums: Any,
    out: Any,
) -> None:
    """`sums` gets each piece's gradients of the bias and of the weight."""
    for piece in prange(PIECES):
        of_bias, of_weight = sums[2 * piece * width :], sums[(2 * piece + 1) * width :]
        start, stop = even_piece(piece, len(means))
        for row in range(start, stop):
            values, results, mean, scale = x[row * width :], out[row * width :], means[row], scales[row]
            _through_mask(grad, passed, gain, row * width, width, results)
            plains = aligneds = zero = repeat(0.0)
            for column in range(0, width, LANES):
                left = width - column
                weighted = multiply_add(load(results, column, left), load(weight, column, left), zero)
                plains = add(plains, weighted)
                aligneds = multiply_add(weighted, add(load(values, column, left), repeat(-mean)), aligneds)
            plain, aligned = total(plains), total(aligneds)
            for column in range(width):
                of_bias[column] += results[column]
                of_weight[column] += results[column] * (values[column] - mean) * scale
            plain, aligned = plain / np.float32(width), aligned * scale * scale / np.float32(width)
            for column in range(width):
                results[column] = scale * (
                    results[column] * weight[column] - plain - (values[column] - mean) * aligned
                )


@parallel
def batch_norm_gradients(
    x: Any, width: int, statistics: Any, weight: Any, grad: Any, passed: Any, gain: Any, sums: Any, out: Any
) -> None:
    """`sums` begins with the gradients of the bias and of the weight in the end."""
    count, means, scales = len(x) // width, statistics[:width], statistics[width:]
    for piece in prange(PIECES):
        start, stop = even_piece(piece, count)
        _through_mask(grad, passed, gain, start * width, (stop - start) * width, out[start * width :])
        for column in range(0, width, LANES):
            left, at = width - column, 2 * np.int64(piece) * width + column
            of_bias = of_weight = zero = repeat(0.0)
            centres = load(means, column, left)
            for row in range(start, stop):
                own = load(out, row * width + column, left)
                shifted = multiply_add(repeat(-1.0), centres, load(x, row * width + column, left))
                of_bias, of_weight = add(of_bias, own), multiply_add(own, shifted, of_weight)
            store(sums, at, of_bias, left)
            store(sums, at + width, multiply_add(of_weight, load(scales, column, left), zero), left)
    _add_up_pieces(sums, 2 * width)
    share = np.float32(1 / count)
    for row in prange(count):
        values, results, aligned = x[row * width :], out[row * width :], sums[width:]
        for column in range(width):
            normalized = (values[column] - means[column]) * scales[column]
            explained = (sums[column] + normalized * aligned[column]) * share
            results[column] = (results[column] - explained) * scales[column] * weight[column]
