"""Rows by another of the scores that their runs have stored."""

import sys
from dataclasses import replace

from ..errors import UsageError, suggestion
from .rows import Row, new_row

LOWER_IS_BETTER = ("loss", "rmse", "mae", "energy_mae", "force_mae")


def by_metric(rows: list[Row], metric: str) -> list[Row]:
    """A task that never has this score is left out."""
    tasks = {row.task for row in rows if metric in row.scores}
    if not tasks:
        known = {name for row in rows for name in row.scores}
        raise UsageError(f"no row has the score {metric}. {suggestion(metric, known)}")
    if others := sorted({row.task for row in rows} - tasks):
        print(f"{', '.join(others)}: left out, as no row there has the score {metric}", file=sys.stderr)
    name = metric.partition("/")[0]
    own = (row.higher_is_better for row in rows if row.metric in (metric, name))
    higher_is_better = next(own, name not in LOWER_IS_BETTER)
    return [
        row if row.metric == metric else _rescored(row, metric, higher_is_better)
        for row in rows
        if row.task in tasks
    ]


def _rescored(row: Row, metric: str, higher_is_better: bool) -> Row:
    """A mean of some of a row's runs would not be the row's."""
    runs = [replace(run, metric=metric, higher_is_better=higher_is_better) for run in row.runs]
    if not all(metric in run.test and metric in run.valid for run in row.finished):
        reason = f"not all of its runs have stored the score {metric}"
        runs = [replace(run, status="not applicable", reason=reason) for run in runs]
    rescored = new_row(runs, row.label, row.store, selected_by=row.metric)
    for name in ("task", "superseded", "reference", "latex", "place"):
        setattr(rescored, name, getattr(row, name))
    return rescored
