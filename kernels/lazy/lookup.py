"""Rows of a table that are named and not yet copied."""

from __future__ import annotations

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..ops.dense import linear
from ..ops.epilogue import dropout
from ..ops.weighted_sum import weighted_sum
from ..structure import Endpoints, Structure


@dataclass(frozen=True)
class Lookup:
    """Such as each edge's relation state, or a block's input features, where it acts like `SparseRows`."""

    table: Tensor
    rows: Endpoints

    @property
    def shape(self) -> torch.Size:
        return self.rows.ids.shape + self.table.shape[1:]

    def __len__(self) -> int:
        return len(self.rows.ids)

    def to_dense(self) -> Tensor:
        if not self.table.requires_grad:
            return self.table.index_select(0, self.rows.ids)
        return weighted_sum(Structure.gathering(self.rows), self.table)

    def __matmul__(self, matrix: Tensor) -> Tensor:
        return linear(self.to_dense(), matrix)

    def __getitem__(self, rows: Tensor | slice) -> Lookup:
        return Lookup(self.table, Endpoints(self.rows.ids[rows], self.rows.size))

    def first(self, count: int) -> Lookup:
        return self[:count]

    def dropout(self, rate: float) -> Tensor:
        return dropout(self.to_dense(), rate)

    def to(self, device: torch.device) -> Lookup | Tensor:
        return self if device == self.table.device else self.to_dense().to(device)


def embedded(ids: Tensor, table: Tensor) -> Tensor:
    """`F.embedding`, whose own gradient on a GPU may be summed in any order."""
    if table.is_cpu:
        return F.embedding(ids, table)
    return Lookup(table, Endpoints(ids.flatten(), len(table))).to_dense().unflatten(0, ids.shape)
