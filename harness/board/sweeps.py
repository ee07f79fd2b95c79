"""The settings that vary among rows, and the lines that they make."""

from collections import defaultdict
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any

from ..config.overrides import as_hydra_value, values_of
from ..identity import THINNING
from .ranking import CONTEST_KEYS
from .rows import Row, grouped

type Values = dict[str, Any]

COSTS = ("parameters", "seconds")


def values_in(row: Row) -> Values:
    """A control has neither a stack nor a training loop, whatever its config says of them."""
    values = {f"task.{THINNING}": 1.0} | values_of(row.runs[0].config)
    left_out = ("variant._target_", "task._target_", "task.data._target_", "task.data.source.")
    if row.n and not row.finished[0].epochs:
        left_out += ("model.", "train.")
    elif values.get("model.params"):
        left_out += ("model.hidden",)
    return {key: value for key, value in values.items() if not key.startswith(left_out)}


def _differing(settings: list[Values]) -> list[str]:
    """Of the keys that the rows have. One that sets tables apart also differs by its absence."""
    seen = defaultdict(set)
    for values in settings:
        for key, value in values.items():
            seen[key].add(repr(value))
    return [
        key
        for key, found in seen.items()
        if len(found) > 1 or (key.startswith(CONTEST_KEYS) and not all(key in each for each in settings))
    ]


def varying_keys(rows: list[Row]) -> list[str]:
    """Those that differ between two rows of one task."""
    tasks = grouped(rows, lambda row: row.task)
    return sorted({key for own in tasks for key in _differing(list(map(values_in, own)))})


def swept_keys(rows: list[Row]) -> dict[str, int]:
    """Those in which two of the user's rows differ and in nothing else, with most values first."""
    counts: dict[str, int] = {}
    for own in grouped(
        (row for row in rows if row.rank and not row.reference), lambda row: (row.task, row.variant)
    ):
        settings = list(map(values_in, own))
        for key in (keys := _differing(settings)):
            for alike in grouped(settings, lambda values, key=key: _picked(values, {*keys} - {key})):
                if (count := len({repr(each[key]) for each in alike if key in each})) > 1:
                    counts[key] = max(counts.get(key, 0), count)
    return dict(sorted(counts.items(), key=lambda each: (-each[1], each[0])))


def _picked(values: Values, keys: Collection[str]) -> Hashable:
    return frozenset((key, repr(values[key])) for key in keys if key in values)


@dataclass(frozen=True)
class Series:
    """Rows that differ only in the keys that are drawn, each with its values of those."""

    name: str
    points: list[tuple[tuple[Any, ...], Row]]
    """None stands for a key that a row lacks, and the text null for that value."""


@dataclass(frozen=True)
class Panel:
    title: str
    metric: str
    series: list[Series]


def panels_of(rows: list[Row], keys: list[str]) -> list[Panel]:
    """One for each table. A key that sets tables apart, such as the share of the labels, joins them."""
    settings = {id(row): values_in(row) for row in rows}
    joins_tables = any(key.startswith(CONTEST_KEYS) for key in keys)

    def table_of(row: Row) -> Hashable:
        if not joins_tables:
            return row.task, row.version
        values = settings[id(row)]
        others = [key for key in values if key.startswith(CONTEST_KEYS) and key not in keys]
        is_resplit = any(key != f"task.{THINNING}" for key in keys if key.startswith(CONTEST_KEYS))
        return row.task, row.metric, _picked(values, others), is_resplit or row.data_checksum

    def place_of(row: Row) -> tuple[Any, ...]:
        values = settings[id(row)] | {
            key: getattr(row, key) for key in COSTS if getattr(row, key) is not None
        }
        return tuple(
            ("null" if values[key] is None else values[key]) if key in values else None for key in keys
        )

    panels = []
    for table in grouped((row for row in rows if row.rank), table_of):
        if not any(None not in place_of(row) for row in table):
            continue
        series = [
            Series(name, [(place_of(row), row) for row in own])
            for siblings in grouped(table, lambda row: (row.variant, row.reference))
            for name, own in _lines(siblings, settings, keys)
        ]
        version = " ".join(each for each in table[0].version.split() if each.partition("=")[0] not in keys)
        panels.append(
            Panel(
                f"{table[0].task} {version}".strip(),
                table[0].metric,
                sorted(series, key=lambda each: each.name),
            )
        )
    return panels


def _lines(rows: list[Row], settings: dict[int, Values], keys: list[str]) -> list[tuple[str, list[Row]]]:
    """One variant's. Against a cost, each label has one line, whatever was changed to move along it."""
    others = [key for key in _differing([settings[id(row)] for row in rows]) if key not in keys]
    if set(keys) <= set(COSTS):
        return [(own[0].label or own[0].variant, own) for own in grouped(rows, lambda row: row.label)]
    lines = grouped(rows, lambda row: _picked(settings[id(row)], others))
    named = []
    for alike in grouped(lines, _label_of):
        differing = [key for key in _differing([settings[id(own[0])] for own in alike]) if key in others]
        for own in alike:
            values = settings[id(own[0])]
            words = [f"{key.partition('.')[2] or key}={as_hydra_value(values.get(key))}" for key in differing]
            named.append((" ".join([_label_of(own), *words]), own))
    return named


def _label_of(rows: list[Row]) -> str:
    labels = {row.label for row in rows} - {None}
    return str(labels.pop()) if len(labels) == 1 else rows[0].variant
