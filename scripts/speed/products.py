"""A workload's floor: the dense products that gnngrid computes in it, and nothing between them."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from gnngrid.harness.running.spec import RunSpec
from gnngrid.kernels.torch_internals import DispatchMode

PRODUCTS = {"aten::mm", "aten::addmm", "aten::bmm", "mkldnn::_linear_pointwise"}


class _Products(DispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.calls: list[tuple[Any, list[Any]]] = []
        self.numbers = torch.randn(2**24)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.name().partition(".")[0] in PRODUCTS:
            operation = torch.mm if func is torch.ops.aten.mm.out else func
            self.calls.append((operation, [*map(self._stand_in, args)]))
        return func(*args, **(kwargs or {}))

    def _stand_in(self, value: Any) -> Any:
        """Keeping an epoch's real operands would take gigabytes."""
        return self.numbers.as_strided(value.shape, value.stride()) if isinstance(value, Tensor) else value


def products_of(work: Callable[[], Any]) -> Callable[[], float]:
    with _Products() as recorded:
        work()

    def repeat() -> float:
        for operation, operands in recorded.calls:
            operation(*operands)
        return 0.0

    return repeat


def one_epoch(cell: RunSpec) -> None:
    cell.config["train"]["epochs"] = 1
    cell.new_estimator().fit(lambda row: None, None)
