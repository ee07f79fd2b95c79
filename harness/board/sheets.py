"""The leaderboard's tables as cells of plain text, which each format for people escapes in its own way."""

import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from .matrix import Matrix, matrix_of, tables_of
from .rows import Row
from .statistics import Verdict

type Writer = Callable[[float], str]
NAME = "variant"
ID = "row"
DIFFERENCE = "difference"
SHARES = ("accuracy", "balanced_accuracy", "macro_f1", "f1", "rocauc", "ap", "mrr")
MARKS: dict[Verdict | None, str] = {"within noise": "†", "too few runs": "‡"}
TOO_FEW_RUNS = "the gap to the best exceeds the noise of a run, but the test needs more runs to confirm it"
# What --columns can choose, by the start of its header. The name and the score are always shown.
COLUMNS = {
    "rank": "rank",
    "difference": DIFFERENCE,
    "hits": "hits@",
    "n": "n",
    "interval": "95%",
    "best": "vs",
    "published": "published",
    "tuned": "tuned",
    "validation": "validation",
    "parameters": "parameters",
    "seconds": "seconds",
    "tried": "tried",
    "row": ID,
}


@dataclass(frozen=True)
class Entry:
    text: str = ""
    value: float | None = None
    """What it is sorted by."""
    is_best: bool = False
    heat: float | None = None
    """From 0 for a task's worst score to 1 for its best."""
    latex: tuple[str, str] | None = None
    """A label that the text starts with, and the user's own LaTeX for it."""


@dataclass(frozen=True)
class Sheet:
    title: str
    columns: list[str]
    lines: list[list[Entry]]
    notes: list[str]
    rows: list[Row] = field(default_factory=list)
    """A task's, one for each line."""
    text_columns: tuple[str, ...] = (NAME,)


@dataclass(frozen=True)
class Look:
    columns: Collection[str]
    digits: int | None = None
    """Decimals of a score. By default a table's best has `significant` digits."""
    percent: bool = False
    across: bool = False
    """Whether to show the table across tasks alone."""
    significant: int = 4

    def is_percent(self, row: Row) -> bool:
        return self.percent and is_share(row.metric)

    def metric(self, row: Row) -> str:
        return row.metric + " in %" * self.is_percent(row)

    def writer(self, top: Row) -> Writer:
        """For the scores of a table with this row at its top."""
        scale = 100 if self.is_percent(top) else 1
        decimals = min(max(self.significant - math.ceil(math.log10(abs(scale * (top.mean or 1)))), 0), 10)
        return lambda score: f"{scale * score:.{decimals if self.digits is None else self.digits}f}"


def is_share(metric: str) -> bool:
    return metric.partition("/")[0] in SHARES or metric.startswith("hits@")


def sheets_of(rows: list[Row], look: Look) -> list[Sheet]:
    sheets = [] if look.across else [_task_sheet(table, look) for table in tables_of(rows)]
    matrix = matrix_of(rows)
    return (
        [*sheets, _matrix_sheet(matrix, look)] if len(matrix.tasks) > 1 or (look.across and rows) else sheets
    )


