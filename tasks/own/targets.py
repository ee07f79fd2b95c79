"""From label columns to classes or numbers."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import torch

from ..data import DataError
from ..data.errors import some
from .cells import BOUNDS, NO_NUMBER, NOTHING, Spelling, finite_numbers, is_numeric, numbers_in
from .table import Table, folded, one_spelling

MOST_CLASSES = 1000
WIDE_RATIO = 100
# Of two classes, one of these is the positive.
POSITIVE = frozenset({"active", "yes", "y", "true", "positive", "pos", "toxic", "hit", "+"})


@dataclass(frozen=True)
class Labelling:
    """The keys under `task` that say how to read labels."""

    kind: Literal["classes", "regression"] | None = None
    log: bool = False
    censored: Literal["drop", "bound"] | None = None


class Label(NamedTuple):
    name: str
    values: np.ndarray
    """A number, or a class's place in `classes`; NaN for none."""
    classes: tuple[str, ...] = ()
    bounds: int = 0
    """How many values were such as >10000."""


def read_labels(table: Table, columns: list[int], labelling: Labelling, spelling: Spelling) -> list[Label]:
    return inferred([_read(table, column, labelling, spelling) for column in columns], labelling)


def _read(table: Table, column: int, labelling: Labelling, spelling: Spelling) -> Label:
    name, found = table.header[column], numbers_in(table, column, spelling)
    wants_numbers = labelling.kind == "regression" or labelling.log or is_numeric(table, column, found)
    if found.is_other.any() and (labelling.kind == "classes" or not wants_numbers):
        return _words(table, column, spelling)
    bounded = numbers_in(table, column, spelling, strip=BOUNDS) if found.is_other.any() else found
    is_bound = found.is_other & ~bounded.is_other
    if labelling.censored is None:
        hint = "task.censored=drop leaves such labels out, and task.censored=bound takes the number"
        table.refuse(is_bound, column, "{} is a bound, not a number: " + hint)
    hint = ". Leave units out, list what means no label as in task.missing=[n.d.], or set task.kind=classes"
    values = finite_numbers(table, column, bounded, hint)
    if labelling.censored == "drop":
        values = np.where(is_bound, np.nan, values)
    if labelling.log:
        table.refuse(
            values <= 0, column, "{} has no logarithm: list it in task.missing=[...], or set task.log=false"
        )
    return Label(name, values, bounds=int(is_bound.sum()))


def spans_decades(values: np.ndarray) -> bool:
    """As concentrations do. On a linear scale the few largest would decide the loss."""
    if np.isnan(values).all():
        return False
    low, high = np.nanquantile(values, [0.05, 0.95])
    return bool(0 < low <= high / WIDE_RATIO)


def _words(table: Table, column: int, spelling: Spelling) -> Label:
    codes, texts = table.distinct(column)
    is_missing = spelling.means_nothing(texts, NOTHING)
    if spelling.missing is None:
        is_unclear = spelling.means_nothing(texts, NO_NUMBER & {"na", "?"}) & ~is_missing
        table.refuse(
            is_unclear[codes],
            column,
            "{} may be a class or no label: list it in task.missing=[...], or set task.missing=[]",
        )
    words = one_spelling(codes, texts)
    found = set(words[~is_missing])
    names = sorted(found, key=lambda name: (len(found) == 2 and folded(name) in POSITIVE, folded(name)))
    places = {name: place for place, name in enumerate(names)}
    values = np.array([places.get(word, np.nan) for word in words])
    return Label(table.header[column], values[codes], tuple(names))


def inferred(labels: list[Label], labelling: Labelling) -> list[Label]:
    """Numbers become classes if they are asked to, or if all the columns look like classes."""
    if labelling.log and labelling.kind == "classes":
        raise DataError("task.log is for a regression, and rules out task.kind=classes")
    numeric = [each for each in labels if not each.classes]
    look_so = all(_look_like_classes(each.values, len(labels) == 1) for each in numeric)
    if labelling.kind == "classes" or (labelling.kind is None and not labelling.log and look_so):
        return [each if each.classes else _numbered_classes(each) for each in labels]
    if len(numeric) < len(labels):
        raise DataError("some targets are classes and others numbers: give each kind a run of its own")
    return [each._replace(values=np.log10(each.values)) for each in labels] if labelling.log else labels


def _look_like_classes(values: np.ndarray, may_be_many: bool) -> bool:
    known = values[~np.isnan(values)]
    distinct = np.unique(known)
    if (distinct != distinct.round()).any() or len(distinct) <= 2:
        return bool((distinct == distinct.round()).all())
    are_numbered = distinct[0] in (-1, 0, 1) and distinct[-1] - distinct[0] < 1.2 * len(distinct)
    return (
        may_be_many and bool(are_numbered) and len(distinct) <= min(len(known) / 3, np.sqrt(len(known)) + 3)
    )


