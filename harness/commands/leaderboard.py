"""Rank the stored runs.

examples:
  gnngrid leaderboard --task cora,pubmed --best
  gnngrid leaderboard --reference
  gnngrid leaderboard paper.yaml --format latex -o table.tex
  gnngrid leaderboard results --format html -o leaderboard.html
"""

import sys
from argparse import Namespace
from collections.abc import Collection, Sequence
from pathlib import Path

from ..board.export import log_to_wandb
from ..board.formats import FORMATS, format_of, render
from ..board.reference import reference_rows
from ..board.rows import Row, grouped, new_row
from ..board.selection import selected, stored_rows
from ..board.sheets import COLUMNS
from ..config.experiment import is_experiment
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
) -> list[Row]:
    """Return the rows of a store, by default `results`, task by task and best first.

    With an experiment file they are its rows, as `run` would make them with the same overrides.
    `reference` adds the shipped rows that can be compared with them, or all if there is no store.
    """
    if experiment is not None:
        if not is_experiment(str(experiment)):
            raise UsageError(f"{experiment} is no .yaml file")
        request = Request([experiment, *overrides], config_dir=config_dir)
        rows = _experiment_rows(request, Path(results or request.results).expanduser())
    elif overrides:
        raise UsageError(f"{overrides[0]} needs an experiment file; to choose rows, use --variant and --task")
    elif reference and results is None and not names_in(Path("results/runs")):
        return selected(reference_rows(), variants, tasks, best, superseded)
    else:
        rows = stored_rows(Path(results or "results").expanduser())
    if reference:
        if not (shipped := reference_rows(rows)):
            print("no reference row has the data, metric and splits of these rows", file=sys.stderr)
        rows += shipped
    return selected(rows, variants, tasks, best, superseded)


def _experiment_rows(request: Request, results: Path) -> list[Row]:
    if not results.is_dir():
        raise UsageError(f"there is no store {results}")

    # These import torch, since a run's identity depends on its code and its data.
    from ..running.planning import new_records, plan
    from ..running.spec import in_command

    with in_command():
        planned = plan(request, request.configs, results, on_cpu=True)
        absent = [each for each in planned if not each.stored]
        placeholders = new_records([each.spec for each in absent], request, "")
        for each, record in zip(absent, placeholders, strict=True):
            each.stored = [record]
    return [
        new_row([record for each in runs for record in each.stored], runs[0].spec.composed.label, results)
        for runs in grouped(planned, lambda each: (each.spec.composed.label, each.spec.row))
    ]


def add_arguments(add: AddArgument) -> None:
    add("words", nargs="*", metavar="DIR", help="the store (results); an experiment file and its overrides")
    add("--format", choices=FORMATS, help="by default a table, or what the output's name says")
    add("-o", "--output", metavar="FILE", type=Path, help="write to this file")
    add("--variant", metavar="A,B", action="append", help="only these variants")
    add("--task", metavar="A,B", action="append", help="only these tasks")
    add("--best", action="store_true", help="one row for each variant: the best on validation")
    add("--reference", action="store_true", help="also the rows that ship with gnngrid for these tasks")
    add("--columns", metavar="A,B", help=f"beside name and score, only these of: {', '.join(COLUMNS)}")
    add("--digits", type=int, metavar="N", help="decimals of the scores")
    add("--percent", action="store_true", help="accuracy, ROC-AUC, AP, MRR and Hits in percent")
    add("--across", action="store_true", help="only the variant × task table")
    add("--superseded", action="store_true", help="also show the rows of code that was edited since")
    add("--wandb", choices=["online", "offline"], help="also log the rows to W&B, as a table")


def execute(arguments: Namespace) -> None:
    files = [word for word in arguments.words if is_experiment(word)]
    others = [word for word in arguments.words if word not in files]
    stores = [word for word in others if "=" not in word or Path(word).is_dir()]
    if len(stores) > 1 or len(files) > 1:
        raise UsageError(
            "a leaderboard is of one store, and one experiment file at most; stores merge by copying"
        )
    rows = leaderboard(
        *stores,
        experiment=files[0] if files else None,
        overrides=[word for word in others if word not in stores],
        config_dir=arguments.config_dir,
        variants=arguments.variant and ",".join(arguments.variant),
        tasks=arguments.task and ",".join(arguments.task),
        best=arguments.best,
        superseded=arguments.superseded,
        reference=arguments.reference,
    )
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
