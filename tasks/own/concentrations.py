"""Targets that are learned as their logarithms, so that predictions stay positive."""

import re

import numpy as np

from ..data import DataError
from .table import Table, folded
from .targets import COUNT_NAME, Label

WIDE_RATIO = 100
# The mean over the median: 1 for numbers that are spread evenly, and 2 for two evenly spread decades.
SKEWED = 1.5
CONCENTRATION = re.compile(
    r"(?<![a-z])([pnuμm]m|[nuμm]g/m?l|(ic|ec|ac|gi|cc|lc)50|ki|kd|mic|conc\w*)(?![a-z])"
)
NO_CONCENTRATION = re.compile(
    r"%|percent|inhibition(?!.con)|(?<![a-z])(log|pct|ratio\b|fraction|yield|score|p(ic50|ec50|ki|kd))"
)


def wants_logarithms(name: str, values: np.ndarray) -> bool:
    """As concentrations do, whose largest would decide a linear loss. Some may be rounded to zero."""
    values = values[~np.isnan(values)]
    if not len(positive := values[values > 0]):
        return False
    # Percentages, scores and counts have true zeros. Their name tells them, or their lack of a long tail.
    is_named_so = NO_CONCENTRATION.search(folded(name)) or COUNT_NAME.search(folded(name))
    if not values.all() and (is_named_so or positive.mean() < SKEWED * np.median(positive)):
        return False
    # Rounding to zero hides how many decades a concentration spans.
    if values.min() == 0 and CONCENTRATION.search(folded(name)):
        return True
    low, high = np.quantile(np.where(values == 0, positive.min() / 2, values), [0.05, 0.95])
    return bool(0 < low <= high / WIDE_RATIO)


def logarithms(label: Label, table: Table, column: int, is_seen: np.ndarray) -> tuple[Label, list[str]]:
    """With a note. A zero stands for half of the smallest value above it in the rows that may be seen."""
    values, notes = label.values, []
    hint = "list it in task.missing=[...], or set task.log=false"
    table.refuse(values < 0, column, "{} has no logarithm: " + hint)
    if zeros := int((values == 0).sum()):
        if not len(positive := values[is_seen & (values > 0)]):
            raise DataError(f"{label.name} has no value above zero to train on: set task.log=false")
        values = np.where(values == 0, floor := positive.min() / 2, values)
        notes.append(
            f"{label.name}: {zeros:,} zeros are taken for {floor:.3g}, half of the smallest value that no "
            "split tests (task.missing=[0] leaves them out)"
        )
    return label._replace(values=np.log10(values)), notes
