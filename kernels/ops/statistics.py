"""PNA's four aggregators."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..cpu import statistics
from ..structure import Structure, require_rows, walk
from .first_order import Operation
from .segments import mean_weights, neighbour_max
from .weighted_sum import weighted_sum


def neighbour_statistics(structure: Structure, x: Tensor, epsilon: float) -> Tensor:
    """[mean, max, min, √(variance + ε)] of x[j] over the edges j → i, side by side, or else zeros."""
    return _Statistics(structure, epsilon)(x)


@dataclass
class _Statistics(Operation):
    structure: Structure
    epsilon: float

    def plain(self, *inputs: Any) -> Tensor:
        (x,), structure = inputs, self.structure
        mean, squares = (
            weighted_sum(structure, each, mean_weights(structure, x.dtype)) for each in (x, x * x)
        )
        spread = ((squares - mean * mean).relu() + self.epsilon).sqrt() * (
            structure.dst.degrees()[:, None] > 0
        )
        return torch.cat([mean, neighbour_max(structure, x), -neighbour_max(structure, -x), spread], dim=1)

    def forward(self, *inputs: Any) -> tuple[Tensor, tuple[Tensor, ...]]:
        (x,), nodes = inputs, self.structure.dst.size
        width = x.shape[1]
        require_rows(x, self.structure.src.size, (width,))
        out, winners = x.new_zeros(nodes, 4 * width), x.new_empty(nodes, 2 * width, dtype=torch.int32)
        statistics.forward(*walk(self.structure), x, width, np.float32(self.epsilon), winners, out)
        return out, (winners, out)

    def backward(self, grad: Tensor, *inputs_and_kept: Any) -> tuple[Tensor | None, ...]:
        x, winners, out = inputs_and_kept
        edges, grad_x = walk(self.structure.reverse()), x.new_zeros(x.shape)
        statistics.backward(*edges, self.structure.dst.degrees(), x, x.shape[1], winners, out, grad, grad_x)
        return (grad_x,)
