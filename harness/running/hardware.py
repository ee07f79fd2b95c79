"""Which device a run takes, and how many threads."""

import ctypes
import os
import platform
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count

import torch
from filelock import FileLock, Timeout

from ...tasks.data.source import cache_folder
from ..errors import UsageError, suggestion

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX = -1, -3, -4


def check_device_name(name: str) -> None:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise UsageError(f"device cannot be {name}. {suggestion(name, ['auto', 'cpu', 'cuda'])}")


def chosen_device(name: str, runs_without_dgl: Callable[[], bool]) -> torch.device:
    check_device_name(name)
    if name == "auto":
        # On a GPU, DGL's own kernels need its CUDA build, which pip does not install.
        name = "cuda" if torch.cuda.is_available() and runs_without_dgl() else "cpu"
    device, gpus = torch.device(name), torch.cuda.device_count()
    if device.type == "cuda" and int(name.partition(":")[2] or 0) >= gpus:
        raise UsageError(f"device cannot be {name}: torch finds {gpus or 'no'} GPU{'s' * (gpus > 1)}")
    return device


@contextmanager
def shared_out(device: torch.device) -> Iterator[torch.device]:
    """For a plain `cuda`, the GPU whose turn it is. Each of this user's runs holds one numbered lock."""
    gpus = torch.cuda.device_count()
    if device != torch.device("cuda") or gpus == 1:
        yield device
        return
    folder = cache_folder() / "gpus" / platform.node()
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        for slot in count():
            with suppress(Timeout):
                held.enter_context(FileLock(folder / str(slot), timeout=0))
                break
        yield torch.device("cuda", slot % gpus)  # pyright: ignore[reportPossiblyUnboundVariable]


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
