"""One run, in whichever process a launcher gives it to: lock it, fit, predict, score, store and log."""

import os
import platform
import signal
import traceback
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path

import torch
from omegaconf import DictConfig

from ...kernels import plain_torch, triton_kernels
from ...tasks.data import Part
from ...variants.stack.settings import NotApplicableError
from ..causes import explained, is_raised_by_user
from ..config.composition import Composed
from ..errors import DivergedError, StoreError, UsageError, finite_scores
from ..identity.digests import changed_code
from ..identity.user_code import added_folders, use_code_in
from ..spreadsheet import csv_text
from ..storage import store
from ..storage.pending import Pending
from ..storage.run_files import PREDICTIONS, PREPROCESSING, kept_files, prediction_bytes, score_bytes
from ..storage.store import Record
from ..training.checkpoint import Checkpoint
from .devices import announce, release_gpu, shared_out
from .display import print_above_bar
from .hardware import reusing_memory, threads
from .monitor import CURVES, Monitor, PrunedError, ShouldPrune, curve_bytes
from .reporting import name_of, outcome_of
from .spec import RunSpec, forget_data
from .supervisor import end_with_parent, is_supervised
from .tracking import Tracker

PACKAGES = ("gnngrid", "torch", "dgl", "numpy", "ogb", "rdkit", "hydra-core", "wandb")
# A worker takes these over from the command's environment. No API key is among them, as jobs go to disk.
VARIABLES = ("GNNGRID_DATA", "XDG_CACHE_HOME")
VARIABLES += tuple(f"WANDB_{name}" for name in ("MODE", "PROJECT", "ENTITY", "TAGS", "RUN_GROUP", "BASE_URL"))

_joined_grid = ""


