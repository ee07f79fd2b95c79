"""A table's features for a model: scaled and one-hot coded, by what the training rows hold."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ..preprocessing import Column

MOST_CATEGORIES = 256
# In a data set's `reading`, where this scaling is not the plain standardising of version 0.1.0.
ROBUST_SCALING = "robust scaling"
# A value this many typical distances from the median has no say in a column's scale.
WILD = 10
# Beyond this, scaled values grow as their logarithm: they keep their order, and cannot swamp the others.
LIMIT = 5.0


def fit_columns(columns: tuple[Column, ...], training: Tensor) -> tuple[Column, ...]:
    """A column of which the training rows teach nothing is left out."""
    fitted = (
        _categories(column, values) if column.categories else fit_numbers(column.name, values)
        for column, values in zip(columns, training.T.contiguous().numpy(), strict=True)
    )
    return tuple(each for each in fitted if each is not None)


def _categories(column: Column, codes: np.ndarray) -> Column | None:
    """A category that one row alone has, such as a name, teaches nothing."""
    counts = np.bincount(codes[~np.isnan(codes)].astype(int))
    common = (-counts).argsort(kind="stable")[:MOST_CATEGORIES]
    kept = tuple(column.categories[code] for code in sorted(common[counts[common] > 1]))
    return Column(column.name, kept) if kept else None


def fit_numbers(name: str, values: np.ndarray, keeps_zero: bool = False) -> Column | None:
    """Standardised without the wild values. Flags, and counts that are mostly 0, keep their zeros."""
    if not (rows := len(values := values[~np.isnan(values)])):
        return None
    if not len(nonzero := values[values != 0].astype(np.float64)):
        return Column(name, limit=LIMIT)
    if keeps_zero or 2 * len(nonzero) <= rows or (nonzero == nonzero[0]).all():
        tame = nonzero[_is_tame(np.abs(nonzero))]
        fill = tame.sum() / (rows - len(nonzero) + len(tame))
        return Column(name, fill=float(fill), scale=float(np.sqrt(np.square(tame).mean())), limit=LIMIT)
    tame = values[_is_tame(np.abs(values - np.median(values)))].astype(np.float64)
    return Column(name, (), float(tame.mean()), float(tame.mean()), float(tame.std()), LIMIT)


def _is_tame(distances: np.ndarray) -> np.ndarray:
    return distances <= WILD * np.quantile(distances[distances > 0], 0.5, method="lower")


def scaled(numbers: Tensor, fitted: list[Column]) -> Tensor:
    settings = [[each.fill, each.shift, each.scale, each.limit or torch.inf] for each in fitted]
    fill, shift, scale, limit = torch.tensor(settings, dtype=numbers.dtype).view(-1, 4).T
    values = torch.where(numbers.isnan(), fill, numbers).sub_(shift).div_(scale)
    rows, columns = ((values > limit) | (values < -limit)).nonzero(as_tuple=True)
    far = values[rows, columns]
    excess = (far.abs() - limit[columns]).clamp(max=torch.finfo(far.dtype).max)
    values[rows, columns] = far.sign() * (limit[columns] + excess.log1p())
    return values.float()


def model_inputs(features: Tensor, columns: tuple[Column, ...], fitted: tuple[Column, ...]) -> Tensor:
    """The numbers, and then the one-hot codes. A category that training did not have gets none."""
    places = {column.name: place for place, column in enumerate(columns)}
    if len(columns) == len(fitted):
        places = {column.name: place for place, column in enumerate(fitted)}
    numeric = [each for each in fitted if not each.categories]
    parts = [scaled(features[:, [places[each.name] for each in numeric]], numeric)]
    for each in (each for each in fitted if each.categories):
        place = places[each.name]
        renumbered = torch.tensor(
            [*pd.Index(each.categories).get_indexer(list(columns[place].categories)), -1]
        )
        codes = renumbered[features[:, place].nan_to_num(-1).long()]
        parts.append((codes[:, None] == torch.arange(len(each.categories))).float())
    return torch.cat(parts, dim=1).contiguous()
