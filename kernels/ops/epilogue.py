"""What follows a layer: a norm, a ReLU, dropout and a residual, in one pass where they are compiled."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..cpu import rows
from ..cpu.launch import PIECES, draws, is_compiled_for, random_key
from ..switch import is_plain_torch
from .first_order import Operation

LEVELS = 2**32
# Up to this many elements, torch's own norms win by having no Python in their backward pass.
SMALL = 2**17


def _dropout_settings(rate: float) -> tuple[int, int, np.float32]:
    """The key of the draws, the draw below which an element is dropped, and the factor for the others."""
    gain = np.float32(1 / (1 - rate) if rate < 1 else 0)
    return random_key() if rate else 0, min(round(rate * LEVELS), LEVELS - 1), gain


def apply_epilogue(
    x: Tensor, relu: bool = False, rate: float = 0.0, residual: Tensor | None = None
) -> Tensor:
    """dropout(ReLU(x)) + residual."""
    if rate and is_compiled_for(x, residual) and (residual is None or residual.shape == x.shape):
        return _Epilogue.apply(x, residual, relu, rate)  # pyright: ignore[reportReturnType]
    x = x.relu() if relu else x
    if rate and is_plain_torch() and x.is_cpu and x.dtype is torch.float32:
        # The compiled loop would drop the same elements, so a seed gives one run on both back ends.
        key, threshold, gain = _dropout_settings(rate)
        x = x * (draws(key, torch.arange(x.numel())).view(x.shape) >= threshold) * float(gain)
    elif rate:
        x = F.dropout(x, rate)
    return x if residual is None else x + residual


def dropout(x: Tensor, rate: float) -> Tensor:
    return apply_epilogue(x, rate=rate)


class _Epilogue(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, residual: Tensor | None, relu: bool, rate: float) -> Tensor:
        out = x.new_empty(x.shape)
        passed = x.new_empty(x.shape, dtype=torch.uint8)
        settings = _dropout_settings(rate)
        rows.apply_epilogue(x, residual, relu, *settings, passed, out)
        ctx.gain = settings[2]
        ctx.save_for_backward(passed)
        return out

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        (grad,), (passed,) = grads, ctx.saved_tensors
        if torch.is_grad_enabled():
            grad_x = grad * passed * float(ctx.gain)
        else:
            rows.masked(grad, passed, ctx.gain, grad_x := grad.new_empty(grad.shape))
        return grad_x, grad if ctx.needs_input_grad[1] else None, None, None


@dataclass
class FusedNorm(Operation):
    """Its inputs are x, as (rows, width), the norm's weight and bias, and the residual."""

    epsilon: float
    relu: bool
    rate: float
    passed: Tensor | None = None

    def plain(self, *inputs: Any) -> Tensor:
        x, weight, bias, residual = inputs
        x = self.normalized(x, weight, bias)
        if self.passed is None:
            return apply_epilogue(x, self.relu, self.rate, residual)
        return apply_epilogue(x * self.passed * float(self.gain), residual=residual)

    def fits(self, *inputs: Any) -> bool:
        x, weight, bias, residual = inputs
        has_parameters = all(each is not None and each.shape == x.shape[1:] for each in (weight, bias))
        are_matrices = x.dim() == 2 and (residual is None or residual.shape == x.shape)
        return are_matrices and has_parameters and self.is_worth_a_kernel(x)

    def is_worth_a_kernel(self, x: Tensor) -> bool:
        return x.numel() > SMALL

    def normalized(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        raise NotImplementedError

    def _apply(self, by_row: bool, means: Any, scales: Any, *inputs: Any) -> Tensor:
        x, weight, bias, residual = inputs
        key, threshold, self.gain = _dropout_settings(self.rate)
        out = x.new_empty(x.shape)
        self.passed = x.new_empty(x.shape, dtype=torch.uint8) if self.relu or self.rate else None
        rows.normalize_with_epilogue(
            x,
            x.shape[1],
            by_row,
            means,
            scales,
            weight,
            bias,
            residual,
            self.relu,
            key,
            threshold,
            self.gain,
            self._flags(),
            out,
        )
        return out

    def _flags(self) -> Any:
        return np.empty(0, np.uint8) if self.passed is None else self.passed


class FusedLayerNorm(FusedNorm):
    def normalized(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return F.layer_norm(x, x.shape[-1:], weight, bias, self.epsilon)

    def forward(self, *inputs: Any) -> tuple[Tensor, tuple[Tensor, ...]]:
        x = inputs[0]
        means, scales = x.new_empty(2, len(x))
        rows.row_statistics(x, x.shape[1], np.float32(self.epsilon), means, scales)
        return self._apply(True, means, scales, *inputs), (means, scales)

    def backward(self, grad: Tensor, *inputs_and_kept: Any) -> tuple[Tensor | None, ...]:
        x, weight, _, residual, means, scales = inputs_and_kept
        sums, grad_x = x.new_zeros(PIECES, 2, x.shape[1]), x.new_empty(x.shape)
        rows.layer_norm_gradients(
            x, x.shape[1], means, scales, weight, grad, self._flags(), self.gain, sums, grad_x
        )
        grad_bias, grad_weight = sums.sum(dim=0)
        return grad_x, grad_weight, grad_bias, None if residual is None else grad


@dataclass
class FusedBatchNorm(FusedNorm):
    """In training. `running` are the running mean and variance, which it updates once."""

    running: tuple[Any, Any] = (None, None)
    momentum: float = 0.1

    def normalized(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return F.batch_norm(x, *self.running, weight, bias, True, self.momentum, self.epsilon)

    def is_worth_a_kernel(self, x: Tensor) -> bool:
        fit = (each.dtype is torch.float32 and each.shape == x.shape[1:] for each in self.running)
        return super().is_worth_a_kernel(x) and all(fit)

    def forward(self, *inputs: Any) -> tuple[Tensor, tuple[Tensor, ...]]:
        x = inputs[0]
        width = x.shape[1]
        self.statistics = np.empty(2 * width, np.float32)
        sums = np.empty(2 * PIECES * width, np.float32)
        rows.column_statistics(x, width, self.epsilon, self.momentum, *self.running, sums, self.statistics)
        self.running = (None, None)
        return self._apply(False, self.statistics[:width], self.statistics[width:], *inputs), ()

    def backward(self, grad: Tensor, *inputs_and_kept: Any) -> tuple[Tensor | None, ...]:
        x, weight, _, residual = inputs_and_kept
        width = x.shape[1]
        sums = np.empty(2 * PIECES * width, np.float32)
        grad_x = x.new_empty(x.shape)
        rows.batch_norm_gradients(
            x, width, self.statistics, weight, grad, self._flags(), self.gain, sums, grad_x
        )
        grad_bias, grad_weight = torch.from_numpy(sums[:width]), torch.from_numpy(sums[width : 2 * width])
        return grad_x, grad_weight, grad_bias, None if residual is None else grad
