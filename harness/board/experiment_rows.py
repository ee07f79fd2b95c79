"""The rows of an experiment file, with the runs that the store lacks."""

from pathlib import Path

from ..config.request import Request
from ..storage.activity import unended_runs
from .rows import Row, grouped, new_row


def planned_rows(request: Request, results: Path) -> list[Row]:
    # These import torch, since a run's identity depends on its code and its data.
    from ..running.planning import new_records, plan
    from ..running.spec import in_command

    unended = {record.identity: record for record in unended_runs(results)}
    with in_command():
        planned = plan(request, request.configs, results, on_cpu=True)
        for each in planned:
            each.stored = [*each.stored, *filter(None, [unended.get(each.spec.identity)])]
        absent = [each for each in planned if not each.stored]
        placeholders = new_records([each.spec for each in absent], request, "")
        for each, record in zip(absent, placeholders, strict=True):
            each.stored = [record]
    rows = [
        new_row([record for each in runs for record in each.stored], runs[0].spec.composed.label, results)
        for runs in grouped(planned, lambda each: (each.spec.composed.label, each.spec.row))
    ]
    assert request.experiment is not None
    listed = request.experiment.rows or {}
    for row in rows:
        row.latex = listed[row.label].get("latex")
        row.place = list(listed).index(row.label) if request.experiment.order == "file" else None
    return rows
