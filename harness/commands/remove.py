"""Delete runs from a store, after showing them and asking.

examples:
  gnngrid remove --variant gat --task cora
  gnngrid remove results --row 3f9a1c07
  gnngrid remove --superseded
"""

import sys
from argparse import Namespace
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from ..board.ranking import labelled
from ..board.rows import Row
from ..board.selection import filtered, stored_rows
from ..board.sheets import one_line
from ..errors import UsageError
from ..storage.removal import delete_runs
from ..storage.store import Record
from ..terminal import aligned
from . import AddArgument
from .leaderboard import add_filters, experiment_rows, filters_of


def remove(
    results: str | Path | None = None,
    *,
    experiment: str | Path | None = None,
    overrides: Sequence[str] = (),
    config_dir: str | Path | None = None,
    variants: Collection[str] | str | None = None,
    tasks: Collection[str] | str | None = None,
    rows: Collection[str] | str | None = None,
    superseded: bool = False,
    failed: bool = False,
    yes: bool = False,
) -> list[Record]:
    """Delete the runs that all the filters choose, and return them. Unless `yes`, it asks first."""
    if not (experiment or variants or tasks or rows or superseded or failed):
        raise UsageError(
            "say what to remove: --variant, --task, --row, --superseded, --failed, or an experiment file"
        )
    found = experiment_rows(results, experiment, overrides, config_dir)
    found = labelled(found or stored_rows(Path(results or "results").expanduser(), with_untested=True))
    chosen = [
        row for row in _with_ids(filtered(found, variants, tasks), rows) if row.superseded or not superseded
    ]
    doomed = [(row, runs) for row in chosen if (runs := _removable(row, failed))]
    if busy := sum(row.running + row.queued for row in chosen):
        print(f"{busy:,} of those runs are running or queued, and stay", file=sys.stderr)
    if not doomed:
        print("There is nothing to remove")
        return []
    lines = [
        [row.id, f"{row.task} {row.version}", row.name, f"{len(runs)} of {len(row.runs)}"]
        for row, runs in doomed
    ]
    print(
        "\n".join(
            aligned([["row", "task", "variant", "runs"], *([*map(one_line, line)] for line in lines)], [3])
        )
    )
    runs = {run.identity: run for _, runs in doomed for run in runs}
    store = chosen[0].store
    if not (yes or _confirms(f"Delete these {len(runs):,} runs from {store}, with their models? [y/N] ")):
        print("Nothing was removed")
        return []
    deleted = delete_runs(store, runs)
    print(f"Removed {len(deleted):,} runs")
    return [run for identity, run in runs.items() if identity in deleted]


def _with_ids(rows: list[Row], ids: Collection[str] | str | None) -> list[Row]:
    if ids is None:
        return rows
    wanted = set(ids.split(",") if isinstance(ids, str) else ids)
    for unknown in sorted(wanted - {row.id for row in rows}):
        raise UsageError(f"there is no row {unknown} among these; the leaderboard shows the ids")
    return [row for row in rows if row.id in wanted]


def _removable(row: Row, only_failed: bool) -> list[Record]:
    """An experiment's row also lists runs that no command has asked for, which have no grid."""
    runs = (run for run in row.runs if run.grid and run.status not in ("running", "queued"))
    return [run for run in runs if run.status == "failed" or not only_failed]


def _confirms(question: str) -> bool:
    with suppress(EOFError):
        return input(question).strip().lower() in ("y", "yes")
    print("\nNo answer came: --yes removes without asking")
    return False


def add_arguments(add: AddArgument) -> None:
    add_filters(add)
    add("--row", metavar="A,B", action="append", help="only the rows with these ids")
    add("--superseded", action="store_true", help="only the rows of code that was edited since")
    add("--failed", action="store_true", help="only the runs that failed")
    add("-y", "--yes", action="store_true", help="do not ask")


def execute(arguments: Namespace) -> None:
    options = {name: getattr(arguments, name) for name in ("superseded", "failed", "yes")}
    remove(**filters_of(arguments), rows=arguments.row and ",".join(arguments.row), **options)
