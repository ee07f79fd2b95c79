"""A split made anew for cross-validation, or for a model that learns from every labelled row."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from .checks import CHECKS
from .datasets import PARTS, Dataset, Labelled, OneGraph, Split, TripleDataset
from .errors import DataError
from .splits import by_rarity, rarest_in


class Fold(NamedTuple):
    place: int
    among: int


type Refolding = Fold | Literal["all"] | None


def refolded[Data: Dataset](data: Data, split: int, how: Refolding) -> Data:
    """The data with other parts in this split. A fold keeps the test part, and validates on other rows."""
    if how is None:
        return data
    parts = _all_rows(data, data.splits[split]) if how == "all" else _fold(data, data.splits[split], how)
    data = replace(data, splits=[parts] * len(data.splits))
    if isinstance(data, OneGraph) and data.snapshots and how == "all":
        return replace(data, snapshots=data.snapshots[-1:] * len(PARTS))
    return data


def _all_rows(data: Dataset, parts: Split) -> Split:
    """Nothing is held out, so the other parts only stand in. Another graph's triples cannot be trained on."""
    is_inductive = isinstance(data, TripleDataset) and data.test_graph is not None
    rows = torch.cat([parts[part] for part in PARTS[: 2 if is_inductive else 3]]).unique()
    return {"train": rows, "valid": parts["valid"], "test": parts["valid"]}


def _fold(data: Dataset, parts: Split, fold: Fold) -> Split:
    if not isinstance(data, Labelled) or (data.groups is None and data.valid_is != "train"):
        raise DataError("folds are for labels of your own, without dates or a validation part of your own")
    rows = torch.cat([parts["train"], parts["valid"]]).unique()
    groups = rows if data.groups is None else data.groups[rows]
    is_held = _folds_of(groups.numpy(), strata_of(data, rows), fold.among) == fold.place
    parts = {"train": rows[~is_held], "valid": rows[is_held], "test": parts["test"]}
    for check in CHECKS.values():
        if problem := check(replace(data, splits=[parts])):
            raise DataError(f"these rows do not fill {fold.among} folds: {problem}")
    return parts


def strata_of(data: Labelled, rows: Tensor) -> np.ndarray:
    """Each row's class, with higher numbers for rarer ones."""
    if data.target_kind == "regression":
        return np.zeros(len(rows), int)
    classes = data.targets[rows].reshape(len(rows), -1).nan_to_num().amax(dim=1).long().numpy()
    return by_rarity(classes)


def _folds_of(groups: np.ndarray, strata: np.ndarray, count: int) -> np.ndarray:
    """Class by class, and from the largest on, each group joins the fold with the least of its class."""
    _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rarest = rarest_in(numbers, strata)
    shuffled = np.random.default_rng(0).permutation(len(sizes))
    filled = np.zeros((strata.max() + 1, count))
    folds = np.empty(len(sizes), int)
    for group in np.lexsort((shuffled, -sizes, -rarest)):
        folds[group] = np.lexsort((filled.sum(axis=0), filled[rarest[group]]))[0]
        filled[rarest[group], folds[group]] += sizes[group]
    return folds[numbers]
