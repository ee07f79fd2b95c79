"""What a task tells a model once (`Schema`) and gives it at each step (`Batch`)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

import torch
from torch import Tensor

from ...kernels import Structure, sent
from ..nn.linear import Features


@dataclass(frozen=True)
class Input:
    """A further input, which a layer can ask for by name beside the node states."""

    level: Literal["node", "edge", "graph"]
    """What it has a row for. On a sampled block, the nodes are the source nodes."""
    width: int | Literal["edge_feats", "descriptors"] | None
    """Its columns: a number, the `Schema` field that has the number, or None for one value in each row."""
    description: str
    """It completes the sentence "The variant needs ..."."""
    is_derived: bool = False
    """Whether it is worked out from a batch's structure, and is no part of a data set."""

    def shape(self, rows: int, schema: Schema) -> tuple[int, ...]:
        if self.width is None:
            return (rows,)
        return rows, getattr(schema, self.width) if isinstance(self.width, str) else self.width


INPUTS = {
    "edge_feat": Input("edge", "edge_feats", "edge features"),
    "edge_type": Input("edge", None, "edge types"),
    "edge_weight": Input("edge", None, "edge weights"),
    "node_type": Input("node", None, "node types"),
    "pos": Input("node", 3, "coordinates"),
    "fingerprint": Input("graph", 2048, "molecules"),
    "descriptors": Input("graph", "descriptors", "descriptors of molecules"),
    "query_type": Input("graph", None, "the queries of a knowledge graph"),
    "graph_ids": Input("node", None, "each node's graph", is_derived=True),
    "mask": Input("node", None, "the real nodes of a padded batch", is_derived=True),
    "type_degree": Input("edge", None, "the whole graph's degrees by edge type", is_derived=True),
}


def select_rows(inputs: Mapping[str, Tensor], **ids: Tensor) -> dict[str, Tensor]:
    """The inputs of part of a graph, given the ids for `node`, `edge` or `graph`. Other levels stay whole."""
    selected = {}
    for name, values in inputs.items():
        rows = ids.get(INPUTS[name].level)
        selected[name] = values if rows is None else values.index_select(0, rows)
    return selected


@dataclass(frozen=True)
class Schema:
    """The shape of a task's inputs and outputs, which is all that is needed to build a model for it."""

    node_feats: int
    """The width of a node's input. Categorical columns count as their one-hot codes, here and below."""
    outputs: int
    """The number of scores for each node or graph, or 0 where the head scores something else."""
    node_vocabulary: tuple[int, ...] = ()
    """The number of categories in each column. It is empty for numeric features."""
    edge_feats: int = 0
    edge_vocabulary: tuple[int, ...] = ()
    num_relations: int = 1
    """The number of values that `edge_type` takes."""
    inverse_edges: bool = False
    """Whether the second half of the relations are the first half read backwards."""
    inputs: tuple[str, ...] = ()
    """The names of the further inputs that batches carry."""
    per_graph: bool = False
    """Whether batches hold many graphs, each with a target of its own."""
    laplacian: int = 0
    random_walk: int = 0
    """The widths of the two parts of the nodes' positional encodings."""
    cutoff: float | None = None
    """The distance within which atoms are joined by an edge."""
    descriptors: int = 0
    """How many numbers of each graph join its state after the readout."""
    num_node_types: int = 1
    """The number of values that `node_type` takes. Each type has columns of its own in the input."""


@dataclass(frozen=True)
class LayerGraph:
    """What one layer sees beside the node states."""

    graph: Structure
    inputs: Mapping[str, Tensor] = field(default_factory=dict)
    """Further inputs by name. Among them, `mask` is true for the real nodes of a padded batch."""
    sources: Structure | None = None
    """Where the layer before has given all nodes: an edge from each that is needed to its place here."""

    def to(self, device: torch.device) -> LayerGraph:
        inputs = {name: sent(values, device) for name, values in self.inputs.items()}
        return LayerGraph(self.graph.to(device), inputs, self.sources and self.sources.to(device))


def _moved(value: Any, device: torch.device) -> Any:
    if isinstance(value, Tensor):
        return sent(value, device)
    return None if value is None else value.to(device)


def _nothing() -> Tensor:
    return torch.empty(0)


@dataclass(frozen=True)
class Batch:
    layer_graphs: tuple[LayerGraph, ...]
    """One hop that all layers share, or a block for each layer."""
    node_feat: Features
    membership: Structure | None = None
    """For a batch of graphs, an edge from each node, in order, to its graph."""
    queries: Tensor = field(default_factory=_nothing)
    """What the task asks about, such as node ids."""
    targets: Tensor = field(default_factory=_nothing)
    """The answers. A missing label, NaN or class −1, also marks a graph that is padding."""
    encodings: Tensor | None = None
    """Each node's positional encodings."""
    node_targets: Tensor | None = None
    """Answers for each node beside its graph's, such as forces."""

    def to(self, device: torch.device) -> Batch:
        if device.type == "cpu" and self.layer_graphs and self.layer_graphs[0].graph.device == device:
            return self
        values = (getattr(self, each.name) for each in fields(self)[1:])
        moved: list[Any] = [_moved(each, device) for each in values]
        return Batch(tuple(layer_graph.to(device) for layer_graph in self.layer_graphs), *moved)
