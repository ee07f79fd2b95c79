"""A data set split anew, and a training part with fewer labels."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np
import torch
from annotated_types import Gt, Le, Len
from torch import Tensor

from ...variants.nn.arguments import Count, Positive
from .datasets import PARTS, Dataset, Labelled, Split
from .errors import DataError
from .folds import strata_of
from .splits import SPLITS, rarest_in

type Shares = Annotated[list[Positive], Len(3, 3)]
type Fraction = Annotated[float, Gt(0), Le(1)]
type Ends = Callable[[np.ndarray], np.ndarray]
"""From the classes' sizes to the rows at which each one's parts end, but for the last part."""

# For each training row, as with the 20 and 30 of each class in Shchur et al. (2018).
VALIDATION_ROWS = 1.5


def split_anew(data: Dataset, labels_per_class: Count | None = None, shares: Shares | None = None) -> Dataset:
    """Ten splits of all labelled rows, class by class. Rows of one group stay together."""
    if labels_per_class is None and shares is None:
        return data
    if labels_per_class and shares:
        raise DataError("give task.labels_per_class or task.shares, and not both")
    if not isinstance(data, Labelled) or (data.split_origin and data.split_name in ("given", "date")):
        raise DataError("only labels whose split is neither by date nor given in your file can be split anew")
    rows = _labelled_rows(data)
    strata = strata_of(data, rows)
    if shares:
        if not np.isclose(sum(shares), 1):
            raise DataError(f"task.shares must add up to 1, and not to {sum(shares):g}")
        ends = partial(np.outer, b=np.cumsum(shares[:2]))
        name = "/".join(f"{100 * each:g}" for each in shares) + " random"
    else:
        ends = partial(_ends_per_class, data, labels_per_class or 0)
        name = f"{labels_per_class}-per-class random"
    groups = rows if data.groups is None else data.groups[rows]
    splits: list[Split] = []
    for seed in range(SPLITS):
        roles = _roles(groups.numpy(), strata, ends, np.random.default_rng(seed))
        splits.append({part: rows[roles == role] for role, part in enumerate(PARTS)})
    origin = data.split_origin and f"drawn, {name}"
    return replace(data, splits=splits, split_name=name, split_origin=origin, valid_is=None)


def _labelled_rows(data: Labelled) -> Tensor:
    if data.split_origin:
        # A user's file may have rows that its reader has left out.
        return torch.cat([*data.splits[0].values()]).unique()
    is_labelled = data.targets >= 0 if data.classes else ~data.targets.isnan().all(dim=1)
    if data.placeholders is not None:
        is_labelled[data.placeholders] = False
    return is_labelled.nonzero().flatten()


def _ends_per_class(data: Labelled, count: int, sizes: np.ndarray) -> np.ndarray:
    if data.target_kind == "regression" or data.targets.shape[1:].numel() > 1:
        raise DataError("task.labels_per_class needs one target of classes: give task.shares")
    ends = [count, count + np.ceil(VALIDATION_ROWS * count)]
    if (smallest := sizes[sizes > 0].min()) <= ends[1]:
        raise DataError(
            f"task.labels_per_class={count} takes {ends[1]:.0f} rows of each class, with validation's, "
            f"and one class has only {smallest}"
        )
    return np.tile(ends, (len(sizes), 1))


def _roles(groups: np.ndarray, strata: np.ndarray, ends: Ends, rng: np.random.Generator) -> np.ndarray:
    """Each row's part. Each class's groups line up at random. A group counts for its rarest class."""
    _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rarest = rarest_in(numbers, strata)
    order = np.lexsort((rng.permutation(len(sizes)), rarest))
    totals = np.bincount(rarest, sizes)
    middles = np.empty(len(sizes))
    middles[order] = sizes[order].cumsum() - sizes[order] / 2 - (totals.cumsum() - totals)[rarest[order]]
    return (middles[:, None] > ends(totals)[rarest]).sum(axis=1)[numbers]


def with_fewer_labels[Data: Dataset](data: Data, split: int, label_fraction: Fraction, seed: int) -> Data:
    """Each class keeps that share of its training rows, and one at least. A seed's subsets are nested."""
    if not isinstance(data, Labelled) or data.valid_is == "train":
        raise DataError("task.label_fraction needs labels with a validation part of their own")
    rows = data.splits[split]["train"]
    strata = strata_of(data, rows)

    def ends(sizes: np.ndarray) -> np.ndarray:
        return np.maximum(label_fraction * sizes, 1)[:, None]

    is_kept = _roles(np.arange(len(rows)), strata, ends, np.random.default_rng(seed)) == 0
    return replace(data, splits=[{**data.splits[split], "train": rows[is_kept]}] * len(data.splits))
