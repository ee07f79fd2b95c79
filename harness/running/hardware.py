"""The cores and the memory that this process may use, and how a run uses them."""

import ctypes
import os
import platform
import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import joblib
import psutil
import torch

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX = -1, -3, -4


def usable_cores() -> int:
    """joblib and Ray tell each worker its share in OMP_NUM_THREADS, which torch reads. Slurm does not."""
    if "OMP_NUM_THREADS" in os.environ:
        return torch.get_num_threads()
    return int(os.environ.get("SLURM_CPUS_PER_TASK") or min(torch.get_num_threads(), _allowed_cores()))


@cache
def _allowed_cores() -> int:
    """Unlike torch, joblib reads a container's quota."""
    return joblib.cpu_count()


def free_memory() -> int:
    """Return the bytes that are left on the machine, and under the limits of a container or a Slurm job."""
    free = psutil.virtual_memory().available
    with suppress(OSError):
        own = Path("/sys/fs/cgroup" + Path("/proc/self/cgroup").read_text().rpartition("::")[2].strip())
        for group in (own, *own.parents):
            with suppress(OSError, ValueError, KeyError):
                # The other kinds of memory in use are mostly cached files, which give way.
                used = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())["anon"]
                free = min(free, int((group / "memory.max").read_text()) - int(used))
    return free


def peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


@contextmanager
def threads(asked: int | None) -> Iterator[None]:
    before = torch.get_num_threads()
    if (wanted := asked or usable_cores()) != before:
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
