"""The command line. Each module in commands/ has `add_arguments`, `execute`, and its help as a docstring."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from io import TextIOWrapper

from .errors import UsageError
from .running.supervisor import supervised
from .startup import pause_collector, resume_collector

TRAINING_COMMANDS = ("run", "fit", "tune", "reproduce")
COMMANDS = (
    *TRAINING_COMMANDS,
    "status",
    "leaderboard",
    "plot",
    "predict",
    "inspect",
    "remove",
    "list",
    "check",
    "install-dgl",
)


def console() -> int:
    """The `gnngrid` program."""
    pause_collector()
    trains = len(sys.argv) > 1 and sys.argv[1] in TRAINING_COMMANDS
    status = supervised(main) if trains and hasattr(os, "fork") else main()
    resume_collector()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    # Without huge pages, half of an epoch on a large graph goes into page faults on new tensors.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    if isinstance(sys.stdout, TextIOWrapper):
        # Tables hold ± and names with accents, which not every encoding has.
        sys.stdout.reconfigure(errors="replace")
    parser = _new_parser()
    arguments, rest = parser.parse_known_args(argv)
    # argparse stops collecting overrides at the first flag, and Hydra's users put flags anywhere.
    if rest:
        if not hasattr(arguments, "words") or any(word.startswith("-") for word in rest):
            parser.error(f"unrecognized arguments: {' '.join(rest)}")
        arguments.words += rest
    try:
        return arguments.execute(arguments) or 0
    except UsageError as error:
        print(f"gnngrid: {error}", file=sys.stderr)
        return 2
    except ModuleNotFoundError as error:
        if error.name != "dgl":
            raise
        print(f"gnngrid: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("gnngrid: interrupted; finished runs are stored", file=sys.stderr)
        return 130


def _new_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("gnngrid", description="Train GNN variants on tasks, and rank them.")
    parser.add_argument("--version", action="version", version=version("gnngrid"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f".commands.{name.replace('-', '_')}", __package__)
        summary, _, examples = str(module.__doc__).partition("\n\n")
        command = commands.add_parser(
            name, help=summary, epilog=examples, formatter_class=argparse.RawTextHelpFormatter
        )
        command.add_argument("-cd", "--config-dir", metavar="DIR", help="a folder with your own configs")
        command.set_defaults(execute=module.execute)
        module.add_arguments(command.add_argument)
    return parser
