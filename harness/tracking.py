"""Weights & Biases: one run there for each run here."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import wandb

from .errors import UsageError


@dataclass(frozen=True)
class Tracking:
    """A setting that is None comes from W&B's environment variable."""

    mode: Literal["online", "offline", "disabled"] | None = None
    project: str | None = None
    entity: str | None = None
    tags: list[str] | None = None
    group: str | None = None


def start_run(
    settings: Tracking, store: Path, grid: str, run_id: str, name: str, config: dict[str, Any]
) -> Any:
    mode: Any = settings.mode or os.environ.get("WANDB_MODE") or "offline"
    if mode != "online":
        # Even offline, W&B would send its own error reports.
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    try:
        return wandb.init(
            mode=mode,
            project=settings.project or os.environ.get("WANDB_PROJECT") or "gnngrid",
            entity=settings.entity,
            tags=settings.tags,
            group=settings.group or os.environ.get("WANDB_RUN_GROUP") or grid,
            id=run_id,
            name=name,
            config=config,
            dir=store,
            reinit="create_new",
            settings=wandb.Settings(console="off", quiet=True, silent=mode != "online"),
        )
    except (wandb.Error, ValueError) as error:
        raise UsageError(f"W&B could not start a run in {mode} mode: {error}") from error
