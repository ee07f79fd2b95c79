"""The input of a graph with types of nodes. Each type has columns of its own, and so a map of its own."""

from collections.abc import Sequence
from itertools import compress

import torch
from torch import Tensor

from ...kernels import SparseRows, Structure
from ...variants.nn.linear import Features
from ..data.datasets import NodeType
from ..own.table import places_of
from ..preprocessing import FittedType
from .columns import fit_columns, model_inputs
from .sparse import SPARSE_DENSITY


def fit_types(types: Sequence[NodeType], is_seen: Tensor, is_trained: Tensor) -> tuple[FittedType, ...]:
    """The nodes that training sees get embeddings, and those that `is_trained` marks scale the columns."""
    sizes, found = [len(each.ids) for each in types], []
    for own, trained in zip(types, is_trained.split(sizes), strict=True):
        columns, width = (), 0 if own.features is None else own.features.shape[1]
        if own.features is not None and own.columns:
            columns = fit_columns(own.columns, own.features[trained])
            width = sum(len(each.categories) or 1 for each in columns)
        found.append((own.name, width, columns))
    has_embeddings = not all(width for _, width, _ in found)
    return tuple(
        FittedType(name, width, columns, tuple(compress(own.ids, seen.tolist())) if has_embeddings else ())
        for (name, width, columns), own, seen in zip(found, types, is_seen.split(sizes), strict=True)
    )


def scaled_types(types: Sequence[NodeType], fitted: Sequence[FittedType]) -> list[Tensor]:
    """Each type's features as a model gets them, which may be none."""
    blocks = []
    for own, known in zip(types, fitted, strict=True):
        if own.features is None or not known.width:
            blocks.append(torch.empty(len(own.ids), 0))
        else:
            blocks.append(
                model_inputs(own.features, own.columns, known.columns) if known.columns else own.features
            )
    return blocks


def input_width(fitted: Sequence[FittedType]) -> int:
    return sum(1 + (each.width or len(each.ids)) for each in fitted)


def typed_input(
    types: Sequence[NodeType], fitted: Sequence[FittedType], blocks: list[Tensor], code: float = 1.0
) -> Features:
    """A type's columns are a 1, and then its features or its nodes' one-hot codes. A new node has no code."""
    entries, first_row, first_column = [], 0, 0
    for own, known, block in zip(types, fitted, blocks, strict=True):
        ones = torch.ones(len(block), 1)
        if known.width:
            matrix = torch.cat([ones, block], dim=1)
            rows, columns = ((matrix != 0) | matrix.requires_grad).nonzero(as_tuple=True)
            values = matrix[rows, columns]
        else:
            codes = torch.from_numpy(places_of(own.ids, known.ids)) + 1
            rows, is_code = torch.stack([ones[:, 0], codes], dim=1).nonzero(as_tuple=True)
            columns, values = codes[rows] * is_code, torch.where(is_code == 1, code, 1.0)
        entries.append((columns + first_column, rows + first_row, values))
        first_row, first_column = first_row + len(block), first_column + input_width([known])
    columns, rows, values = map(torch.cat, zip(*entries, strict=True))
    sparse = SparseRows(Structure.from_edges(columns, rows, first_column, first_row), values)
    return sparse if len(values) < SPARSE_DENSITY * first_row * first_column else sparse.to_dense()


def known_places(types: Sequence[NodeType], fitted: Sequence[FittedType]) -> Tensor:
    """Each node's number in the graph that training saw, or −1."""
    places, start = [], 0
    for own, known in zip(types, fitted, strict=True):
        found = torch.from_numpy(places_of(own.ids, known.ids))
        places.append(torch.where(found < 0, -1, found + start))
        start += len(known.ids)
    return torch.cat(places)
