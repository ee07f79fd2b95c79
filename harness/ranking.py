"""`gnngrid leaderboard`: from runs to ranked rows."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, TypeVar

from . import store
from .dotted import dotted
from .store import Record, Status

Item = TypeVar("Item")

# The config's groups that decide a score. The data is told apart by its checksum instead.
SETTINGS = ("variant", "task", "model", "train")


@dataclass(kw_only=True)
class Row:
    """One variant with one set of settings on one task. Scores are test scores unless named otherwise."""

    task: str
    variant: str
    settings: str
    """What differs from the variant's other rows on this task."""
    status: Status
    rank: int | None = None
    metric: str
    higher_is_better: bool
    mean: float | None
    std: float | None
    """The sample standard deviation, which one run does not have."""
    n: int
    failed: int
    reason: str | None
    valid: float | None
    scores: dict[str, float]
    """The mean of every test score, such as Hits@10."""
    parameters: int | None
    seconds: float | None
    seeds: list[int]
    split_name: str
    splits: list[int]
    data_checksum: str

    @property
    def contest(self) -> Hashable:
        """Rows are ranked against each other only where this is equal."""
        return self.task, self.data_checksum, self.metric, tuple(self.splits)


def leaderboard(results: str | Path = "results") -> list[Row]:
    """The store's rows, task by task and best first."""
    rows = []
    for records in grouped(store.load(results), lambda record: (record.task, record.variant)):
        settings = {record.id: _settings(record) for record in records}
        differing = _differing_keys(list(settings.values()))
        for same in grouped(records, lambda record, settings=settings: _row_key(record, settings[record.id])):
            own = settings[same[0].id]
            rows.append(_row(same, " ".join(f"{key}={own[key]}" for key in differing if key in own)))
    contests = grouped(
        sorted(rows, key=lambda row: (row.task, row.variant, row.settings)), lambda row: row.contest
    )
    return [row for contest in contests for row in _ranked(contest)]


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _settings(record: Record) -> dict[str, str]:
    flat = dotted({group: record.config.get(group) for group in SETTINGS})
    return {
        key: _as_typed(value)
        for key, value in flat.items()
        if value != {} and not key.startswith("task.data.")
    }


def _as_typed(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _differing_keys(settings: list[dict[str, str]]) -> list[str]:
    keys = sorted({key for each in settings for key in each})
    return [key for key in keys if len({each.get(key) for each in settings}) > 1]


def _row_key(record: Record, settings: dict[str, str]) -> Hashable:
    return record.data_checksum, record.metric, frozenset(settings.items())


def _row(records: list[Record], settings: str) -> Row:
    # A repeated run counts once: the newest that finished, else the newest.
    repeats = grouped(records, lambda record: (record.seed, record.split))
    runs = [max(each, key=lambda record: (record.status == "ok", record.started)) for each in repeats]
    finished = [run for run in runs if run.status == "ok"]
    first = (finished or runs)[0]
    scores = [run.test[run.metric] for run in finished]
    return Row(
        task=first.task,
        variant=first.variant,
        settings=settings,
        status=first.status,
        metric=first.metric,
        higher_is_better=first.higher_is_better,
        mean=fmean(scores) if finished else None,
        std=stdev(scores) if len(finished) > 1 else None,
        n=len(finished),
        failed=sum(run.status == "failed" for run in runs),
        reason=next((run.reason for run in runs if run.reason), None),
        valid=fmean(run.valid[run.metric] for run in finished) if finished else None,
        scores={key: fmean(run.test[key] for run in finished if key in run.test) for key in first.test},
        parameters=first.parameters,
        seconds=fmean(run.seconds for run in finished) if finished else None,
        seeds=sorted({run.seed for run in finished}),
        split_name=first.split_name,
        splits=sorted({run.split for run in runs}),
        data_checksum=first.data_checksum,
    )


def _ranked(rows: list[Row]) -> list[Row]:
    """Equal means share a rank."""
    merits = [None if row.mean is None else row.mean * (1 if row.higher_is_better else -1) for row in rows]
    for row, merit in zip(rows, merits, strict=True):
        if merit is not None:
            row.rank = 1 + sum(other is not None and other > merit + 1e-12 for other in merits)
    return sorted(rows, key=lambda row: row.rank or len(rows) + 1)
