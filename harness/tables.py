"""The leaderboard and the catalogue as text."""

import json
import sys
from dataclasses import asdict

from rich import box
from rich.console import Console
from rich.table import Column, Table

from .listing import Entry
from .ranking import Row, grouped


def print_json(rows: list[Row]) -> None:
    print(json.dumps([asdict(row) for row in rows], indent=1))


def print_table(rows: list[Row]) -> None:
    console = _console()
    for contest in grouped(rows, lambda row: (row.task, row.version)):
        first = contest[0]
        title = (
            f"{first.task}: test {first.metric}, {'higher' if first.higher_is_better else 'lower'} is better"
        )
        title += f"; {_splits(first)}" if first.n else ""
        title += f"; {first.version}" if first.version else ""
        hits = [key for key in first.scores if key.startswith("hits@")]
        numbers = [f"{first.metric} ± std", *hits, "n", "validation", "parameters", "seconds"]
        table = _table(
            Column("rank", justify="right"),
            Column("variant", overflow="fold"),
            *(Column(name, justify="right", no_wrap=True) for name in numbers),
        )
        for row in contest:
            table.add_row(*_cells(row, hits))
        console.print(title, style="bold")
        console.print(table)
        for row in contest:
            if row.n and row.rank is None:
                console.print(f"{_name(row)}: not ranked, as it was run on {_splits(row)}")
            if row.reason:
                outcome = f"{row.failed} of {row.n + row.failed} runs failed" if row.failed else row.status
                console.print(f"{_name(row)}: {outcome}: {row.reason}")
        console.print()


def _splits(row: Row) -> str:
    numbers = "" if row.splits == [0] else " " + ", ".join(map(str, row.splits))
    return f"{row.split_name} split{'s' if len(row.splits) > 1 else ''}{numbers}"


def _name(row: Row) -> str:
    return f"{row.variant} {row.settings}".strip()


def _cells(row: Row, hits: list[str]) -> list[str]:
    if row.mean is None:
        return ["", _name(row), row.status]
    return [
        str(row.rank or ""),
        _name(row),
        f"{row.mean:.4f}" + (" " * 9 if row.std is None else f" ± {row.std:.4f}"),
        *(f"{row.scores[key]:.3f}" for key in hits),
        str(row.n),
        f"{row.valid:.4f}",
        f"{row.parameters:,}",
        f"{row.seconds:.1f}",
    ]


def print_catalogue(entries: list[Entry]) -> None:
    variants, tasks = _table("variant", "description"), _table("task", "kind", "description")
    for entry in entries:
        if entry.group == "variant":
            variants.add_row(entry.name, entry.description)
        else:
            tasks.add_row(entry.name, entry.kind, entry.description)
    _console().print(variants, "", tasks)


def _table(*columns: Column | str) -> Table:
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)


def _console() -> Console:
    """Users' names are never read as markup, and nothing is wrapped in a file or a pipe."""
    return Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 10_000)
