"""The command line's commands as functions. Importing this does not import torch."""

from .board import Row, dataframe, leaderboard, log_to_wandb, render
from .checking import Finding, check
from .errors import UsageError
from .inspection import Inspection, inspect_runs, inspect_task
from .listing import Entry, catalogue
from .prediction.command import predict
from .reproduction.command import Reproduction, presets, reproduce
from .reproduction.published import Published
from .running.dry_run import Preview, dry_run
from .running.grid import run
from .storage.store import Record
from .tuning.command import Tuned, tune

__all__ = [
    "Entry",
    "Finding",
    "Inspection",
    "Preview",
    "Published",
    "Record",
    "Reproduction",
    "Row",
    "Tuned",
    "UsageError",
    "catalogue",
    "check",
    "dataframe",
    "dry_run",
    "inspect_runs",
    "inspect_task",
    "leaderboard",
    "log_to_wandb",
    "predict",
    "presets",
    "render",
    "reproduce",
    "run",
    "tune",
]
