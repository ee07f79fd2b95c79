# pyright: reportPrivateImportUsage=false
"""Adam and AdamW on torch's fused kernel.

`torch.optim`'s classes run the same kernel, but import the compiler, which takes over a second, and their
bookkeeping is a tenth of an epoch on a small graph.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

BETAS, EPSILON = (0.9, 0.999), 1e-8


class Adam:
    def __init__(self, parameters: Iterable[Tensor], weight_decay: float, is_decoupled: bool) -> None:
        self.parameters, self.weight_decay = list(parameters), weight_decay
        self.kernel: Any = torch._fused_adamw_ if is_decoupled else torch._fused_adam_
        self.state = [
            [
                torch.zeros_like(each),
                torch.zeros_like(each),
                torch.zeros((), dtype=torch.float32, device=each.device),
            ]
            for each in self.parameters
        ]
        """For each parameter: the two moments, and its number of steps."""

    @torch.no_grad()
    def step(self, lr: float | Tensor) -> None:
        rows = [
            (each, each.grad, *state)
            for each, state in zip(self.parameters, self.state, strict=True)
            if each.grad is not None
        ]
        if not rows:
            return
        parameters, grads, firsts, seconds, steps = map(list, zip(*rows, strict=True))
        torch._foreach_add_(steps, 1)
        settings = {
            "lr": lr,
            "beta1": BETAS[0],
            "beta2": BETAS[1],
            "weight_decay": self.weight_decay,
            "eps": EPSILON,
        }
        self.kernel(parameters, grads, firsts, seconds, [], steps, amsgrad=False, maximize=False, **settings)

    def clear(self) -> None:
        for each in self.parameters:
            each.grad = None

    def load(self, state: Any) -> None:
        for own, saved in zip(self.state, state, strict=True):
            torch._foreach_copy_(own, saved)
