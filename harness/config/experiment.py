"""Experiment files: labelled rows, tasks and seeds. docs/experiments.md describes the format."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal, NamedTuple

import yaml
from annotated_types import Ge, Len

from ..errors import UsageError, suggestion
from ..internals import get_yaml_loader
from .overrides import as_override
from .validation import checked

SUFFIXES = (".yaml", ".yml")
type Tasks = Annotated[list[str], Len(1)]
type Seeds = Annotated[int, Ge(1)] | Annotated[list[int], Len(1)]


class ExperimentEntry(NamedTuple):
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
    latex: str | None = None


@dataclass(frozen=True)
class Experiment:
    rows: Annotated[dict[Any, dict[str, Any]], Len(1)] | None = None
    tasks: Tasks | None = None
    seeds: Seeds = 1
    settings: dict[str, Any] | None = None
    config_dir: str | None = None
    config_name: str | None = None
    order: Literal["rank", "file"] = "rank"
    base: str | None = None

    @property
    def shared(self) -> list[str]:
        return list(_overrides(self.settings or {}))

    def entries(self) -> Iterator[ExperimentEntry]:
        for label, values in (self.rows or {}).items():
            where = f"rows.{label}."
            fixed = {key: values[key] for key in values.keys() & ExperimentRow.__annotations__}
            row = ExperimentRow(**checked(ExperimentRow, fixed, where))
            tasks = row.tasks or self.tasks
            seeds = row.seeds or self.seeds
            per_task = row.per_task or {}
            if row.variant is None or tasks is None:
                raise UsageError(f"the row {label} names no {'variant' if row.variant is None else 'tasks'}")
            for name in per_task.keys() - set(tasks):
                raise UsageError(f"{where}per_task.{name} is not among its tasks. {suggestion(name, tasks)}")
            own = {key: value for key, value in values.items() if key not in fixed}
            sweep = f"range({seeds})" if isinstance(seeds, int) else ",".join(map(str, seeds))
            for task in tasks:
                overrides = [*_overrides(own), *_overrides(per_task.get(task, {}))]
                yield ExperimentEntry(str(label), row.variant, task, overrides, f"seed={sweep}")


def is_experiment(word: str) -> bool:
    return word.lower().endswith(SUFFIXES) and ("=" not in word or Path(word).is_file())


def read_experiment(path: str | Path) -> Experiment:
    path = Path(path).expanduser()
    try:
        with path.open("rb") as file:
            values = _load(file)
        if not isinstance(values, dict):
            raise UsageError("it needs the keys rows and tasks")
        _check_forms(values)
        values = checked(Experiment, values)
        if values.get("config_dir") is not None:
            values["config_dir"] = str(path.parent / Path(values["config_dir"]).expanduser())
        experiment = Experiment(**values)
        if not list(experiment.entries()):
            raise UsageError("it lists no rows")
        if (base := experiment.base) is not None and base not in (labels := experiment.rows or {}):
            raise UsageError(f"its base, {base}, is none of its rows. {suggestion(base, labels)}")
        # Reading the shared settings checks them.
        _ = experiment.shared
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}") from error
    except (yaml.YAMLError, UsageError) as error:
        raise UsageError(f"{path}: {' '.join(str(error).split())}") from error
    return experiment


def _load(file: BinaryIO) -> Any:
    # OmegaConf's loader reads 1e-3 as a number, and refuses a repeated key.
    class Loader(get_yaml_loader()):
        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            """A label such as `no` or `1.10` is text."""
            for key, _ in node.value:
                if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                    key.tag = yaml.resolver.BaseResolver.DEFAULT_SCALAR_TAG
            return super().construct_mapping(node, deep)

    return yaml.load(file, Loader)


def _check_forms(values: dict[str, Any]) -> None:
    """Answer the usual mistakes with the right form, which pydantic's messages would not show."""
    rows = values.get("rows", {})
    if not isinstance(rows, dict) or not all(isinstance(row, dict) for row in rows.values()):
        raise UsageError("each row is a label with its keys, as in `GCN: {variant: gcn}`")
    for place in (values, *rows.values()):
        if isinstance(place.get("tasks"), str):
            place["tasks"] = [name.strip() for name in place["tasks"].split(",")]
        if isinstance(place.get("seeds"), str):
            raise UsageError(
                f"seeds cannot be {place['seeds']}: give their number, or a list such as [0, 1, 2]"
            )
    for label, row in rows.items():
        for key in row:
            near = get_close_matches(key.lower(), ExperimentRow.__annotations__.keys() - {key}, 1, 0.8)
            if near and "." not in key and key not in ("task", "seed"):
                raise UsageError(f"the row {label} has the key {key}. Did you mean {near[0]}?")


def _overrides(settings: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in settings.items():
        if not prefix and key in ("variant", "task", "seed") and not isinstance(value, Mapping):
            raise UsageError(f"{key} is no setting here: a row has a variant, tasks and seeds")
        if isinstance(value, Mapping) and value and "_target_" not in value:
            yield from _overrides(value, f"{prefix}{key}.")
        else:
            yield as_override(f"{prefix}{key}", value)
