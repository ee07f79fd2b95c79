"""From label columns to classes or numbers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import torch

from ..data import DataError
from ..data.datasets import Split
from ..data.errors import abridged
from .cells import BOUNDS, NOTHING, Spelling, finite_numbers, is_numeric, numbers_in
from .table import Table, category_of, folded, one_spelling

MOST_CLASSES = 1000
BOUND_HINT = "task.censored=drop leaves such labels out, and task.censored=bound takes the number"
# More whole numbers than this are classes only under a name that says so.
FEW_CLASSES = 10
CLASS_NAME = re.compile(r"class|categor|cluster|communit|group|type|topic|subject|genre")
COUNT_NAME = re.compile(r"(?<![a-z])(counts?|num|number|size|total)(?![a-z])|^n[o.]*[ _]|^#")
# Of two classes, one of these calls itself the positive.
POSITIVE = frozenset({"active", "yes", "y", "true", "positive", "pos", "toxic", "hit", "+"})
UNCLEAR = frozenset({"na", "?", "unknown", "unlabelled", "unlabeled"})
# Programs write -999 or 999999999 for no value. Such a number is suspect when it dwarfs all the others.
PLACEHOLDERS = [sign * (10.0**digits - 1) for sign in (1, -1) for digits in range(2, 16)]
DWARFS = 10


@dataclass(frozen=True)
class Labelling:
    """The keys under `task` that say how to read labels."""

    kind: Literal["classes", "regression"] | None = None
    log: bool = False
    censored: Literal["drop", "bound"] | None = None
    positive: str | int | bool | None = None
    label_is_class: bool = True
    """Whether a column named label holds classes as a rule. A molecule's is as often a measurement."""


class Label(NamedTuple):
    name: str
    values: np.ndarray
    """A number, or a class's place in `classes`; NaN for none."""
    classes: tuple[str, ...] = ()
    bounds: int = 0
    """How many values were such as >10000."""
    minus_ones: int = 0
    """How many were −1, and taken for no label."""


def read_labels(table: Table, columns: list[int], labelling: Labelling, spelling: Spelling) -> list[Label]:
    labels = [_read(table, column, labelling, spelling) for column in columns]
    return inferred(labels, labelling, spelling.missing is None)


def _read(table: Table, column: int, labelling: Labelling, spelling: Spelling) -> Label:
    name, found = table.header[column], numbers_in(table, column, spelling)
    wants_numbers = labelling.kind == "regression" or labelling.log or is_numeric(table, column, found)
    if found.is_other.any() and (labelling.kind == "classes" or not wants_numbers):
        return _words(table, column, spelling)
    bounded = numbers_in(table, column, spelling, strip=BOUNDS) if found.is_other.any() else found
    is_bound = found.is_other & ~bounded.is_other
    if labelling.censored is None:
        table.refuse(is_bound, column, "{} is a bound, not a number: " + BOUND_HINT)
    hint = ". Leave units out, list what means no label as in task.missing=[n.d.], or set task.kind=classes"
    values = finite_numbers(table, column, bounded, hint)
    if labelling.censored == "drop":
        values = np.where(is_bound, np.nan, values)
    if spelling.missing is None:
        _refuse_placeholders(table, column, values)
    if labelling.log:
        table.refuse(
            values <= 0, column, "{} has no logarithm: list it in task.missing=[...], or set task.log=false"
        )
    return Label(name, values, bounds=int(is_bound.sum()))


def _refuse_placeholders(table: Table, column: int, values: np.ndarray) -> None:
    is_suspect = np.isin(values, PLACEHOLDERS)
    others = np.unique(values[~is_suspect & ~np.isnan(values)])
    if len(others) > 1:
        is_suspect &= np.abs(values) > DWARFS * np.abs(others).max()
        problem = "{} may be a value or no label: list it in task.missing=[...], or set task.missing=[]"
        table.refuse(is_suspect, column, problem)


def _words(table: Table, column: int, spelling: Spelling) -> Label:
    codes, texts = table.distinct(column)
    is_missing = spelling.means_nothing(texts, NOTHING)
    if spelling.missing is None:
        is_unclear = spelling.means_nothing(texts, UNCLEAR) & ~is_missing
        table.refuse(
            is_unclear[codes],
            column,
            "{} may be a class or no label: list it in task.missing=[...], or set task.missing=[]",
        )
    words = one_spelling(codes, texts)
    found = set(words[~is_missing])
    is_minus_one = np.array([category_of(each) == "-1" for each in words], bool)
    is_minus_one &= spelling.missing is None and len(found - set(words[is_minus_one])) > 1
    found -= set(words[is_minus_one])
    names = sorted(found, key=lambda name: (len(found) == 2 and folded(name) in POSITIVE, folded(name)))
    places = {name: place for place, name in enumerate(names)}
    values = np.array([places.get(word, np.nan) for word in words])
    return Label(table.header[column], values[codes], tuple(names), minus_ones=int(is_minus_one[codes].sum()))


