"""Train a short list of models, blend them, and keep one model of all labelled rows for predict.

examples:
  gnngrid fit task=molecules task.path=assay.csv task.target=pIC50
  gnngrid fit task=cora effort=quick
"""

from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..config.composition import PRIMARY_CONFIG
from ..config.experiment import is_experiment
from ..config.overrides import as_override, key_of
from ..config.request import Request
from ..errors import UsageError
from ..fitting import EFFORTS
from ..running.grid import started
from ..storage.models import REPORT
from ..storage.store import Record
from . import AddArgument
from .run import add_grid_arguments, data_overrides


@dataclass(frozen=True)
class Fitted:
    model: Path
    """The folder that `predict` takes."""
    report: Path
    records: list[Record]
    """The blend's scores. Targets of several kinds have a record for each kind."""
    shares: list[dict[str, float]]
    """For each of those, the members' shares of the blend."""


def fit(
    *overrides: str,
    config_dir: str | Path | None = None,
    config_name: str = PRIMARY_CONFIG,
    data: Any = None,
    labels: Any = None,
    name: str = "data",
) -> Fitted:
    """The arguments are those of `run`, with one value for each key, no variant, and `effort=`."""
    words = [str(each) for each in overrides if key_of(str(each)) != "effort"]
    effort = [
        "standard",
        *(each.partition("=")[2] for each in map(str, overrides) if key_of(each) == "effort"),
    ][-1]
    if effort not in EFFORTS:
        raise UsageError(f"effort cannot be {effort}: choose from {', '.join(EFFORTS)}")
    for word in words:
        if key_of(word) in ("variant", "paper", "folds") or is_experiment(word):
            raise UsageError(f"fit chooses its own models and folds, and takes no {word}: `gnngrid run` does")
    words = [*data_overrides(words, data, labels, name, config_dir, config_name), *words]
    if "task" not in map(key_of, words) and config_name == PRIMARY_CONFIG:
        raise UsageError("name the task, as in task=molecules task.path=assay.csv task.target=pIC50")
    request = Request(words, True, config_dir, config_name)
    first, *others = request.composer.combinations(request.overrides)
    if others:
        raise UsageError("fit takes one value for each key: give a command for each")
    request.configs = [request.composer.compose(first)]
    with started(request) as grid:
        from ..fitting.export import export
        from ..fitting.stages import fit_task

        kinds = _by_kind_of_target(request, first)
        outcomes = [fit_task(request, each, effort, grid) for each in kinds]
        for outcome in outcomes:
            print(outcome.summary())
        folder = export(request.results, outcomes)
    print(f"The model of all labelled rows is {folder}\nThe report is {folder / REPORT}")
    return Fitted(
        folder, folder / REPORT, [each.record for each in outcomes], [each.shares for each in outcomes]
    )


def _by_kind_of_target(request: Request, overrides: list[str]) -> list[list[str]]:
    """Numbers and classes get a blend each, since no one score can judge both."""
    from ...tasks.own.targets import MixedTargetsError
    from ..running.planning import plan

    try:
        plan(request, request.configs, request.results)
    except UsageError as error:
        if not isinstance(error.__cause__, MixedTargetsError):
            raise
        rest = [each for each in overrides if key_of(each) != "task.target"]
        return [[*rest, as_override("task.target", names)] for names in error.__cause__.kinds]
    return [overrides]


def add_arguments(add: AddArgument) -> None:
    add_grid_arguments(add)


def execute(arguments: Namespace) -> None:
    fit(*arguments.words, config_dir=arguments.config_dir, config_name=arguments.config_name)
