"""Adam and AdamW on torch's fused kernel.

`torch.optim`'s classes run the same kernel, but import the compiler, which takes over a second, and their
bookkeeping is a tenth of an epoch on a small graph.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import compress
from typing import Any

import torch
from torch import Tensor

from ...kernels.torch_internals import add_to_each, copy_to_each, fused_adam, fused_adamw

SETTINGS = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False, "maximize": False}


class Adam:
    def __init__(
        self,
        parameters: Iterable[Tensor],
        weight_decay: float,
        is_decoupled: bool,
        decayed: Iterable[Tensor] | None = None,
        other_decay: float = 0.0,
    ) -> None:
        """`weight_decay` is for the `decayed` parameters, by default all, and `other_decay` for the rest."""
        self.parameters, self.is_decoupled = list(parameters), is_decoupled
        for each in self.parameters:
            # The kernel takes a tensor for one stretch of memory.
            each.data = each.data.contiguous()
        chosen = set(self.parameters if decayed is None else decayed)
        self.decays = [weight_decay if each in chosen else other_decay for each in self.parameters]
        self.kernel = fused_adamw if is_decoupled else fused_adam
        self.steps = torch.zeros(
            len(self.parameters), device=self.parameters[0].device if self.parameters else None
        )
        self.state = [
            [torch.zeros_like(each), torch.zeros_like(each), steps]
            for each, steps in zip(self.parameters, self.steps, strict=True)
        ]
        """For each parameter: the two moments, and its number of steps."""
        self._had_gradient: tuple[bool, ...] | None = None
        self._groups: list[tuple[Any, ...]] = []

    @torch.no_grad()
    def step(self, lr: float | Tensor) -> None:
        has_gradient = tuple([each.grad is not None for each in self.parameters])
        if has_gradient != self._had_gradient:
            self._had_gradient, self._groups = has_gradient, self._by_decay(has_gradient)
        if is_whole := all(has_gradient):
            self.steps.add_(1)
        for decay, parameters, firsts, seconds, steps in self._groups:
            if not is_whole:
                add_to_each(steps, 1)
            grads = [each.grad.to_dense() if each.grad.is_sparse else each.grad for each in parameters]
            self.kernel(parameters, grads, firsts, seconds, [], steps, lr=lr, weight_decay=decay, **SETTINGS)

    def _by_decay(self, has_gradient: tuple[bool, ...]) -> list[tuple[Any, ...]]:
        groups = defaultdict(list)
        for each, decay, state in compress(
            zip(self.parameters, self.decays, self.state, strict=True), has_gradient
        ):
            groups[decay].append((each, *state))
        return [(decay, *map(list, zip(*rows, strict=True))) for decay, rows in groups.items()]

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
