"""The rows that ship with gnngrid, for a user's to be ranked against. `scripts/reference` writes them."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..storage.store import Record
from .ranking import contest_of, shared_splits
from .rows import BestPublished, Row, grouped, new_row

SHIPPED = Path(__file__).with_name("shipped")


def shipped_records() -> Iterator[list[Record]]:
    """The runs of each row. A line of a task's file has what they share, and what each has of its own."""
    for path in sorted(SHIPPED.glob("*.jsonl")):
        for line in map(json.loads, path.read_text("utf-8").splitlines()):
            yield [Record(grid="", started="", **line["shared"], **run) for run in line["runs"]]


def reference_rows(own: list[Row] | None = None) -> list[Row]:
    """Those with the data, metric and splits of the user's rows, cut down to those splits; or else all."""
    published = json.loads((SHIPPED / "published.json").read_text("utf-8"))

    def row_of(records: list[Record]) -> Row:
        first = records[0]
        row = new_row(records, f"{first.label or first.variant} (reference)", SHIPPED)
        row.reference = True
        if (best := published.get(first.task)) and best["metric"] == first.metric:
            row.best_published = BestPublished(best["score"], best["source"])
        return row

    shipped = list(map(row_of, shipped_records()))
    if own is None:
        return shipped
    found = []
    for rivals in grouped(own, lambda row: (row.task, contest_of(row))):
        contest = contest_of(rivals[0])
        splits = shared_splits(rivals)
        for row in shipped:
            if contest_of(row) == contest and splits <= set(row.splits):
                cut = row_of(row.finished_on(splits or row.splits))
                found.append(replace(cut, task=rivals[0].task))
    return found
