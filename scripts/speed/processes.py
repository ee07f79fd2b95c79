"""Workloads that get ready at the same time, each in a process of its own, and are timed one by one.

On a GPU, compiling the peers takes far longer than timing them.
"""

import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection

import torch

Prepare = Callable[[str], Callable[[], str]]
"""From a workload's name to the function that times it and gives its row."""


def _serve(prepare: Prepare, name: str, parent: Connection) -> None:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    measure = prepare(name)
    torch.set_num_threads(threads)
    torch.cuda.empty_cache()
    parent.send("ready")
    parent.recv()
    parent.send(measure())


def rows_of(prepare: Prepare, names: list[str]) -> Iterator[str]:
    # Each process would start a pool of compilers as large as the machine.
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    context, workers = multiprocessing.get_context("spawn"), []
    for name in names:
        own, theirs = context.Pipe()
        workers.append((name, own, process := context.Process(target=_serve, args=(prepare, name, theirs))))
        process.start()
        theirs.close()
    for name, own, _ in workers:
        own.poll(None)
        print(f"  {name} is ready", file=sys.stderr, flush=True)
    for name, own, process in workers:
        try:
            own.recv()
            own.send("go")
            yield own.recv()
        except EOFError:
            yield f"| {name} | failed |"
        process.join()
