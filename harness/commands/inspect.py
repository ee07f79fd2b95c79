"""Show a task's statistics with advice, or draw a picture of runs.

examples:
  gnngrid inspect task=molecules task.path=assay.csv task.target=active
  gnngrid inspect results --variant gcn,gat -o runs.png
"""

import shlex
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..config.overrides import key_of
from ..config.request import Request
from ..errors import UsageError
from ..outputs import picture_path
from ..prediction.choosing import in_folders, is_store, rows_of_one_task, runs_of
from . import AddArgument
from .predict import add_row_arguments, use_own_code

MOST_PICTURED = 4


@dataclass(frozen=True)
class Inspection:
    task: str
    facts: dict[str, Any]
    leaks: list[str]
    advice: dict[str, str]
    """Why to try each variant, or each variant with an override."""
    commands: list[str]

    def __str__(self) -> str:
        def shown(value: Any) -> str:
            return format(value, "," if isinstance(value, int) else ".3g" if isinstance(value, float) else "")

        def listed(pairs: dict[str, Any]) -> list[str]:
            return [f"  {name:<{max(map(len, pairs))}}  {shown(value)}" for name, value in pairs.items()]

        leaks = [f"  {each}" for each in self.leaks or ["none found"]]
        lines = [
            self.task,
            *listed(self.facts),
            "Signs of leakage",
            *leaks,
            "Variants to try",
            *listed(self.advice),
        ]
        return "\n".join([*lines, "", *self.commands])


def inspect_task(*overrides: str, config_dir: str | Path | None = None) -> Inspection:
    if not any(key_of(each) == "task" for each in overrides):
        raise UsageError("name what to inspect: task=NAME, a store, or runs' folders")
    request = Request(overrides, False, config_dir)

    from ...tasks.data.survey import survey
    from ..inspection.advice import advice_for
    from ..running.preflight import build_errors, print_notes
    from ..running.spec import RunSpec, in_command

    with in_command(), build_errors(spec := RunSpec(request.configs[0])):
        print_notes(spec)
        facts, leaks = survey(spec.data, spec.split)
        advice, splits = advice_for(spec.data, facts), len(spec.data.splits)
    own = [] if config_dir is None else ["--config-dir", str(config_dir)]
    own += [each for each in overrides if key_of(each) not in ("variant", "seed")]
    by_setting: dict[str, list[str]] = {}
    for name in advice:
        by_setting.setdefault(name.partition(" ")[2], []).append(name.partition(" ")[0])
    commands = [
        shlex.join(
            [
                "gnngrid",
                "run",
                "-m",
                f"variant={','.join(names)}",
                *setting.split(),
                *own,
                f"seed=range({splits if splits > 1 else 5})",
            ]
        )
        for setting, names in by_setting.items()
    ]
    return Inspection(spec.task_name, facts, leaks, advice, commands)


def inspect_runs(
    *places: str | Path,
    output: str | Path = "runs.png",
    task: str | None = None,
    variant: str | None = None,
    row: str | None = None,
    config_dir: str | Path | None = None,
) -> Path:
    """Draws runs' folders, or the first run of a store's four best rows. It reads their data again."""
    path = picture_path(output)
    if len(places) == 1 and is_store(places[0]):
        rows = rows_of_one_task(places[0], task, variant, row)[:MOST_PICTURED]
        named = {each.name: runs_of(each)[0] for each in rows}
    else:
        found = in_folders(places)
        named = {
            f"{run.label or run.variant}, seed {run.seed}, row {run.row[:8]}": (run, folder)
            for run, folder in found
        }
    if not 0 < len(named) <= MOST_PICTURED:
        raise UsageError(f"a picture shows one to {MOST_PICTURED} runs")
    use_own_code(list(named.values()), config_dir)

    from ..inspection.pictures import draw
    from ..running.restoring import Restored
    from ..running.spec import in_command

    with in_command():
        draw({name: Restored(*each) for name, each in named.items()}, path)
    return path


def add_arguments(add: AddArgument) -> None:
    add("words", nargs="+", metavar="WORD", help="task=NAME and overrides; or a store, or runs' folders")
    add("-o", "--output", metavar="FILE", help="the picture: .png, .svg or .pdf (runs.png)")
    add_row_arguments(add)


def execute(arguments: Namespace) -> None:
    if all(Path(word).expanduser().is_dir() or "=" not in word for word in arguments.words):
        options = {name: getattr(arguments, name) for name in ("task", "variant", "row", "config_dir")}
        path = inspect_runs(*arguments.words, output=arguments.output or "runs.png", **options)
        print(f"The picture is in {path}")
    elif arguments.output or arguments.task or arguments.variant or arguments.row:
        raise UsageError("-o, --task, --variant and --row are for runs; a task is inspected as task=NAME")
    else:
        print(inspect_task(*arguments.words, config_dir=arguments.config_dir))