@dataclass(frozen=True)
class Job:
    """Hydra's task function, with what a grid's runs have in common. Each run's config waits in the store."""

    results: Path
    grid: str
    config_dir: Path | None
    runs_here: bool
    swept: frozenset[str]
    """The overrides that only some of the grid's runs have."""
    retried: frozenset[str]
    """The ids of the records that this grid is to replace."""
    pruners: Mapping[str, ShouldPrune] | None = None
    """Each trial's pruner by its identity, or None if the runs are no trials."""
    inherited_folders: frozenset[str] = field(default_factory=lambda: frozenset(added_folders))
    sender: int = field(default_factory=os.getpid)
    host: str = field(default_factory=platform.node)
    folder: Path = field(default_factory=Path.cwd)
    variables: Mapping[str, str] = field(
        default_factory=lambda: {name: os.environ[name] for name in VARIABLES if name in os.environ}
    )

    def __call__(self, config: DictConfig) -> Record | None:
        """Hydra's callbacks get the record as the job's return value."""
        return self.run(config.identity)

    def run(self, identity: str) -> Record | None:
        """Return the run's record, or None if another command has the run."""
        if not (self.results / "grids" / self.grid / "grid.json").exists():
            raise StoreError(
                f"the worker on {platform.node()} cannot see the store {self.results}: "
                "results must name a folder that every machine has at that path"
            )
        self.join_grid()
        pending = Pending(self.results, identity)
        with store.writing_to(self.results), pending.claimed() as is_mine:
            # Another command may have the run, or have ended it since this job was sent.
            stored = store.find(self.results, [identity], quiet=True)[identity]
            if not is_mine or self.outcome(stored):
                return None
            if (record := pending.announced(self.grid)) is not None:
                self._run(record, pending)
            return record

    def outcome(self, records: list[Record]) -> Record | None:
        """Of a run's records, return the one that ends this grid's work on it."""
        new = [record for record in records if record.id not in self.retried]
        return store.decisive(new) if new else None

    def join_grid(self) -> None:
        """Give a worker the command's folder, variables and code. It may have served another one before."""
        global _joined_grid
        if not self.runs_here and _joined_grid != self.grid:
            _joined_grid = self.grid
            with suppress(OSError):
                os.chdir(self.folder)
            # Another machine may have variables of its own. Here they are left from an earlier command.
            for name in VARIABLES if platform.node() == self.host else ():
                os.environ.pop(name, None)
            os.environ.update(self.variables)
            end_with_parent(self.sender)
            added_folders.update(self.inherited_folders)
            use_code_in(self.config_dir)
            forget_data()

    def tracker(self, record: Record) -> Tracker:
        job_type = "run" if self.pruners is None else "trial"
        return Tracker(record, name_of(record, self.swept), self.results, job_type)

    def _run(self, record: Record, pending: Pending) -> None:
        # A run that is resumed keeps its id, and so its place in W&B.
        if (earlier := pending.started()) and not earlier.folder(self.results).exists():
            record.id = earlier.id
        record.started = store.now()
        record.environment |= {"host": platform.node(), "versions": _versions()}
        pending.start(record)
        tracker = self.tracker(record)
        record.environment["wandb"] = tracker.settings.destination
        try:
            files = self._attempt(record, pending, tracker)
            has_lost_gpu = record.status == "failed" and not _frees_its_gpu(record)
            if has_lost_gpu:
                self._exit_if_replaced(record, pending)
            pending.store(record, files)
        except BaseException:
            pending.release_space()
            record.status = "missing"
            tracker.finish(seconds=1)
            raise
        print_above_bar(f"{tracker.name}: {outcome_of(record)}")
        tracker.finish()
        pending.clear(record)
        if has_lost_gpu and self.runs_here:
            raise UsageError(
                f"{tracker.name} has left the GPU unusable for this process. Finished runs are stored: "
                "start Python again for the others"
            )

    def _exit_if_replaced(self, record: Record, pending: Pending) -> None:
        """End this process, if a new one will take its place. Whoever notices that stores the failure."""
        # A job of submitit's has its process to itself, so no other run needs a new one.
        is_replaced = is_supervised() if self.runs_here else "SUBMITIT_EXECUTOR" not in os.environ
        if is_replaced:
            pending.start(record)
            os.kill(os.getpid(), signal.SIGKILL)

    def _attempt(self, record: Record, pending: Pending, tracker: Tracker) -> dict[str, bytes]:
        """Fill in the record, and return the run's other files."""
        files = {CURVES: b"[]"}
        monitor = None
        try:
            spec = _as_submitted(record)
            with (
                shared_out(spec.device) as spec.device,
                threads(spec.config["threads"] or record.environment.get("threads")),
                reusing_memory(),
                plain_torch(spec.config["backend"] == "dgl"),
            ):
                record.environment |= {"device": str(spec.device), "threads": torch.get_num_threads()}
                announce(self.grid, spec.device, spec.config["device"])
                spec.meet_budget()
                record.config = spec.config
                files[PREPROCESSING] = spec.task.preprocessing_for(spec.variant).to_json().encode()
                checkpoint = Checkpoint(pending.checkpoint, spec.config["checkpoint_seconds"])
                should_prune = (self.pruners or {}).get(record.identity)
                monitor = Monitor(record, checkpoint, tracker, should_prune, self.runs_here, pending)
                with triton_kernels(spec.uses_fast_gpu):
                    files = self._fit_and_score(spec, record, pending, monitor, files)
        except StoreError:
            raise
        except NotApplicableError as error:
            record.status = "not applicable"
            record.reason = str(error)
        except PrunedError:
            record.status = "pruned"
        except (Exception, SystemExit) as error:
            # Launchers exit from a signal handler, to have the job sent again.
            if isinstance(error, SystemExit) and not is_raised_by_user(error):
                raise
            if isinstance(error, DivergedError):
                pending.checkpoint.unlink(missing_ok=True)
            record.status = "failed"
            record.reason = explained(error)
            files["error.txt"] = traceback.format_exc().encode(errors="replace")
        return files | monitor.close() if monitor else files

    def _fit_and_score(
        self, spec: RunSpec, record: Record, pending: Pending, monitor: Monitor, files: dict[str, bytes]
    ) -> dict[str, bytes]:
        """Return `files` with those of a finished run. A trial keeps none, and never sees the test part."""
        is_trial = self.pruners is not None
        snapshot = spec.isolate()
        task = spec.task
        estimator = spec.new_estimator()
        record.parameters = estimator.parameters
        files = files | ({} if is_trial else kept_files(task))
        sizes = {name: len(content) for name, content in files.items()} | {CURVES: curve_bytes(estimator)}
        if not is_trial:
            sizes |= estimator.file_sizes()
            sizes |= {name: prediction_bytes(task, spec.data, part) for part, name in PREDICTIONS.items()}
        with store.writing_to(self.results):
            pending.reserve(record, sizes, score_bytes(task))

        monitor.fit(estimator, snapshot)
        if spec.refolding == "all":
            files |= estimator.save()
            record.status = "untested"
            return files

        def score(part: Part) -> dict[str, float]:
            predictions = estimator.predict(part)
            scores = finite_scores(task.all_scores(predictions, part), part)
            if not is_trial:
                files[PREDICTIONS[part]] = csv_text(task.table(predictions, part)).encode()
            return scores

        test = {} if is_trial else score("test")
        valid = score("valid")
        files |= {} if is_trial else estimator.save()
        record.test, record.valid = test, valid
        record.status = "tried" if is_trial else "ok"
        return files


def _frees_its_gpu(record: Record) -> bool:
    device = torch.device(record.environment.get("device", "cpu"))
    if device.type != "cuda":
        return True
    # Tasks keep their graphs on the device.
    forget_data()
    return release_gpu(device)


def _as_submitted(record: Record) -> RunSpec:
    spec = RunSpec(Composed(record.variant, record.task, record.config))
    if not record.code.items() <= spec.code.items():
        changed = " and ".join(changed_code(record.code, spec.code)) or "the code or a file"
        raise ValueError(f"{changed} changed after this job was submitted")
    if spec.data.checksum != record.data_checksum:
        raise ValueError("the data changed after this job was submitted")
    return spec


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{package: version(package) for package in PACKAGES}}
