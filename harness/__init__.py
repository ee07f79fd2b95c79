"""The command line's commands as functions. Importing this does not import torch."""

from .board import Row, dataframe, leaderboard, log_to_wandb, render
from .checking import Finding, check
from .errors import UsageError
from .grid import run
from .inspection import Inspection, inspect_runs, inspect_task
from .listing import Entry, catalogue
from .predicting import predict
from .preview import Preview, dry_run
from .published import Published
from .reproducing import Reproduction, presets, reproduce
from .store import Record
from .tuning import Tuned, tune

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
