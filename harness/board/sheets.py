"""The leaderboard's tables as cells of plain text, which each format for people escapes in its own way."""

import math
from dataclasses import dataclass, field

from .matrix import Matrix, matrix_of, tables_of
from .rows import Row

NAME = "variant"
ID = "row"


@dataclass(frozen=True)
class Entry:
    text: str = ""
    value: float | None = None
    """What it is sorted by."""
    is_best: bool = False
    heat: float | None = None
    """From 0 for a task's worst score to 1 for its best."""


@dataclass(frozen=True)
class Sheet:
    title: str
    columns: list[str]
    lines: list[list[Entry]]
    notes: list[str]
    rows: list[Row] = field(default_factory=list)
    """A task's, one for each line."""


def sheets_of(rows: list[Row]) -> list[Sheet]:
    sheets, matrix = [_task_sheet(table) for table in tables_of(rows)], matrix_of(rows)
    return [*sheets, _matrix_sheet(matrix)] if len(matrix.tasks) > 1 else sheets


def _task_sheet(rows: list[Row]) -> Sheet:
    first, digits = rows[0], _digits(rows[0])
    title = f"{first.task}: test {first.metric}, {'higher' if first.higher_is_better else 'lower'} is better"
    title += f"; {_splits(first)}" if first.n else ""
    title += f"; {first.version}" if first.version else ""
    hits = [key for key in first.scores if key.startswith("hits@")]
    lines = [
        {
            "rank": _number(row.rank, "d"),
            NAME: Entry(row.name),
            f"{first.metric} ± std": _score(row, digits),
            **{key: _number(row.scores.get(key), ".3f") for key in hits},
            "n": Entry(
                f"{row.n} of {len(row.runs)}" if row.failed or row.missing else str(row.n or ""), row.n
            ),
            "95% interval": _interval(row, digits),
            "vs best": Entry(row.versus_best or ""),
            "validation": _number(row.valid, f".{digits}f"),
            "parameters": _number(row.parameters if row.n else None, ","),
            "seconds": _number(row.seconds, ".1f"),
            "tried": _number(row.tried, "d"),
            ID: Entry(row.id),
        }
        for row in rows
    ]
    columns = [name for name in lines[0] if any(line[name].text for line in lines)]
    notes = [f"{row.name}: {remark}" for row in rows for remark in _remarks(row)]
    if tested := sum(row.versus_best is not None for row in rows):
        test = "paired t-test for overlapping splits" if len(first.splits) > 1 else "Welch's t-test"
        correction = f", corrected for {math.comb(tested, 2)} pairs" if tested > 2 else ""
        notes.append(f"within noise: cannot be told from the best at the 5% level ({test}{correction})")
    return Sheet(title, columns, [[line[name] for name in columns] for line in lines], notes, rows)


def _digits(row: Row) -> int:
    """Four significant ones, for a table with this row at its top."""
    return min(max(4 - math.ceil(math.log10(abs(row.mean or 1))), 0), 10)


def _number(value: float | None, form: str) -> Entry:
    return Entry() if value is None else Entry(format(value, form), value)


def _score(row: Row, digits: int, suffix: str = "", heat: float | None = None) -> Entry:
    if row.mean is None:
        return Entry(row.status)
    spread = "" if row.std is None else f" ± {row.std:.{digits}f}"
    return Entry(f"{row.mean:.{digits}f}{spread}{suffix}", row.mean, row.rank == 1, heat)


def _interval(row: Row, digits: int) -> Entry:
    if row.interval is None:
        return Entry()
    low, high = row.interval
    return Entry(f"{low:.{digits}f} to {high:.{digits}f}", low)


def _splits(row: Row) -> str:
    numbers = ", ".join(map(str, row.splits))
    if len(row.splits) > 2 and row.splits[-1] - row.splits[0] == len(row.splits) - 1:
        numbers = f"{row.splits[0]} to {row.splits[-1]}"
    is_only_one = row.runs[0].splits == 1
    return f"{row.split_name} split{'s' if len(row.splits) > 1 else ''}{'' if is_only_one else f' {numbers}'}"


def _remarks(row: Row) -> list[str]:
    remarks, reason = [], (row.reason or "").split("\n")[0]
    if row.superseded:
        remarks.append(f"row {row.id} is not ranked, as its code is superseded")
    elif row.n and row.rank is None:
        remarks.append(f"not ranked, as it was run on {_splits(row)}")
    if row.failed:
        remarks.append(f"{row.failed} of {len(row.runs)} runs failed: {reason}")
    elif reason:
        remarks.append(f"not applicable: {reason}")
    if row.missing:
        remarks.append(
            f"{row.missing} of {len(row.runs)} runs are missing: they were asked for, and have not ended"
        )
    return remarks


def _matrix_sheet(matrix: Matrix) -> Sheet:
    columns = [
        _matrix_column([line.rows[column] for line in matrix.lines]) for column in range(len(matrix.tasks))
    ]
    lines = [
        [Entry(line.name), *(column[index] for _, column in columns)]
        + [_number(line.mean_rank, ".2f")] * bool(matrix.common_tasks)
        for index, line in enumerate(matrix.lines)
    ]
    headers = [f"{task} ({metric})" for task, (metric, _) in zip(matrix.tasks, columns, strict=True)]
    if matrix.common_tasks:
        notes = [f"mean rank: over {', '.join(matrix.common_tasks)}, which every line with a rank finished"]
    else:
        notes = ["no mean rank: there is no task that two or more lines, and all that have a rank, finished"]
    if any(entry.text.endswith("*") for _, column in columns for entry in column):
        notes.append("*: it lost runs, or was run on other splits; see the task's table")
    return Sheet("Across tasks", [NAME, *headers] + ["mean rank"] * bool(matrix.common_tasks), lines, notes)


def _matrix_column(rows: list[Row | None]) -> tuple[str, list[Entry]]:
    top = min(filter(None, rows), key=lambda row: row.rank or math.inf)
    merits = [row.merit(row.mean) for row in rows if row and row.rank]
    worst, best = min(merits, default=0), max(merits, default=0)

    def entry(row: Row | None) -> Entry:
        if row is None:
            return Entry("missing")
        heat = ((row.merit(row.mean) - worst) / (best - worst) if best > worst else 1) if row.rank else None
        return _score(row, _digits(top), "*" * bool(row.failed or row.missing or not row.rank), heat)

    return top.metric if top.higher_is_better else f"{top.metric}, lower is better", list(map(entry, rows))
