"""Splits for data that comes without any. They are fixed, and the same for every variant."""

import numpy as np
import torch
from torch import Tensor

from .datasets import PARTS, Split

SPLITS = 10


def random_splits(rows: int | Tensor, held_out: float, tested: float | None = None) -> list[Split]:
    """Validation and test each get the share `held_out` of the rows, unless the test's is given."""
    ids = torch.arange(rows) if isinstance(rows, int) else rows
    sizes = [round(len(ids) * share) for share in (held_out, tested or held_out)]
    orders = (np.random.default_rng(seed).permutation(len(ids)) for seed in range(SPLITS))
    return [
        dict(zip(PARTS, ids[order].split([len(ids) - sum(sizes), *sizes]), strict=True)) for order in orders
    ]


def stratified_folds(labels: Tensor, count: int = SPLITS) -> Tensor:
    """Each row's fold. Every fold gets an equal share of every class."""
    shuffled = torch.from_numpy(np.random.default_rng(0).permutation(len(labels)))
    return shuffled[labels[shuffled].argsort(stable=True)].argsort() % count


def fold_splits(labels: Tensor, test_set: bool = True) -> list[Split]:
    """Split k tests on fold k, validates on the next fold, and trains on the other eight.

    Without a test set, fold k is both, and nine folds are trained on.
    """
    folds = stratified_folds(labels)
    roles = ((folds - fold) % SPLITS for fold in range(SPLITS))
    return [split_of_masks(role > int(test_set), role == int(test_set), role == 0) for role in roles]


def by_rarity(classes: np.ndarray) -> np.ndarray:
    """Each row's class, numbered from the commonest on."""
    return (-np.bincount(classes)).argsort(kind="stable").argsort()[classes]


def rarest_in(groups: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """A group counts for its rarest class. Groups are numbered from 0, and `strata` by rarity."""
    rarest = np.zeros(groups.max() + 1, int)
    np.maximum.at(rarest, groups, strata)
    return rarest


def split_of_masks(*masks: Tensor) -> Split:
    return {part: mask.nonzero().flatten() for part, mask in zip(PARTS, masks, strict=True)}
