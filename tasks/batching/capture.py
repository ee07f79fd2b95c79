"""Recording work as CUDA graphs, and leaving torch in order if that fails."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, ClassVar
from weakref import WeakSet

import torch

from ...kernels.torch_internals import end_allocation_to_pool


@cache
def _stream(device: torch.device) -> Any:
    """Graphs that share memory must come from one stream, and each new stream costs cuBLAS a workspace."""
    return torch.cuda.Stream(device)


class Captures:
    """One run's graphs. They share their memory, as they never run at the same time."""

    _alive: ClassVar[WeakSet["Captures"]] = WeakSet()

    def __init__(self, device: torch.device, holder: dict[Any, Any]) -> None:
        """Clearing `holder` drops the graphs."""
        self.device, self.holder, self._pool = device, holder, None

    def record[Result](self, work: Callable[[], Result]) -> tuple[Callable[[], None], Result] | None:
        """A function that does the work, and the tensors that it writes; None if it cannot be recorded."""
        for earlier in set(self._alive) - {self}:
            # Left to the garbage collector, they could go in the middle of this capture, and end it.
            earlier.holder.clear()
            earlier._pool = None
        self._alive.add(self)
        self._pool = self._pool or torch.cuda.graph_pool_handle()
        try:
            return self._recorded(work, self._pool)
        except RuntimeError:
            self._recover()
            return None

    def _recorded[Result](self, work: Callable[[], Result], pool: Any) -> tuple[Callable[[], None], Result]:
        # torch.cuda.graph would also empty the allocator's cache, which takes longer than the capture.
        graph, stream = torch.cuda.CUDAGraph(), _stream(self.device)
        stream.wait_stream(torch.cuda.current_stream(self.device))
        with torch.cuda.device(self.device), torch.cuda.stream(stream):
            # W&B's thread must not count as a disturbance.
            graph.capture_begin(pool, capture_error_mode="thread_local")
            try:
                result = work()
            finally:
                graph.capture_end()
        torch.cuda.current_stream(self.device).wait_stream(stream)
        return graph.replay, result

    def _recover(self) -> None:
        """After CUDA has refused a capture, torch's allocator and generator still take it to be running."""
        with suppress(RuntimeError), torch.cuda.device(self.device):
            end_allocation_to_pool(self._pool)
        self._pool = None
        with warnings.catch_warnings(action="ignore"):
            self._recorded(lambda: None, None)
