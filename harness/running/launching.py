"""Handing the runs that are missing to workers or to Hydra's launcher, until each has a record."""

import copy
import sys
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf, open_dict

from ..config.request import Request
from ..errors import StoreError, UsageError
from ..identity.user_code import user_folder
from ..internals import Callbacks
from ..storage import store
from ..storage.activity import command_lock, note_slurm_jobs, unended_runs
from ..storage.pending import Pending
from ..storage.store import Record
from ..training.progress import Progress
from .deaths import cut_off_run, death_of, interrupted_runs, record_death
from .display import GridDisplay
from .hardware import usable_cores
from .job import Job
from .monitor import ShouldPrune
from .planning import Planned, distinct, new_records
from .pool import Pool, stop_workers
from .preflight import preflight
from .reporting import swept_overrides
from .sharing import Share, shares
from .slurm import DetachedError, watching_submissions
from .spec import RunSpec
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
    # Runs that follow each other then find their task prepared.
    places = {key: place for place, key in enumerate(dict.fromkeys(spec.task_key for spec in specs))}
    specs.sort(key=lambda spec: places[spec.task_key])
    preflight(specs, builds_estimators=pruners is None and not this_call().restarts)
    waiting = {record.identity: record for record in new_records(specs, request, grid)}
    # A grid that is submitted again must not fill the queue with the same runs.
    sent = {
        each.identity: each
        for each in (unended_runs(results) if request.detach else ())
        if each.status != "missing"
    }
    waiting = {identity: record for identity, record in waiting.items() if identity not in sent}
    specs = [spec for spec in specs if spec.identity in waiting]
    code = {key: value for each in planned for key, value in each.spec.code.items()}
    labels = {each.spec.row: label for each in runs.values() if (label := each.spec.composed.label)}
    data = {each.spec.task_name: each.spec.data.checksum for each in planned}
    if waiting:
        with store.writing_to(results):
            store.note_grid(results, grid, code, labels, data)
            launch = _Launch(request, job, waiting, specs)
            with command_lock(results, grid):
                for record in waiting.values():
                    Pending(results, record.identity).announce(record)
                launch.run()
    else:
        # A finished grid can be asked for on a disk that is full or read-only.
        with suppress(OSError):
            store.note_grid(results, grid, code, labels, data)
    stored = store.find(results, runs, quiet=True)
    records = [job.outcome(stored[identity]) or sent.get(identity) or waiting[identity] for identity in runs]
    with suppress(OSError):
        _tidy(job, records)
    return records


