"""Repeating a step as a CUDA graph, which spares the host its hundreds of launches."""

import pickle
import random
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from ..variants.stack.inputs import Batch

Results: TypeAlias = dict[str, Tensor]
aten: Any = torch.ops.aten


class Step(NamedTuple):
    batch: Callable[..., Batch]
    """Makes it from `inputs`."""
    shape: Hashable = None
    """Steps that have the same one differ in the values of their inputs alone. None promises nothing."""
    inputs: tuple[Tensor, ...] = ()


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
    traces: list[Any] = field(default_factory=list)
    replay: Callable[[], None] | None = None
    inputs: list[Tensor] = field(default_factory=list)
    results: Results = field(default_factory=dict)


class Replayed(Direct):
    """A shape's first step prepares what is kept. The next two are watched, and the fourth is captured
    if they did the same, on the device alone. Otherwise such steps go on running as they come.
    """

    wants_fixed_shapes = True

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.kinds: defaultdict[Hashable, _Kind] = defaultdict(_Kind)
        self._numbers: dict[str, Tensor] = {}
        self._pool: Any = None

    def number(self, name: str, value: float) -> Tensor:
        if name not in self._numbers:
            self._numbers[name] = torch.empty((), dtype=torch.float32, device=self.device)
        return self._numbers[name].fill_(value)

    def run(self, purpose: str, step: Step, work: Callable[[Batch], Results]) -> Results:
        if step.shape is None:
            return super().run(purpose, step, work)
        kind = self.kinds[purpose, step.shape]
        kind.runs += 1
        if kind.runs in (2, 3):
            before = _host_draws(self.device)
            with Watch(self.device) as watch:
                results = super().run(purpose, step, work)
            kind.traces.append(
                watch.trace if not watch.obstacle and _host_draws(self.device) == before else None
            )
            return results
        if kind.runs == 4 and kind.traces[0] is not None and kind.traces[0] == kind.traces[1]:
            kind.inputs = [each.clone() for each in step.inputs]
            kind.replay, kind.results = self._capture(lambda: work(step.batch(*kind.inputs)))
        if kind.replay is None:
            return super().run(purpose, step, work)
        for own, given in zip(kind.inputs, step.inputs, strict=True):
            own.copy_(given)
        kind.replay()
        # The graphs share their memory, so the next one may write over these.
        return {name: values.clone() for name, values in kind.results.items()}

    def _capture(self, work: Callable[[], Results]) -> tuple[Callable[[], None] | None, Results]:
        """Records the work without doing it."""
        with torch.cuda.device(self.device):
            graph, self._pool = torch.cuda.CUDAGraph(), self._pool or torch.cuda.graph_pool_handle()
            try:
                # W&B's thread must not count as a disturbance.
                with torch.cuda.graph(graph, self._pool, torch.cuda.Stream(), "thread_local"):
                    results = work()
            except RuntimeError:
                return None, {}
        return graph.replay, results


def _host_draws(device: torch.device) -> Any:
    """A replay would repeat what was drawn from these."""
    torchs = device.type == "cpu" or torch.get_rng_state().numpy().tobytes()
    return random.getstate(), pickle.dumps(np.random.get_state()), torchs


class Watch(TorchDispatchMode):
    """Notes each operation with its shapes and numbers, and the first that a CUDA graph cannot hold."""

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self.device, self.trace, self.obstacle = device, [], ""

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        results, given = func(*args, **(kwargs or {})), tree_leaves((args, kwargs))
        self.trace.append((func, *map(self._describe, given)))
        if not self.obstacle and self._needs_the_host(
            func, args, kwargs or {}, [*given, *tree_leaves(results)]
        ):
            self.obstacle = str(func)
        return results

    def _describe(self, value: Any) -> Any:
        if not isinstance(value, Tensor):
            return value
        is_hosts_number = value.device.type != self.device.type and not value.dim()
        return value.tolist() if is_hosts_number else value.shape

    def _needs_the_host(self, func: Any, args: Any, kwargs: Any, values: list[Any]) -> bool:
        tensors = [each for each in values if isinstance(each, Tensor)]
        elsewhere = [each for each in tensors if each.device.type != self.device.type]
        is_copy = func in (aten._to_copy.default, aten.copy_.default) and 0 < len(elsewhere) < len(tensors)
        if is_copy or any(each.dim() and each.numel() for each in elsewhere):
            return True
        if len(elsewhere) == len(tensors):
            return False
        if func.overloadpacket in (aten.index, aten.index_put, aten.index_put_):
            return any(each is not None and each.dtype is torch.bool for each in args[1])
        if func is aten.repeat_interleave.Tensor:
            return kwargs.get("output_size") is None
        tags = torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape
        return func is aten.lift_fresh.default or any(tag in func.tags for tag in tags)
