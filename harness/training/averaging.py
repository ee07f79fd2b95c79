"""A moving average of a model's weights over the epochs, which is scored in place of the last ones."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from ...kernels.torch_internals import copy_to_each


class AveragedWeights:
    """The plain mean for the first `span` epochs, and then one in which each new epoch counts 1 / span.

    It includes the running statistics of batch norm. With no span, it is the last weights.
    """

    def __init__(self, model: nn.Module, span: int | None) -> None:
        self.span = span or 1
        # A layer that the stack repeats is listed once.
        tensors = [*model.parameters(), *model.buffers()] if span else []
        self.live = [each.detach() for each in tensors if each.is_floating_point()]
        self.means = [each.clone() for each in self.live]

    def add(self, epoch: int) -> None:
        for mean, live in zip(self.means, self.live, strict=True):
            mean.lerp_(live, 1 / min(epoch, self.span))

    def load(self, means: list[Tensor]) -> None:
        _copy(self.means, means)

    def apply(self) -> None:
        _copy(self.live, self.means)

    @contextmanager
    def applied(self) -> Iterator[None]:
        trained = [each.clone() for each in self.live]
        self.apply()
        yield
        _copy(self.live, trained)


@torch.no_grad()
def _copy(targets: list[Tensor], sources: list[Tensor]) -> None:
    if targets:
        copy_to_each(targets, sources)
