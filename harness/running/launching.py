"""Handing the runs that are missing to Hydra's launcher, until each has a record."""

import copy
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from hydra.core.plugins import Plugins
from hydra.core.utils import JobStatus
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf, open_dict

from ..config.request import Request
from ..errors import StoreError, UsageError
from ..identity.user_code import user_folder
from ..internals import Callbacks
from ..storage import store
from ..storage.pending import Pending, all_pending
from ..storage.store import Record
from .job import Job
from .monitor import CURVES, ShouldPrune
from .planning import Planned, distinct, new_records
from .preflight import preflight
from .reporting import name_of, outcome_of, swept_overrides
from .supervisor import this_call


class _Identities:
    """Stands in for Hydra's config loader. A job is sent as its identity, and nothing is composed again."""

    def load_sweep_config(self, master: DictConfig, overrides: list[str]) -> DictConfig:
        config = OmegaConf.create({"identity": overrides[0], "hydra": master.hydra})
        # Hydra makes this folder, which on a worker without the store would be a look-alike of it.
        config.hydra.sweep.dir = config.hydra.sweep.subdir = "."
        return config


def complete(
    request: Request,
    planned: list[Planned],
    results: Path,
    grid: str,
    pruners: Mapping[str, ShouldPrune] | None = None,
) -> list[Record]:
    """The record of each distinct run, after training those that have none."""
    runs = {each.spec.identity: each for each in distinct(planned)}
    # What failed earlier in this very call, before a restart, is not retried.
    retried = {old.id for each in runs.values() if not each.result for old in each.stored if old.grid != grid}
    job = Job(
        results.resolve(),
        grid,
        None if request.config_dir is None else user_folder(request.config_dir),
        request.runs_here,
        swept_overrides([each.spec.composed.overrides for each in planned]),
        frozenset(retried),
        pruners,
    )
    specs = [each.spec for each in runs.values() if job.outcome(each.stored) is None]
    preflight(specs, builds_estimators=pruners is None and not this_call().restarts)
    waiting = {record.identity: record for record in new_records(specs, request, grid)}
    code = {key: value for each in planned for key, value in each.spec.code.items()}
    labels = {each.spec.row: label for each in runs.values() if (label := each.spec.composed.label)}
    data = {each.spec.task_name: each.spec.data.checksum for each in planned}
    if waiting:
        with store.writing_to(results):
            store.note_grid(results, grid, code, labels, data)
            for record in waiting.values():
                Pending(results, record.identity).announce(record)
            _Launch(request, job, waiting).run()
    else:
        # A finished grid can be asked for on a disk that is full or read-only.
        with suppress(OSError):
            store.note_grid(results, grid, code, labels, data)
    stored = store.find(results, runs, quiet=True)
    records = [job.outcome(stored[identity]) or waiting[identity] for identity in runs]
    with suppress(OSError):
        _tidy(job, records)
    return records


class _Launch:
    def __init__(self, request: Request, job: Job, waiting: dict[str, Record]) -> None:
        self.job, self.waiting, self.config_name = job, dict(waiting), request.composer.config_name
        self.config = copy.deepcopy(request.hydra_config)
        with open_dict(self.config):
            self.config.hydra.sweep.dir = self.config.hydra.sweep.dir or str(job.results / "grids" / job.grid)
        self.callbacks = Callbacks(self.config)
        loader: Any = _Identities()
        context = HydraContext(config_loader=loader, callbacks=self.callbacks)
        self.launcher = Plugins.instance().instantiate_launcher(context, job, self.config)
        self.has_queue = "Slurm" in type(self.launcher).__name__

    def run(self) -> None:
        self.callbacks.on_multirun_start(config=self.config, config_name=self.config_name)
        while self.waiting:
            before = len(self.waiting)
            self._send(list(self.waiting))
            elsewhere = [each for each in map(self._pending, self.waiting) if each.is_running()]
            if elsewhere:
                print(f"waiting for another process, which has {len(elsewhere)} of the runs", file=sys.stderr)
            for pending in elsewhere:
                with pending.claimed(wait=True):
                    self._drop_ended()
            if len(self.waiting) == before and not elsewhere:
                # The other process may have let go just now. Its runs are then free for one more try.
                self._send(list(self.waiting))
                if len(self.waiting) == before:
                    raise StoreError(f"{before} jobs ended without leaving a record in {self.job.results}")
        self.callbacks.on_multirun_end(config=self.config, config_name=self.config_name)

    def _pending(self, identity: str) -> Pending:
        return Pending(self.job.results, identity)

    def _send(self, identities: list[str]) -> None:
        # In one process, a run at a time: an error of the store then stops the grid at once.
        for batch in [[each] for each in identities] if self.job.runs_here else [identities]:
            try:
                returned = self.launcher.launch([[each] for each in batch], initial_job_idx=0)
            except Exception as error:
                if self.job.runs_here:
                    raise
                self._after_a_death(error, batch)
                break
            for each in returned:
                if each.status == JobStatus.FAILED:
                    _ = each.return_value
        self._drop_ended()

    def _after_a_death(self, error: Exception, batch: list[str]) -> None:
        """A launcher raises only if it lost a worker, or could not start any."""
        cut_off = [
            each for each in interrupted_runs(self.job.results, self.job.grid) if each.identity in batch
        ]
        cause = f"{type(error).__name__}: {' '.join(str(error).split())[:500]}"
        if len(cut_off) > 1 and not self.has_queue:
            # joblib ends all its workers when one dies. Alone, only the guilty one dies again.
            for record in cut_off:
                self._send([record.identity])
            return
        for record in cut_off:
            record_death(self.job.results, record, "its worker died, as when memory runs out", cause)
        if not cut_off:
            raise UsageError(f"the launcher failed: {cause}") from error
        if self.has_queue:
            print("a job died; the others stay in the queue, and will store their results", file=sys.stderr)
            self.waiting.clear()

    def _drop_ended(self) -> None:
        for identity, records in store.find(self.job.results, self.waiting, quiet=True).items():
            if self.job.outcome(records) is not None:
                self.waiting.pop(identity, None)


def interrupted_runs(results: Path, grid: str) -> list[Record]:
    """The runs that this grid started, and that nothing is working on."""
    started = ((pending, pending.started()) for pending in all_pending(results))
    return [
        record
        for pending, record in started
        if record and record.grid == grid and not record.folder(results).exists() and not pending.is_running()
    ]


def record_death(results: Path, record: Record, reason: str, details: str = "") -> None:
    pending = Pending(results, record.identity)
    with store.writing_to(results), pending.claimed() as is_mine:
        if is_mine:
            # A run that ended its own process has left the reason.
            reason = record.reason if record.status == "failed" and record.reason else reason
            record.status, record.reason = "failed", reason
            pending.store(record, {"error.txt": f"{reason}\n{details}".encode(), CURVES: b"[]"})
            pending.clear(record)
            print(f"{name_of(record, ())}: {outcome_of(record)}", flush=True)


def _tidy(job: Job, records: list[Record]) -> None:
    """Finish what a process left undone that ended between storing a run and closing it in W&B."""
    left_over = set(store.names_in(job.results / "pending"))
    for record in records:
        if record.identity in left_over and record.status != "missing":
            pending = Pending(job.results, record.identity)
            with pending.claimed() as is_mine:
                if is_mine and (started := pending.started()) and started.id == record.id:
                    tracker = job.tracker(record)
                    for row in record.curves(job.results) or []:
                        tracker.log(row)
                    tracker.finish()
                if is_mine and record.status != "failed":
                    pending.clear(record)
