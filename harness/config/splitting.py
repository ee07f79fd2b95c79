"""Keys about a run's split: those that change it, and settings that differ from split to split."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from ..errors import UsageError, suggestion
from ..identity import SETTINGS, SPLITTING, THINNING
from .overrides import dotted


def drop_unused_splitting(config: dict[str, Any]) -> None:
    """So a run on the whole of the task's own split is the same, whether or not it has these keys."""
    if isinstance(task := config.get("task"), dict):
        for key, unused in (*((each, None) for each in SPLITTING), (THINNING, None), (THINNING, 1)):
            if key in task and task[key] == unused:
                del task[key]


def class_settings(task: Mapping[str, Any]) -> dict[str, Any]:
    """The keys under `task` that go to its class."""
    return {key: value for key, value in task.items() if key not in ("data", *SPLITTING, THINNING)}


def on_split(config: dict[str, Any], split: int | None) -> dict[str, Any]:
    """The config with the settings that `per_split` has for this split, or else for its first one."""
    columns = dotted(config.get("per_split") or {})
    if not columns:
        return config
    splits = columns.pop("split", None)
    if not all(
        isinstance(each, list) and each and len(each) == len(splits or ())
        for each in (splits, *columns.values())
    ):
        raise UsageError("per_split has a list under split, and one as long under each of its other keys")
    if split is not None and split not in splits:
        raise UsageError(f"per_split has settings for the splits {splits}, and none for split {split}")
    config, known = deepcopy(config), dotted({group: config[group] for group in SETTINGS})
    for key, values in columns.items():
        if key not in known or key.startswith(
            ("task.data", "task.metric", *(f"task.{each}" for each in SPLITTING))
        ):
            raise UsageError(f"per_split cannot set {key}. {suggestion(key, known.keys() - {key})}")
        *groups, name = key.split(".")
        place = config
        for group in groups:
            place = place[group]
        place[name] = values[0 if split is None else splits.index(split)]
    return config
