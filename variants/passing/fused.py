"""The fused back end: DGL's message and reduce functions, run on the kernels."""

import operator
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ... import kernels
from ...kernels import Factors, Lookup, Structure
from ..nn.dropout import Dropout
from .dgl_internals import BinaryMessageFunction, CopyMessageFunction, SimpleReduceFunction, TargetCode
from .functions import (
    AdditiveAttention,
    Attention,
    DotAttention,
    DynamicAttention,
    RelationLinear,
    ReluOfSum,
    SoftmaxSum,
    Statistics,
    with_prior,
)

type Fields = Mapping[str, Any]
"""Tensors with a row for each node or edge. An edge's may be a `Lookup` or `Factors`."""
type Operand = tuple[int, str]

OPERATIONS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "dot": lambda left, right: (left * right).sum(dim=-1, keepdim=True) if left.dim() > 1 else left * right,
}


class _Gathered(Mapping[str, Tensor]):
    """Node fields as edges see them. A field is gathered only when a message reads it."""

    def __init__(self, fields: Fields, gather: Callable[[Tensor], Tensor]) -> None:
        self.fields, self.gather = fields, gather

    def __getitem__(self, name: str) -> Tensor:
        return self.gather(self.fields[name])

    def __contains__(self, name: object) -> bool:
        return name in self.fields

    def __iter__(self) -> Iterator[str]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)


def _spelled_out(values: Tensor | Lookup | Factors) -> Tensor:
    return values if isinstance(values, Tensor) else values.to_dense()


class Edges:
    """All of a graph's edges with their fields, in the shape of DGL's `EdgeBatch`."""

    def __init__(self, structure: Structure, src: Fields, dst: Fields, edge: Fields) -> None:
        self.structure = structure
        self.src = _Gathered(src, partial(kernels.gather_src, structure))
        self.dst = _Gathered(dst, partial(kernels.gather_dst, structure))
        self.data = _Gathered(edge, _spelled_out)

    def edges(self) -> tuple[Tensor, Tensor, Tensor]:
        ids = torch.arange(len(self), device=self.structure.device)
        return self.structure.src.ids, self.structure.dst.ids, ids

    def batch_size(self) -> int:
        return self.structure.num_edges

    def __len__(self) -> int:
        return self.structure.num_edges


def can_fuse(reduce: Any) -> bool:
    return type(reduce) in (SimpleReduceFunction, SoftmaxSum, Statistics)


def sums_sparse_rows(message: Any, reduce: Any) -> bool:
    """Whether the kernel for these functions takes sparse source features as they are."""
    return type(message) is RelationLinear and getattr(reduce, "name", "") in ("sum", "mean")


def fused_propagate(edges: Edges, message: Any, reduce: Any) -> Tensor:
    # Named functions are matched by exact type, as a subclass may compute something else.
    if type(reduce) is SoftmaxSum:
        return _softmax_sum(edges, message, reduce)
    if type(reduce) is Statistics:
        return kernels.neighbour_statistics(*_as_copies(edges, message, "m"), reduce.epsilon)
    if reduce.name in ("max", "min"):
        return _extreme(edges, message, reduce)
    if reduce.name == "mean" and _is_copy_of_source(message):
        values = edges.src.fields[message.in_field]
        return kernels.weighted_sum(
            edges.structure, values, kernels.mean_weights(edges.structure, values.dtype)
        )
    sums = _sum_without_messages(edges, message)
    if sums is None:
        sums = kernels.segment_sum(edges.structure, compute_messages(edges, message)[reduce.msg_field])
    return kernels.divide_by_degree(edges.structure, sums) if reduce.name == "mean" else sums


def _is_copy_of_source(message: Any) -> bool:
    return isinstance(message, CopyMessageFunction) and message.target == TargetCode.SRC


def commutes_with_linear_maps(message: Any, reduce: Any, edge: Fields) -> bool:
    """Whether the result is a sum of the sources' rows, each times a number."""
    if type(reduce) is not SimpleReduceFunction or reduce.name not in ("sum", "mean"):
        return False
    if names := _source_times_edge(message):
        return edge[names[1]].shape[1:].numel() == 1
    return _is_copy_of_source(message)


def _source_times_edge(message: Any) -> tuple[str, str] | None:
    """The source's field and the edge's, if the message is their product."""
    if not isinstance(message, BinaryMessageFunction) or message.binary_op != "mul":
        return None
    names = dict(_operands(message))
    is_such = names.keys() == {TargetCode.SRC, TargetCode.EDGE}
    return (names[TargetCode.SRC], names[TargetCode.EDGE]) if is_such else None


def compute_messages(edges: Edges, message: Any) -> Fields:
    """Every edge's message, spelled out."""
    places = {TargetCode.SRC: edges.src, TargetCode.DST: edges.dst, TargetCode.EDGE: edges.data}
    if isinstance(message, CopyMessageFunction):
        return {message.out_field: places[message.target][message.in_field]}
    if isinstance(message, BinaryMessageFunction):
        left, right = (places[place][name] for place, name in _operands(message))
        return {message.out_field: OPERATIONS[message.binary_op](*_aligned(left, right))}
    return message(edges)


def _operands(message: BinaryMessageFunction) -> tuple[Operand, Operand]:
    return (message.lhs, message.lhs_field), (message.rhs, message.rhs_field)


def _aligned(left: Tensor, right: Tensor) -> tuple[Tensor, ...]:
    """DGL broadcasts the axes after the first from the right."""
    rank = max(left.dim(), right.dim())
    return tuple(x.view(len(x), *[1] * (rank - x.dim()), *x.shape[1:]) for x in (left, right))


