"""Adam and AdamW on torch's fused kernel.

`torch.optim`'s classes run the same kernel, but import the compiler, which takes over a second, and their
bookkeeping is a tenth of an epoch on a small graph.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from ...kernels.torch_internals import add_to_each, copy_to_each, fused_adam, fused_adamw

BETAS, EPSILON = (0.9, 0.999), 1e-8


class Adam:
    def __init__(
        self,
        parameters: Iterable[Tensor],
        weight_decay: float,
        is_decoupled: bool,
        decayed: Iterable[Tensor] | None = None,
    ) -> None:
        """By default all parameters are decayed."""
        self.parameters, self.is_decoupled = list(parameters), is_decoupled
        for each in self.parameters:
            # The kernel takes a tensor for one stretch of memory.
            each.data = each.data.contiguous()
        chosen = set(self.parameters if decayed is None else decayed)
        self.decays = [weight_decay * (each in chosen) for each in self.parameters]
        self.kernel = fused_adamw if is_decoupled else fused_adam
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
        groups = defaultdict(list)
        for each, decay, state in zip(self.parameters, self.decays, self.state, strict=True):
            if each.grad is not None:
                groups[decay].append((each, each.grad.to_dense(), *state))
        settings = {
            "lr": lr,
            "beta1": BETAS[0],
            "beta2": BETAS[1],
            "eps": EPSILON,
            "amsgrad": False,
            "maximize": False,
        }
        for decay, rows in groups.items():
            parameters, grads, firsts, seconds, steps = map(list, zip(*rows, strict=True))
            add_to_each(steps, 1)
            self.kernel(parameters, grads, firsts, seconds, [], steps, weight_decay=decay, **settings)

    @torch.no_grad()
    def penalty(self) -> float:
        """The term of the loss that Adam's weight decay stands for. AdamW's stands for none."""
        pairs = zip(self.parameters, self.decays, strict=True)
        return float(
            sum(decay / 2 * each.square().sum() for each, decay in pairs if decay and not self.is_decoupled)
        )

    def clear(self) -> None:
        for each in self.parameters:
            each.grad = None

    def load(self, state: Any) -> None:
        for own, saved in zip(self.state, state, strict=True):
            copy_to_each(own, saved)
