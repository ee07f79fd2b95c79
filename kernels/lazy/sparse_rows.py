"""Node features that are mostly zero."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

import torch
from torch import Tensor

from ..ops.epilogue import dropout
from ..ops.weighted_sum import weighted_sum
from ..ranges import concatenated_ranges
from ..sending import sent
from ..structure import Structure, prepared


@dataclass(frozen=True)
class SparseRows:
    """A matrix kept as a graph from columns to rows, so that a product with it is a weighted sum."""

    entries: Structure
    values: Tensor

    @staticmethod
    def from_dense(matrix: Tensor) -> SparseRows:
        rows, columns = matrix.nonzero(as_tuple=True)
        return SparseRows(Structure.from_edges(columns, rows, *matrix.shape[::-1]), matrix[rows, columns])

    @staticmethod
    def one_hot(categories: Tensor, vocabulary: Sequence[int]) -> SparseRows:
        """The one-hot codes, side by side, of columns that have `vocabulary[k]` categories each."""
        columns = (categories + _first_columns(tuple(vocabulary), categories.device)).flatten()
        rows = (
            torch.arange(len(categories), device=categories.device)[:, None].expand_as(categories).flatten()
        )
        entries = Structure.from_edges(columns, rows, sum(vocabulary), len(categories))
        return SparseRows(entries, torch.ones(len(columns), device=categories.device))

    @staticmethod
    def dense_one_hot(categories: Tensor, vocabulary: Sequence[int]) -> Tensor:
        columns = categories + _first_columns(tuple(vocabulary), categories.device)
        return torch.zeros(len(categories), sum(vocabulary), device=categories.device).scatter_(
            1, columns, 1.0
        )

    @property
    def shape(self) -> torch.Size:
        return torch.Size((len(self), self.entries.src.size))

    def __len__(self) -> int:
        return self.entries.dst.size

    def __getitem__(self, rows: Tensor) -> SparseRows:
        """Some of the rows. Entries are stored row by row."""
        ends = self.entries.dst
        entries, new_rows = concatenated_ranges(ends.offsets()[rows], ends.degrees()[rows])
        structure = Structure.from_edges(
            self.entries.src.ids[entries], new_rows, self.entries.src.size, len(rows)
        )
        return SparseRows(structure, self.values[entries])

    def first(self, count: int) -> SparseRows:
        entries = _first_rows(self.entries, count)
        return SparseRows(entries, self.values[: entries.num_edges])

    def __matmul__(self, matrix: Tensor) -> Tensor:
        return weighted_sum(self.entries, matrix, self.values)

    def dropout(self, rate: float) -> SparseRows:
        """The same as dropout on the dense matrix, since a dropped zero stays zero."""
        return SparseRows(self.entries, dropout(self.values, rate))

    def to_dense(self) -> Tensor:
        matrix = self.values.new_zeros(len(self), self.entries.src.size)
        return matrix.index_put_((self.entries.dst.ids, self.entries.src.ids), self.values)

    def to(self, device: torch.device) -> SparseRows:
        return SparseRows(self.entries.to(device), sent(self.values, device))


@cache
def _first_columns(vocabulary: tuple[int, ...], device: torch.device) -> Tensor:
    with torch.inference_mode(False):
        return torch.tensor([0, *accumulate(vocabulary[:-1])], device=device)


@prepared
def _first_rows(entries: Structure, count: int) -> Structure:
    stop = entries.dst.offsets()[count]
    return Structure.from_edges(entries.src.ids[:stop], entries.dst.ids[:stop], entries.src.size, count)
