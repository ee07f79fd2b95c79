"""The command's side of its workers: which run goes to which, and when there is memory for it."""

import os
import pickle
import signal
import time
from collections import deque
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

import psutil

from ..identity.digests import runs_foreign_code
from ..storage.store import Record
from .display import GridDisplay
from .fork_server import forked
from .hardware import free_memory
from .job import Job
from .spec import RunSpec
from .worker import serve

# What a run is taken to need until one of its variant on its data has finished an epoch.
UNMEASURED_BYTES = 4 * 2**30
SECONDS_TO_STOP = 3


@dataclass(eq=False)
class Worker:
    process: BaseProcess
    connection: Connection
    job: Job | None = None
    spec: RunSpec | None = None
    """Its present run, or else its last. It holds that run's data and prepared task."""

    def send(self, *message: Any) -> None:
        # The connection's own pickler would move the tensors to /dev/shm, which is small in containers.
        with suppress(ConnectionError):
            self.connection.send_bytes(pickle.dumps(message))

    def resident_bytes(self) -> int:
        try:
            return psutil.Process(self.process.pid).memory_info().rss
        except psutil.Error:
            return 0


# They stay from one batch of runs to the next, as between the rounds of a search.
_workers: list[Worker] = []


def stop_workers() -> None:
    """A worker that has a run treats this as Ctrl-C, and leaves the run ready to be resumed."""
    for worker in _workers:
        worker.process.terminate()
    deadline = time.monotonic() + SECONDS_TO_STOP
    while _workers:
        worker = _workers.pop()
        worker.process.join(max(deadline - time.monotonic(), 0))
        worker.process.kill()
        worker.connection.close()


@dataclass
class Pool:
    """Trains one batch of runs, on at most `size` workers at a time."""

    job: Job
    size: int
    display: GridDisplay
    busy: dict[Worker, RunSpec] = field(default_factory=dict)
    peaks: dict[Hashable, int] = field(default_factory=dict)

    def run(self, specs: list[RunSpec]) -> list[tuple[RunSpec, Record | str]]:
        """Return the runs that failed, each with its record or with the way in which its worker died."""
        self.job = replace(self.job, runs_here=False)
        self.failures: list[tuple[RunSpec, Record | str]] = []
        rows = {spec.row: spec for spec in specs}.values()
        self.with_own_code = [
            (spec.composed.config, spec.variant_name, spec.task_name)
            for spec in rows
            if runs_foreign_code(spec.config, with_reader=True)
        ]
        self.queues: dict[Hashable, deque[RunSpec]] = {}
        for spec in specs:
            self.queues.setdefault(spec.task_key, deque()).append(spec)
        while self.queues or self.busy:
            while self.queues and len(self.busy) < self.size and self._start_next():
                pass
            by_connection: dict[Any, Worker] = {worker.connection: worker for worker in self.busy}
            for connection in wait(by_connection, timeout=1):
                self._hear(by_connection[connection])
        return self.failures

    def _start_next(self) -> bool:
        idle = next((each for each in _workers if each not in self.busy), None)
        key = self._queue_for(idle)
        spec = self.queues[key][0]
        if self.busy and not self._has_memory_for(spec, idle):
            return False
        self.queues[key].popleft()
        if not self.queues[key]:
            del self.queues[key]
        if idle is None:
            _workers.append(idle := Worker(*forked(serve, dict(os.environ))))
        if idle.job is not self.job:
            idle.send("job", self.job, self.with_own_code)
        if idle.spec is None or idle.spec.data is not spec.data:
            idle.send("data", spec.config["task"], spec.data)
        idle.send("run", spec.identity)
        idle.job = self.job
        idle.spec = self.busy[idle] = spec
        self.display.start(spec.identity)
        return True

    def _queue_for(self, worker: Worker | None) -> Hashable:
        """A worker goes on with the task that it has prepared, and then takes one that no other has."""
        if worker and worker.spec and worker.spec.task_key in self.queues:
            return worker.spec.task_key
        taken = {spec.task_key for spec in self.busy.values()}
        return next((key for key in self.queues if key not in taken), next(iter(self.queues)))

    def _has_memory_for(self, spec: RunSpec, idle: Worker | None) -> bool:
        def still_needed(run: RunSpec, worker: Worker | None) -> int:
            peak = self.peaks.get(_kind_of(run), UNMEASURED_BYTES)
            return max(peak - (worker.resident_bytes() if worker else 0), 0)

        promised = sum(still_needed(run, worker) for worker, run in self.busy.items())
        return promised + still_needed(spec, idle) <= free_memory()

    def _hear(self, worker: Worker) -> None:
        spec = self.busy[worker]
        try:
            kind, content = worker.connection.recv()
        except (EOFError, ConnectionError):
            self._end(worker, _cause_of_death(worker))
            return
        if kind == "error":
            raise content
        if kind == "epoch":
            share, text, peak = content
            self.peaks[_kind_of(spec)] = max(peak, self.peaks.get(_kind_of(spec), 0))
            self.display.advance(spec.identity, share, text)
        elif kind == "ended":
            self._end(worker, content if content is not None and content.status == "failed" else None)
        else:
            self.display.relay(kind, content, worker)

    def _end(self, worker: Worker, failure: Record | str | None) -> None:
        spec = self.busy.pop(worker)
        if failure is not None:
            self.failures.append((spec, failure))
        self.display.end(spec.identity, has_failed=failure is not None)


def _cause_of_death(worker: Worker) -> str:
    """Also forgets the worker."""
    _workers.remove(worker)
    worker.process.join()
    worker.connection.close()
    status = worker.process.exitcode or 0
    return f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with {status}"


def _kind_of(spec: RunSpec) -> Hashable:
    return spec.variant_name, spec.data.checksum
