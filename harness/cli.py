"""The command line."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from io import TextIOWrapper

from .checking import check
from .composition import PRIMARY_CONFIG, Composer, plain_errors
from .errors import UsageError
from .grid import run
from .listing import catalogue
from .ranking import leaderboard
from .tables import print_catalogue, print_json, print_table

FORMATS = {"table": print_table, "json": print_json}
RUN_EXAMPLES = """examples:
  gnngrid run variant=gcn task=cora seed=0
  gnngrid run -m variant=gcn,gat task=cora,molbace 'seed=range(5)'
  gnngrid run variant=gat task=cora --cfg job      (shows every key and its value)"""


def main(argv: Sequence[str] | None = None) -> int:
    # Without huge pages, half of an epoch on a large graph goes into page faults on new tensors.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    if isinstance(sys.stdout, TextIOWrapper):
        # Tables hold ± and names with accents, which not every encoding has.
        sys.stdout.reconfigure(errors="replace")
    parser = _parser()
    arguments, rest = parser.parse_known_args(argv)
    # argparse stops collecting overrides at the first flag, and Hydra's users put flags anywhere.
    if rest and (not hasattr(arguments, "overrides") or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:
        arguments.overrides += rest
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

    running = commands.add_parser(
        "run",
        help="train one run or a grid",
        epilog=RUN_EXAMPLES,
        formatter_class=argparse.RawTextHelpFormatter,
    )
    running.set_defaults(command=_run)
    running.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="Hydra overrides")
    running.add_argument("-m", "--multirun", action="store_true", help="run every combination of the values")
    running.add_argument(
        "-cn", "--config-name", default=PRIMARY_CONFIG, metavar="NAME", help="the primary config"
    )
    running.add_argument("-c", "--cfg", choices=["job", "hydra", "all"], help="show the config and stop")
    running.add_argument("--resolve", action="store_true", help="with --cfg: resolve interpolations")
    running.add_argument("-p", "--package", help="with --cfg: show this part only")
    running.add_argument(
        "-i",
        "--info",
        nargs="?",
        const="all",
        choices=["all", "config", "defaults", "defaults-tree", "plugins", "searchpath"],
        help="show how Hydra composes the config and stop",
    )

    ranking = commands.add_parser("leaderboard", help="rank the stored runs")
    ranking.set_defaults(command=lambda arguments: FORMATS[arguments.format](leaderboard(arguments.results)))
    ranking.add_argument("results", nargs="?", default="results", metavar="DIR", help="the store (results)")
    ranking.add_argument("--format", choices=FORMATS, default="table")

    listing = commands.add_parser("list", help="show the variants and tasks")
    listing.set_defaults(command=lambda arguments: print_catalogue(catalogue(arguments.config_dir)))

    checking = commands.add_parser("check", help="test a variant or a task against the contract")
    checking.set_defaults(command=_check)
    checking.add_argument(
        "overrides", nargs="+", metavar="KEY=VALUE", help="variant=NAME or task=NAME, and overrides"
    )
    for command in (running, listing, checking):
        command.add_argument("-cd", "--config-dir", metavar="DIR", help="a folder with your own configs")
    return parser


def _check(arguments: argparse.Namespace) -> int:
    findings = check(*arguments.overrides, config_dir=arguments.config_dir)
    for each in findings:
        print(f"{each.status:<7}{each.subject}: {each.check}" + (f": {each.reason}" if each.reason else ""))
    return int(any(each.status == "FAILED" for each in findings))


def _run(arguments: argparse.Namespace) -> int:
    name, overrides = arguments.config_name, arguments.overrides
    if arguments.cfg or arguments.info:
        composer = Composer(arguments.config_dir, name)
        if len(composer.cells(overrides)) > 1:
            raise UsageError("--cfg and --info show one run: give each key one value")
        composer.compose(overrides)
        with plain_errors():
            if arguments.cfg:
                composer.hydra.show_cfg(name, overrides, arguments.cfg, arguments.package, arguments.resolve)
            else:
                composer.hydra.show_info(arguments.info, name, overrides)
        return 0
    records = run(*overrides, multirun=arguments.multirun, config_dir=arguments.config_dir, config_name=name)
    failed = [record for record in records if record.status == "failed"]
    if failed:
        print(f"gnngrid: {len(failed)} of {len(records)} runs failed. Their tracebacks:", file=sys.stderr)
        for record in failed:
            print(f"  {record.folder(record.config['results']) / 'error.txt'}", file=sys.stderr)
    return int(bool(failed))
