"""Train the runs of a grid that the store lacks.

examples:
  gnngrid run variant=gcn task=cora seed=0
  gnngrid run -m variant=gcn,gat task=cora,molbace 'seed=range(5)'
  gnngrid run paper.yaml --dry-run                 (what an experiment file still needs)
  gnngrid run --like 3f9a1c07 'seed=range(10)'     (more seeds for a stored row)
  gnngrid run variant=gat task=cora --cfg job      (shows every key and its value)
"""

from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..config.composition import PRIMARY_CONFIG, plain_errors
from ..config.overrides import as_override, key_of
from ..config.request import Request
from ..errors import UsageError
from ..running.grid import run_request, started
from ..running.reporting import Preview
from ..storage.store import Record
from . import AddArgument

OWN_TASKS = ("nodes", "edges", "links", "graphs")
INFO_TOPICS = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")


def run(
    *overrides: str | Path,
    multirun: bool = True,
    config_dir: str | Path | None = None,
    config_name: str = PRIMARY_CONFIG,
    like: str | Path | None = None,
    data: Any = None,
    labels: Any = None,
    name: str = "data",
    detach: bool = False,
) -> list[Record]:
    """Train the runs that the store lacks, and return a record for every run of the grid.

    The overrides are Hydra's, and one of them may be an experiment file. `like` is a row's id or a run's
    folder, whose stored settings then replace today's defaults. `data` is a graph of DGL, PyG or NetworkX, or
    many with `labels`, and becomes a task called `name`. With `detach` it returns once Slurm has the runs.

    Raises `UsageError` before any training if a key, a name or a value is wrong, or data is missing.
    A run that fails later has the status "failed".
    """
    overrides = (*data_overrides(overrides, data, labels, name, config_dir, config_name), *overrides)
    request = Request(overrides, multirun, config_dir, config_name, like, detach)
    with started(request) as grid:
        return run_request(request, grid)


def data_overrides(
    overrides: Sequence[str | Path],
    data: Any,
    labels: Any,
    name: str,
    config_dir: str | Path | None,
    config_name: str,
) -> Sequence[str]:
    """Those that make a task of graphs that were given from Python, if any were."""
    if data is None:
        return ()
    from ..running.own_graphs import as_task

    given = {key_of(str(each)): str(each).partition("=")[2] for each in overrides}
    if "task.path" in given or given.get("task", OWN_TASKS[0]) not in OWN_TASKS:
        raise UsageError(
            f"data is the task: give no task.path with it, and no task but {', '.join(OWN_TASKS)}"
        )
    store_overrides = [each for each in overrides if key_of(str(each)) == "results"]
    results = Request(store_overrides, True, config_dir, config_name).results
    target = given.get("task.target", "label").strip("[]").partition(",")[0]
    task, path = as_task(data, labels, name, target, results)
    return [*[f"task={task}"] * ("task" not in given), as_override("task.path", str(path))]


def dry_run(
    *overrides: str | Path,
    multirun: bool = True,
    config_dir: str | Path | None = None,
    config_name: str = PRIMARY_CONFIG,
    like: str | Path | None = None,
) -> list[Preview]:
    """Tell what `run` would do with the same arguments. This fetches missing data, and changes no store."""
    request = Request(overrides, multirun, config_dir, config_name, like)
    with started(request, trains=False):
        from ..running.dry_run import previews

        return list(previews(request))


def add_grid_arguments(add: AddArgument) -> None:
    add("words", nargs="*", metavar="KEY=VALUE", help="Hydra overrides, and at most one experiment file")
    add("-cn", "--config-name", default=PRIMARY_CONFIG, metavar="NAME", help="the primary config")


def add_arguments(add: AddArgument) -> None:
    add_grid_arguments(add)
    add("-m", "--multirun", action="store_true", help="run every combination of the values")
    add("--dry-run", action="store_true", help="show what is done and what would run, and why")
    add("--detach", action="store_true", help="with launcher=slurm: submit the runs, and do not wait")
    add("--like", metavar="ROW", action="append", help="take the settings of a row's id or a run's folder")
    add("-c", "--cfg", choices=["job", "hydra", "all"], help="show the config and stop")
    add("--resolve", action="store_true", help="with --cfg: resolve interpolations")
    add("-p", "--package", help="with --cfg: show this part only")
    add("-i", "--info", nargs="?", const="all", choices=INFO_TOPICS, help="show how Hydra composes it")


def execute(arguments: Namespace) -> int:
    like, *others = arguments.like or [None]
    if others:
        raise UsageError("--like takes one row: give a command for each")
    options = {name: getattr(arguments, name) for name in ("multirun", "config_dir", "config_name")}
    if arguments.cfg or arguments.info:
        _show_config(arguments)
    elif arguments.dry_run:
        previews = dry_run(*arguments.words, like=like, **options)
        for each in previews:
            print(f"{each.state:<15}{each.name}: {each.why}")
        counts = Counter(each.state for each in previews)
        print(f"In all: {', '.join(f'{count} {state}' for state, count in counts.items())}")
    else:
        return exit_status(run(*arguments.words, like=like, detach=arguments.detach, **options))
    return 0


def exit_status(records: list[Record]) -> int:
    return int(any(record.status in ("failed", "missing") for record in records))


def _show_config(arguments: Namespace) -> None:
    request = Request(arguments.words, True, arguments.config_dir, arguments.config_name)
    if len(request.configs) > 1 or arguments.like:
        raise UsageError("--cfg and --info show one run of today's configs: give each key one value")
    for_hydra = [each for each in request.overrides if key_of(each).startswith("hydra")]
    overrides = request.configs[0].overrides + for_hydra
    hydra = request.composer.hydra
    with plain_errors():
        if arguments.cfg:
            hydra.show_cfg(
                arguments.config_name, overrides, arguments.cfg, arguments.package, arguments.resolve
            )
        else:
            hydra.show_info(arguments.info, arguments.config_name, overrides)