def _task_sheet(rows: list[Row], look: Look) -> Sheet:
    first = min(rows, key=lambda row: row.rank or math.inf)
    write = look.writer(first)
    direction = "higher" if first.higher_is_better else "lower"
    title = f"{first.task}: test {look.metric(first)}, {direction} is better"
    title += f"; {_splits(first, first.ranked_splits or first.splits)}" if first.n else ""
    title += f"; {first.version}" if first.version else ""
    hits = [key for key in first.scores if key.startswith("hits@") and key != first.metric]
    has_reference = any(row.reference for row in rows)
    lines = [
        {
            "rank": _number(row.rank, "d"),
            NAME: _name(row.name, row),
            f"{first.metric} ± std": _score(row, write),
            DIFFERENCE: _difference(row, write),
            **{
                key: _number(row.scores.get(key), write if look.percent or look.digits is not None else ".3f")
                for key in hits
            },
            "n": Entry(f"{row.n} of {len(row.runs)}" if row.is_incomplete else str(row.n or ""), row.n),
            "95% interval": _interval(row, write),
            "vs best": Entry(row.versus_best or ""),
            "published": _number(row.published, write),
            "tuned": Entry(row.tuned or "" if has_reference else ""),
            "validation": _number(row.valid, write),
            "parameters": _number(row.parameters if row.n else None, ","),
            "seconds": _number(row.seconds, ".1f" if (row.seconds or 0) >= 1 else ".2f"),
            "tried": _number(row.tried, "d"),
            ID: Entry("" if row.reference else row.id),
        }
        for row in rows
    ]
    dropped = tuple(start for name, start in COLUMNS.items() if name not in look.columns)
    columns = [
        name
        for name in lines[0]
        if any(line[name].text for line in lines) and ("±" in name or not name.startswith(dropped))
    ]
    notes = [f"{row.name}: {remark}" for row in rows for remark in _remarks(row, write)]
    notes += _shared_notes(rows)
    if any(row.versus_best for row in rows):
        tested = sum(row.versus_best is not None for row in rows)
        test = "paired t-test for overlapping splits" if len(first.ranked_splits) > 1 else "Welch's t-test"
        correction = f", corrected for {math.comb(tested, 2)} pairs" if tested > 2 else ""
        notes.append(f"vs best: {test} at the 5% level{correction}")
        if (rival := next(row for row in rows if row.versus_best == "best")).rank != 1:
            notes.append(f"vs best: against {rival.name}, as one run is too little to test the rows above it")
    if any(row.versus_best == "too few runs" for row in rows):
        notes.append(f"too few runs: {TOO_FEW_RUNS}")
    if best := next((row.best_published for row in rows if row.best_published), None):
        notes.append(f"best published: {write(best.score)}, {best.source}")
    return Sheet(title, columns, [[line[name] for name in columns] for line in lines], notes, rows)


def _shared_notes(rows: list[Row]) -> list[str]:
    notes = [f"{DIFFERENCE}: from {base}" for base in sorted({row.base for row in rows if row.base})]
    if others := sorted({row.selected_by for row in rows if row.selected_by and row.n}):
        whose = "the" if all(row.selected_by for row in rows if row.n) else "some rows'"
        notes.append(f"{whose} epochs were selected by validation {' or '.join(others)}")
    return notes


def _name(text: str, row: Row) -> Entry:
    has_latex = row.latex and row.label and text.startswith(row.label)
    return Entry(text, latex=(str(row.label), str(row.latex)) if has_latex else None)


def _difference(row: Row, write: Writer) -> Entry:
    if row.difference is None or row.name == row.base:
        return Entry()
    return Entry(("−" if row.difference < 0 else "+") + write(abs(row.difference)), row.difference)


def _number(value: float | None, form: str | Writer) -> Entry:
    if value is None:
        return Entry()
    return Entry(format(value, form) if isinstance(form, str) else form(value), value)


def _score(row: Row, write: Writer, suffix: str = "", heat: float | None = None) -> Entry:
    if row.mean is None:
        return Entry(row.status)
    spread = "" if row.std is None else f" ± {write(row.std)}"
    return Entry(f"{write(row.mean)}{spread}{suffix}", row.mean, row.rank == 1, heat)


def _interval(row: Row, write: Writer) -> Entry:
    if row.interval is None:
        return Entry()
    low, high = row.interval
    if is_share(row.metric):
        low, high = max(low, 0), min(high, 1)
    return Entry(f"{write(low)} to {write(high)}", low)


def _splits(row: Row, splits: list[int]) -> str:
    numbers = ", ".join(map(str, splits))
    if len(splits) > 2 and splits[-1] - splits[0] == len(splits) - 1:
        numbers = f"{splits[0]} to {splits[-1]}"
    if row.runs[0].splits == 1:
        return f"{row.split_name} split"
    if len(splits) > 1:
        return f"{row.split_name} splits {numbers}"
    return (
        f"{row.split_name} split {numbers} alone, with {row.finished_on(splits)[0].sizes['test']:,} test rows"
    )


