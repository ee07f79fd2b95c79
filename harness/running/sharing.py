"""How the runs of a grid share this machine, when no launcher is named."""

import multiprocessing
from collections import defaultdict
from typing import NamedTuple

import torch

from ...tasks.data import Dataset, TripleDataset
from ...tasks.data.datasets import OneGraph
from ..identity.digests import lives_in_caller
from .hardware import free_memory, usable_cores
from .spec import RunSpec

LARGE_NODES = 100_000
LARGE_EDGES = 2_000_000
WORKERS_FOR_A_GPU = 3
# An idle worker holds about half of this, and a small run the rest.
LEAST_WORKER_BYTES = 2**30


class Share(NamedTuple):
    specs: list[RunSpec]
    workers: int
    """With 1, the runs take turns in the command's own process."""
    threads: int


def shares(specs: list[RunSpec]) -> list[Share]:
    """Group the runs by how many of their kind fit side by side."""
    cores = usable_cores()
    fitting = max(free_memory() // LEAST_WORKER_BYTES, 1)
    groups = defaultdict(list)
    for spec in specs:
        groups[_side_by_side(spec, cores, fitting)].append(spec)
    found = []
    for most, group in sorted(groups.items(), reverse=True):
        workers = min(most, len(group))
        found.append(Share(group, workers, max(cores // workers, 1)))
    return found


def _side_by_side(spec: RunSpec, cores: int, fitting: int) -> int:
    # A daemon, such as a worker of the caller's own pool, may not start processes.
    if lives_in_caller(spec.config) or multiprocessing.current_process().daemon:
        return 1
    if asked := spec.config["workers"]:
        return asked
    most = max(min(cores // (spec.config["threads"] or 1), fitting), 1)
    gpus = 0
    if spec.device.type == "cuda":
        gpus = torch.cuda.device_count() if spec.device.index is None else 1
    if _is_large(spec.data):
        return min(most, max(gpus, 1))
    return min(most, WORKERS_FOR_A_GPU * gpus) if gpus else most


def _is_large(data: Dataset) -> bool:
    """Such a graph keeps all threads busy, and a copy for each core would fill the memory."""
    if isinstance(data, OneGraph):
        return data.nodes > LARGE_NODES or data.edges.shape[1] > LARGE_EDGES
    if isinstance(data, TripleDataset):
        return len(data.entities) > LARGE_NODES or 2 * len(data.triples) > LARGE_EDGES
    return False
