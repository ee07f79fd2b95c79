"""Sums of elementwise products along edges."""

from typing import Any

import torch
from torch import Tensor

from ..cpu import sums
from ..cpu.launch import is_compiled_for
from ..gpu import is_triton_for
from ..lazy.lookup import Lookup
from ..structure import Endpoints, Structure, require_rows, take_rows
from .weighted_sum import weighted_sum


def product_sum(x: Lookup, y: Lookup, out: Endpoints) -> Tensor:
    """result[i] = Σ x[e] ∘ y[e] over the edges that `out` gives to i.

    Each gradient is the same sum with the three ends in other roles, so it has derivatives of every order.
    """
    return _product_sum(x.rows, y.rows, out, x.table, y.table)


def _product_sum(x_rows: Endpoints, y_rows: Endpoints, out: Endpoints, x: Tensor, y: Tensor) -> Tensor:
    if torch.is_grad_enabled() and (x.requires_grad or y.requires_grad):
        return _ProductSum.apply(x_rows, y_rows, out, x, y)  # pyright: ignore[reportReturnType]
    row = x.shape[1:]
    require_rows(x, x_rows.size, row)
    require_rows(y, y_rows.size, row)
    if is_compiled_for(x, y):
        result = x.new_empty(out.size, *row)
        sums.product_sum(*out.groups()[:2], out.across(x_rows), out.across(y_rows), x, y, row.numel(), result)
        return result
    if is_triton_for(x, y):
        from ..gpu import sums as on_gpu

        return on_gpu.weighted_sum(Structure(x_rows, out), x, y, y_rows.checked())
    products = take_rows(x, x_rows.ids) * take_rows(y, y_rows.ids)
    return weighted_sum(Structure(Endpoints.one_each(len(products), x.device), out), products)


class _ProductSum(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x_rows: Endpoints, y_rows: Endpoints, out: Endpoints, x: Tensor, y: Tensor
    ) -> Tensor:
        ctx.ends = x_rows, y_rows, out
        ctx.save_for_backward(x, y)
        return _product_sum(x_rows, y_rows, out, x, y)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        (x_rows, y_rows, out), (x, y) = ctx.ends, ctx.saved_tensors
        (grad,), (needs_x, needs_y) = grads, ctx.needs_input_grad[3:]
        return (
            None,
            None,
            None,
            _product_sum(out, y_rows, x_rows, grad, y) if needs_x else None,
            _product_sum(out, x_rows, y_rows, grad, x) if needs_y else None,
        )
