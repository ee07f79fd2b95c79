"""`gnngrid leaderboard`: which of a store's runs are shown."""

import sys
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from ..errors import UsageError, suggestion
from ..storage import store
from ..storage.pending import announced_runs
from .ranking import ranked
from .rows import Row, grouped, new_row


def leaderboard(
    results: str | Path | None = None,
    *,
    experiment: str | Path | None = None,
    overrides: Sequence[str] = (),
    config_dir: str | Path | None = None,
    variants: Collection[str] | str | None = None,
    tasks: Collection[str] | str | None = None,
    best: bool = False,
    superseded: bool = False,
) -> list[Row]:
    """The rows of a store, by default `results`, task by task and best first.

    With an experiment file they are its rows, as `run` would make them with the same overrides.
    """
    if experiment is not None:
        rows = _experiment_rows([experiment, *overrides], results, config_dir)
    elif overrides:
        raise UsageError(f"{overrides[0]} needs an experiment file; to choose rows, use --variant and --task")
    else:
        rows = stored_rows(Path(results or "results").expanduser())
    rows = _chosen(rows, "variant", variants, lambda row: row.variant)
    rows = _chosen(rows, "task", tasks, lambda row: row.task)
    if not superseded and (hidden := sum(row.superseded for row in rows)):
        print(
            f"rows of superseded code are hidden ({hidden} of {len(rows)}); --superseded shows them",
            file=sys.stderr,
        )
    return ranked([row for row in rows if superseded or not row.superseded], best)


def stored_rows(results: Path) -> list[Row]:
    # In this order, a run that ends meanwhile is in both and not in neither.
    announced, records = list(announced_runs(results)), store.load(results)
    current, rows = store.current(results, records), []
    trial_rows = {
        record.row for record in records if record.seed in store.TRIAL_SEEDS and record.status != "ok"
    }
    for runs in grouped([*records, *announced], lambda record: record.row):
        if runs[0].row not in trial_rows:
            label = current.labels.get(runs[0].row, runs[-1].label)
            row = new_row(runs, label if all(run.label for run in runs) else None, results)
            row.superseded = any(current.code.get(key, value) != value for key, value in runs[0].code.items())
            rows.append(row)
    if not rows:
        raise UsageError(f"there are no runs in {results.resolve()}; `gnngrid run` makes some")
    return sorted(rows, key=lambda row: row.task)


def _experiment_rows(
    words: list[str | Path], results: str | Path | None, config_dir: str | Path | None
) -> list[Row]:
    from ..config.request import Request

    request = Request(words, config_dir=config_dir)
    folder = request.results if results is None else Path(results).expanduser()
    if request.experiment is None or not folder.is_dir():
        raise UsageError(
            f"there is no store {folder}" if request.experiment else f"{words[0]} is no .yaml file"
        )

    # These import torch: a run's identity takes its code and its data.
    from ..running.planning import new_records, plan
    from ..running.spec import in_command

    with in_command():
        planned = plan(request, request.configs, folder, on_cpu=True)
        absent = [each for each in planned if not each.stored]
        for each, record in zip(
            absent, new_records([each.cell for each in absent], request, ""), strict=True
        ):
            each.stored = [record]
    return [
        new_row([record for each in cells for record in each.stored], cells[0].cell.composed.label, folder)
        for cells in grouped(planned, lambda each: (each.cell.composed.label, each.cell.row))
    ]


def _chosen(
    rows: list[Row], kind: str, names: Collection[str] | str | None, name_of: Callable[[Row], str]
) -> list[Row]:
    if names is None:
        return rows
    wanted, known = set(names.split(",") if isinstance(names, str) else names), set(map(name_of, rows))
    for name in sorted(wanted - known):
        raise UsageError(f"there are no runs of the {kind} {name}. {suggestion(name, known)}")
    return [row for row in rows if name_of(row) in wanted]
