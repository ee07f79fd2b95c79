"""The command line's commands as functions. Importing this does not import torch."""

from .board import Row, dataframe, leaderboard, log_to_wandb, render
from .checking import Finding, check
from .errors import UsageError
from .grid import run
from .listing import Entry, catalogue
from .preview import Preview, dry_run
from .published import Published
from .reproducing import Reproduction, presets, reproduce
from .store import Record
from .tuning import Tuned, tune

__all__ = [
    "Entry",
    "Finding",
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
    "leaderboard",
    "log_to_wandb",
    "presets",
    "render",
    "reproduce",
    "run",
    "tune",
]
