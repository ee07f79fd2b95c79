"""Which of a store's runs are shown."""

import sys
from collections.abc import Collection
from pathlib import Path

from ..errors import UsageError, suggestion
from ..storage import store
from ..storage.activity import unended_runs
from .ranking import ranked
from .rescoring import by_metric
from .rows import Row, grouped, new_row


def filtered(
    rows: list[Row], variants: Collection[str] | str | None, tasks: Collection[str] | str | None
) -> list[Row]:
    for kind, names in (("variant", variants), ("task", tasks)):
        if names is not None:
            wanted = set(names.split(",") if isinstance(names, str) else names)
            known = {getattr(row, kind) for row in rows}
            if (unknown := min(wanted - known, default=None)) is not None:
                raise UsageError(f"there are no runs of the {kind} {unknown}. {suggestion(unknown, known)}")
            rows = [row for row in rows if getattr(row, kind) in wanted]
    return rows


def selected(
    rows: list[Row],
    variants: Collection[str] | str | None,
    tasks: Collection[str] | str | None,
    best: bool = False,
    superseded: bool = False,
    metric: str | None = None,
) -> list[Row]:
    """Filter the rows, and rank those that are left."""
    rows = filtered(rows, variants, tasks)
    if metric is not None:
        rows = by_metric(rows, metric)
    if not superseded and (hidden := sum(row.superseded for row in rows)):
        print(
            f"rows of superseded code are hidden ({hidden} of {len(rows)}); --superseded shows them",
            file=sys.stderr,
        )
    return ranked([row for row in rows if superseded or not row.superseded], best)


def stored_rows(results: Path, with_untested: bool = False) -> list[Row]:
    """Trials and models of all labelled rows have no test score, and so as a rule no row."""
    # Reading in this order, a run that ends meanwhile is seen twice. In the other order it would be missed.
    announced = list(unended_runs(results))
    records = store.load(results)
    current = store.current(results, records)
    rows = []
    trial_rows = {
        record.row for record in records if record.seed in store.TRIAL_SEEDS and record.status != "ok"
    }
    for runs in grouped([*records, *announced], lambda record: record.row):
        if with_untested or (runs[0].row not in trial_rows and runs[0].config.get("folds") != "all"):
            label = current.labels.get(runs[0].row, runs[-1].label)
            row = new_row(runs, label if all(run.label for run in runs) else None, results)
            row.superseded = store.is_superseded(runs[0], current)
            rows.append(row)
    if not rows:
        raise UsageError(f"there are no runs in {results.resolve()}; `gnngrid run` makes some")
    return sorted(rows, key=lambda row: row.task)
