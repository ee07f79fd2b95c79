"""Which stored runs a command means, by their folders or their store."""

import sys
from collections.abc import Sequence
from pathlib import Path

from ..board.rows import Row, mean_score
from ..board.selection import selected, stored_rows
from ..errors import UsageError
from ..storage import models, store
from ..storage.models import StoredModel
from ..storage.store import Record

type Located = tuple[Record, Path]


def is_store(place: str | Path) -> bool:
    return (Path(place).expanduser() / "runs").is_dir()


def in_folders(places: Sequence[str | Path]) -> list[Located]:
    found = []
    for folder in dict.fromkeys(Path(place).expanduser().resolve() for place in places):
        if not (folder / "run.json").is_file() or (record := store.read(folder / "run.json")) is None:
            raise UsageError(f"{folder} is no run's folder" + " and no store" * (not is_store(folder)))
        if record.is_blend:
            raise UsageError(f"{folder} has a blend's scores. Its model is in the store's folder models")
        if record.status not in ("ok", "untested"):
            raise UsageError(f"{folder} has no model: its run's status is {record.status}")
        found.append((record, folder))
    if len({(record.task, record.data_checksum) for record, _ in found}) > 1:
        raise UsageError("these runs were trained on different data")
    return found


def fitted_model(
    places: Sequence[str | Path], task: str | None, variant: str | None, row: str | None
) -> tuple[StoredModel, Path] | None:
    """The one that is named, or a store's latest, unless other rows are asked for or the data has changed."""
    if len(places) != 1:
        return None
    place = Path(places[0]).expanduser()
    if (place / models.FILE).is_file() and not (task or variant or row):
        return models.read_model(place), place
    if not is_store(place) or variant not in (None, "fit") or not (found := models.stored_models(place)):
        return None
    current = store.current(place, store.load(place, quiet=True)).data
    if task is None and row is None and len(current) > 1:
        raise UsageError(f"{place} has several tasks ({', '.join(sorted(current))}): choose one with --task")
    found = [(model, folder) for model, folder in found if task in (None, model.task)]
    if row is not None:
        return next((each for each in found if any(own.row.startswith(row) for own in each[0].blends)), None)
    if len({repr([blend.targets for blend in model.blends]) for model, _ in found}) > 1:
        listed = "; ".join(f"{folder}: {_targets_of(model)}" for model, folder in found[:8])
        raise UsageError(f"{place} has models of several targets: give one's folder in its place ({listed})")
    for model, folder in found:
        if variant or current.get(model.task) in [blend.data_checksum for blend in model.blends]:
            print(f"Using the model that fit trained on all labelled rows, {folder}", file=sys.stderr)
            return model, folder
    if found:
        print(f"{found[0][1]} is of an earlier revision of the data, and is not used", file=sys.stderr)
    return None


def _targets_of(model: StoredModel) -> str:
    return ", ".join([name for blend in model.blends for name in blend.targets][:5])


def rows_of_one_task(
    results: str | Path, task: str | None, variant: str | None, row: str | None
) -> list[Row]:
    """Best on validation first. Of an edited file's revisions, the one of the latest command."""
    rows = selected(stored_rows(Path(results).expanduser()), variant, task)
    rows = [each for each in rows if each.n and not each.runs[0].is_blend and each.id.startswith(row or "")]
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
