# pyright: basic, reportArgumentType=false, reportOperatorIssue=false, reportIndexIssue=false
# pyright: reportGeneralTypeIssues=false, reportReturnType=false
"""Batch norm over the real rows of a padded batch, with its ReLU, dropout and residual.

The rows are cut into parts. One launch sums over each part, and a second adds those sums and writes the rows.
"""

from typing import Any

import triton
import triton.language as tl
from torch import Tensor

from .launch import ceil_div, launch

ROWS, COLUMNS, MOST_PARTS = tl.constexpr(64), tl.constexpr(32), tl.constexpr(64)
_kernel = triton.jit(do_not_specialize=["count", "part_rows"])


def _layout(x: Tensor) -> tuple[tuple[int, int], Tensor, tuple[int, int, int]]:
    """The grid, room for three sums in each part and column, and the kernels' last arguments."""
    count, width = x.shape
    part_rows = ceil_div(count, ROWS.value * MOST_PARTS.value) * ROWS.value
    grid = ceil_div(count, part_rows), ceil_div(width, COLUMNS.value)
    return grid, x.new_empty(grid[0], 3, width), (count, part_rows, width)


def forward(x: Tensor, mask: Tensor, *norm_and_epilogue: Any) -> tuple[Tensor, Tensor]:
    """The result; and each column's mean, scale and number of real rows. See `_normalize` for the others."""
    (grid, sums, sizes), out, statistics = _layout(x), x.new_empty(x.shape), x.new_empty(3, x.shape[1])
    launch(_moments, grid, x, mask, sums, *sizes)
    launch(_normalize, grid, x, mask, sums, *norm_and_epilogue, statistics, out, *sizes)
    return out, statistics


