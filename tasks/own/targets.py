"""Reading label columns, and deciding whether they hold classes or numbers."""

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
# More whole numbers than this are classes only under a name that says so.
FEW_CLASSES = 10
CLASS_NAME = re.compile(r"class|categor|cluster|communit|group|type|topic|subject|genre")
COUNT_NAME = re.compile(r"(?<![a-z])(counts?|num|number|size|total)(?![a-z])|^n[o.]*[ _]|^#")
# A class with one of these names is the positive one, even where it is the commoner.
POSITIVE = frozenset({"active", "yes", "y", "true", "positive", "pos", "toxic", "hit", "+"})
# These words and numbers often stand for no label. A number is suspect at ten times all the others.
PLACEHOLDER_WORDS = frozenset({"na", "?", "unknown", "unlabelled", "unlabeled"})
PLACEHOLDER_NUMBERS = [sign * (10.0**digits - 1) for sign in (1, -1) for digits in range(2, 16)]
PLACEHOLDER_HINT = "or no label: list it in task.missing=[...], or set task.missing=[]"
BOUND_HINT = "task.censored=drop leaves such labels out, and task.censored=bound takes the number"
NO_LOGARITHM = "{} has no logarithm: list it in task.missing=[...], or set task.log=false"


class MixedTargetsError(DataError):
    def __init__(self, message: str, kinds: Sequence[list[str]] = ()) -> None:
        super().__init__(message)
        self.kinds = kinds
        """The targets' names, in groups that one model can learn together."""


@dataclass(frozen=True)
class Labelling:
    """The keys under `task` that say how to read labels."""

    kind: Literal["classes", "regression"] | None = None
    log: bool = False
    censored: Literal["drop", "bound"] | None = None
    positive: str | int | bool | None = None
    label_is_class: bool = True
    """Whether the name "label" suggests classes. For molecules it names a measurement just as often."""

    def __post_init__(self) -> None:
        if self.log and self.kind == "classes":
            raise DataError("task.log is for a regression, and rules out task.kind=classes")

    @property
    def is_regression(self) -> bool:
        return self.kind == "regression" or self.log

    def bounds_note(self, count: int) -> str:
        return f"{count:,} bounds are {'left out' if self.censored == 'drop' else 'taken as values'}"


class Label(NamedTuple):
    """One target's column."""

    name: str
    values: np.ndarray
    """Each row's number, or the index of its class in `classes`. NaN is no label."""
    classes: tuple[str, ...] = ()
    bounds: int = 0
    """The number of cells that held a bound, such as >10000."""
    minus_ones: int = 0
    """The number of cells that held −1 and were taken for no label."""

    @property
    def distinct(self) -> np.ndarray:
        return np.unique(self.values[~np.isnan(self.values)])


def read_labels(table: Table, columns: list[int], labelling: Labelling, spelling: Spelling) -> list[Label]:
    """Columns of numbers become classes if `task.kind` says so, or if all of them look like classes."""
    labels = [_read_column(table, column, labelling, spelling) for column in columns]
    if labelling.is_regression:
        return labels
    if spelling.missing is None:
        labels = _without_minus_ones(labels, labelling)
    if _are_classes(labels, labelling):
        return [each if each.classes else _numbered_classes(each) for each in labels]
    yes_or_no = ([0, 1], [-1, 1], [1, 2], [-1, 0, 1])
    classes = [each.name for each in labels if each.classes or each.distinct.tolist() in yes_or_no]
    numbers = [each.name for each in labels if each.name not in classes]
    if classes and numbers:
        raise MixedTargetsError(
            f"some targets are classes ({abridged(classes, 5)}) and others numbers ({abridged(numbers, 5)}), "
            "which no one score can judge: use gnngrid fit, give each kind a run of its own with "
            "task.target, or pool 0 and 1 as numbers with task.kind=regression",
            [numbers, *_class_groups([each for each in labels if each.name in classes])],
        )
    return labels


def _class_groups(labels: list[Label]) -> list[list[str]]:
    """Targets of two classes can share a model, and each with more needs its own."""
    binary = [each.name for each in labels if len(each.classes) <= 2]
    return [binary] * bool(binary) + [[each.name] for each in labels if each.name not in binary]