def inferred(labels: list[Label], labelling: Labelling, drops_minus_one: bool = False) -> list[Label]:
    """Numbers become classes if they are asked to, or if all the columns look like classes."""
    if labelling.log and labelling.kind == "classes":
        raise DataError("task.log is for a regression, and rules out task.kind=classes")
    if drops_minus_one and labelling.kind != "regression":
        labels = _without_minus_ones(labels, labelling)
    are_classes = [bool(each.classes) or _look_like_classes(each, labelling, len(labels)) for each in labels]
    if labelling.kind == "classes" or (labelling.kind is None and not labelling.log and all(are_classes)):
        return [each if each.classes else _numbered_classes(each) for each in labels]
    yes_or_no = [each.name for each in labels if each.classes or _is_yes_or_no(_distinct(each))]
    if 0 < len(yes_or_no) < len(labels) and (labelling.kind is None or any(each.classes for each in labels)):
        numbers = [each.name for each in labels if each.name not in yes_or_no]
        raise DataError(
            f"some targets are classes ({abridged(yes_or_no, 5)}) and others numbers "
            f"({abridged(numbers, 5)}), which "
            "no one score can judge: give each kind a run of its own with task.target, or pool 0 and 1 "
            "as numbers with task.kind=regression"
        )
    return [each._replace(values=np.log10(each.values)) for each in labels] if labelling.log else labels


def _distinct(label: Label) -> np.ndarray:
    return np.unique(label.values[~np.isnan(label.values)])


def _is_yes_or_no(distinct: np.ndarray) -> bool:
    return distinct.tolist() in ([0, 1], [-1, 1], [1, 2], [-1, 0, 1])


def _without_minus_ones(labels: list[Label], labelling: Labelling) -> list[Label]:
    """−1 is no label below classes or counts. Beside one other value, as in −1 and 1, it is a class."""
    numeric = [each for each in labels if not each.classes]
    distinct = np.unique(np.concatenate([[], *map(_distinct, numeric)]))
    if len(distinct) < 3 or distinct[0] != -1 or (distinct != distinct.round()).any():
        return labels
    kept = [
        each._replace(values=np.where(is_gap, np.nan, each.values), minus_ones=int(is_gap.sum()))
        if (is_gap := each.values == -1).any()
        else each
        for each in labels
    ]
    are_classes = all(_look_like_classes(each, labelling, len(labels)) for each in kept)
    return kept if distinct[1] == 0 or are_classes or labelling.kind == "classes" else labels


def _look_like_classes(label: Label, labelling: Labelling, targets: int) -> bool:
    distinct, sizes = np.unique(label.values[~np.isnan(label.values)], return_counts=True)
    if (distinct != distinct.round()).any() or len(distinct) <= 2:
        return bool((distinct == distinct.round()).all())
    are_numbered = distinct[0] in (-1, 0, 1) and distinct[-1] - distinct[0] < 1.2 * len(distinct)
    if targets > 1 or not are_numbered or len(distinct) > min(sizes.sum() / 3, np.sqrt(sizes.sum()) + 3):
        return False
    if CLASS_NAME.search(name := folded(label.name)) and not COUNT_NAME.search(name):
        return True
    if len(distinct) <= FEW_CLASSES:
        return not COUNT_NAME.search(name)
    return labelling.label_is_class and "label" in name and not _rise_and_fall_smoothly(sizes)


def _rise_and_fall_smoothly(sizes: np.ndarray) -> bool:
    """As a count's frequencies do. Classes are numbered in any order, or exactly by their size."""
    steps = np.diff(sizes)
    return bool(steps.min() < 0 < steps.max() and np.square(steps).mean() < sizes.var() / 2)


def _numbered_classes(label: Label) -> Label:
    distinct = _distinct(label)
    distinct = np.array([0.0, 1.0]) if set(distinct) <= {0, 1} else distinct
    values = np.where(np.isnan(label.values), np.nan, distinct.searchsorted(label.values))
    return label._replace(values=values, classes=tuple(f"{each:.15g}" for each in distinct))


