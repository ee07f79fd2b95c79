"""Running one cell, in whichever process a launcher gives it to: train, test, store and log."""

import os
import platform
import signal
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from omegaconf import DictConfig
from pydantic_core import to_json

from ...kernels import plain_torch, triton_kernels
from ...variants.nn.serialization import weights_bytes
from ...variants.stack.settings import NotApplicableError
from ..causes import explained, is_raised_by_user
from ..config.composition import Composed
from ..errors import StoreError, UsageError
from ..identity.digests import changed_code
from ..identity.user_code import added_folders, use_code_in
from ..spreadsheet import columns_text
from ..storage import store
from ..storage.pending import Pending
from ..storage.store import Record
from ..training.checkpoint import Checkpoint
from ..training.loop import DivergedError, Training, evaluate, fit
from ..training.progress import Progress
from .devices import announce, release_gpu, shared_out
from .hardware import reusing_memory, threads
from .isolation import Isolation
from .reporting import name_of, outcome_of
from .spec import RunSpec, forget_data
from .supervisor import end_with_parent, is_supervised
from .tracking import Tracker

PACKAGES = ("gnngrid", "torch", "dgl", "numpy", "ogb", "rdkit", "hydra-core", "wandb")
# What a worker takes over from the command's environment. No key is among them: jobs are written to disk.
VARIABLES = ("GNNGRID_DATA", "XDG_CACHE_HOME")
VARIABLES += tuple(f"WANDB_{name}" for name in ("MODE", "PROJECT", "ENTITY", "TAGS", "RUN_GROUP", "BASE_URL"))
BYTES_PER_EPOCH, MOST_CURVE_BYTES = 256, 2**22

_joined_grid = ""


class PrunedError(Exception):
    """A trial is given up."""