def backward(
    x: Tensor, mask: Tensor, weight: Tensor, statistics: Tensor, grad: Tensor, passed: Tensor, gain: float
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of x, the weight and the bias."""
    (grid, sums, sizes), grads = _layout(x), (x.new_empty(x.shape), *(x.new_empty(x.shape[1]) for _ in "wb"))
    inputs = x, statistics, grad.contiguous(), passed, gain, sums
    launch(_gradient_sums, grid, *inputs, *sizes)
    launch(_norm_gradients, grid, *inputs, mask, weight, *grads, *sizes)
    return grads


@triton.jit
def _own_share(count: tl.tensor, part_rows: tl.tensor, width: tl.constexpr) -> Any:
    """This program's range of rows, and its columns."""
    start, columns = tl.program_id(0) * part_rows, tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    return start, tl.minimum(start + part_rows, count), columns, columns < width


@triton.jit
def _tile(start: tl.tensor, stop: tl.tensor, columns: tl.tensor, width: tl.constexpr) -> Any:
    rows = (start + tl.arange(0, ROWS))[:, None]
    return rows, rows.to(tl.int64) * width + columns[None, :], (rows < stop) & (columns < width)[None, :]


@triton.jit
def _store_sum(
    sums: tl.tensor, which: tl.constexpr, terms: tl.tensor, columns: tl.tensor, width: tl.constexpr
) -> None:
    tl.store(sums + (tl.program_id(0) * 3 + which) * width + columns, tl.sum(terms, axis=0), columns < width)


@triton.jit
def _total(sums: tl.tensor, which: tl.constexpr, columns: tl.tensor, width: tl.constexpr) -> Any:
    parts = tl.arange(0, MOST_PARTS)[:, None]
    is_there = (parts < tl.num_programs(0)) & (columns < width)[None, :]
    return tl.sum(tl.load(sums + (parts * 3 + which) * width + columns[None, :], is_there, 0.0), axis=0)


@triton.jit
def _centre(x: tl.tensor, mask: tl.tensor, columns: tl.tensor, has_column: tl.tensor) -> Any:
    """Moments about the first row lose no digits where the mean is far from zero."""
    return tl.where(tl.load(mask) != 0, tl.load(x + columns, has_column, 0.0), 0.0)


@_kernel
def _moments(
    x: tl.tensor,
    mask: tl.tensor,
    sums: tl.tensor,
    count: tl.tensor,
    part_rows: tl.tensor,
    width: tl.constexpr,
) -> None:
    start, stop, columns, has_column = _own_share(count, part_rows, width)
    centre, real = _centre(x, mask, columns, has_column), tl.zeros((ROWS, COLUMNS), tl.float32)
    shifts, squares = real, real
    while start < stop:
        rows, places, is_there = _tile(start, stop, columns, width)
        is_real = is_there & (tl.load(mask + rows, rows < stop, 0) != 0)
        shifted = tl.where(is_real, tl.load(x + places, is_there, 0.0) - centre[None, :], 0.0)
        real += is_real.to(tl.float32)
        shifts += shifted
        squares += shifted * shifted
        start += ROWS
    _store_sum(sums, 0, shifts, columns, width)
    _store_sum(sums, 1, squares, columns, width)
    _store_sum(sums, 2, real, columns, width)


@_kernel
def _normalize(
    x: tl.tensor,
    mask: tl.tensor,
    sums: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    running_mean: tl.tensor,
    running_variance: tl.tensor,
    batches: tl.tensor,
    momentum: tl.tensor,
    epsilon: tl.tensor,
    relu: tl.constexpr,
    has_draws: tl.constexpr,
    gain: tl.tensor,
    passed: tl.tensor,
    residual: tl.tensor,
    statistics: tl.tensor,
    out: tl.tensor,
    count: tl.tensor,
    part_rows: tl.tensor,
    width: tl.constexpr,
) -> None:
    """`passed` may come with dropout's draws. It is left true where a gradient passes."""
    start, stop, columns, has_column = _own_share(count, part_rows, width)
    real = _total(sums, 2, columns, width)
    shift, has_spread = _total(sums, 0, columns, width) / tl.maximum(real, 1.0), real > 1
    squares = tl.maximum(_total(sums, 1, columns, width) - real * shift * shift, 0.0)
    old_mean = tl.load(running_mean + columns, has_column, 0.0)
    old_variance = tl.load(running_variance + columns, has_column, 1.0)
    mean = tl.where(has_spread, _centre(x, mask, columns, has_column) + shift, old_mean)
    scale = 1 / tl.sqrt(tl.where(has_spread, squares / tl.maximum(real, 1.0), old_variance) + epsilon)
    if tl.program_id(0) == 0:
        # The other programs use the running statistics only where these stay as they are.
        variance = squares / tl.maximum(real - 1, 1.0)
        tl.store(running_mean + columns, old_mean + momentum * (mean - old_mean), has_spread)
        tl.store(running_variance + columns, old_variance + momentum * (variance - old_variance), has_spread)
        tl.store(batches + columns, tl.load(batches + columns, columns == 0) + 1, has_spread & (columns == 0))
        tl.store(statistics + columns, mean, has_column)
        tl.store(statistics + width + columns, scale, has_column)
        tl.store(statistics + 2 * width + columns, real, has_column)
    factor, offset = scale * tl.load(weight + columns, has_column), tl.load(bias + columns, has_column)
    while start < stop:
        rows, places, is_there = _tile(start, stop, columns, width)
        passes = is_there & (tl.load(mask + rows, rows < stop, 0) != 0)
        y = (tl.load(x + places, is_there, 0.0) - mean[None, :]) * factor[None, :] + offset[None, :]
        if relu:
            # A NaN must pass, so that a run that diverged is noticed.
            passes &= ~(y <= 0)
        if has_draws:
            passes &= tl.load(passed + places, is_there, 0) != 0
        y = tl.where(passes, y * gain, 0.0)
        if residual is not None:
            y += tl.load(residual + places, is_there, 0.0)
        tl.store(passed + places, passes, is_there)
        tl.store(out + places, y, is_there)
        start += ROWS


@triton.jit
def _normal_and_gradient(
    x: tl.tensor,
    statistics: tl.tensor,
    grad: tl.tensor,
    passed: tl.tensor,
    gain: tl.tensor,
    places: tl.tensor,
    is_there: tl.tensor,
    columns: tl.tensor,
    width: tl.constexpr,
) -> Any:
    mean = tl.load(statistics + columns, columns < width, 0.0)[None, :]
    scale = tl.load(statistics + width + columns, columns < width, 0.0)[None, :]
    passes = tl.load(passed + places, is_there, 0) != 0
    normal = (tl.load(x + places, is_there, 0.0) - mean) * scale
    return normal, tl.where(passes, tl.load(grad + places, is_there, 0.0) * gain, 0.0), passes


@_kernel
def _gradient_sums(
    x: tl.tensor,
    statistics: tl.tensor,
    grad: tl.tensor,
    passed: tl.tensor,
    gain: tl.tensor,
    sums: tl.tensor,
    count: tl.tensor,
    part_rows: tl.tensor,
    width: tl.constexpr,
) -> None:
    start, stop, columns, _ = _own_share(count, part_rows, width)
    of_bias, of_weight = tl.zeros((ROWS, COLUMNS), tl.float32), tl.zeros((ROWS, COLUMNS), tl.float32)
    while start < stop:
        _rows, places, is_there = _tile(start, stop, columns, width)
        normal, g, passes = _normal_and_gradient(
            x, statistics, grad, passed, gain, places, is_there, columns, width
        )
        of_bias += g
        of_weight += tl.where(passes, g * normal, 0.0)
        start += ROWS
    _store_sum(sums, 0, of_bias, columns, width)
    _store_sum(sums, 1, of_weight, columns, width)


@_kernel
def _norm_gradients(
    x: tl.tensor,
    statistics: tl.tensor,
    grad: tl.tensor,
    passed: tl.tensor,
    gain: tl.tensor,
    sums: tl.tensor,
    mask: tl.tensor,
    weight: tl.tensor,
    grad_x: tl.tensor,
    grad_weight: tl.tensor,
    grad_bias: tl.tensor,
    count: tl.tensor,
    part_rows: tl.tensor,
    width: tl.constexpr,
) -> None:
    start, stop, columns, has_column = _own_share(count, part_rows, width)
    of_bias, of_weight = _total(sums, 0, columns, width), _total(sums, 1, columns, width)
    if tl.program_id(0) == 0:
        tl.store(grad_bias + columns, of_bias, has_column)
        tl.store(grad_weight + columns, of_weight, has_column)
    real = tl.load(statistics + 2 * width + columns, has_column, 0.0)
    # The running statistics, which serve a single row, do not depend on it.
    share = tl.where(real > 1, 1 / tl.maximum(real, 1.0), 0.0)
    factor = tl.load(statistics + width + columns, has_column) * tl.load(weight + columns, has_column)
    while start < stop:
        rows, places, is_there = _tile(start, stop, columns, width)
        normal, g, _passes = _normal_and_gradient(
            x, statistics, grad, passed, gain, places, is_there, columns, width
        )
        g = (g - (of_bias[None, :] + normal * of_weight[None, :]) * share[None, :]) * factor[None, :]
        tl.store(grad_x + places, tl.where(tl.load(mask + rows, rows < stop, 0) != 0, g, 0.0), is_there)
        start += ROWS