def _positive_last(label: Label, named: str | int | bool | None, splits: Sequence[Split]) -> Label:
    """The positive class is the one that the user names, or that calls itself so, or else the rarer one."""
    words = [category_of(each) for each in label.classes]
    if named is not None:
        if len(words) != 2 or (word := category_of(str(named))) not in words:
            has = f"has {abridged(label.classes, 5)}" if words else "is a regression"
            raise DataError(f"task.positive={named} must be one of two classes, and {label.name} {has}")
        is_first = word == words[0]
    elif len(words) != 2 or words[1] in POSITIVE or words[1] == "1":
        return label
    else:
        # Drawn splits have the same shares in all parts. One split's test labels must not choose.
        values = np.delete(label.values, splits[0]["test"].numpy()) if len(splits) == 1 else label.values
        is_first = (values == 0).sum() < (values == 1).sum()
    return label._replace(values=1 - label.values, classes=label.classes[::-1]) if is_first else label


def target_fields(
    labels: list[Label], labelling: Labelling, splits: Sequence[Split] = ()
) -> tuple[dict[str, Any], str]:
    """A data set's fields for its labels, and a sentence that says what they were taken for."""
    check_learnable(labels)
    labels = [_positive_last(each, labelling.positive, splits) for each in labels]
    values = np.stack([each.values for each in labels], axis=1)
    classes = labels[0].classes
    names = [each.name for each in labels]
    fields = {"target_names": tuple(names), "targets": torch.from_numpy(values).float()}
    if not classes:
        fields |= {"target_kind": "regression", "log_targets": labelling.log}
    else:
        fields |= {
            "target_kind": "binary",
            "class_names": tuple((*each.classes, "other")[: max(2, len(each.classes))] for each in labels),
        }
    if len(classes) > 2:
        numbers = torch.from_numpy(np.nan_to_num(values[:, 0], nan=-1)).long()
        fields |= {"target_kind": "classes", "targets": numbers, "classes": len(classes)}
    return fields, f"{abridged(names, 5)}: {'; '.join(_clauses(labels, labelling))}"


def _clauses(labels: list[Label], labelling: Labelling) -> Iterator[str]:
    if classes := labels[0].classes:
        are_numbers = all(each.lstrip("-").isdecimal() for each in classes)
        hint = " (task.kind=regression would take numbers)" * are_numbers
        yield f"{len(classes)} classes, {abridged(classes, 10)}{hint}"
    elif labelling.log:
        yield "regression on a log10 scale, scores too (task.log=false would not)"
    else:
        yield "regression (task.kind=classes would take classes)"
    if positives := list(dict.fromkeys(each.classes[1] for each in labels if len(each.classes) == 2)):
        yield f"the positive is {abridged(positives, 5)} (task.positive)"
    if bounds := sum(each.bounds for each in labels):
        yield f"{bounds:,} bounds are {'left out' if labelling.censored == 'drop' else 'taken as values'}"
    if gaps := sum(each.minus_ones for each in labels):
        yield f"{gaps:,} of -1 are taken for no label (task.missing=[] keeps them)"


def check_learnable(labels: list[Label]) -> None:
    for each in labels:
        if len(_distinct(each)) < 2 and (len(labels) == 1 or not each.classes):
            raise DataError(f"{each.name} has fewer than two different labels, so there is nothing to learn")
        if len(each.classes) > (MOST_CLASSES if len(labels) == 1 else 2):
            limit = (
                f"{MOST_CLASSES:,} are the most" if len(labels) == 1 else "several targets can have two each"
            )
            raise DataError(
                f"{each.name} has {len(each.classes):,} classes ({abridged(each.classes, 5)}); {limit}"
            )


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
    """The labels, read as a table's are, and notes."""
    found = []
    for name, values in arrays.items():
        if len(values) != rows:
            raise DataError(f"{name} has {len(values):,} rows, and not {rows:,}")
        cells = pd.DataFrame(
            values.reshape(rows, -1).astype(np.int64 if values.dtype == bool else values.dtype)
        )
        header = [name] if cells.shape[1] == 1 else [f"{name}{place}" for place in cells.columns]
        table = Table(name, header, cells.map(str).astype(object))
        found += [_read(table, place, labelling, Spelling(missing=missing)) for place in cells.columns]
    if class_names and labelling.kind is None and not labelling.log:
        labelling = replace(labelling, kind="classes")
    found = inferred(found, labelling, missing is None)
    if len(found) == 1 and found[0].classes == tuple(map(str, range(len(class_names)))) != ():
        return [found[0]._replace(classes=class_names)], []
    return found, []