@dataclass(frozen=True)
class Job:
    """Hydra's task function, with what a grid's runs have in common. Each run's config waits in the store."""

    results: Path
    grid: str
    config_dir: Path | None
    runs_here: bool
    swept: frozenset[str]
    """The overrides that only some of the grid's cells have."""
    retried: frozenset[str]
    """The ids of the records that this grid is to replace."""
    pruners: Mapping[str, Callable[[int, float], bool]] | None = None
    """For trials: by a run's identity, whether to give it up at this epoch and validation score."""
    inherited_folders: frozenset[str] = field(default_factory=lambda: frozenset(added_folders))
    sender: int = field(default_factory=os.getpid)
    folder: Path = field(default_factory=Path.cwd)
    variables: Mapping[str, str] = field(
        default_factory=lambda: {name: os.environ[name] for name in VARIABLES if name in os.environ}
    )

    def __call__(self, config: DictConfig) -> Record | None:
        """Hydra's callbacks get the record as the job's return value. None if another command has the run."""
        if not (self.results / "grids" / self.grid / "grid.json").exists():
            raise StoreError(
                f"the worker on {platform.node()} cannot see the store {self.results}: "
                "results must name a folder that every machine has at that path"
            )
        self._join_grid()
        pending = Pending(self.results, config.identity)
        with store.writing_to(self.results), pending.claimed() as is_mine:
            # Another command may have the run, or have ended it since this job was sent.
            if not is_mine or self.outcome(
                store.find(self.results, [config.identity], True)[config.identity]
            ):
                return None
            if (record := pending.announced(self.grid)) is not None:
                self._run(record, pending)
            return record

    def outcome(self, records: list[Record]) -> Record | None:
        new = [record for record in records if record.id not in self.retried]
        return store.decisive(new) if new else None

    def _join_grid(self) -> None:
        """A worker may have served another command, or none."""
        global _joined_grid
        if not self.runs_here and _joined_grid != self.grid:
            _joined_grid = self.grid
            with suppress(OSError):
                os.chdir(self.folder)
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
        record.environment = {"host": platform.node(), "versions": _versions()}
        pending.start(record)
        tracker = self.tracker(record)
        record.environment["wandb"] = tracker.settings.destination
        try:
            files = self._attempt(record, pending, tracker)
            has_lost_gpu = record.status == "failed" and not _frees_its_gpu(record)
            if has_lost_gpu:
                self._make_way(record, pending)
            pending.store(record, files)
        except BaseException:
            pending.release_space()
            record.status = "missing"
            tracker.finish(seconds=1)
            raise
        print(f"{tracker.name}: {outcome_of(record)}", flush=True)
        tracker.finish()
        pending.clear(record)
        if has_lost_gpu and self.runs_here:
            raise UsageError(
                f"{tracker.name} has left the GPU unusable for this process. Finished runs are stored: "
                "start Python again for the others"
            )

    def _make_way(self, record: Record, pending: Pending) -> None:
        """End this process, if a new one will take its place. Whoever notices that stores the failure."""
        # A job of submitit's has its process to itself.
        if is_supervised() if self.runs_here else "SUBMITIT_EXECUTOR" not in os.environ:
            pending.start(record)
            os.kill(os.getpid(), signal.SIGKILL)

    def _attempt(self, record: Record, pending: Pending, tracker: Tracker) -> dict[str, bytes]:
        """Fill in the record, and return the run's other files."""
        files, checkpoint = {}, None
        try:
            cell = _as_submitted(record)
            with (
                shared_out(cell.device) as cell.device,
                threads(cell.config["threads"]),
                reusing_memory(),
                plain_torch(cell.config["backend"] == "dgl"),
            ):
                record.environment |= {"device": str(cell.device), "threads": torch.get_num_threads()}
                announce(self.grid, cell.device, cell.config["device"])
                cell.meet_budget()
                record.config, files["schema.json"] = (
                    cell.config,
                    cell.task.preprocessing_for(cell.variant).to_json().encode(),
                )
                checkpoint = Checkpoint(pending.checkpoint, cell.config["checkpoint_seconds"])
                with triton_kernels(cell.uses_fast_gpu):
                    files |= self._train_and_test(cell, record, pending, checkpoint, tracker)
        except StoreError:
            raise
        except NotApplicableError as error:
            record.status, record.reason = "not applicable", str(error)
        except PrunedError:
            record.status = "pruned"
        except (Exception, SystemExit) as error:
            # Launchers exit from a signal handler, to have the job sent again.
            if isinstance(error, SystemExit) and not is_raised_by_user(error):
                raise
            if isinstance(error, DivergedError):
                pending.checkpoint.unlink(missing_ok=True)
            record.status, record.reason = "failed", explained(error)
            files["error.txt"] = traceback.format_exc().encode(errors="replace")
        if checkpoint is not None:
            record.seconds, record.epochs = checkpoint.seconds, len(checkpoint.curves)
        return files | {"curves.json": to_json(checkpoint.curves if checkpoint else [], inf_nan_mode="null")}

    def _train_and_test(
        self, cell: RunSpec, record: Record, pending: Pending, checkpoint: Checkpoint, tracker: Tracker
    ) -> dict[str, bytes]:
        isolation = Isolation(cell)
        model, task, settings = cell.new_model(), cell.task, Training(**cell.config["train"])
        record.parameters = model.count_parameters()
        kept: dict[str, bytes] = {}
        sizes = {
            "schema.json": len(task.preprocessing.to_json().encode()),
            "curves.json": min(BYTES_PER_EPOCH * settings.epochs, MOST_CURVE_BYTES),
        }
        if self.pruners is None:
            sizes["weights.safetensors"] = len(weights_bytes(model))
            sizes["test_predictions.csv"] = task.test_prediction_bytes()
            if tensors := task.kept_tensors():
                kept["kept.safetensors"] = safetensors.torch.save(tensors)
                sizes["kept.safetensors"] = len(kept["kept.safetensors"])
        with store.writing_to(self.results):
            pending.reserve(record, sizes)
        if checkpoint.curves:
            print(f"{tracker.name}: resuming after epoch {len(checkpoint.curves)}", file=sys.stderr)
        curves, score = checkpoint.curves, f"valid/{record.metric}"
        with Progress(tracker.name, settings.epochs, record.metric, len(curves), self.runs_here) as progress:

            def publish(row: dict[str, Any]) -> None:
                tracker.log(row)
                if self.pruners and score in row and self.pruners[record.identity](row["epoch"], row[score]):
                    raise PrunedError

            def report(row: dict[str, float]) -> None:
                isolation.after_epoch()
                curves.append(row)
                progress.update(row)
                publish(row)

            for row in curves:
                publish(row)
            record.selected_epoch, record.valid = fit(model, task, settings, cell.seed, report, checkpoint)
        isolation.check()
        if self.pruners is not None:
            # A trial never meets the test part.
            record.status = "tried"
            return {}
        record.test = evaluate(model, task, "test")
        kept["test_predictions.csv"] = columns_text(task.table(task.predict(model, "test"), "test")).encode()
        record.status = "ok"
        return kept | {"weights.safetensors": weights_bytes(model)}


def _frees_its_gpu(record: Record) -> bool:
    device = torch.device(record.environment.get("device", "cpu"))
    if device.type != "cuda":
        return True
    # Tasks keep their graphs on the device.
    forget_data()
    return release_gpu(device)


def _as_submitted(record: Record) -> RunSpec:
    cell = RunSpec(Composed(record.variant, record.task, record.config))
    if not record.code.items() <= cell.code.items():
        changed = " and ".join(changed_code(record.code, cell.code)) or "the code or a file"
        raise ValueError(f"{changed} changed after this job was submitted")
    if cell.data.checksum != record.data_checksum:
        raise ValueError("the data changed after this job was submitted")
    return cell


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{package: version(package) for package in PACKAGES}}
