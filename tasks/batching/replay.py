"""Repeating a step as a CUDA graph, which spares the host its hundreds of launches."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ...variants.stack.inputs import Batch
from .capture import Captures
from .watch import watched

type Results = dict[str, Tensor]


class Step(NamedTuple):
    batch: Callable[..., Batch]
    """Makes it from `inputs`."""
    shape: Hashable = None
    """Steps that have the same one differ in the values of their inputs alone. None promises nothing."""
    inputs: tuple[Tensor, ...] = ()


def as_they_come(batches: Iterable[Batch]) -> Iterator[Step]:
    return (Step(lambda batch=batch: batch) for batch in batches)


class Direct:
    """Runs each step as it comes."""

    wants_fixed_shapes = False

    def run(self, purpose: str, step: Step, work: Callable[[Batch], Results]) -> Results:
        """Steps of one purpose are given the same work."""
        return work(step.batch(*step.inputs))

    def number(self, name: str, value: float) -> float | Tensor:
        """A number that may change between steps of one shape."""
        return value


@dataclass
class _Kind:
    """What is known of the steps of one purpose and shape."""

    runs: int = 0
    trace: list[Any] | None = None
    replay: Callable[[], None] | None = None
    inputs: list[Tensor] = field(default_factory=list)
    results: Results = field(default_factory=dict)


class Replayed(Direct):
    """A shape's first step prepares what is kept. The next two are watched, and the fourth is captured if
    they did the same, on the device alone; otherwise such steps go on running as they come. Once a purpose
    has passed that watch, its other shapes are captured at their second step.
    """

    wants_fixed_shapes = True

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.kinds: defaultdict[Hashable, _Kind] = defaultdict(_Kind)
        self._repeats: dict[str, bool] = {}
        self._numbers: dict[str, tuple[Tensor, float]] = {}
        self._captures = Captures(device, self.kinds)

    def number(self, name: str, value: float) -> Tensor:
        held, last = self._numbers.get(name) or (torch.empty((), device=self.device), None)
        self._numbers[name] = held, value
        return held if value == last else held.fill_(value)

    def run(self, purpose: str, step: Step, work: Callable[[Batch], Results]) -> Results:
        if step.shape is None or self._repeats.get(purpose) is False:
            return super().run(purpose, step, work)
        kind = self.kinds[purpose, step.shape]
        kind.runs += 1
        if kind.runs > 1 and purpose not in self._repeats:
            results, trace = watched(self.device, lambda: work(step.batch(*step.inputs)))
            if trace is None or kind.trace is not None:
                self._repeats[purpose] = trace is not None and trace == kind.trace
            kind.trace = trace
            return results
        if kind.runs > 1 and kind.replay is None:
            kind.inputs = [each.clone() for each in step.inputs]
            kind.replay, kind.results = self._capture(lambda: work(step.batch(*kind.inputs)))
            self._repeats[purpose] = kind.replay is not None
        if kind.replay is None:
            return super().run(purpose, step, work)
        for own, given in zip(kind.inputs, step.inputs, strict=True):
            own.copy_(given)
        kind.replay()
        # The graphs share their memory, so the next one may write over these.
        return {name: values.clone() for name, values in kind.results.items()}

    def _capture(self, work: Callable[[], Results]) -> tuple[Callable[[], None] | None, Results]:
        return self._captures.record(work) or (None, {})