def array_labels(
    arrays: dict[str, np.ndarray],
    rows: int,
    labelling: Labelling,
    missing: list[str] | None,
    class_names: tuple[str, ...] = (),
) -> list[Label]:
    """Arrays are made into a table, so that their labels follow the same rules."""
    header, frames = [], []
    for name, values in arrays.items():
        if len(values) != rows:
            raise DataError(f"{name} has {len(values):,} rows, and not {rows:,}")
        frame = pd.DataFrame(values.reshape(rows, -1).astype(int if values.dtype == bool else values.dtype))
        header += [name] if frame.shape[1] == 1 else [f"{name}{place}" for place in frame.columns]
        frames.append(frame.map(str).astype(object))
    table = Table(abridged(list(arrays)), header, pd.concat(frames, axis=1, ignore_index=True))
    if class_names and not labelling.is_regression:
        labelling = replace(labelling, kind="classes")
    labels = read_labels(table, list(table.cells), labelling, Spelling(missing=missing))
    if len(labels) == 1 and labels[0].classes == tuple(map(str, range(len(class_names)))):
        return [labels[0]._replace(classes=class_names)]
    return labels


def _read_column(table: Table, column: int, labelling: Labelling, spelling: Spelling) -> Label:
    numbers = numbers_in(table, column, spelling)
    is_bound = numbers.is_other
    if numbers.is_other.any():
        means_numbers = labelling.is_regression or is_numeric(table, column, numbers)
        if labelling.kind == "classes" or not means_numbers:
            return _read_words(table, column, spelling)
        numbers = numbers_in(table, column, spelling, strip=BOUNDS)
        is_bound = is_bound & ~numbers.is_other
    if labelling.censored is None:
        table.refuse(is_bound, column, "{} is a bound, not a number: " + BOUND_HINT)
    hint = ". Leave units out, list what means no label as in task.missing=[n.d.], or set task.kind=classes"
    values = finite_numbers(table, column, numbers, hint)
    if labelling.censored == "drop":
        values = np.where(is_bound, np.nan, values)
    if spelling.missing is None:
        table.refuse(_is_placeholder(values), column, "{} may be a value " + PLACEHOLDER_HINT)
    if labelling.log:
        table.refuse(values <= 0, column, NO_LOGARITHM)
        values = np.log10(values)
    return Label(table.header[column], values, bounds=int(is_bound.sum()))


def _is_placeholder(values: np.ndarray) -> np.ndarray:
    is_nines = np.isin(values, PLACEHOLDER_NUMBERS)
    others = np.unique(values[~is_nines & ~np.isnan(values)])
    return is_nines & (len(others) > 1) & (np.abs(values) > 10 * np.abs(others).max(initial=0))


def _read_words(table: Table, column: int, spelling: Spelling) -> Label:
    codes, texts = table.distinct(column)
    words = one_spelling(codes, texts)
    found = set(words[~spelling.means_nothing(texts, NOTHING)])
    minus_ones = 0
    if spelling.missing is None:
        is_unclear = np.array([category_of(each) in PLACEHOLDER_WORDS for each in texts])
        table.refuse(is_unclear[codes], column, "{} may be a class " + PLACEHOLDER_HINT)
        is_minus_one = np.array([category_of(each) == "-1" for each in words])
        if len(others := found - set(words[is_minus_one])) > 1:
            found = others
            minus_ones = int(is_minus_one[codes].sum())
    names = sorted(found, key=lambda name: (len(found) == 2 and folded(name) in POSITIVE, folded(name)))
    places = {name: place for place, name in enumerate(names)}
    values = np.array([places.get(word, np.nan) for word in words])
    return Label(table.header[column], values[codes], tuple(names), minus_ones=minus_ones)


def _without_minus_ones(labels: list[Label], labelling: Labelling) -> list[Label]:
    """Below classes or counts, −1 is no label. Beside a single other value, as in −1 and 1, it is a class."""
    distinct = np.unique(np.concatenate([[], *(each.distinct for each in labels if not each.classes)]))
    if len(distinct) < 3 or distinct[0] != -1 or (distinct % 1).any():
        return labels
    without = []
    for each in labels:
        is_gap = each.values == -1
        values = np.where(is_gap, np.nan, each.values)
        without.append(each._replace(values=values, minus_ones=each.minus_ones + int(is_gap.sum())))
    return without if distinct[1] == 0 or _are_classes(without, labelling) else labels


def _are_classes(labels: list[Label], labelling: Labelling) -> bool:
    return labelling.kind == "classes" or all(
        each.classes or _looks_like_classes(each, labelling, len(labels) == 1) for each in labels
    )


