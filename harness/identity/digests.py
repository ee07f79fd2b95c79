"""What makes two runs the same run: settings, code, data, seed and split."""

import hashlib
import inspect
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ...tasks.estimator import is_estimator
from ...variants.stack.settings import Stack
from ..training.schedule import Training
from . import SETTINGS
from .named_files import named_files
from .revisions import REVISIONS
from .targets import signature_of, target_of
from .user_code import callers_packages, load_code, opened_folders

PLAIN = (bool, int, float, str, list, type(None))
FILE = "the file "


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=repr).encode()).hexdigest()[:16]


def code_of(config: Mapping[str, Any], variant: str, task: str) -> dict[str, str]:
    """The revision of each built-in part, and a digest of each piece of the user's code and named file.

    The keys name the variant or task too, as two people may each have a `layers.Net` in one store.
    """
    code = {}
    for owner, groups, parts in (
        (f"variant {variant}", ("variant", "model"), {"Stack", "Training"}),
        (f"task {task}", ("task",), set()),
    ):
        for target in _targets([config.get(group) for group in groups]):
            if own := load_code(target):
                code[f"{owner}: {target}"] = digest(own[0])
                parts |= own[1]
            elif target.startswith("gnngrid."):
                parts.add(target.rpartition(".")[2])
        code |= {f"{owner}: {part}": str(REVISIONS[part]) for part in sorted(parts & REVISIONS.keys())}
        folders, store = [Path(), *opened_folders()], Path(str(config.get("results", ""))).expanduser()
        for name, content in named_files(_settings(config, groups), folders, store).items():
            code[f"{owner}: {FILE}{name}"] = content
    return code


def _settings(config: Mapping[str, Any], groups: Iterable[str]) -> list[Any]:
    """Without the data's keys, as its checksum stands for them."""
    found = {group: config.get(group) for group in groups}
    if isinstance(task := found.get("task"), Mapping):
        found["task"] = {key: value for key, value in task.items() if key != "data"}
    if isinstance(variant := found.get("variant"), Mapping) and isinstance(found.get("model"), Mapping):
        # These go to the variant's class too.
        found["last_layer"] = {**variant, "last_layer": config["model"].get("last_layer")}
    return list(found.values())


def runs_foreign_code(config: Mapping[str, Any], with_reader: bool = False) -> bool:
    """Whether anything but gnngrid's own parts gets to see the task's tensors, or to make its data."""
    settings = config if with_reader else _settings(config, SETTINGS)
    return not all(each.startswith("gnngrid.") for each in _targets(settings))


def lives_in_caller(config: Mapping[str, Any]) -> bool:
    """Whether the run has code that another process could not import as the calling program has it."""
    return any(each.partition(".")[0] in callers_packages for each in _targets(config))


def essential_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """The settings without those at the default in the code, so that a new key changes no identity.

    The data's keys are left out too: its checksum stands for them.
    """
    stated = {
        "variant": _stated(config["variant"]),
        "task": _stated({key: value for key, value in config["task"].items() if key != "data"}),
    }
    stated |= {key: config[key] for key in ("folds", "per_split") if config.get(key)}
    if is_estimator(target_of(config["variant"], "variant")):
        # It has neither a stack nor the training loop.
        return stated
    model = dict(config["model"])
    if model.get("params") is not None:
        del model["hidden"]
    return stated | {"model": _stated(model, Stack), "train": _stated(config["train"], Training)}


def _stated(values: Any, target: Callable[..., Any] | None = None) -> Any:
    if not isinstance(values, Mapping) or (target is None and "_target_" not in values):
        return values
    parameters = signature_of(target or target_of(values, "config"))[0]

    def is_default(name: str, value: Any) -> bool:
        default = parameters[name].default if name in parameters else inspect.Parameter.empty
        return type(default) in PLAIN and default == value

    return {name: _stated(value) for name, value in values.items() if not is_default(name, value)}


def _targets(config: Any) -> Iterator[str]:
    if isinstance(config, Mapping):
        if isinstance(config.get("_target_"), str):
            yield config["_target_"]
            if config["_target_"].startswith("hydra.utils.get_"):
                yield from map(str, filter(None, [config.get("path"), *config.get("_args_", ())]))
        config = list(config.values())
    for each in config if isinstance(config, list) else ():
        yield from _targets(each)


def changed_code(before: dict[str, str], after: dict[str, str]) -> list[str]:
    return [key.partition(": ")[2] for key, value in after.items() if before.get(key, value) != value]
