"""Operations whose compiled backward pass has no derivative of its own."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor

from ..cpu.launch import is_compiled_for


class Operation(ABC):
    """One call of it. A gradient that is to be differentiated again comes from `plain`."""

    runs_on = staticmethod(is_compiled_for)

    @abstractmethod
    def plain(self, *inputs: Any) -> Tensor:
        """In torch, for any device, precision and order of derivative."""

    @abstractmethod
    def forward(self, *inputs: Any) -> tuple[Tensor, tuple[Tensor | None, ...]]:
        """The result, and what `backward` needs beside the inputs."""

    @abstractmethod
    def backward(self, grad: Tensor, *inputs_and_kept: Any) -> tuple[Tensor | None, ...]: ...

    def fits(self, *inputs: Any) -> bool:
        """Whether the compiled loops take inputs of these shapes."""
        return True

    def __call__(self, *inputs: Tensor | None) -> Tensor:
        if not (self.runs_on(*inputs) and self.fits(*inputs)):
            return self.plain(*inputs)
        if torch.is_grad_enabled():
            return _Compiled.apply(self, *inputs)  # pyright: ignore[reportReturnType]
        return self.forward(*inputs)[0]


class _Compiled(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, operation: Operation, *inputs: Tensor | None) -> Tensor:
        result, kept = operation.forward(*inputs)
        ctx.operation = operation
        ctx.save_for_backward(*inputs, *kept)
        return result

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        needed = ctx.needs_input_grad[1:]
        if not torch.is_grad_enabled():
            return None, *ctx.operation.backward(grads[0], *ctx.saved_tensors)
        # Views, since one input may have been computed from another, or be the same.
        inputs = [
            each.view_as(each) if need else each
            for each, need in zip(ctx.saved_tensors, needed, strict=False)
        ]
        wanted = [each for each, need in zip(inputs, needed, strict=True) if need]
        found = iter(torch.autograd.grad(ctx.operation.plain(*inputs), wanted, grads, create_graph=True))
        return None, *(next(found) if need else None for need in needed)
