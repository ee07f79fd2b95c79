"""The base class of every variant."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, ClassVar, Literal, TypeAlias

import torch
from torch import Tensor, nn

from ...kernels import SparseRows, Structure, constant, prepared
from ..nn.arguments import check_choice
from ..nn.linear import Features, Projection
from .functions import RelationLinear
from .fused import Edges, Fields, can_fuse, fused_propagate
from .graphs import Bipartite, Block, Graph, structure_of
from .reference import dgl_propagate
from .reordering import summed_first
from .shared import origin_of

Backend: TypeAlias = Literal["fused", "dgl"]
ReceptiveField: TypeAlias = Literal["neighbours", "graph", "batch"]
NodeInput: TypeAlias = Features | tuple[Features, Features]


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
    receptive_field: ReceptiveField | None = None
    """Which nodes a node's output may depend on.

    "neighbours" promises the node and its in-neighbours alone, so nodes that a loss does not need are
    skipped. "graph" promises the node's own graph, and "batch" promises nothing. Neither of these two can
    train on sampled neighbours. A layer that states nothing may be sampled, and gets no other shortcut.
    """
    exempt: Mapping[str, str] = MappingProxyType({})
    """The checks of `gnngrid check` that the layer cannot pass by design, each with the reason."""

    revision: ClassVar[int] = 1
    """A built-in variant raises it when its maths changes, which supersedes its stored runs."""

    backend: Backend = "fused"

    def __init_subclass__(cls, **settings: Any) -> None:
        """Drop the promises that a subclass does not repeat, since its own code may break them."""
        super().__init_subclass__(**settings)
        own = vars(cls)
        if own.get("takes_blocks") is True:
            cls.receptive_field = "neighbours"
        if "receptive_field" not in own:
            cls.receptive_field = "batch" if cls.receptive_field in ("graph", "batch") else None
        promising = next(each for each in cls.__mro__ if "takes_sparse" in vars(each))
        if cls.forward is not getattr(promising, "forward", cls.forward):
            cls.takes_sparse = False

    @property
    def runs_fused(self) -> bool:
        return not hasattr(self, "reduce") or can_fuse(self.reduce)

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        # torch.compile cannot trace the kernels, and compiles what lies around the layer.
        if torch.compiler.is_compiling():
            return torch.compiler.disable(super().__call__)(*inputs, **named)
        return super().__call__(*inputs, **named)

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
        may_reorder = self.backend == "fused" and (linear is not None or origin_of(src.get("h")) is not None)
        if may_reorder and (result := summed_first(self, structure_of(graph), src, edge, linear)) is not None:
            return result
        if linear is not None:
            src = {**src, "h": linear(src["h"])}
        is_fused = self.backend == "fused" and can_fuse(self.reduce)
        if not isinstance(h := src.get("h"), Tensor | None):
            takes_rows = (
                is_fused
                and type(self.message) is RelationLinear
                and getattr(self.reduce, "name", "") in ("sum", "mean")
            )
            src = src if takes_rows and isinstance(h, SparseRows) else {**src, "h": h.to_dense()}
        edges = edges_with_fields(graph, src, dst or {}, edge)
        if is_fused:
            return fused_propagate(edges, self.message, self.reduce)
        return dgl_propagate(edges, self.message, self.reduce)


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
    return _one_relation(structure_of(graph))


@prepared
def _one_relation(structure: Structure) -> Tensor:
    return constant(torch.zeros_like(structure.src.ids))


def needs_dgl_kernels(model: nn.Module) -> bool:
    """Whether some part of the model runs in DGL itself even on the fused back end."""
    return any(
        type(part).__module__.startswith("dgl.") or (isinstance(part, MessagePassing) and not part.runs_fused)
        for part in model.modules()
    )


def set_backend(model: nn.Module, backend: Backend) -> None:
    """Choose how all the layers in `model` run. The result is the same on either back end."""
    check_choice("backend", backend, Backend)
    for module in model.modules():
        if isinstance(module, MessagePassing):
            module.backend = backend
