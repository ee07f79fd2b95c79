"""The command line: each command calls its Python function, and prints the result."""

import argparse
import os
import sys
from collections.abc import Sequence
from io import TextIOWrapper
from pathlib import Path
from typing import Any

from .arguments import new_parser
from .board import leaderboard, log_to_wandb, render
from .board.formats import FORMATS, format_of
from .commands.check import check
from .commands.inspect import inspect_runs, inspect_task
from .commands.list import catalogue, catalogue_text
from .commands.predict import predict
from .commands.reproduce import presets, presets_sheet, reproduce, reproductions_sheet
from .commands.tune import tune
from .config.composition import plain_errors
from .config.experiment import is_experiment
from .config.overrides import key_of
from .config.request import Request
from .errors import UsageError
from .outputs import write_output
from .running.dry_run import dry_run, print_previews
from .running.grid import run
from .running.supervisor import supervised
from .spreadsheet import columns_text
from .startup import pause_collector, resume_collector
from .storage.store import Record


def console() -> int:
    """The `gnngrid` program."""
    pause_collector()
    trains = sys.argv[1:2] in (["run"], ["tune"], ["reproduce"])
    status = supervised(main) if trains and hasattr(os, "fork") else main()
    resume_collector()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    # Without huge pages, half of an epoch on a large graph goes into page faults on new tensors.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    if isinstance(sys.stdout, TextIOWrapper):
        # Tables hold ± and names with accents, which not every encoding has.
        sys.stdout.reconfigure(errors="replace")
    parser = new_parser()
    arguments, rest = parser.parse_known_args(argv)
    # argparse stops collecting overrides at the first flag, and Hydra's users put flags anywhere.
    if rest and (not hasattr(arguments, "words") or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:
        arguments.words += rest
    try:
        return COMMANDS[arguments.command](arguments) or 0
    except UsageError as error:
        print(f"gnngrid: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("gnngrid: interrupted; finished runs are stored", file=sys.stderr)
        return 130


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
    if len(request.configs) > 1 or arguments.like:
        raise UsageError("--cfg and --info show one run of today's configs: give each key one value")
    hydra, name = request.composer.hydra, arguments.config_name
    overrides = request.configs[0].overrides + [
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
    write = FORMATS[arguments.format].write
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
    chosen = arguments.format or (format_of(output) if output else "table")
    look = {name: getattr(arguments, name) for name in ("digits", "percent", "across")}
    text = render(rows, chosen, arguments.columns and arguments.columns.split(","), **look)
    if output is None:
        print(text, end="")
    elif is_experiment(output.name):
        raise UsageError(f"{output} is named like an experiment file, and is not overwritten")
    else:
        write_output(output.expanduser(), text.encode())
    if arguments.wandb:
        log_to_wandb(rows, arguments.wandb)


COMMANDS = {
    "run": _run,
    "tune": _tune,
    "reproduce": _reproduce,
    "leaderboard": _leaderboard,
    "predict": _predict,
    "inspect": _inspect,
    "list": _list,
    "check": _check,
}
