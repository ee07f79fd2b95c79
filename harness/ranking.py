"""`gnngrid leaderboard`: from runs to ranked rows."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, TypeVar

from . import store
from .dotted import dotted
from .store import Record, Status

Item = TypeVar("Item")
Settings = dict[str, str]

# The config's groups that decide a score.
GROUPS = ("variant", "task", "model", "train")
# Keys that say what is measured, and not how.
CONTEST_KEYS = ("task.data.", "task.metric.", "task.inductive")


@dataclass(kw_only=True)
class Row:
    """One variant with one set of settings on one task. Scores are test scores unless named otherwise."""

    task: str
    version: str
    """What sets this data or protocol apart from others under the task's name."""
    variant: str
    settings: str
    """What differs from the variant's other rows, or was overridden for this row and not for all."""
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


def leaderboard(results: str | Path = "results") -> list[Row]:
    """The store's rows, task by task and best first."""
    records, rows = store.load(results), []
    settings = {record.id: _settings(record) for record in records}
    for task in sorted(grouped(records, lambda record: record.task), key=lambda task: task[0].task):
        contests = grouped(task, lambda record: _contest(record, settings[record.id]))
        for contest, version in zip(
            contests, _versions([each[0] for each in contests], settings), strict=True
        ):
            rows += _ranked(_rows(contest, version, settings))
    return rows


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _settings(record: Record) -> Settings:
    flat = dotted({group: record.config.get(group) for group in GROUPS})
    return {key: _as_typed(value) for key, value in flat.items() if value != {}}


def _as_typed(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _only(settings: Settings, of_contest: bool) -> Settings:
    return {key: value for key, value in settings.items() if key.startswith(CONTEST_KEYS) == of_contest}


def _contest(record: Record, settings: Settings) -> Hashable:
    """Runs are ranked together only where this is equal. The checksum stands for the data's keys."""
    protocol = {
        key: value for key, value in _only(settings, True).items() if not key.startswith("task.data.")
    }
    return record.data_checksum, record.metric, record.higher_is_better, frozenset(protocol.items())


def _differing_keys(settings: list[Settings]) -> set[str]:
    return {key for key in set().union(*settings) if len({each.get(key) for each in settings}) > 1}


def _label(settings: Settings, keys: set[str]) -> str:
    return " ".join(f"{key}={settings[key]}" for key in sorted(keys & settings.keys()))


def _versions(firsts: list[Record], settings: dict[str, Settings]) -> list[str]:
    own = [_only(settings[record.id], True) for record in firsts]
    keys = _differing_keys(own) | {"task.inductive" for each in own if each.get("task.inductive") == "true"}
    labels = [_label(each, keys) for each in own]
    return [
        label
        if labels.count(label) == 1
        else f"{label} {record.metric} data={record.data_checksum[:8]}".strip()
        for label, record in zip(labels, firsts, strict=True)
    ]


def _rows(contest: list[Record], version: str, settings: dict[str, Settings]) -> list[Row]:
    own = {record.id: _only(settings[record.id], False) for record in contest}
    groups = grouped(contest, lambda record: (record.variant, frozenset(own[record.id].items())))
    unequal, rows = _differing_keys([own[runs[0].id] for runs in groups]), []
    for siblings in grouped(groups, lambda runs: runs[0].variant):
        differing = _differing_keys([own[runs[0].id] for runs in siblings])
        for runs in siblings:
            overridden = {override.split("=")[0].lstrip("+") for run in runs for override in run.overrides}
            rows.append(_row(runs, version, _label(own[runs[0].id], differing | (overridden & unequal))))
    return sorted(rows, key=lambda row: (row.variant, row.settings))


def _row(records: list[Record], version: str, settings: str) -> Row:
    # A repeated run counts once: the newest that finished, else the newest.
    repeats = grouped(records, lambda record: (record.seed, record.split))
    runs = [max(each, key=lambda record: (record.status == "ok", record.started)) for each in repeats]
    finished = [run for run in runs if run.status == "ok"]
    first = (finished or runs)[0]
    scores = [run.test[run.metric] for run in finished]
    return Row(
        task=first.task,
        version=version,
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
        splits=sorted({run.split for run in finished}),
        data_checksum=first.data_checksum,
    )


def _ranked(rows: list[Row]) -> list[Row]:
    """Only rows on the same splits can be ranked: those that most rows have. Equal means share a rank."""
    coverage = Counter(tuple(row.splits) for row in rows if row.n)
    usual = max(coverage, key=lambda splits: (coverage[splits], len(splits)), default=None)
    merits = [
        (row, row.mean if row.higher_is_better else -row.mean)
        for row in rows
        if row.mean is not None and tuple(row.splits) == usual
    ]
    for row, merit in merits:
        row.rank = 1 + sum(other > merit + 1e-12 for _, other in merits)
    return sorted(rows, key=lambda row: (row.rank or len(rows) + 1, row.n == 0))