def _remarks(row: Row, write: Writer) -> list[str]:
    remarks, reason = [], (row.reason or "").split("\n")[0]
    if row.superseded:
        remarks.append(f"row {row.id} is not ranked, as its code is superseded")
    elif row.n and row.rank is None:
        remarks.append(
            f"not ranked, as it was run on {_splits(row, row.splits)}, and the others on more or other ones"
        )
    elif row.ranked_mean is not None and row.splits != row.ranked_splits:
        remarks.append(
            f"its mean is over {_splits(row, row.splits)}; it is ranked by its "
            f"{write(row.ranked_mean)} on the splits that the others have"
        )
    if row.published_source:
        remarks.append(f"published in {row.published_source}")
    if row.failed:
        remarks.append(f"{row.failed} of {len(row.runs)} runs failed: {reason}")
    elif reason:
        remarks.append(f"not applicable: {reason}")
    for count, state in ((row.running, "running"), (row.queued, "queued"), (row.missing, "missing")):
        remarks += [f"{count} of {len(row.runs)} runs are {state}"] * bool(count)
    return remarks


def _matrix_sheet(matrix: Matrix, look: Look) -> Sheet:
    columns = [
        _matrix_column([line.rows[column] for line in matrix.lines], look)
        for column in range(len(matrix.tasks))
    ]
    lines = [
        [_name(line.name, line.first), *(column[index] for _, column in columns)]
        + [_number(line.mean_rank, ".2f")] * bool(matrix.common_tasks)
        for index, line in enumerate(matrix.lines)
    ]
    headers = [f"{task} ({metric})" for task, (metric, _) in zip(matrix.tasks, columns, strict=True)]
    notes = ["test scores, as mean ± standard deviation over the splits, or over the runs of one split"]
    for column, task in enumerate(matrix.tasks):
        if ranked := [row for line in matrix.lines if (row := line.rows[column]) and row.rank]:
            counts = sorted({row.n for row in ranked})
            runs = (
                " to ".join(map(str, dict.fromkeys([counts[0], counts[-1]]))) + " run" + "s" * (counts != [1])
            )
            notes.append(f"{task}: {runs} on the {_splits(ranked[0], ranked[0].ranked_splits)}")
            for best in (row for row in ranked if row.versus_best == "best" and row.rank != 1):
                notes[-1] += f"; tested against {best.name}, the best with more than one run"
    shared = _shared_notes([row for line in matrix.lines for row in line.rows if row])
    notes += [note.replace(f"{DIFFERENCE}:", f"in brackets: the {DIFFERENCE}", 1) for note in shared]
    if matrix.common_tasks:
        notes.append(f"mean rank: over the tasks that all finished ({', '.join(matrix.common_tasks)})")
    else:
        notes.append("no mean rank: it takes two variants or more, and a task that all of them finished")
    if any("†" in entry.text for _, column in columns for entry in column):
        notes.append("†: within noise of the best")
    if any("‡" in entry.text for _, column in columns for entry in column):
        notes.append(f"‡: {TOO_FEW_RUNS}")
    if any(entry.text.endswith("*") for _, column in columns for entry in column):
        notes.append("*: it lost runs, or was run on other splits; see the task's table")
    return Sheet("Across tasks", [NAME, *headers] + ["mean rank"] * bool(matrix.common_tasks), lines, notes)


def _matrix_column(rows: list[Row | None], look: Look) -> tuple[str, list[Entry]]:
    top = min(filter(None, rows), key=lambda row: row.rank or math.inf)
    merits = [row.merit(row.ranked_mean) for row in rows if row and row.rank]
    worst, best = min(merits, default=0), max(merits, default=0)

    def entry(row: Row | None) -> Entry:
        if row is None:
            return Entry("missing")
        heat = None
        if row.rank:
            heat = (row.merit(row.ranked_mean) - worst) / (best - worst) if best > worst else 1
        marks = MARKS.get(row.versus_best, "")
        marks += "*" * (row.is_incomplete or row.splits != row.ranked_splits)
        if difference := _difference(row, look.writer(top)).text:
            marks += f" ({difference})"
        return _score(row, look.writer(top), marks, heat)

    return look.metric(top) + ", lower is better" * (not top.higher_is_better), list(map(entry, rows))


def one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text)
