"""Calling a kernel with tensors."""

from typing import Any

import torch
from torch import Tensor


def launch(kernel: Any, grid: tuple[int, ...], *arguments: Any, warps: int = 4) -> None:
    """The first argument is a tensor on the device to run on."""
    if all(grid):
        given = [each.contiguous() if isinstance(each, Tensor) else each for each in arguments]
        with torch.cuda.device_of(arguments[0]):
            kernel[grid](*given, num_warps=warps)


def ceil_div(count: int, size: int) -> int:
    """`triton.cdiv` takes several microseconds outside a kernel."""
    return -(-count // size)
