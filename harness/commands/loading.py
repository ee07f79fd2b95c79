"""A stored model and a task's data for a user's own code. These two have no command line."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..board.rows import Row
from ..errors import UsageError
from ..prediction.choosing import in_folders, is_store, rows_of_one_task, runs_of
from ..storage.store import Part, Record
from .predict import use_own_code

if TYPE_CHECKING:
    from torch import Tensor

    from ..prediction.module import TrainedModel


def load_model(run: Record | Row | str | Path, *, config_dir: str | Path | None = None) -> TrainedModel:
    """`run` is a run's record or folder, or a row or a store: the first run of it, or of its best row."""
    if isinstance(run, Record):
        run = run.folder(Path(run.config["results"]).expanduser())
    elif not isinstance(run, Row) and is_store(run):
        run = rows_of_one_task(run, None, None, None)[0]
    if isinstance(run, Row):
        if run.reference or not run.n:
            raise UsageError(f"{run.name} on {run.task} has no stored model")
        run = runs_of(run)[0][1]
    use_own_code(found := in_folders([run]), config_dir)

    from ..prediction.module import TrainedModel
    from ..running.restoring import Restored

    return TrainedModel(Restored(*found[0]))


@dataclass(frozen=True, repr=False)
class TaskData:
    graphs: Sequence[Any]
    labels: Tensor
    splits: list[Mapping[Part, Tensor]]
    """For each split, the rows of `labels` in each part."""
    metric: str


def load_task(name: str, *overrides: str, config_dir: str | Path | None = None) -> TaskData:
    """The overrides are keys of the task, such as `task.labels_per_class=5`."""
    from ...tasks.data.to_dgl import as_dgl
    from ..prediction.named_task import task_named
    from ..running.spec import in_command

    with in_command():
        spec = task_named(name, overrides, config_dir)
        splits = [
            spec.task_key._replace(split=each).data_from(spec.data).splits[each]
            for each in range(len(spec.data.splits))
        ]
        return TaskData(*as_dgl(replace(spec.data, splits=splits)), splits, spec.task.metric.name)
