"""Calling a compiled loop with tensors, on torch's threads."""

import os
import threading
import zlib
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from types import FunctionType
from typing import Any

import llvmlite.binding
import numba
import numba.core.codegen
import numba.core.config
import numpy as np
import torch
from torch import Tensor

from ..switch import is_plain_torch

# No fastmath: with it, a loop rounds differently when it is newly compiled and when it comes from disk.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "nogil": True}
# Work is cut into this many pieces on any number of threads, so that their number changes no sum.
PIECES = 64
NONE = np.empty(0, np.float32)
AS_THEY_ARE = frozenset({np.ndarray, int, float, bool, np.float32})

# With OpenMP, Numba uses torch's own threads. A second pool would fight them for the cores.
numba.core.config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]  # pyright: ignore[reportAttributeAccessIssue]

# Numba's cache would notice an edit only in a loop's own file.
SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
# It tells processors apart within one index file, which machines that share a home would write at once.
PROCESSOR = zlib.crc32(
    f"{llvmlite.binding.get_host_cpu_name()} {numba.core.codegen.get_host_cpu_features()}".encode()
)

_is_forked = False
_own = threading.local()
inner: Any = numba.njit(forceinline=True, _nrt=False, **OPTIONS)  # pyright: ignore[reportCallIssue]
prange: Any = numba.prange


def _note_fork() -> None:
    """Numba ends a forked process, such as a data loader's worker, that uses its parent's OpenMP."""
    global _is_forked
    _is_forked = True


def is_on_host(values: Tensor) -> bool:
    """Whether its values can be read without waiting for a device. A forked process takes a GPU's code."""
    return values.is_cpu and not _is_forked


def has_loops_for(ids: Tensor) -> bool:
    """Whether the Numba loops may sort these indices."""
    return is_on_host(ids) and not is_plain_torch()


def is_compiled_for(*tensors: Tensor | None) -> bool:
    """Whether the Numba loops may compute with these values."""
    if _is_forked or is_plain_torch():
        return False
    return all(each is None or (each.dtype is torch.float32 and each.is_cpu) for each in tensors)


def _compiled(function: Any, kind: str, **options: Any) -> Callable[..., Any]:
    """Numba compiles it at its first call, or finds it on disk under the copy's name."""
    copy = FunctionType(function.__code__, function.__globals__, function.__name__)
    copy.__qualname__ = f"{function.__qualname__}_{kind}_{SOURCES:x}_{PROCESSOR:x}"
    try:
        return numba.njit(cache=True, **OPTIONS, **options)(copy)
    except RuntimeError:
        # There is no folder to keep it in.
        return numba.njit(**OPTIONS, **options)(copy)


def serial(function: Callable[..., Any]) -> Callable[..., Any]:
    """Tensors arrive as flat arrays, and None as an empty one. So a loop is compiled only once."""
    compiled = _compiled(function, "serial")

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return compiled(*[each if type(each) in AS_THEY_ARE else _as_array(each) for each in arguments])

    return call


def parallel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `serial`, for a loop with a `prange`. Its form for one thread compiles several times as fast."""
    # These loops make no arrays, and counting references to those they get would slow them by half.
    on_one = _compiled(function, "serial", _nrt=False)
    on_many = _compiled(function, "parallel", _nrt=False, parallel=True)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        arrays = [each if type(each) in AS_THEY_ARE else _as_array(each) for each in arguments]
        if torch.get_num_threads() == 1:
            return on_one(*arrays)
        _follow_torchs_threads()
        return on_many(*arrays)

    return call


def _follow_torchs_threads() -> None:
    if getattr(_own, "threads", 0) != (threads := torch.get_num_threads()):
        numba.set_num_threads(min(threads, numba.core.config.NUMBA_NUM_THREADS))  # pyright: ignore
        # Starting its threads, Numba sets OpenMP's count, which is also torch's.
        torch.set_num_threads(threads)
        if not hasattr(_own, "threads") and hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=_note_fork)
        _own.threads = threads


def _as_array(value: Any) -> Any:
    if isinstance(value, Tensor):
        # This copies values that are not contiguous.
        return value.numpy(force=True).ravel()
    return NONE if value is None else value


def random_key() -> int:
    """For `draw`, from torch's generator."""
    return int(torch.empty((), dtype=torch.int64).random_())


@inner
def draw(key: int, counter: int) -> Any:
    """32 random bits for each counter, from two rounds of a hash that each take half of the key."""
    x = np.uint32(np.uint32(counter) * np.uint32(0x9E3779B1) + np.uint32(key))
    x = np.uint32(np.uint32(x ^ np.uint32(x >> np.uint32(16))) * np.uint32(0x21F0AAAD) + np.uint32(key >> 31))
    x = np.uint32(np.uint32(x ^ np.uint32(x >> np.uint32(15))) * np.uint32(0x735A2D97))
    return np.uint32(x ^ np.uint32(x >> np.uint32(15)))


def draws(key: int, counters: Tensor) -> Tensor:
    """What `draw` gives for each of the counters, computed by NumPy."""
    return torch.from_numpy(draw.py_func(np.int64(key), counters.numpy()).astype(np.int64))  # pyright: ignore


@inner
def even_piece(piece: int, rows: int) -> tuple[int, int]:
    return np.int64(piece) * rows // PIECES, (np.int64(piece) + 1) * rows // PIECES  # pyright: ignore
