"""Experiment files: labelled rows, tasks and seeds. docs/experiments.md describes the format."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import yaml
from annotated_types import Ge, Len
from omegaconf._utils import get_yaml_loader

from .errors import UsageError, suggestion
from .overrides import as_override
from .validation import checked

SUFFIXES = (".yaml", ".yml")
Tasks = Annotated[list[str], Len(1)]
Seeds = Annotated[int, Ge(1)] | Annotated[list[int], Len(1)]


class Listed(NamedTuple):
    """One row on one task."""

    label: str
    variant: str
    task: str
    overrides: list[str]
    seeds: str


@dataclass(frozen=True)
class ExperimentRow:
    variant: str | None = None
    tasks: Tasks | None = None
    seeds: Seeds | None = None
    per_task: dict[str, dict[str, Any]] | None = None


@dataclass(frozen=True)
class Experiment:
    rows: Annotated[dict[Any, dict[str, Any]], Len(1)] | None = None
    tasks: Tasks | None = None
    seeds: Seeds = 1
    settings: dict[str, Any] | None = None
    config_dir: str | None = None

    @property
    def shared(self) -> list[str]:
        return list(_overrides(self.settings or {}))

    def cells(self) -> Iterator[Listed]:
        for label, values in (self.rows or {}).items():
            where = f"rows.{label}."
            fixed = {key: values[key] for key in values.keys() & ExperimentRow.__annotations__}
            row = ExperimentRow(**checked(ExperimentRow, fixed, where))
            tasks, seeds, per_task = row.tasks or self.tasks, row.seeds or self.seeds, row.per_task or {}
            if row.variant is None or tasks is None:
                raise UsageError(f"the row {label} names no {'variant' if row.variant is None else 'tasks'}")
            for name in per_task.keys() - set(tasks):
                raise UsageError(f"{where}per_task.{name} is not among its tasks. {suggestion(name, tasks)}")
            own = {key: value for key, value in values.items() if key not in fixed}
            sweep = f"range({seeds})" if isinstance(seeds, int) else ",".join(map(str, seeds))
            for task in tasks:
                overrides = [*_overrides(own), *_overrides(per_task.get(task, {}))]
                yield Listed(str(label), row.variant, task, overrides, f"seed={sweep}")


def is_experiment(word: str) -> bool:
    return word.lower().endswith(SUFFIXES) and ("=" not in word or Path(word).is_file())


def read_experiment(path: str | Path) -> Experiment:
    path = Path(path).expanduser()
    try:
        with path.open("rb") as file:
            # OmegaConf's loader reads 1e-3 as a number, and refuses a repeated label.
            values = yaml.load(file, get_yaml_loader())
        if not isinstance(values, dict):
            raise UsageError("it needs the keys rows and tasks")
        values = checked(Experiment, values)
        if values.get("config_dir") is not None:
            values["config_dir"] = str(path.parent / Path(values["config_dir"]).expanduser())
        experiment = Experiment(**values)
        if not list(experiment.cells()):
            raise UsageError("it lists no rows")
        _ = experiment.shared
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}") from error
    except (yaml.YAMLError, UsageError) as error:
        raise UsageError(f"{path}: {' '.join(str(error).split())}") from error
    return experiment


def _overrides(settings: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in settings.items():
        if not prefix and key in ("variant", "task", "seed") and not isinstance(value, Mapping):
            raise UsageError(f"{key} is no setting here: a row has a variant, tasks and seeds")
        if isinstance(value, Mapping) and value and "_target_" not in value:
            yield from _overrides(value, f"{prefix}{key}.")
        else:
            yield as_override(f"{prefix}{key}", value)
