"""Rank the stored runs.

examples:
  gnngrid leaderboard --task cora,pubmed --best
  gnngrid leaderboard --reference
  gnngrid leaderboard --metric macro_f1 --base gcn
  gnngrid leaderboard paper.yaml --format latex -o table.tex
  gnngrid leaderboard results --format html -o leaderboard.html
"""

import sys
from argparse import Namespace
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from ..board.ablation import in_file_order, require_row, set_differences
from ..board.experiment_rows import planned_rows
from ..board.export import log_to_wandb
from ..board.formats import FORMATS, format_of, render
from ..board.reference import reference_rows
from ..board.rows import Row
from ..board.selection import selected, stored_rows
from ..board.sheets import COLUMNS
from ..config.experiment import is_experiment, read_experiment
from ..config.request import Request
from ..errors import UsageError
from ..outputs import write_output
from ..storage.store import names_in
from . import AddArgument


def leaderboard(
    results: str | Path | None = None,
    *,
    experiment: str | Path | None = None,
    overrides: Sequence[str] = (),
    config_dir: str | Path | None = None,
    variants: Collection[str] | str | None = None,
    tasks: Collection[str] | str | None = None,
    best: bool = False,
    superseded: bool = False,
    reference: bool = False,
    metric: str | None = None,
    base: str | None = None,
) -> list[Row]:
    """Return the rows of a store, by default `results`, task by task and best first.

    With an experiment file they are its rows, as `run` would make them with the same overrides.
    `reference` adds the shipped rows that can be compared with them, or all if there is no store.
    `metric` ranks by another stored score, and `base` names the row that the others' differences are from.
    """
    rows = experiment_rows(results, experiment, overrides, config_dir)
    if not rows and reference and results is None and not names_in(Path("results/runs")):
        rows = reference_rows()
    else:
        rows = rows or stored_rows(Path(results or "results").expanduser())
        shipped = reference_rows(rows) if reference else []
        if reference and not shipped:
            print("no reference row has the data, metric and splits of these rows", file=sys.stderr)
        rows += shipped
    rows = selected(rows, variants, tasks, best, superseded, metric)
    if base is not None:
        require_row(rows, base)
        set_differences(rows, base, is_required=True)
    elif experiment and (own := read_experiment(experiment).base):
        # A sweep over the file's rows makes several of its base.
        set_differences(rows, own, is_required=False)
    return in_file_order(rows)


def experiment_rows(
    results: str | Path | None,
    experiment: str | Path | None,
    overrides: Sequence[str],
    config_dir: str | Path | None,
) -> list[Row]:
    """None without an experiment file."""
    if experiment is None:
        for word in overrides:
            raise UsageError(f"{word} needs an experiment file; to choose rows, use --variant and --task")
        return []
    if not is_experiment(str(experiment)):
        raise UsageError(f"{experiment} is no .yaml file")
    request = Request([experiment, *overrides], config_dir=config_dir)
    if not (folder := Path(results or request.results).expanduser()).is_dir():
        raise UsageError(f"there is no store {folder}")
    return planned_rows(request, folder)


def add_filters(add: AddArgument) -> None:
    add("words", nargs="*", metavar="DIR", help="the store (results); an experiment file and its overrides")
    add("--variant", metavar="A,B", action="append", help="only these variants")
    add("--task", metavar="A,B", action="append", help="only these tasks")


def filters_of(arguments: Namespace) -> dict[str, Any]:
    files = [word for word in arguments.words if is_experiment(word)]
    others = [word for word in arguments.words if word not in files]
    stores = [word for word in others if "=" not in word or Path(word).is_dir()]
    if len(stores) > 1 or len(files) > 1:
        raise UsageError("give one store, and one experiment file at most; stores merge by copying")
    return {
        "results": stores[0] if stores else None,
        "experiment": files[0] if files else None,
        "overrides": [word for word in others if word not in stores],
        "config_dir": arguments.config_dir,
        "variants": arguments.variant and ",".join(arguments.variant),
        "tasks": arguments.task and ",".join(arguments.task),
    }


def add_ranking_arguments(add: AddArgument) -> None:
    add("--best", action="store_true", help="one row for each variant: the best on validation")
    add("--reference", action="store_true", help="also the rows that ship with gnngrid for these tasks")
    add("--metric", metavar="NAME", help="another stored score, such as macro_f1 or rmse/TARGET")


def add_arguments(add: AddArgument) -> None:
    add_filters(add)
    add_ranking_arguments(add)
    add("--base", metavar="ROW", help="show each row's difference from the one with this name or id")
    add("--format", choices=FORMATS, help="by default a table, or what the output's name says")
    add("-o", "--output", metavar="FILE", type=Path, help="write to this file")
    add("--columns", metavar="A,B", help=f"beside name and score, only these of: {', '.join(COLUMNS)}")
    add("--digits", type=int, metavar="N", help="decimals of the scores")
    add("--percent", action="store_true", help="accuracy, ROC-AUC, AP, MRR and Hits in percent")
    add("--across", action="store_true", help="only the variant × task table")
    add("--superseded", action="store_true", help="also show the rows of code that was edited since")
    add("--wandb", choices=["online", "offline"], help="also log the rows to W&B, as a table")


def execute(arguments: Namespace) -> None:
    options = {
        name: getattr(arguments, name) for name in ("best", "superseded", "reference", "metric", "base")
    }
    rows = leaderboard(**filters_of(arguments), **options)
    output = arguments.output
    chosen = arguments.format or (format_of(output) if output else "table")
    style = {name: getattr(arguments, name) for name in ("digits", "percent", "across")}
    text = render(rows, chosen, arguments.columns and arguments.columns.split(","), **style)
    if output is None:
        print(text, end="")
    elif is_experiment(output.name):
        raise UsageError(f"{output} is named like an experiment file, and is not overwritten")
    else:
        write_output(output.expanduser(), text.encode())
    if arguments.wandb:
        log_to_wandb(rows, arguments.wandb)
