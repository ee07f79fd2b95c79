"""log((1 + eˣ) / 2), for models that are trained on their own gradient."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..switch import is_plain_torch


def shifted_softplus(x: Tensor) -> Tensor:
    if is_plain_torch():
        return F.softplus(x) - math.log(2)
    return _ShiftedSoftplus.apply(x)[0]  # pyright: ignore[reportOptionalSubscript]


class _ShiftedSoftplus(torch.autograd.Function):
    """Also gives its slope, the sigmoid. torch's softplus computes that anew for each derivative."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> tuple[Tensor, Tensor]:
        slope = x.sigmoid()
        ctx.save_for_backward(slope)
        ctx.set_materialize_grads(False)
        return x.abs().neg_().exp_().log1p_().add_(x.relu()).sub_(math.log(2)), slope

    @staticmethod
    def backward(ctx: Any, *grads: Tensor | None) -> Tensor | None:
        (grad, grad_slope), (slope,) = grads, ctx.saved_tensors
        if grad_slope is None:
            return None if grad is None else grad * slope
        curved: Any = torch.ops.aten.sigmoid_backward(grad_slope, slope)
        return curved if grad is None else curved.addcmul(grad, slope)
