"""What a task tells a model once (`Schema`) and gives it at each step (`Batch`)."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import torch
from pydantic import TypeAdapter
from torch import Tensor

from ...kernels import Structure
from ..nn.linear import Features


@dataclass(frozen=True)
class Column:
    """A feature in a user's table. A number becomes (value − shift) / scale."""

    name: str
    categories: tuple[str, ...] = ()
    fill: float = 0.0
    """For a missing number."""
    shift: float = 0.0
    scale: float = 1.0
    # Not in the repr, which data sets' checksums are made of.
    limit: float = field(default=0.0, repr=False)
    """Beyond ± this, a scaled number grows as a logarithm; 0 for no limit."""

    @property
    def vector(self) -> str | None:
        """For an entry of a vector, such as feat[2], the table's column."""
        found = re.fullmatch(r"(.+)\[\d+\]", self.name)
        return found[1] if found else None


@dataclass(frozen=True)
class Schema:
    """All that is needed to build a model for a task and to read its outputs."""

    node_feats: int
    """The width of a node's input. Categorical columns count as their one-hot codes, here and below."""
    outputs: int
    """Scores for each node or graph; 0 where the head scores something else."""
    node_vocabulary: tuple[int, ...] = ()
    """The number of categories in each column; empty for numeric features."""
    edge_feats: int = 0
    edge_vocabulary: tuple[int, ...] = ()
    num_relations: int = 1
    """The number of values that `edge_type` takes."""
    inverse_edges: bool = False
    """Whether the second half of the relations are the first half read backwards."""
    inputs: tuple[str, ...] = ()
    """The further inputs that batches carry."""
    per_graph: bool = False
    """Whether batches hold many graphs, each with a target of its own."""
    laplacian: int = 0
    random_walk: int = 0
    """The widths of the two parts of the nodes' positional encodings."""
    cutoff: float | None = None
    """The distance within which atoms are joined by an edge."""
    element_energies: tuple[float, ...] = ()
    """What an atom of each atomic number adds to a predicted energy."""
    target_mean: tuple[float, ...] = ()
    target_std: tuple[float, ...] = ()
    """A regression's prediction is output · std + mean."""
    entities: tuple[str, ...] = ()
    relations: tuple[str, ...] = ()
    """The names of the nodes that have an embedding, and of the edge types."""
    columns: tuple[Column, ...] = ()
    """As they were fitted on the training part."""
    edge_weight: Column | None = None
    """How a user's edge weights are scaled."""
    target_kind: str = ""
    target_names: tuple[str, ...] = ()
    class_names: tuple[tuple[str, ...], ...] = ()
    """For each target."""
    log_targets: bool = False
    """Whether a regression is of the targets' log10."""
    elements: tuple[int, ...] = ()
    """The atomic numbers that training had."""
    has_forces: bool = False
    formulas: tuple[tuple[int, ...], ...] = ()
    """Counts of those elements' atoms. Training settled `element_energies` for their combinations only."""
    reference_energies: tuple[tuple[int, float], ...] = ()
    """Atomic numbers, each with the energy that was given for its isolated atom."""

    def to_json(self) -> str:
        return json.dumps(vars(self), default=vars)

    @staticmethod
    def from_json(text: str) -> Schema:
        return TypeAdapter(Schema).validate_json(text)


@dataclass(frozen=True)
class LayerGraph:
    """What one layer sees beside the node states."""

    graph: Structure
    inputs: Mapping[str, Tensor] = field(default_factory=dict)
    """Further inputs by name. Among them, `mask` is true for the real nodes of a padded batch."""
    sources: Structure | None = None
    """Where the layer before has given all nodes: an edge from each that is needed to its place here."""

    def to(self, device: torch.device) -> LayerGraph:
        inputs = {name: values.to(device) for name, values in self.inputs.items()}
        return LayerGraph(self.graph.to(device), inputs, self.sources and self.sources.to(device))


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
        values = (getattr(self, each.name) for each in fields(self)[1:])
        moved: list[Any] = [None if value is None else value.to(device) for value in values]
        return Batch(tuple(layer_graph.to(device) for layer_graph in self.layer_graphs), *moved)
