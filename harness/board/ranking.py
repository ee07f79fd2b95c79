"""Sorting rows into tables of what can be compared, then labelling and ranking each table."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator

from ..config.overrides import key_of, settings_of
from ..identity import SPLITTING, THINNING
from .rows import Row, grouped, mean_score
from .statistics import Sample, against_the_best

type Settings = dict[str, str]

SPLITTING_KEYS = tuple(f"task.{key}" for key in (*SPLITTING, THINNING))
# Keys that say what is measured, and not how.
CONTEST_KEYS = ("task.data.", "task.metric.", "task.inductive", *SPLITTING_KEYS)
ROUNDING = 1e-12


def ranked(rows: list[Row], best_only: bool) -> list[Row]:
    """Task by task, in the order in which the tasks come, and best first."""
    result = []
    for contest in _contests(rows):
        splits = shared_splits(contest)
        result += _rank(_best_of_each(contest, splits) if best_only else contest, splits)
    return result


def labelled(rows: list[Row]) -> list[Row]:
    return [row for contest in _contests(rows) for row in contest]


def _contests(rows: list[Row]) -> Iterator[list[Row]]:
    """The tables, whose rows get their `version` and `settings`."""
    settings = {id(row): settings_of(row.runs[0].config) for row in rows}
    for task in grouped(rows, lambda row: row.task):
        contests = grouped(task, lambda row: contest_of(row, settings[id(row)]))
        firsts = [contest[0] for contest in contests]
        versions = _versions(firsts, [_only(settings[id(row)], True) for row in firsts])
        for contest, version in zip(contests, versions, strict=True):
            _label(contest, {id(row): _only(settings[id(row)], False) for row in contest})
            for row in contest:
                row.version = version
            yield contest


def _only(settings: Settings, of_contest: bool) -> Settings:
    return {key: value for key, value in settings.items() if key.startswith(CONTEST_KEYS) == of_contest}


def contest_of(row: Row, settings: Settings | None = None) -> Hashable:
    """Rows are ranked together only where this is equal. The checksum stands for the data's keys."""
    settings = settings or settings_of(row.runs[0].config)
    protocol = {
        key: value for key, value in _only(settings, True).items() if not key.startswith("task.data.")
    }
    return row.data_checksum, row.metric, row.higher_is_better, frozenset(protocol.items())


def _differing_keys(settings: list[Settings]) -> set[str]:
    return {key for key in set().union(*settings) if len({each.get(key) for each in settings}) > 1}


def _text(settings: Settings, keys: set[str]) -> str:
    return " ".join(f"{key}={settings[key]}" for key in sorted(keys & settings.keys()))


def _versions(firsts: list[Row], own: list[Settings]) -> list[str]:
    keys = _differing_keys(own) | {"task.inductive" for each in own if each.get("task.inductive") == "true"}
    keys.update(SPLITTING_KEYS)
    labels = [_text(each, keys) for each in own]
    return [
        label if labels.count(label) == 1 else f"{label} {row.metric} data={row.data_checksum[:8]}".strip()
        for label, row in zip(labels, firsts, strict=True)
    ]


def _label(contest: list[Row], settings: dict[int, Settings]) -> None:
    unequal = _differing_keys(list(settings.values()))
    for siblings in grouped(contest, lambda row: row.label or row.variant):
        differing = _differing_keys([settings[id(row)] for row in siblings])
        for row in siblings:
            overridden = set() if row.label else {key_of(each) for run in row.runs for each in run.overrides}
            row.settings = _text(settings[id(row)], differing | (overridden & unequal))


def shared_splits(rows: list[Row]) -> frozenset[int]:
    """Of the rows' sets of splits, the one that lets most scores be compared."""
    coverage = Counter(frozenset(row.splits) for row in rows if row.n and not row.superseded)

    def worth(splits: frozenset[int]) -> tuple[int, int, int]:
        covering = sum(count for others, count in coverage.items() if others >= splits)
        return covering * len(splits), len(splits), -min(splits)

    return max(coverage, key=worth, default=frozenset())


def _is_comparable(row: Row, splits: frozenset[int]) -> bool:
    return row.n > 0 and not row.superseded and splits <= set(row.splits)


def _best_of_each(rows: list[Row], splits: frozenset[int]) -> list[Row]:
    """By validation, since a choice by test scores would flatter the variants that were tried most.

    Rows on other splits cannot be chosen among, so the best of those stays too.
    """

    def merit(row: Row) -> float:
        runs = row.finished_on(splits) if _is_comparable(row, splits) else row.finished
        return row.merit(mean_score(runs, "valid")) if runs else -math.inf

    def rivals(row: Row) -> Hashable:
        return (
            row.variant,
            row.superseded,
            row.reference,
            () if _is_comparable(row, splits) or not row.n else tuple(row.splits),
        )

    kept = []
    for siblings in grouped(rows, rivals):
        kept.append(max(siblings, key=merit))
        kept[-1].tried = len(siblings)
    return kept


def _rank(rows: list[Row], splits: frozenset[int]) -> list[Row]:
    """Equal means share a rank."""
    order = [row for row in rows if _is_comparable(row, splits)]
    for row in order:
        row.ranked_splits, row.ranked_mean = sorted(splits), mean_score(row.finished_on(splits))
    order.sort(key=lambda row: (-row.merit(row.ranked_mean), -row.n, row.name))
    losses = [-row.merit(row.ranked_mean) for row in order]
    samples = [Sample.of(row.finished_on(splits)) for row in order]
    for row, loss, judged in zip(order, losses, against_the_best(samples), strict=True):
        row.rank, (row.versus_best, row.p_value) = 1 + bisect_left(losses, loss - ROUNDING), judged
    rest = [row for row in rows if row.rank is None]
    return order + sorted(rest, key=lambda row: (row.superseded, row.n == 0, row.name))
