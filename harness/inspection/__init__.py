"""`gnngrid inspect`: a task's statistics with advice, and pictures of runs."""

from .command import Inspection, inspect_runs, inspect_task

__all__ = ["Inspection", "inspect_runs", "inspect_task"]
