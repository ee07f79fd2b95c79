"""A table's features for a model: scaled and one-hot coded, by what the training rows hold."""

from dataclasses import replace

import pandas as pd
import torch
from torch import Tensor

from ..variants.stack.inputs import Column

MOST_CATEGORIES = 256


def fit_columns(columns: tuple[Column, ...], training: Tensor) -> tuple[Column, ...]:
    """Numbers that all lie between 0 and 1 stay as they are, and so sparse ones sparse."""
    means = training.nanmean(dim=0, dtype=torch.float64).nan_to_num()
    stds = (training - means.to(training.dtype)).square_().nanmean(dim=0).nan_to_num().sqrt()
    are_shares = ~((training < 0) | (training > 1)).any(dim=0)
    fitted = []
    for place, (column, mean, std, is_share) in enumerate(
        zip(columns, means.tolist(), stds.tolist(), are_shares.tolist(), strict=True)
    ):
        if column.categories:
            # A category that one row alone has, such as a name, teaches nothing.
            counts = training[:, place].nan_to_num(-1).long().add(1).bincount()[1:]
            common = counts.argsort(descending=True, stable=True)[:MOST_CATEGORIES]
            kept = tuple(column.categories[code] for code in sorted(common[counts[common] > 1].tolist()))
            fitted += [Column(column.name, kept)] * bool(kept)
        else:
            has_spread = std > 1e-6 * abs(mean)
            fitted.append(
                replace(column, fill=mean)
                if is_share
                else Column(column.name, (), mean, mean, std if has_spread else 1.0)
            )
    return tuple(fitted)


def model_inputs(features: Tensor, columns: tuple[Column, ...], fitted: tuple[Column, ...]) -> Tensor:
    """The numbers, and then the one-hot codes. A category that training did not have gets none."""
    places = {column.name: place for place, column in enumerate(columns)}
    if len(columns) == len(fitted):
        places = {column.name: place for place, column in enumerate(fitted)}
    numeric = [each for each in fitted if not each.categories]
    fill, shift, scale = (
        torch.tensor([[each.fill, each.shift, each.scale] for each in numeric], dtype=features.dtype)
        .view(-1, 3)
        .T
    )
    numbers = features[:, [places[each.name] for each in numeric]]
    parts = [torch.where(numbers.isnan(), fill, numbers).sub_(shift).div_(scale).float()]
    for each in (each for each in fitted if each.categories):
        place = places[each.name]
        renumbered = torch.tensor(
            [*pd.Index(each.categories).get_indexer(list(columns[place].categories)), -1]
        )
        codes = renumbered[features[:, place].nan_to_num(-1).long()]
        parts.append((codes[:, None] == torch.arange(len(each.categories))).float())
    return torch.cat(parts, dim=1).contiguous()
