"""The leaderboard: rows from stored runs, their statistics, and the formats that they are shown in."""

from .formats import FORMATS, dataframe, log_to_wandb, render
from .rows import Row
from .selection import leaderboard

__all__ = ["FORMATS", "Row", "dataframe", "leaderboard", "log_to_wandb", "render"]