def _numbered_classes(label: Label) -> Label:
    is_known = ~np.isnan(label.values)
    distinct = np.unique(label.values[is_known])
    distinct = np.array([0.0, 1.0]) if set(distinct) <= {0, 1} else distinct
    values = np.where(is_known, distinct.searchsorted(label.values), np.nan)
    return Label(label.name, values, tuple(f"{each:.15g}" for each in distinct))


def target_fields(labels: list[Label], labelling: Labelling) -> tuple[dict[str, Any], str]:
    """A data set's fields for its labels, and a sentence that says what they were taken for."""
    for each in labels:
        if len(np.unique(each.values[~np.isnan(each.values)])) < 2 and (len(labels) == 1 or not each.classes):
            raise DataError(f"{each.name} has fewer than two different labels, so there is nothing to learn")
        if len(each.classes) > (MOST_CLASSES if len(labels) == 1 else 2):
            limit = (
                f"{MOST_CLASSES:,} are the most" if len(labels) == 1 else "several targets can have two each"
            )
            raise DataError(
                f"{each.name} has {len(each.classes):,} classes ({some(each.classes, 5)}); {limit}"
            )
    values = np.stack([each.values for each in labels], axis=1)
    classes = labels[0].classes
    names = [each.name for each in labels]
    fields = {"target_names": tuple(names), "targets": torch.from_numpy(values).float()}
    if not classes:
        fields |= {"target_kind": "regression", "log_targets": labelling.log}
        sentence = f"{some(names, 5)}: regression (task.kind=classes would take classes)"
        if labelling.log:
            sentence = f"{some(names, 5)}: regression on a log10 scale, scores too (task.log=false would not)"
        if bounds := sum(each.bounds for each in labels):
            sentence += (
                f"; {bounds:,} bounds are {'left out' if labelling.censored == 'drop' else 'taken as values'}"
            )
        return fields, sentence
    fields |= {
        "target_kind": "binary",
        "class_names": tuple((*each.classes, "other")[: max(2, len(each.classes))] for each in labels),
    }
    if len(classes) > 2:
        numbers = torch.from_numpy(np.nan_to_num(values[:, 0], nan=-1)).long()
        fields |= {"target_kind": "classes", "targets": numbers, "classes": len(classes)}
    hint = " (task.kind=regression would take numbers)" * all(
        each.lstrip("-").isdecimal() for each in classes
    )
    return fields, f"{some(names, 5)}: {len(classes)} classes, {some(classes, 10)}{hint}"


def strata_of(labels: list[Label]) -> np.ndarray | None:
    """Each row's class; for several targets, whether any is positive."""
    return (
        np.nan_to_num(np.fmax.reduce([each.values for each in labels])).astype(np.int64)
        if labels[0].classes
        else None
    )


def is_labelled(labels: list[Label]) -> np.ndarray:
    return np.logical_or.reduce([~np.isnan(each.values) for each in labels])


def array_labels(
    arrays: dict[str, np.ndarray],
    rows: int,
    labelling: Labelling,
    missing: list[str] | None,
    class_names: tuple[str, ...] = (),
) -> tuple[list[Label], list[str]]:
    """The labels, and notes. Unless `missing` is given, −1 among whole numbers from 0 up is no label."""
    found, notes = [], []
    for name, values in arrays.items():
        if len(values) != rows:
            raise DataError(f"{name} has {len(values):,} rows, and not {rows:,}")
        cells = pd.DataFrame(
            values.reshape(rows, -1).astype(np.int64 if values.dtype == bool else values.dtype)
        )
        may_be_classes = values.dtype.kind == "i" and labelling.kind != "regression"
        has_gaps = missing is None and may_be_classes and values.min() == -1 and (values == 0).any()
        if has_gaps:
            notes.append(
                f"{name}: {(values == -1).sum():,} of -1, taken for no label (task.missing=[] keeps them)"
            )
        header = [name] if cells.shape[1] == 1 else [f"{name}{place}" for place in cells.columns]
        table, spelling = (
            Table(name, header, cells.map(str).astype(object)),
            Spelling(missing=["-1"] if has_gaps else missing or []),
        )
        found += [_read(table, place, labelling, spelling) for place in cells.columns]
    found = inferred(found, labelling)
    if len(found) == 1 and found[0].classes == tuple(map(str, range(len(class_names)))) != ():
        return [found[0]._replace(classes=class_names)], notes
    return found, notes
