"""The base class of every variant."""

from collections.abc import Mapping
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any, ClassVar, Literal, Self

from torch import Tensor, nn

from ...kernels import SparseRows, Structure, constant, prepared
from ..nn.linear import Features, Projection
from .backends import OnBackend
from .fused import Edges, Fields, can_fuse, fused_propagate, sums_sparse_rows
from .graphs import Bipartite, Block, Graph, structure_of
from .reference import dgl_propagate
from .reordering import Embedded, summed_first

type ReceptiveField = Literal["neighbours", "graph", "batch"]
type NodeInput = Features | Embedded | tuple[Features, Features]

_is_resetting = ContextVar("is_resetting", default=False)


class MessagePassing(OnBackend):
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
    hands_on: tuple[str, ...] = ()
    """Inputs that `forward` updates for the next layer, by returning `(h, {name: value})`."""
    tied: ClassVar[bool] = False
    """Whether the stack repeats one layer, with shared weights."""
    whole_stack: ClassVar[bool] = False
    """Whether one instance holds all the layers. It is then also built with `layers`."""
    takes_sparse: bool = False
    """Whether `h` only ever goes into a `Projection`, and so may be sparse."""
    takes_embedded: ClassVar[bool] = False
    """Whether `h` may be a lazy `Embedded`, since its sources' rows only ever go into `propagate`."""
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

    edge_log: list[Edges] | None = None
    """While this is a list, `propagate` adds the edges that it sends along, with their fields."""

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

    def __new__(cls, *arguments: Any, **named: Any) -> Self:
        layer = super().__new__(cls)
        vars(layer)["_built_with"] = arguments, named
        return layer

    def reset_parameters(self) -> None:
        """Draw all weights as a new layer would, in place, so that an optimiser keeps hold of them."""
        # A subclass's constructor may call this, as DGL's layers do.
        if _is_resetting.get():
            return
        arguments, named = vars(self)["_built_with"]
        token = _is_resetting.set(True)
        try:
            fresh = type(self)(*arguments, **named)
        finally:
            _is_resetting.reset(token)
        self.load_state_dict(fresh.state_dict(), strict=False)
        # The new layer shares the modules that were given to it.
        for given in (each for each in (*arguments, *named.values()) if isinstance(each, nn.Module)):
            given.apply(lambda part: getattr(part, "reset_parameters", lambda: None)())

    @property
    def runs_fused(self) -> bool:
        return not hasattr(self, "reduce") or can_fuse(self.reduce)

    def propagate(
        self,
        graph: Graph,
        src: Fields | None = None,
        dst: Fields | None = None,
        edge: Fields | None = None,
        linear: Projection | None = None,
        message: Any = None,
    ) -> Tensor:
        """Send `message` along every edge and `reduce` at every destination node; zeros where none arrive.

        `linear` is a linear map of src["h"]. It is applied after the sum where that gives the same for less.
        `message` takes the place of the layer's own in this call.
        """
        message = self.message if message is None else message
        src = src or {}
        edge = edge or {}
        h = src.get("h")
        is_fused = self.backend == "fused" and can_fuse(self.reduce)
        if is_fused and (linear is not None or isinstance(h, Embedded)):
            result = summed_first(self, message, structure_of(graph), src, edge, linear)
            if result is not None:
                return result
        if linear is not None:
            src = {**src, "h": linear(h.to_dense() if isinstance(h, Embedded) else h)}
        elif h is not None and not isinstance(h, Tensor):
            stays_sparse = is_fused and isinstance(h, SparseRows) and sums_sparse_rows(message, self.reduce)
            if not stays_sparse:
                src = {**src, "h": h.to_dense()}
        edges = edges_with_fields(graph, src, dst or {}, edge)
        if self.edge_log is not None:
            self.edge_log.append(edges)
        if is_fused:
            return fused_propagate(edges, message, self.reduce)
        return dgl_propagate(edges, message, self.reduce)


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
    if isinstance(h, Embedded):
        return h, split_input(graph, h.to_dense())[1]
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
    """A layer must neither ignore edge features nor go without those that it was built for."""
    given = 0 if edge_feat is None else edge_feat.shape[-1]
    if given != edge_feats:
        raise ValueError(
            f"the layer was built with edge_feats={edge_feats}, but edge_feat has {given} columns"
        )


def edge_types(graph: Graph, edge_type: Tensor | None, num_relations: int) -> Tensor:
    """Each edge's type. A graph with a single relation need not give any."""
    if edge_type is not None:
        return edge_type
    if num_relations > 1:
        raise ValueError(f"the layer was built with num_relations={num_relations}: give edge_type")
    return _one_type(structure := structure_of(graph), structure.num_edges)


def node_types(graph: Graph, node_type: Tensor | None, num_node_types: int) -> Tensor:
    """Each source node's type. A graph with a single type need not give any."""
    if node_type is not None:
        return node_type
    if num_node_types > 1:
        raise ValueError(f"the layer was built with num_node_types={num_node_types}: give node_type")
    return _one_type(structure := structure_of(graph), structure.src.size)


@prepared
def _one_type(structure: Structure, rows: int) -> Tensor:
    return constant(structure.src.ids.new_zeros(rows))


def needs_dgl_kernels(model: nn.Module) -> bool:
    """Whether some part of the model runs in DGL itself even on the fused back end."""
    return any(
        type(part).__module__.startswith("dgl.") or (isinstance(part, MessagePassing) and not part.runs_fused)
        for part in model.modules()
    )
