"""Sums of elementwise products along edges."""

from typing import Any

import torch
from torch import Tensor

from .cpu import sums
from .cpu.launch import is_compiled_for
from .lookup import Lookup
from .structure import Ends, Structure, require_rows, take_rows
from .weighted_sum import weighted_sum


def product_sum(x: Lookup, y: Lookup, out: Ends) -> Tensor:
    """result[i] = Σ x[e] ∘ y[e] over the edges that `out` gives to i.

    Each gradient is the same sum with the three ends in other roles, so it has derivatives of every order.
    """
    return _ProductSum.apply(x.rows, y.rows, out, x.table, y.table)  # pyright: ignore[reportReturnType]


class _ProductSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x_rows: Ends, y_rows: Ends, out: Ends, x: Tensor, y: Tensor) -> Tensor:
        ctx.ends = x_rows, y_rows, out
        ctx.save_for_backward(x, y)
        if not is_compiled_for(x, y):
            products = take_rows(x, x_rows.ids) * take_rows(y, y_rows.ids)
            return weighted_sum(Structure(Ends.one_each(len(products), x.device), out), products)
        require_rows(x, x_rows.size, y.shape[1:])
        require_rows(y, y_rows.size, x.shape[1:])
        result, ends = x.new_empty(out.size, *x.shape[1:]), (out.across(x_rows), out.across(y_rows))
        sums.product_sum(*out.groups()[:2], *ends, x, y, x.shape[1:].numel(), result)
        return result

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        (x_rows, y_rows, out), (x, y) = ctx.ends, ctx.saved_tensors
        grad, (needs_x, needs_y) = Lookup(grads[0], out), ctx.needs_input_grad[3:]
        return (
            None,
            None,
            None,
            product_sum(grad, Lookup(y, y_rows), x_rows) if needs_x else None,
            product_sum(grad, Lookup(x, x_rows), y_rows) if needs_y else None,
        )
