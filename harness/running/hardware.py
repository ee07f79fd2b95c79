"""How a run uses the processor: its threads and its memory."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX = -1, -3, -4


@contextmanager
def threads(asked: int | None) -> Iterator[None]:
    """joblib and Ray tell each worker its share in OMP_NUM_THREADS, which torch reads. Slurm does not."""
    before = torch.get_num_threads()
    allotted = None if "OMP_NUM_THREADS" in os.environ else os.environ.get("SLURM_CPUS_PER_TASK")
    if (wanted := asked or int(allotted or before)) != before:
        torch.set_num_threads(wanted)
    try:
        yield
    finally:
        if wanted != before:
            torch.set_num_threads(before)


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Have glibc keep freed memory. It would unmap each large tensor, and the system clear a new one."""
    libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
    if libc is not None:
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        if libc is not None:
            # The values that glibc arrives at by itself in a program with large blocks.
            for setting, value in ((M_MMAP_MAX, 2**16), (M_MMAP_THRESHOLD, 2**25), (M_TRIM_THRESHOLD, 2**26)):
                libc.mallopt(setting, value)
            libc.malloc_trim(0)
