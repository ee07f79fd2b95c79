"""The command line's commands as functions. Importing this does not import torch."""

from .board.export import dataframe, log_to_wandb
from .board.formats import render
from .board.rows import Row
from .commands.check import Finding, check
from .commands.fit import Fitted, fit
from .commands.inspect import Inspection, inspect_runs, inspect_task
from .commands.leaderboard import leaderboard
from .commands.list import Entry, catalogue
from .commands.loading import TaskData, load_model, load_task
from .commands.plot import plot
from .commands.predict import predict
from .commands.remove import remove
from .commands.reproduce import Reproduction, presets, reproduce
from .commands.run import dry_run, run
from .commands.status import RunState, status
from .commands.tune import Tuned, tune
from .config.published import Published
from .errors import UsageError
from .running.reporting import Preview
from .storage.store import Record

__all__ = [
    "Entry",
    "Finding",
    "Fitted",
    "Inspection",
    "Preview",
    "Published",
    "Record",
    "Reproduction",
    "Row",
    "RunState",
    "TaskData",
    "Tuned",
    "UsageError",
    "catalogue",
    "check",
    "dataframe",
    "dry_run",
    "fit",
    "inspect_runs",
    "inspect_task",
    "leaderboard",
    "load_model",
    "load_task",
    "log_to_wandb",
    "plot",
    "predict",
    "presets",
    "remove",
    "render",
    "reproduce",
    "run",
    "status",
    "tune",
]
