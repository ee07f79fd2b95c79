"""Tasks that read a user's file. Their keys are typed as `task.KEY`, which hands them on to `task.data`."""

from collections.abc import Mapping
from typing import Any


def reader_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return the run's `task.data` if it reads a user's file, and an empty dict for any other task."""
    task = config.get("task")
    data = task.get("data") if isinstance(task, Mapping) else None
    is_own = isinstance(data, dict) and str(data.get("_target_")).startswith("gnngrid.tasks.own.")
    return data if data and is_own else {}


def reader_keys(config: Mapping[str, Any]) -> set[str]:
    """Return the keys under `task` that belong to the reader, and not to the task's class."""
    return reader_settings(config).keys() - {"_target_"}