def _sum_without_messages(edges: Edges, message: Any) -> Tensor | None:
    """The sum of the messages from a kernel that need not spell them out, if there is one."""
    structure, src, data = edges.structure, edges.src.fields, edges.data
    if type(message) is ReluOfSum:
        e = data.fields["e"] if isinstance(data.fields["e"], Factors) else data["e"]
        return kernels.relu_sum(structure, src["h"], e, data.get("weight"))
    if type(message) is RelationLinear:
        typed = kernels.typed_edges(structure, data["type"])
        return kernels.relation_sum(typed, src["h"], message.maps(), data.get("weight"))
    if isinstance(message, CopyMessageFunction):
        return _sum_operand(edges, (message.target, message.in_field))
    if not isinstance(message, BinaryMessageFunction):
        return None
    if message.binary_op in ("add", "sub"):
        left, right = (_sum_operand(edges, operand) for operand in _operands(message))
        return OPERATIONS[message.binary_op](*_aligned(left, right))
    if names := _source_times_edge(message):
        values, factors = src[names[0]], data.fields[names[1]]
        if values.shape[1:] == factors.shape[1:] and values.shape[1:].numel() > 1:
            if not isinstance(factors, Lookup):
                factors = Lookup(_spelled_out(factors), structure.edges_as_nodes())
            return kernels.product_sum(Lookup(values, structure.src), factors, structure.dst)
        if isinstance(factors, Tensor) and factors.dim() == 1:
            return kernels.weighted_sum(structure, values, factors)
        values, weight = _aligned(values, _spelled_out(factors))
        heads = weight.shape[1:].numel()
        if heads == 1:
            return kernels.weighted_sum(structure, values, weight.flatten())
        if weight.shape[1] == heads and values.dim() > 2:
            values = values.expand(-1, heads, *values.shape[2:])
            return kernels.weighted_sum(structure, values, weight.flatten(1))
    return None


def _sum_operand(edges: Edges, operand: Operand) -> Tensor:
    place, name = operand
    if place == TargetCode.SRC:
        return kernels.weighted_sum(edges.structure, edges.src.fields[name])
    if place == TargetCode.EDGE:
        if isinstance(values := edges.data.fields[name], Lookup):
            return kernels.weighted_sum(Structure(values.rows, edges.structure.dst), values.table)
        return kernels.segment_sum(edges.structure, _spelled_out(values))
    return operator.mul(*_aligned(edges.dst.fields[name], edges.structure.dst.degrees()))


def _as_copies(edges: Edges, message: Any, field: str) -> tuple[Structure, Tensor]:
    """A graph and its sources' rows, whose copies along its edges are the messages."""
    if _is_copy_of_source(message):
        return edges.structure, edges.src.fields[message.in_field]
    return edges.structure.edges_to_dst(), compute_messages(edges, message)[field]


def _extreme(edges: Edges, message: Any, reduce: Any) -> Tensor:
    structure, values = _as_copies(edges, message, reduce.msg_field)
    if reduce.name == "max":
        return kernels.neighbour_max(structure, values)
    return -kernels.neighbour_max(structure, -values)


def _softmax_sum(edges: Edges, message: Any, reduce: SoftmaxSum) -> Tensor:
    structure = edges.structure
    if type(message).__call__ is not Attention.__call__:
        messages = compute_messages(edges, message)
        weights = reduce.dropout(kernels.edge_softmax(structure, messages["score"]))
        return kernels.segment_sum(structure, messages["m"], weights)
    if not edges.data and type(message) in (AdditiveAttention, DotAttention, DynamicAttention):
        edges = Edges(structure := structure.by_destination(), edges.src.fields, edges.dst.fields, {})
    values, scores, dropout = edges.src.fields["h"], _score_terms(edges, message), reduce.dropout
    if "e" not in edges.data and type(dropout) is Dropout:
        return kernels.softmax_sum(structure, values, scores, dropout.rate * dropout.training)
    weights = dropout(kernels.additive_softmax(structure, *scores))
    sums = kernels.weighted_sum(structure, values, weights)
    return sums + kernels.segment_sum(structure, edges.data["e"], weights) if "e" in edges.data else sums


def attention_scores(edges: Edges, message: Any) -> Tensor:
    """Each edge's scores before the softmax."""
    if type(message).__call__ is Attention.__call__:
        return with_prior(message.score(edges), edges)
    return message(edges)["score"]


def _score_terms(edges: Edges, message: Any) -> tuple[Any, ...]:
    """The arguments of `additive_softmax`."""
    structure, src, dst = edges.structure, edges.src.fields, edges.dst.fields
    if type(message) is AdditiveAttention and "prior" not in edges.data:
        terms = src["score"], dst["score"], edges.data.get("score")
        if len({each.shape[1:] for each in terms if each is not None}) == 1 and not any(
            isinstance(each, Tensor) for each in (message.negative_slope, message.temperature)
        ):
            return *terms, message.negative_slope, message.temperature
    if type(message) is DotAttention and "gate" not in edges.data:
        _, heads, width = src["key"].shape
        scores = message.scaled(kernels.edge_dot(structure, src["key"], dst["query"], heads), width, edges)
    elif type(message) is DynamicAttention and "e" not in edges.data:
        scores = kernels.leaky_dot(structure, src["h"], dst["h"], message.vectors, message.negative_slope)
    else:
        scores = message.score(edges)
    return None, None, with_prior(scores, edges), 1.0, 1.0
