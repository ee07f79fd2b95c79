"""The command line."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from io import TextIOWrapper
from pathlib import Path
from typing import Any

from .board import FORMATS, leaderboard, log_to_wandb, render
from .board.formats import FOR_PEOPLE
from .board.sheets import COLUMNS
from .checking import check
from .composition import PRIMARY_CONFIG, plain_errors
from .errors import UsageError
from .experiment import is_experiment
from .grid import run
from .inspection import inspect_runs, inspect_task
from .listing import catalogue, catalogue_text
from .overrides import key_of
from .predicting import predict
from .preview import dry_run, print_previews
from .reproducing import presets, presets_sheet, reproduce, reproductions_sheet
from .request import Request
from .spreadsheet import columns_text
from .store import Record
from .supervisor import supervised
from .tuning import tune

RUN_EXAMPLES = """examples:
  gnngrid run variant=gcn task=cora seed=0
  gnngrid run -m variant=gcn,gat task=cora,molbace 'seed=range(5)' launcher=joblib
  gnngrid run paper.yaml --dry-run                 (what an experiment file still needs)
  gnngrid run --like 3f9a1c07 'seed=range(10)'     (more seeds for a stored row)
  gnngrid run variant=gat task=cora --cfg job      (shows every key and its value)"""
TUNE_EXAMPLES = """examples:
  gnngrid tune variant=gcn,gat task=cora trials=30
  gnngrid tune paper.yaml trials=50 at_once=4 launcher=joblib -o tuned.yaml
  gnngrid tune variant=gcn task=cora model.layers=2 'model.input_dropout=interval(0,0.9)'"""
LEADERBOARD_EXAMPLES = """examples:
  gnngrid leaderboard --task cora,pubmed --best
  gnngrid leaderboard paper.yaml --format latex -o table.tex
  gnngrid leaderboard results --format html -o leaderboard.html"""
REPRODUCE_EXAMPLES = """examples:
  gnngrid reproduce                                   (lists the presets and their cost)
  gnngrid reproduce gcn_cora gat_cora launcher=joblib
  gnngrid reproduce --report --format md              (all presets, from the store)"""
PREDICT_EXAMPLES = """examples:
  gnngrid predict results new_compounds.csv -o predictions.csv
  gnngrid predict results/runs/shop-gcn-* new_graph/ --embeddings nodes.npz
  gnngrid predict results 'aspirin,treats,?' --top 5"""
INSPECT_EXAMPLES = """examples:
  gnngrid inspect task=molecules task.path=assay.csv task.target=active
  gnngrid inspect results --variant gcn,gat -o runs.png"""
SUFFIXES = {
    "": "table",
    ".txt": "table",
    ".json": "json",
    ".csv": "csv",
    ".md": "md",
    ".tex": "latex",
    ".html": "html",
}


def console() -> int:
    """The `gnngrid` program."""
    return (
        supervised(main)
        if sys.argv[1:2] in (["run"], ["tune"], ["reproduce"]) and hasattr(os, "fork")
        else main()
    )


def main(argv: Sequence[str] | None = None) -> int:
    # Without huge pages, half of an epoch on a large graph goes into page faults on new tensors.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    if isinstance(sys.stdout, TextIOWrapper):
        # Tables hold ± and names with accents, which not every encoding has.
        sys.stdout.reconfigure(errors="replace")
    parser = _parser()
    arguments, rest = parser.parse_known_args(argv)
    # argparse stops collecting overrides at the first flag, and Hydra's users put flags anywhere.
    if rest and (not hasattr(arguments, "words") or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:
        arguments.words += rest
    try:
        return arguments.command(arguments) or 0
    except UsageError as error:
        print(f"gnngrid: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("gnngrid: interrupted; finished runs are stored", file=sys.stderr)
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("gnngrid", description="Train GNN variants on tasks, and rank them.")
    parser.add_argument("--version", action="version", version=version("gnngrid"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, action: Callable[[argparse.Namespace], int | None], summary: str, examples: str = ""
    ) -> Any:
        added = commands.add_parser(
            name, help=summary, epilog=examples, formatter_class=argparse.RawTextHelpFormatter
        )
        added.set_defaults(command=action)
        added.add_argument("-cd", "--config-dir", metavar="DIR", help="a folder with your own configs")
        return added.add_argument

    running = command("run", _run, "train the runs of a grid that the store lacks", RUN_EXAMPLES)
    running("-m", "--multirun", action="store_true", help="run every combination of the values")
    running("--dry-run", action="store_true", help="show what is done and what would run, and why")
    running(
        "--like",
        metavar="ROW",
        action="append",
        help="take the stored settings of a row's id or a run's folder",
    )
    running("-c", "--cfg", choices=["job", "hydra", "all"], help="show the config and stop")
    running("--resolve", action="store_true", help="with --cfg: resolve interpolations")
    running("-p", "--package", help="with --cfg: show this part only")
    topics = ["all", "config", "defaults", "defaults-tree", "plugins", "searchpath"]
    running(
        "-i", "--info", nargs="?", const="all", choices=topics, help="show how Hydra composes it and stop"
    )

    tuning = command(
        "tune", _tune, "search settings on validation scores, and run the winners", TUNE_EXAMPLES
    )
    tuning("-m", "--multirun", action="store_true", help=argparse.SUPPRESS)
    tuning("-o", "--output", metavar="FILE", help="the experiment file for the winners")
    for add in (running, tuning):
        add("words", nargs="*", metavar="KEY=VALUE", help="Hydra overrides, and at most one experiment file")
        add("-cn", "--config-name", default=PRIMARY_CONFIG, metavar="NAME", help="the primary config")

    papers = command(
        "reproduce", _reproduce, "run papers' recipes, and compare the scores", REPRODUCE_EXAMPLES
    )
    papers("words", nargs="*", metavar="PRESET", help="presets, and overrides as for run")
    papers("--report", action="store_true", help="train nothing, and show what the store has")
    papers("--format", choices=["table", "md", "latex"], default="table")

    ranking = command("leaderboard", _leaderboard, "rank the stored runs", LEADERBOARD_EXAMPLES)
    ranking(
        "words", nargs="*", metavar="DIR", help="the store (results); an experiment file and its overrides"
    )
    ranking("--format", choices=FORMATS, help="by default a table, or what the output's name says")
    ranking("-o", "--output", metavar="FILE", type=Path, help="write to this file")
    ranking("--variant", metavar="A,B", action="append", help="only these variants")
    ranking("--task", metavar="A,B", action="append", help="only these tasks")
    ranking("--best", action="store_true", help="one row for each variant: the best on validation")
    ranking("--columns", metavar="A,B", help=f"beside name and score, only these of: {', '.join(COLUMNS)}")
    ranking("--superseded", action="store_true", help="also show the rows of code that was edited since")
    ranking("--wandb", choices=["online", "offline"], help="also log the rows to W&B, as a table")

    asking = command("predict", _predict, "apply stored models to a file", PREDICT_EXAMPLES)
    asking("words", nargs="+", metavar="PATH", help="a store or runs' folders, and then the input")
    asking("-o", "--output", metavar="FILE", help="a .csv file, or .xyz for structures; by default it prints")
    asking("--embeddings", metavar="FILE", help="also save the rows' embeddings, as .npz")
    asking("--top", type=int, default=10, metavar="K", help="answers for each open triple (10)")
    looking = command(
        "inspect", _inspect, "a task's statistics and advice, or a picture of runs", INSPECT_EXAMPLES
    )
    looking("words", nargs="+", metavar="WORD", help="task=NAME and overrides; or a store, or runs' folders")
    looking("-o", "--output", metavar="FILE", help="the picture: .png, .svg or .pdf (runs.png)")
    for add in (asking, looking):
        add("--task", help="in a store: only this task")
        add("--variant", metavar="A,B", help="in a store: only these variants")
        add("--row", metavar="ID", help="in a store: this row of the leaderboard")

    command("list", _list, "show the variants and tasks")
    checking = command("check", _check, "test a variant or a task against the contract")
    checking("words", nargs="+", metavar="KEY=VALUE", help="variant=NAME or task=NAME, and overrides")
    return parser


def _list(arguments: argparse.Namespace) -> None:
    print(catalogue_text(catalogue(arguments.config_dir)))


def _check(arguments: argparse.Namespace) -> int:
    findings = check(*arguments.words, config_dir=arguments.config_dir)
    for each in findings:
        print(f"{each.status:<7}{each.subject}: {each.check}" + (f": {each.reason}" if each.reason else ""))
    return int(any(each.status == "FAILED" for each in findings))


def _run(arguments: argparse.Namespace) -> int:
    if len(arguments.like or ()) > 1:
        raise UsageError("--like takes one row: give a command for each")
    arguments.like = arguments.like and arguments.like[0]
    options = {name: getattr(arguments, name) for name in ("multirun", "config_dir", "config_name", "like")}
    if arguments.cfg or arguments.info:
        _show_config(arguments)
    elif arguments.dry_run:
        print_previews(dry_run(*arguments.words, **options))
    else:
        return _exit_status(run(*arguments.words, **options))
    return 0


def _show_config(arguments: argparse.Namespace) -> None:
    request = Request(arguments.words, True, arguments.config_dir, arguments.config_name)
    if len(request.cells) > 1 or arguments.like:
        raise UsageError("--cfg and --info show one run of today's configs: give each key one value")
    hydra, name = request.composer.hydra, arguments.config_name
    overrides = request.cells[0].overrides + [
        each for each in request.overrides if key_of(each).startswith("hydra")
    ]
    with plain_errors():
        if arguments.cfg:
            hydra.show_cfg(name, overrides, arguments.cfg, arguments.package, arguments.resolve)
        else:
            hydra.show_info(arguments.info, name, overrides)


def _tune(arguments: argparse.Namespace) -> int:
    options = {name: getattr(arguments, name) for name in ("config_dir", "config_name", "output")}
    tuned = tune(*arguments.words, **options)
    return int(bool(tuned.without_winner)) or _exit_status(tuned.records)


def _reproduce(arguments: argparse.Namespace) -> int:
    write = FOR_PEOPLE[arguments.format]
    if not (arguments.words or arguments.report):
        print(write([presets_sheet(presets(arguments.config_dir))]), end="")
        return 0
    found = reproduce(*arguments.words, config_dir=arguments.config_dir, train=not arguments.report)
    print(write([reproductions_sheet(found)]), end="")
    return int(any(each.verdict == "below" or (each.row and each.row.failed) for each in found))


def _choice(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("task", "variant", "row", "config_dir")}


def _predict(arguments: argparse.Namespace) -> None:
    *runs, source = arguments.words
    if not runs:
        raise UsageError("give a store or runs' folders, and then the file to predict")
    table = predict(
        runs,
        source,
        arguments.output,
        embeddings=arguments.embeddings,
        top=arguments.top,
        **_choice(arguments),
    )
    if arguments.output is None:
        print(columns_text(table), end="")  # pyright: ignore[reportArgumentType]


def _inspect(arguments: argparse.Namespace) -> None:
    if all(Path(word).expanduser().is_dir() or "=" not in word for word in arguments.words):
        path = inspect_runs(*arguments.words, output=arguments.output or "runs.png", **_choice(arguments))
        print(f"The picture is in {path}")
    elif arguments.output or arguments.task or arguments.variant or arguments.row:
        raise UsageError("-o, --task, --variant and --row are for runs; a task is inspected as task=NAME")
    else:
        print(inspect_task(*arguments.words, config_dir=arguments.config_dir))


def _exit_status(records: list[Record]) -> int:
    return int(any(record.status in ("failed", "missing") for record in records))


def _leaderboard(arguments: argparse.Namespace) -> None:
    files = [word for word in arguments.words if is_experiment(word)]
    overrides = [
        word for word in arguments.words if word not in files and "=" in word and not Path(word).is_dir()
    ]
    stores = [word for word in arguments.words if word not in files + overrides]
    if len(stores) > 1 or len(files) > 1:
        raise UsageError(
            "a leaderboard is of one store, and one experiment file at most; stores merge by copying"
        )
    rows = leaderboard(
        next(iter(stores), None),
        experiment=next(iter(files), None),
        overrides=overrides,
        config_dir=arguments.config_dir,
        variants=arguments.variant and ",".join(arguments.variant),
        tasks=arguments.task and ",".join(arguments.task),
        best=arguments.best,
        superseded=arguments.superseded,
    )
    output = arguments.output
    chosen = arguments.format or SUFFIXES.get(output.suffix.lower() if output else "")
    if chosen is None:
        raise UsageError(
            f"{output} names no format: give --format, or end it in {', '.join(filter(None, SUFFIXES))}"
        )
    text = render(rows, chosen, arguments.columns and arguments.columns.split(","))
    if output is None:
        print(text, end="")
    elif is_experiment(output.name):
        raise UsageError(f"{output} is named like an experiment file, and is not overwritten")
    else:
        try:
            output.expanduser().parent.mkdir(parents=True, exist_ok=True)
            output.expanduser().write_text(text, "utf-8")
        except OSError as error:
            raise UsageError(f"{output} cannot be written: {error.strerror}") from error
    if arguments.wandb:
        log_to_wandb(rows, arguments.wandb)
