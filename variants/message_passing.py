"""The base class of every variant."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, ClassVar, Literal, TypeAlias

import torch
from torch import Tensor, nn

from ..kernels import Ends, Lookup, SparseRows, Structure, is_constant
from .fused import Edges, Fields, can_fuse, commutes_with_linear_maps, fused_propagate
from .graphs import Bipartite, Block, Graph, structure_of
from .parts import Features, Projection, check_choice
from .reference import dgl_propagate

Backend: TypeAlias = Literal["fused", "dgl"]
NodeInput: TypeAlias = Features | tuple[Features, Features]
# Of an element in a sum over edges, in multiplications of a dense product.
SUM_COST = 8


class MessagePassing(nn.Module):
    """A layer that is defined by a DGL message function and a DGL reduce function.

    A subclass is built as `Layer(in_feats, out_feats, ...)`, sets `message` and `reduce`, and calls
    `propagate` in `forward(graph, h, ...)`. A reduce function of its own returns its result as "h".
    """

    message: Any
    reduce: Any

    uses: ClassVar[tuple[str, ...]] = ()
    """Further inputs that `forward` takes by keyword where a task has them."""
    needs: ClassVar[tuple[str, ...]] = ()
    """Further inputs without which the layer cannot run."""
    hands_on: ClassVar[tuple[str, ...]] = ()
    """Inputs that `forward` updates for the next layer, by returning `(h, {name: value})`."""
    tied: ClassVar[bool] = False
    """Whether the stack repeats one layer, with shared weights."""
    whole_stack: ClassVar[bool] = False
    """Whether one instance holds all the layers. It is then also built with `layers`."""
    takes_sparse: bool = False
    """Whether `h` only ever goes into a `Projection`, and so may be sparse."""
    takes_blocks: bool = True
    """Whether a node's output depends on its in-neighbours alone, so that they can be sampled.

    A class that sets it to True itself is also spared the nodes that a loss does not depend on."""
    exempt: Mapping[str, str] = MappingProxyType({})
    """The checks of `gnngrid check` that the layer cannot pass by design, each with the reason."""

    backend: Backend = "fused"

    def propagate(
        self,
        graph: Graph,
        src: Fields | None = None,
        dst: Fields | None = None,
        edge: Fields | None = None,
        linear: Projection | None = None,
    ) -> Tensor:
        """Send `message` along every edge and `reduce` at every destination node; zeros where none arrive.

        `linear` is a map of src["h"]. Where that gives the same for less, it is applied to the result.
        """
        src, edge = src or {}, edge or {}
        if linear is not None:
            if (
                self.backend == "fused"
                and (sums := self._before_linear(graph, src, edge, linear)) is not None
            ):
                return linear(sums)
            src = {**src, "h": linear(src["h"])}
        edges = edges_with_fields(graph, src, dst or {}, edge)
        if self.backend == "fused" and can_fuse(self.reduce):
            return fused_propagate(edges, self.message, self.reduce)
        return dgl_propagate(edges, self.message, self.reduce)

    def _before_linear(self, graph: Graph, src: Fields, edge: Fields, linear: Projection) -> Tensor | None:
        h: Any = src["h"]
        structure = structure_of(graph)
        is_plain = (
            not isinstance(h, SparseRows)
            and len(src) == 1
            and type(linear) is Projection
            and linear.bias is None
        )
        if not (is_plain and commutes_with_linear_maps(self.message, self.reduce, edge)):
            return None
        if all(map(is_constant, [h, *edge.values()])):
            # A task's features give the same sums in every epoch.
            key = (
                MessagePassing,
                self.reduce.name,
                *map(str, vars(self.message).values()),
                *edge,
                *map(id, [h, *edge.values()]),
            )
            if key not in structure.memo:
                with torch.inference_mode(False):
                    structure.memo[key] = self.propagate(graph, src, edge=edge), h, edge
            return structure.memo[key][0]
        (inputs, outputs), sums = linear.weight.shape, SUM_COST * structure.num_edges
        # An input without a gradient needs no sum in the backward pass.
        has_no_backward = torch.is_grad_enabled() and not getattr(h, "requires_grad", False)
        cost_after = inputs * (structure.dst.size * outputs + sums / (1 + has_no_backward))
        cost_before = outputs * (structure.src.size * inputs + sums)
        if cost_after >= cost_before:
            return None
        if isinstance(h, Lookup):
            # The sum reads the table itself.
            structure, h = Structure(Ends(h.rows.ids[structure.src.ids], h.rows.size), structure.dst), h.table
        return self.propagate(structure, {"h": h}, edge=edge)


def edges_with_fields(graph: Graph, src: Fields, dst: Fields, edge: Fields) -> Edges:
    structure = structure_of(graph)
    places = (
        (src, structure.src.size, "source nodes"),
        (dst, structure.dst.size, "destination nodes"),
        (edge, structure.num_edges, "edges"),
    )
    for fields, rows, what in places:
        for name, values in fields.items():
            if values.shape[0] != rows:
                raise ValueError(f"the graph has {rows} {what}, but {name!r} has {values.shape[0]} rows")
    return Edges(structure, src, dst, edge)


def split_input(graph: Graph, h: NodeInput) -> tuple[Any, Any]:
    """The source nodes' and the destination nodes' rows of `h`. In a block, destinations come first."""
    if isinstance(h, tuple):
        return h
    structure = structure_of(graph)
    if structure.src.size == structure.dst.size:
        return h, h
    if isinstance(h, Tensor):
        return h, h[: structure.dst.size]
    return h, h.first(structure.dst.size)


def whole_graph(graph: Graph, layer: nn.Module) -> Structure:
    """The structure, for a layer that looks beyond a node's in-neighbours."""
    structure = structure_of(graph)
    if isinstance(structure, Block | Bipartite):
        raise ValueError(f"{type(layer).__name__} needs a whole graph, and cannot run on a block")
    return structure


def check_edge_feat(edge_feat: Tensor | None, edge_feats: int) -> None:
    """A layer neither ignores edge features nor goes without those that it was built for."""
    given = 0 if edge_feat is None else edge_feat.shape[-1]
    if given != edge_feats:
        raise ValueError(
            f"the layer was built with edge_feats={edge_feats}, but edge_feat has {given} columns"
        )


def edge_types(graph: Graph, edge_type: Tensor | None, num_relations: int) -> Tensor:
    """A graph of one relation need not spell its types out."""
    if edge_type is not None:
        return edge_type
    if num_relations > 1:
        raise ValueError(f"the layer was built with num_relations={num_relations}: give edge_type")
    return torch.zeros_like(structure_of(graph).src.ids)


def set_backend(model: nn.Module, backend: Backend) -> None:
    """Choose how all the layers in `model` run. The result is the same on either back end."""
    check_choice("backend", backend, Backend)
    for module in model.modules():
        if isinstance(module, MessagePassing):
            module.backend = backend
