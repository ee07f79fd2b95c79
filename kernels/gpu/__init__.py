"""Triton kernels for float32. Their modules are imported on first use, since a CPU's torch has no Triton."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

# For the whole process, as torch runs a GPU's backward pass in a thread of its own.
_is_on = False


@contextmanager
def triton_kernels(on: bool = True) -> Iterator[None]:
    """Meanwhile, layers on a GPU run on these kernels in place of plain torch."""
    global _is_on
    before, _is_on = _is_on, on
    try:
        yield
    finally:
        _is_on = before


def is_triton_for(*tensors: Tensor | None) -> bool:
    return _is_on and all(
        each is None or (each.dtype is torch.float32 and (each.is_cuda or _is_interpreted()))
        for each in tensors
    )


def _is_interpreted() -> bool:
    return os.environ.get("TRITON_INTERPRET") == "1"