class _Launch:
    def __init__(self, request: Request, job: Job, waiting: dict[str, Record], specs: list[RunSpec]) -> None:
        self.job = job
        self.waiting = dict(waiting)
        self.config_name = request.composer.config_name
        self.config = copy.deepcopy(request.hydra_config)
        with open_dict(self.config):
            self.config.hydra.sweep.dir = self.config.hydra.sweep.dir or str(job.results / "grids" / job.grid)
        self.callbacks = Callbacks(self.config)
        loader: Any = _Identities()
        context = HydraContext(config_loader=loader, callbacks=self.callbacks)
        self.launcher = Plugins.instance().instantiate_launcher(context, job, self.config)
        self.has_queue = request.has_queue
        self.detach = request.detach
        self.shares: list[Share] = []
        if job.runs_here:
            # Callbacks expect to be called in this process, around each run.
            self.shares = [Share(specs, 1, usable_cores())] if self.config.hydra.callbacks else shares(specs)
        for share in self.shares:
            for spec in share.specs:
                self.waiting[spec.identity].environment["threads"] = self._threads(spec, share.threads)

    def _threads(self, spec: RunSpec, planned: int) -> int:
        """A grid's last runs get no more threads after an interruption, which would change their rounding."""
        earlier = None if spec.config["workers"] else self._pending(spec.identity).last_announced()
        return min(planned, earlier.environment.get("threads", planned)) if earlier else planned

    def run(self) -> None:
        self.callbacks.on_multirun_start(config=self.config, config_name=self.config_name)
        while self.waiting:
            before = len(self.waiting)
            self._send_all()
            elsewhere = [each for each in map(self._pending, self.waiting) if each.is_running()]
            if elsewhere:
                print(f"waiting for another process, which has {len(elsewhere)} of the runs", file=sys.stderr)
            for pending in elsewhere:
                with pending.claimed(wait=True):
                    self._drop_ended()
            if len(self.waiting) == before and not elsewhere:
                # The other process may have let go just now. Its runs are then free for one more try.
                self._send_all()
                if len(self.waiting) == before:
                    raise StoreError(f"{before} jobs ended without leaving a record in {self.job.results}")
        self.callbacks.on_multirun_end(config=self.config, config_name=self.config_name)

    def _pending(self, identity: str) -> Pending:
        return Pending(self.job.results, identity)

    def _send_all(self) -> None:
        if not self.job.runs_here or len(self.waiting) == 1:
            self._send(list(self.waiting))
        else:
            with GridDisplay(len(self.waiting)) as display:
                for share in self.shares:
                    specs = [spec for spec in share.specs if spec.identity in self.waiting]
                    if share.workers > 1:
                        self._share_out(specs, share.workers, display)
                    else:
                        self._take_turns(specs, display)
        self._drop_ended()

    def _send(self, batch: list[str]) -> list[Record | None]:
        def submitted(ids: list[str]) -> None:
            note_slurm_jobs(self.job.results, self.job.grid, dict(zip(batch, ids, strict=True)))

        try:
            with watching_submissions(submitted, self.detach) if self.has_queue else nullcontext():
                returned = self.launcher.launch([[each] for each in batch], initial_job_idx=0)
        except DetachedError:
            for record in self.waiting.values():
                record.status = "queued"
            self.waiting.clear()
            return []
        except Exception as error:
            if self.job.runs_here:
                raise
            self._after_a_death(error, batch)
            return []
        # This raises what a job has raised.
        return [each.return_value for each in returned]

    def _take_turns(self, specs: list[RunSpec], display: GridDisplay) -> None:
        for spec in specs:
            display.start(spec.identity)
            Progress.listener = partial(display.advance, spec.identity)
            try:
                [record] = self._send([spec.identity])
            finally:
                Progress.listener = None
            display.end(spec.identity, record is not None and record.status == "failed")

    def _share_out(self, specs: list[RunSpec], workers: int, display: GridDisplay) -> None:
        """A run that had too little memory beside the others gets another try with the machine to itself."""
        crowded = []
        for spec, failure in Pool(self.job, workers, display).run(specs):
            if isinstance(failure, Record):
                if workers > 1 and str(failure.reason).startswith("out of memory"):
                    self.job = replace(self.job, retried=self.job.retried | {failure.id})
                    self._pending(spec.identity).announce(
                        replace(self.waiting[spec.identity], id=store.new_id())
                    )
                    crowded.append(spec)
            elif record := cut_off_run(self._pending(spec.identity), self.job.grid):
                if workers > 1 and failure.endswith("SIGKILL") and record.status != "failed":
                    crowded.append(spec)
                else:
                    record_death(self.job.results, record, f"its {death_of(failure)}")
        if crowded:
            stop_workers()
            display.retry(len(crowded))
            self._share_out(crowded, 1, display)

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


def _tidy(job: Job, records: list[Record]) -> None:
    """Finish what a process left undone that ended between storing a run and closing it in W&B."""
    left_over = set(store.names_in(job.results / "pending"))
    for record in records:
        if record.identity in left_over and record.status not in ("missing", "queued", "running"):
            pending = Pending(job.results, record.identity)
            with pending.claimed() as is_mine:
                if is_mine and (started := pending.started()) and started.id == record.id:
                    tracker = job.tracker(record)
                    for row in record.curves(job.results) or []:
                        tracker.log(row)
                    tracker.finish()
                if is_mine and record.status != "failed":
                    pending.clear(record)
