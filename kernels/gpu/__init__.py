"""Triton kernels for float32. Their modules are imported on first use, since a CPU's torch has no Triton."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from torch import Tensor

from ..switch import is_plain_torch

# For the whole process, as torch runs a GPU's backward pass in a thread of its own.
_is_on, _is_interpreted = False, False


@contextmanager
def triton_kernels(on: bool = True) -> Iterator[None]:
    """Meanwhile, layers on a GPU run on these kernels in place of plain torch."""
    global _is_on, _is_interpreted
    before, _is_on, _is_interpreted = (_is_on, _is_interpreted), on, os.environ.get("TRITON_INTERPRET") == "1"
    try:
        yield
    finally:
        _is_on, _is_interpreted = before


def has_triton(device: torch.device) -> bool:
    return (
        _is_on and not is_plain_torch() and (_is_interpreted or (device.type == "cuda" and _runs_on(device)))
    )


def is_triton_for(*tensors: Tensor | None) -> bool:
    return all(each is None or (each.dtype is torch.float32 and has_triton(each.device)) for each in tensors)


@cache
def _runs_on(device: torch.device) -> bool:
    """Triton needs Linux, a C compiler and a card that it knows."""
    ids = torch.zeros(2, dtype=torch.int64, device=device)
    try:
        from .sorting import sort

        sort(ids, 2)
    except Exception as error:
        warnings.warn(f"Triton cannot run here, so the GPU runs slower, plain torch: {error}", stacklevel=1)
        return False
    return True
