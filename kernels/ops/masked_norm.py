"""Batch norm in training on a padded batch, without a wait for the device to count its real rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..gpu import is_triton_for
from .epilogue import FusedNorm


@dataclass(kw_only=True)
class MaskedBatchNorm(FusedNorm):
    """`running` are the running mean and variance and their number of batches, which it updates once.

    A single real row is normalised by the running statistics. What the padding's rows become is left open.
    """

    mask: Tensor
    running: tuple[Any, Any, Any]
    momentum: float

    runs_on = staticmethod(is_triton_for)

    def is_worth_a_kernel(self, x: Tensor) -> bool:
        return self.mask.shape == x.shape[:1] and x.numel() > 0

    def normalized(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        (running_mean, running_variance, batches), is_real = self.running, self.mask[:, None]
        count, real = is_real.sum(), x.where(is_real, 0).to(running_mean.dtype)
        mean = real.sum(dim=0) / count.clamp(min=1)
        squares, has_spread = ((real - mean) * is_real).square().sum(dim=0), count > 1
        if self.passed is None:
            with torch.no_grad():
                batches.add_(has_spread)
                momentum = has_spread.to(mean.dtype) * self.momentum
                running_mean.lerp_(mean, momentum)
                running_variance.lerp_(squares / (count - 1).clamp(min=1), momentum)
        mean = mean.where(has_spread, running_mean)
        variance = (squares / count.clamp(min=1)).where(has_spread, running_variance)
        return torch.addcmul(bias, real - mean, weight * (variance + self.epsilon).rsqrt())

    def forward(self, *inputs: Any) -> tuple[Tensor, tuple[Tensor, ...]]:
        from ..gpu import norm

        x, weight, bias, residual = inputs
        passed, self.gain = x.new_empty(x.shape, dtype=torch.bool), np.float32(1 / (1 - self.rate))
        self.passed = passed.bernoulli_(1 - self.rate) if self.rate else passed
        of_norm = weight, bias, *self.running, float(self.momentum), self.epsilon
        of_finish = self.relu, self.rate > 0, float(self.gain), self.passed, residual
        out, statistics = norm.forward(x.contiguous(), self.mask, *of_norm, *of_finish)
        return out, (statistics,)

    def backward(self, grad: Tensor, *inputs_and_kept: Any) -> tuple[Tensor | None, ...]:
        from ..gpu import norm

        x, weight, _, residual, statistics = inputs_and_kept
        assert self.passed is not None
        grads = norm.backward(x, self.mask, weight, statistics, grad, self.passed, float(self.gain))
        return *grads, None if residual is None else grad
