"""Summing over edges before a linear map instead of after it, where that gives the same for less work."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...kernels import Endpoints, Lookup, SparseRows, Structure, is_constant
from ...kernels import linear as dense_linear
from ...kernels.torch_internals import has_hooks
from ..nn.linear import Features, Projection
from .dgl_internals import BinaryMessageFunction, CopyMessageFunction
from .fused import Fields, commutes_with_linear_maps

# One element of a sum over edges costs about this many multiplications of a dense product.
SUM_COST = 8


@dataclass(frozen=True)
class Embedded:
    """`embedding(features)`, not yet computed. If the features are narrow, it is cheaper to sum those."""

    features: Tensor
    embedding: Projection

    @property
    def shape(self) -> torch.Size:
        return torch.Size((len(self), self.embedding.weight.shape[1]))

    def __len__(self) -> int:
        return len(self.features)

    @cached_property
    def _dense(self) -> Tensor:
        return self.embedding(self.features)

    def to_dense(self) -> Tensor:
        return self._dense

    def first(self, count: int) -> Tensor:
        return self._dense[:count]


def embed_for(layer: nn.Module, embedding: Projection, features: Features) -> Tensor | Embedded:
    """The embedded features as the input of a first layer. They are lazy only if that has asked for it."""
    # A subclass does not inherit the request, since it may do anything with its input.
    if vars(type(layer)).get("takes_embedded") and not has_hooks(layer):
        is_affine = isinstance(features, Tensor) and embedding.is_plain and embedding.bias is not None
        if is_affine and isinstance(layer.message, CopyMessageFunction | BinaryMessageFunction):
            return Embedded(features, embedding)  # pyright: ignore[reportArgumentType]
    return embedding(features)


def summed_first(
    layer: Any, message: Any, structure: Structure, src: Fields, edge: Fields, linear: Projection | None
) -> Tensor | None:
    """The result of `layer.propagate` with the sum taken first, or None if the usual order is as good."""
    h = src["h"]
    is_plain = linear is None or (isinstance(linear, Projection) and linear.is_plain and linear.bias is None)
    if isinstance(h, SparseRows) or len(src) > 1 or not is_plain:
        return None
    if not commutes_with_linear_maps(message, layer.reduce, edge):
        return None
    in_feats = h.shape[1]
    out_feats = in_feats if linear is None else linear.weight.shape[1]
    cost_of_column = SUM_COST * structure.num_edges
    usual_cost = out_feats * cost_of_column
    if linear is not None:
        usual_cost += structure.src.size * in_feats * out_feats

    def cost_from(rows: Any) -> float:
        summing = cost_of_column
        if _are_constant(rows, edge):
            summing = 0
        elif torch.is_grad_enabled() and not getattr(rows, "requires_grad", False):
            # An input without a gradient needs no sum in the backward pass.
            summing /= 2
        return rows.shape[1] * (structure.dst.size * out_feats + summing)

    if isinstance(h, Embedded):
        if cost_from(h.features) < usual_cost:
            matrix = torch.cat([h.embedding.weight, h.embedding.bias[None]])  # pyright: ignore[reportOptionalSubscript]
            sums = _sums(layer, message, structure, h.features, edge, with_ones=True)
            return dense_linear(sums, matrix if linear is None else linear(matrix))
        h = h.to_dense()
    if linear is not None and (_are_constant(h, edge) or cost_from(h) < usual_cost):
        return linear(_sums(layer, message, structure, h, edge, with_ones=False))
    return None


def _are_constant(h: Any, edge: Fields) -> bool:
    return all(map(is_constant, [h, *edge.values()]))


def _sums(layer: Any, message: Any, structure: Structure, h: Any, edge: Fields, with_ones: bool) -> Tensor:
    """The layer's sums of `h` itself. A further column of ones carries the embedding's bias."""
    if isinstance(h, Lookup):
        # The sum reads the table itself, so its rows are never copied.
        table_rows = Endpoints(h.rows.ids[structure.src.ids], h.rows.size)
        return layer.propagate(
            Structure(table_rows, structure.dst), {"h": h.table}, edge=edge, message=message
        )

    def compute() -> Tensor:
        return layer.propagate(
            structure, {"h": F.pad(h, (0, 1), value=1) if with_ones else h}, edge=edge, message=message
        )

    if not _are_constant(h, edge):
        return compute()
    # A task's features give the same sums in every epoch, so these are kept with the graph.
    fields = *edge, *map(id, [h, *edge.values()])
    key = _sums, with_ones, layer.reduce.name, *map(str, vars(message).values()), *fields
    if key not in structure.memo:
        with torch.inference_mode(False):
            structure.memo[key] = compute(), h, edge
    return structure.memo[key][0]