def _looks_like_classes(label: Label, labelling: Labelling, is_only_target: bool) -> bool:
    distinct, sizes = np.unique(label.values[~np.isnan(label.values)], return_counts=True)
    if (distinct % 1).any():
        return False
    if len(distinct) <= 2:
        return True
    is_consecutive = distinct[0] in (-1, 0, 1) and distinct[-1] - distinct[0] < 1.2 * len(distinct)
    values_repeat = len(distinct) <= min(sizes.sum() / 3, np.sqrt(sizes.sum()) + 3)
    name = folded(label.name)
    if not (is_only_target and is_consecutive and values_repeat) or COUNT_NAME.search(name):
        return False
    if len(distinct) <= FEW_CLASSES or CLASS_NAME.search(name):
        return True
    # A count's frequencies rise and fall smoothly. Classes are numbered in any order, or exactly by size.
    steps = np.diff(sizes)
    is_smooth = steps.min() < 0 < steps.max() and np.square(steps).mean() < sizes.var() / 2
    return labelling.label_is_class and "label" in name and not is_smooth


def _numbered_classes(label: Label) -> Label:
    distinct = np.array([0.0, 1.0]) if set(label.distinct) <= {0, 1} else label.distinct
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
        # Drawn splits have the same shares in all parts, but a given split's test labels must not choose.
        values = np.delete(label.values, splits[0]["test"].numpy()) if len(splits) == 1 else label.values
        is_first = (values == 0).sum() < (values == 1).sum()
    return label._replace(values=1 - label.values, classes=label.classes[::-1]) if is_first else label


def target_fields(
    labels: list[Label], labelling: Labelling, splits: Sequence[Split] = ()
) -> tuple[dict[str, Any], str]:
    """Return a data set's fields for these labels, and a note that says what they were taken for."""
    check_learnable(labels)
    labels = [_positive_last(each, labelling.positive, splits) for each in labels]
    values = torch.from_numpy(np.stack([each.values for each in labels], axis=1))
    names = tuple(each.name for each in labels)
    fields = {"target_names": names, "targets": values.float()}
    if classes := len(labels[0].classes):
        # One of several binary targets may lack its second class.
        class_names = tuple((*each.classes, "other")[: max(2, len(each.classes))] for each in labels)
        fields |= {"target_kind": "binary", "class_names": class_names}
    else:
        fields |= {"target_kind": "regression", "log_targets": labelling.log}
    if classes > 2:
        fields |= {
            "target_kind": "classes",
            "targets": values[:, 0].nan_to_num(-1).long(),
            "classes": classes,
        }
    return fields, f"{abridged(names, 5)}: {'; '.join(_explanations(labels, labelling))}"


def _explanations(labels: list[Label], labelling: Labelling) -> Iterator[str]:
    if classes := labels[0].classes:
        are_numbers = all(each.lstrip("-").isdecimal() for each in classes)
        hint = " (task.kind=regression would take numbers)" if are_numbers else ""
        yield f"{len(classes)} classes, {abridged(classes, 10)}{hint}"
    elif labelling.log:
        yield "regression on a log10 scale, scores too (task.log=false would not)"
    else:
        yield "regression (task.kind=classes would take classes)"
    if positives := list(dict.fromkeys(each.classes[1] for each in labels if len(each.classes) == 2)):
        yield f"the positive is {abridged(positives, 5)} (task.positive)"
    if bounds := sum(each.bounds for each in labels):
        yield labelling.bounds_note(bounds)
    if gaps := sum(each.minus_ones for each in labels):
        yield f"{gaps:,} of -1 are taken for no label (task.missing=[] keeps them)"


def check_learnable(labels: list[Label]) -> None:
    is_single = len(labels) == 1
    for each in labels:
        if len(each.distinct) < 2 and (is_single or not each.classes):
            raise DataError(f"{each.name} has fewer than two different labels, so there is nothing to learn")
        if len(each.classes) > (MOST_CLASSES if is_single else 2):
            limit = f"{MOST_CLASSES:,} are the most" if is_single else "several targets can have two each"
            examples = abridged(each.classes, 5)
            problem = f"{each.name} has {len(each.classes):,} classes ({examples}); {limit}"
            raise DataError(problem) if is_single else MixedTargetsError(problem, _class_groups(labels))


def strata_of(labels: list[Label]) -> np.ndarray | None:
    """Splits are stratified by each row's class, or for several targets by whether any is positive."""
    if not labels[0].classes:
        return None
    return np.nan_to_num(np.fmax.reduce([each.values for each in labels])).astype(np.int64)


def is_labelled(labels: list[Label]) -> np.ndarray:
    return np.logical_or.reduce([~np.isnan(each.values) for each in labels])
