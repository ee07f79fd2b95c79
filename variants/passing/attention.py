"""What attention layers share: their heads, attention over a whole graph, and reading out the weights."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ...kernels import Structure, edge_softmax, full_attention, plain_torch
from ..nn.dropout import Dropout
from ..nn.linear import Projection
from .fused import Fields, attention_scores
from .graphs import Graph, graph_sizes
from .message_passing import MessagePassing, edges_with_fields, whole_graph


def project_heads(h: Any, linear: Projection, shape: tuple[int, int], dropout: Dropout) -> Any:
    """W h as (nodes, heads, width), also for a pair of inputs. Each head draws its own dropout on h."""
    if isinstance(h, tuple):
        return tuple(project_heads(each, linear, shape, dropout) for each in h)
    if not (dropout.training and dropout.rate):
        return linear(h).unflatten(1, shape)
    if linear.is_plain:
        heads = [dropout(h) @ weight for weight in linear.weight.unflatten(1, shape).unbind(1)]
    else:
        heads = [linear(dropout(h)).unflatten(1, shape)[:, head] for head in range(shape[0])]
    return torch.stack(heads, dim=1)


def join_heads(heads: Tensor, concat: bool) -> Tensor:
    return heads.flatten(1) if concat else heads.mean(dim=1)


def attend_to_all(
    layer: MessagePassing, graph: Graph, graph_ids: Tensor | None, src: Fields, dst: Fields, edge: Fields
) -> Tensor:
    """Like `propagate` with `DotAttention`, but each node attends to all the nodes of its graph."""
    structure = whole_graph(graph, layer)
    bias = edge.get("bias")
    if "gate" in edge:
        # What the gate changes in an edge's score is that edge's bias.
        bias = layer.message.score(edges_with_fields(structure, src, dst, {"gate": edge["gate"] - 1}))
    dropout = layer.reduce.dropout.rate if layer.training else 0.0
    projections = dst["query"], src["key"], src["h"]
    return full_attention(structure, graph_sizes(graph, graph_ids), projections, bias, dropout)


def attention_weights(layer: MessagePassing, run: Callable[[], Any]) -> list[tuple[Structure, Tensor]]:
    """The edges and their weights, (edges, heads), for each time that the layer propagates during `run()`."""
    log = layer.edge_log = []
    try:
        with plain_torch(layer.backend == "dgl"):
            run()
            scores = [(edges.structure, attention_scores(edges, layer.message)) for edges in log]
            return [(structure, edge_softmax(structure, each)) for structure, each in scores]
    finally:
        del layer.edge_log
