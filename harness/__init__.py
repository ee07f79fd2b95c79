"""The command line's commands as functions. Importing this does not import torch."""

from .board import Row, dataframe, leaderboard, log_to_wandb, render
from .commands.check import Finding, check
from .commands.inspect import Inspection, inspect_runs, inspect_task
from .commands.list import Entry, catalogue
from .commands.predict import predict
from .commands.reproduce import Reproduction, presets, reproduce
from .commands.tune import Tuned, tune
from .config.published import Published
from .errors import UsageError
from .running.dry_run import Preview, dry_run
from .running.grid import run
from .storage.store import Record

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
