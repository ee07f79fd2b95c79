"""Whether a step is the same each time, and stays on the device: only then can it be replayed."""

import pickle
import random
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...kernels.torch_internals import DispatchMode, copy_to_device, tree_leaves

aten: Any = torch.ops.aten


def watched[Result](device: torch.device, work: Callable[[], Result]) -> tuple[Result, list[Any] | None]:
    """The result, and the operations that made it, or None if a CUDA graph cannot hold them."""
    before = _host_draws(device)
    with Watch(device) as watch:
        result = work()
    return result, watch.trace if not watch.obstacle and _host_draws(device) == before else None


def _host_draws(device: torch.device) -> Any:
    """A replay would repeat what was drawn from these."""
    torchs = device.type == "cpu" or torch.get_rng_state().numpy().tobytes()
    return random.getstate(), pickle.dumps(np.random.get_state()), torchs


class Watch(DispatchMode):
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
        is_copy = func in (copy_to_device, aten.copy_.default) and 0 < len(elsewhere) < len(tensors)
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
