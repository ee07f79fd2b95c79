"""Which device a run takes, and what is left of a GPU after a run has failed."""

import gc
import os
import platform
import re
import shutil
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from itertools import count

import torch
from filelock import FileLock, Timeout

from ...tasks.data.source import cache_folder
from ..errors import UsageError, suggestion


def check_device_name(name: str) -> None:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise UsageError(f"device cannot be {name}. {suggestion(name, ['auto', 'cpu', 'cuda'])}")


def chosen_device(name: str, runs_without_dgl: Callable[[], bool]) -> torch.device:
    check_device_name(name)
    if name == "auto":
        # On a GPU, DGL's own kernels need its CUDA build, which pip does not install.
        name = "cuda" if _has_usable_gpu() and runs_without_dgl() else "cpu"
    device, gpus = torch.device(name), torch.cuda.device_count()
    if device.type == "cuda" and (obstacle := gpu_obstacle()):
        raise UsageError(f"device cannot be {name}: {obstacle}; see docs/gpu.md")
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


def gpu_obstacle() -> str | None:
    """Why torch cannot use this machine's NVIDIA card; None if it can, or there is none."""
    cuda = torch.version.cuda
    # torch warns of the same, at length.
    with warnings.catch_warnings(action="ignore"):
        if not torch.cuda.is_available():
            why = f"needs a driver for CUDA {cuda}, and finds none" if cuda else "is built without CUDA"
            return f"this torch {why}" if _has_driver() else None
        if cuda is None:
            return None
        oldest = min(map(int, re.findall(r"\d+", " ".join(torch.cuda.get_arch_list()))), default=0)
        major, minor = torch.cuda.get_device_capability()
    if 10 * major + minor < oldest:
        return f"this torch has no code for a card as old as the {torch.cuda.get_device_name()}"
    return None


def _has_driver() -> bool:
    """A user or a scheduler that hides the cards knows why they go unused."""
    return shutil.which("nvidia-smi") is not None and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1")


def _has_usable_gpu() -> bool:
    return torch.cuda.is_available() and gpu_obstacle() is None


def description_of(device: torch.device, asked: str) -> str:
    if device.type == "cuda":
        return f"{device} ({torch.cuda.get_device_name(device)})"
    if asked == "auto" and (obstacle := gpu_obstacle()):
        return f"cpu. There is a GPU, but {obstacle}: see docs/gpu.md"
    if asked == "auto" and _has_usable_gpu():
        return "cpu, for layers on DGL's own kernels. With a CUDA build of DGL, give device=cuda"
    return "cpu"


@cache
def announce(grid: str, device: torch.device, asked: str) -> None:
    """Once for each grid that a process works for."""
    print(f"device: {description_of(device, asked)}", file=sys.stderr)


def release_gpu(device: torch.device) -> bool:
    """Free what a failed run held. False after a failed assertion or access, which CUDA never gets over."""
    # A traceback's cycles may hold the model.
    gc.collect()
    try:
        torch.cuda.synchronize(device)
        torch.cuda.empty_cache()
    except RuntimeError:
        return False
    return True
