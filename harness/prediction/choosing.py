"""Which stored runs a command means, by their folders or their store."""

import sys
from collections.abc import Sequence
from pathlib import Path

from ..board.rows import Row, mean_score
from ..board.selection import selected, stored_rows
from ..errors import UsageError
from ..storage import store
from ..storage.store import Record

type Located = tuple[Record, Path]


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
    """Best on validation first. Of an edited file's revisions, the one of the latest command."""
    rows = selected(stored_rows(Path(results).expanduser()), variant, task)
    rows = [each for each in rows if each.n and each.id.startswith(row or "")]
    if not rows:
        raise UsageError(f"{results} has no finished run" + f" in a row {row}" * bool(row))
    if len(tasks := {each.task for each in rows}) > 1:
        raise UsageError(f"{results} has several tasks ({', '.join(sorted(tasks))}): choose one with --task")
    if len(revisions := {each.runs[0].data_checksum for each in rows}) > 1:
        rows = _of_the_current_revision(rows, len(revisions))
    if len({each.version for each in rows}) > 1:
        listed = "; ".join(f"{each.id}: {each.name}, {each.metric}, {each.version}" for each in rows[:8])
        raise UsageError(
            f"{rows[0].task} was read or scored in several ways: choose a row with --row ({listed})"
        )

    def merit(each: Row) -> tuple[bool, float]:
        return bool(each.rank), each.merit(
            mean_score(each.finished_on(each.ranked_splits or each.splits), "valid")
        )

    # By id first, since the leaderboard's order is that of the test scores.
    return sorted(sorted(rows, key=lambda each: each.id), key=merit, reverse=True)


def _of_the_current_revision(rows: list[Row], revisions: int) -> list[Row]:
    """All rows, where their data differs by more than an edit: by another file or target, say."""
    runs = [each.runs[0] for each in rows]
    current = store.current(rows[0].store, runs).data[rows[0].task]
    chosen = [each for each in rows if each.runs[0].data_checksum == current]
    if not chosen or len({repr(run.config["task"]["data"]).casefold() for run in runs}) > 1:
        return rows
    print(
        f"Of {revisions} revisions of {rows[0].task}, taking the last one run: {chosen[0].version}",
        file=sys.stderr,
    )
    return chosen


def runs_of(row: Row) -> list[Located]:
    return [(run, run.folder(row.store)) for run in row.finished]
