"""Linear maps that are chosen by a row's type."""

import math

import torch
from torch import Tensor, nn

from ...kernels import Endpoints, Structure, grouped_linear, prepared, typed_edges, weighted_sum


class Typed:
    """Some of a table's rows, each with a type. A pair of a row and a type that is asked for twice is one."""

    def __init__(self, edges: Structure, types: Tensor, count: int) -> None:
        """Each edge asks for its source's row under its type."""
        typed = typed_edges(edges, types)
        self.to_pairs, self.groups, self.from_pairs = typed.through_pairs(count)
        self.is_in_order = typed.is_in_order()

    @staticmethod
    def nodes(ends: Endpoints, types: Tensor, count: int) -> "Typed":
        return Typed(_each_node(ends), types, count)

    def to_groups(self, x: Tensor) -> Tensor:
        return x if self.is_in_order else weighted_sum(self.to_pairs, x)

    def from_groups(self, x: Tensor) -> Tensor:
        return x if self.is_in_order else weighted_sum(self.from_pairs, x)


@prepared
def _each_node(ends: Endpoints) -> Structure:
    return Structure.gathering(Endpoints.one_each(ends.size, ends.ids.device))


class TypedLinear(nn.Module):
    """x W_t for rows that are grouped by their type t. W_t is block-diagonal, with a block for each head."""

    def __init__(self, in_feats: int, out_feats: int, types: int, heads: int = 1) -> None:
        super().__init__()
        shape = types, heads, in_feats // heads, out_feats // heads
        bound = 1 / math.sqrt(shape[2])
        self.weight = nn.Parameter(torch.empty(shape).uniform_(-bound, bound))

    def forward(self, grouped: Tensor, rows: Typed, scale: Tensor | None = None) -> Tensor:
        """`scale` multiplies each type's and head's block."""
        maps = self.weight if scale is None else self.weight * scale[:, :, None, None]
        if (heads := maps.shape[1]) > 1:
            # One product with the zeros is faster than several narrow ones.
            eye = torch.eye(heads, dtype=maps.dtype, device=maps.device)
            maps = (maps[:, :, :, None] * eye[:, None, :, None]).flatten(3).flatten(1, 2)[:, None]
        return grouped @ maps[0, 0] if len(maps) == 1 else grouped_linear(grouped, maps, rows.groups)
