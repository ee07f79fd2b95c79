"""The leaderboard: rows from stored runs, their statistics, and the formats that they are shown in."""

from .export import dataframe, log_to_wandb
from .formats import FORMATS, render
from .rows import Row
from .selection import leaderboard

__all__ = ["FORMATS", "Row", "dataframe", "leaderboard", "log_to_wandb", "render"]
