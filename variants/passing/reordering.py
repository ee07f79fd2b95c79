"""Summing over edges before a linear map and not after it, where that gives the same for less."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ...kernels import Endpoints, Lookup, SparseRows, Structure, is_constant
from ..nn.linear import Projection
from .fused import Fields, commutes_with_linear_maps
from .shared import origin_of

# Of an element in a sum over edges, in multiplications of a dense product.
SUM_COST = 8


def summed_first(
    layer: Any, structure: Structure, src: Fields, edge: Fields, linear: Projection | None
) -> Tensor | None:
    """What `layer.propagate` is to return, or None if the plain order is as good."""
    h = src["h"]
    is_plain = linear is None or (isinstance(linear, Projection) and linear.is_plain and linear.bias is None)
    if isinstance(h, SparseRows) or len(src) > 1 or not is_plain:
        return None
    if not commutes_with_linear_maps(layer.message, layer.reduce, edge):
        return None
    width, sums = h.shape[1] if linear is None else linear.weight.shape[1], SUM_COST * structure.num_edges
    plain_cost = width * (sums + (0 if linear is None else structure.src.size * h.shape[1]))

    def cost_from(rows: Any) -> float:
        # An input without a gradient needs no sum in the backward pass.
        has_no_backward = torch.is_grad_enabled() and not getattr(rows, "requires_grad", False)
        summing = 0 if _are_constant(rows, edge) else sums / (1 + has_no_backward)
        return rows.shape[1] * (structure.dst.size * width + summing)

    if (origin := origin_of(h)) is not None and cost_from(origin[0]) < plain_cost:
        # h is the encoder's linear map of narrow features.
        features, embedding = origin
        matrix = torch.cat([embedding.weight, embedding.bias[None]])
        return _sums(layer, structure, features, edge, True) @ (matrix if linear is None else linear(matrix))
    if linear is not None and (_are_constant(h, edge) or cost_from(h) < plain_cost):
        return linear(_sums(layer, structure, h, edge, False))
    return None


def _are_constant(h: Any, edge: Fields) -> bool:
    return all(map(is_constant, [h, *edge.values()]))


def _sums(layer: Any, structure: Structure, h: Any, edge: Fields, with_ones: bool) -> Tensor:
    """A task's features give the same sums in every epoch. A column of ones stands for a bias."""
    if isinstance(h, Lookup):
        # The sum reads the table itself.
        structure, h = (
            Structure(Endpoints(h.rows.ids[structure.src.ids], h.rows.size), structure.dst),
            h.table,
        )
        return layer.propagate(structure, {"h": h}, edge=edge)

    def compute() -> Tensor:
        return layer.propagate(structure, {"h": F.pad(h, (0, 1), value=1) if with_ones else h}, edge=edge)

    if not _are_constant(h, edge):
        return compute()
    fields = *edge, *map(id, [h, *edge.values()])
    key = _sums, with_ones, layer.reduce.name, *map(str, vars(layer.message).values()), *fields
    if key not in structure.memo:
        with torch.inference_mode(False):
            structure.memo[key] = compute(), h, edge
    return structure.memo[key][0]
