"""Running one cell: train, test, store and log."""

import platform
import secrets
import time
import traceback
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from hydra.core.hydra_config import HydraConfig
from hydra.utils import to_absolute_path
from omegaconf import DictConfig
from pydantic_core import to_json

from ..variants import NotApplicableError
from ..variants.parts import weights_bytes
from . import store
from .cell import Cell
from .progress import Progress
from .store import Record
from .tracking import Tracking, start_run
from .training import Training, evaluate, fit
from .user_code import explained

PACKAGES = ("gnngrid", "torch", "dgl", "numpy", "ogb", "rdkit", "hydra-core", "wandb")


def run_job(composed: DictConfig, grid: str, swept: set[str]) -> Record:
    """Hydra's task function. A cell that raises is recorded as failed, and the grid goes on.

    `swept` holds the overrides that only some of the grid's cells have.
    """
    cell = Cell(composed, HydraConfig.get().runtime.choices)
    cell.meet_budget()
    record, results = _new_record(cell, grid), Path(to_absolute_path(cell.config["results"]))
    own = [
        each
        for each in record.overrides
        if each in swept and not each.startswith(("variant=", "task=", "seed="))
    ]
    label = ", ".join([str(cell), *own, f"seed {cell.seed}"])
    files = {"schema.json": cell.task.schema.to_json().encode()}
    curves: list[dict[str, float]] = []
    tracking = Tracking(**cell.config["wandb"])
    tracker = start_run(tracking, results, grid, record.id, label, _tracked_config(record))
    # W&B's own context manager would print a traceback on Ctrl-C.
    exit_code, start = 1, time.perf_counter()
    try:
        try:
            files["weights.safetensors"] = _train_and_test(cell, record, label, curves, tracker)
        except NotApplicableError as error:
            record.status, record.reason = "not applicable", str(error)
        except Exception as error:
            record.status, record.reason = "failed", explained(error)
            files["error.txt"] = traceback.format_exc().encode()
        record.seconds, record.epochs = time.perf_counter() - start, len(curves)
        store.save(results, record, files | {"curves.json": to_json(curves, inf_nan_mode="null")})
        tracker.summary.update(_summary(record))
        exit_code = int(record.status == "failed")
    finally:
        tracker.finish(exit_code=exit_code)
    print(f"{label}: {_outcome(record)}", flush=True)
    return record


def _train_and_test(
    cell: Cell, record: Record, label: str, curves: list[dict[str, float]], tracker: Any
) -> bytes:
    """Fill in the record's results and the curves, and return the selected weights."""
    model, task, settings = cell.new_model(), cell.task, Training(**cell.config["train"])
    record.parameters = model.count_parameters()
    with Progress(label, settings.epochs, record.metric) as progress:

        def report(row: dict[str, float]) -> None:
            curves.append(row)
            progress.update(row)
            tracker.log(dict(row), step=row["epoch"], commit=True)

        record.selected_epoch, record.valid = fit(model, task, settings, cell.seed, report)
    record.test = evaluate(model, task, "test")
    return weights_bytes(model)


def _new_record(cell: Cell, grid: str) -> Record:
    return Record(
        id=secrets.token_hex(6),
        grid=grid,
        variant=cell.variant_name,
        task=cell.task_name,
        seed=cell.seed,
        split=cell.split,
        split_name=cell.data.split_name,
        data_checksum=cell.data.checksum,
        metric=cell.task.metric.name,
        higher_is_better=cell.task.metric.higher_is_better,
        started=datetime.now(UTC).isoformat(timespec="microseconds"),
        overrides=list(HydraConfig.get().overrides.task),
        config=cell.config,
        environment={"device": str(cell.device), "threads": torch.get_num_threads(), "versions": _versions()},
    )


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{package: version(package) for package in PACKAGES}}


def _tracked_config(record: Record) -> dict[str, Any]:
    config = record.config
    return config | {
        "variant": {"name": record.variant, **config["variant"]},
        "task": {"name": record.task, **config["task"]},
        "split": record.split,
    }


def _summary(record: Record) -> dict[str, Any]:
    scores = {
        f"{part}/{key}": score for part in ("valid", "test") for key, score in getattr(record, part).items()
    }
    facts = ("status", "reason", "selected_epoch", "parameters", "seconds")
    return scores | {name: getattr(record, name) for name in facts}


def _outcome(record: Record) -> str:
    if record.status != "ok":
        return f"{record.status}: {record.reason}"
    metric = record.metric
    return (
        f"test {metric} {record.test[metric]:.4f}, validation {record.valid[metric]:.4f} "
        f"(epoch {record.selected_epoch} of {record.epochs}, {record.seconds:.1f} s)"
    )
