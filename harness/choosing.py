"""Which stored runs a command means, by their folders or their store."""

import sys
from collections.abc import Sequence
from pathlib import Path

from . import store
from .board.rows import Row, grouped, mean_score
from .board.selection import leaderboard
from .errors import UsageError
from .store import Record

Located = tuple[Record, Path]


def is_store(place: str | Path) -> bool:
    return (Path(place).expanduser() / "runs").is_dir()


def in_folders(places: Sequence[str | Path]) -> list[Located]:
    found = []
    for folder in dict.fromkeys(Path(place).expanduser().resolve() for place in places):
        if not (folder / "run.json").is_file() or (record := store.read(folder / "run.json")) is None:
            raise UsageError(f"{folder} is no run's folder" + " and no store" * (not is_store(folder)))
        if record.status != "ok":
            raise UsageError(f"{folder} has no model: its run's status is {record.status}")
        found.append((record, folder))
    if len({(record.task, record.data_checksum) for record, _ in found}) > 1:
        raise UsageError("these runs were trained on different data")
    return found


def rows_of_one_task(
    results: str | Path, task: str | None, variant: str | None, row: str | None
) -> list[Row]:
    """Best on validation first. Of an edited file's revisions, the one that was last trained on."""
    rows = [
        each
        for each in leaderboard(results, tasks=task, variants=variant)
        if each.n and each.id.startswith(row or "")
    ]
    if not rows:
        raise UsageError(f"{results} has no finished run" + f" in a row {row}" * bool(row))
    if len(tasks := {each.task for each in rows}) > 1:
        raise UsageError(f"{results} has several tasks ({', '.join(sorted(tasks))}): choose one with --task")
    if (
        len({repr(each.runs[0].config["task"]["data"]).casefold() for each in rows}) > 1
        and len({each.version for each in rows}) > 1
    ):
        listed = "; ".join(f"{each.id}: {each.name}, {each.version}" for each in rows[:8])
        raise UsageError(f"{rows[0].task} was read in several ways, so choose a row with --row ({listed})")
    tables = grouped(rows, lambda each: each.version)
    latest = max(tables, key=lambda table: max(run.started for each in table for run in each.runs))
    if len(tables) > 1:
        print(
            f"Of {len(tables)} revisions of {rows[0].task}, taking the latest: {latest[0].version}",
            file=sys.stderr,
        )

    def merit(each: Row) -> tuple[bool, float]:
        return bool(each.rank), each.merit(
            mean_score(each.finished_on(each.ranked_splits or each.splits), "valid")
        )

    # By id first, since the leaderboard's order is that of the test scores.
    return sorted(sorted(latest, key=lambda each: each.id), key=merit, reverse=True)


def runs_of(row: Row) -> list[Located]:
    return [(run, run.folder(row.store)) for run in row.finished]
