"""Concentrations are learned as logarithms, so that the largest do not decide the loss."""

import re

import numpy as np

from ..data import DataError
from .table import Table, folded
from .targets import COUNT_NAME, NO_LOGARITHM, Label

WIDE_RATIO = 100
# The mean over the median is 1 for numbers that are spread evenly, and 2 for two evenly spread decades.
SKEWED = 1.5
CONCENTRATION = re.compile(
    r"(?<![a-z])([pnuμm]m|[nuμm]g/m?l|(ic|ec|ac|gi|cc|lc)50|ki|kd|mic|conc\w*)(?![a-z])"
)
POTENCY = re.compile(r"(?<![a-z])((ic|ec|ac|gi)50|ki|kd|mic)(?![a-z])")
NO_CONCENTRATION = re.compile(
    r"%|percent|inhibition(?!.con)|(?<![a-z])(log|pct|ratio\b|fraction|yield|score|p(ic50|ec50|ki|kd))"
)


def is_less_better(name: str) -> bool:
    """Whether the name is that of a potency in units of concentration, such as IC50 (nM)."""
    return bool(POTENCY.search(folded(name))) and not re.search(r"%|log|(?<![a-z])p[ _-]", folded(name))


def is_concentration(label: Label, is_seen: np.ndarray) -> bool:
    """Whether the labels in the rows `is_seen` span two decades. Some may have been rounded to zero."""
    values = label.values[is_seen & ~np.isnan(label.values)]
    if label.classes or not len(positive := values[values > 0]):
        return False
    if not values.all():
        name = folded(label.name)
        # Percentages, scores and counts have true zeros. Their name or their short tail tells them apart.
        has_long_tail = positive.mean() >= SKEWED * np.median(positive)
        if NO_CONCENTRATION.search(name) or COUNT_NAME.search(name) or not has_long_tail:
            return False
        # Rounding to zero hides how many decades a concentration spans.
        if values.min() == 0 and CONCENTRATION.search(name):
            return True
    low, high = np.quantile(np.where(values == 0, positive.min() / 2, values), [0.05, 0.95])
    return bool(0 < low <= high / WIDE_RATIO)


def logarithms(label: Label, table: Table, column: int, is_seen: np.ndarray) -> tuple[Label, list[str]]:
    """A zero stands for half of the smallest positive label in the rows `is_seen`, and a note says so."""
    values = label.values
    table.refuse(values < 0, column, NO_LOGARITHM)
    notes = []
    if zeros := int((values == 0).sum()):
        if not len(positive := values[is_seen & (values > 0)]):
            raise DataError(f"{label.name} has no value above zero to train on: set task.log=false")
        floor = positive.min() / 2
        values = np.where(values == 0, floor, values)
        notes.append(
            f"{label.name}: {zeros:,} zeros are taken for {floor:.3g}, half of the smallest value that no "
            "split tests (task.missing=[0] leaves them out)"
        )
    return label._replace(values=np.log10(values)), notes
