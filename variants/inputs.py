"""What a task tells a model once (`Schema`) and gives it at each step (`Batch`)."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import torch
from pydantic import TypeAdapter
from torch import Tensor

from ..kernels import Structure
from .parts import Features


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
    inputs: tuple[str, ...] = ()
    """The further inputs that batches carry."""
    target_mean: tuple[float, ...] = ()
    target_std: tuple[float, ...] = ()
    """A regression's prediction is output · std + mean."""
    entities: tuple[str, ...] = ()
    relations: tuple[str, ...] = ()

    def to_json(self) -> str:
        return json.dumps(vars(self))

    @staticmethod
    def from_json(text: str) -> Schema:
        return TypeAdapter(Schema).validate_json(text)


@dataclass(frozen=True)
class Hop:
    """What one layer sees beside the node states."""

    graph: Structure
    inputs: Mapping[str, Tensor] = field(default_factory=dict)
    """Further inputs by name. Among them, `mask` is true for the real nodes of a padded batch."""

    def to(self, device: torch.device) -> Hop:
        return Hop(self.graph.to(device), {name: values.to(device) for name, values in self.inputs.items()})


def _nothing() -> Tensor:
    return torch.empty(0)


@dataclass(frozen=True)
class Batch:
    hops: tuple[Hop, ...]
    """One hop that all layers share, or a block for each layer."""
    node_feat: Features
    membership: Structure | None = None
    """For a batch of graphs, an edge from each node, in order, to its graph."""
    queries: Tensor = field(default_factory=_nothing)
    """What the task asks about, such as node ids."""
    targets: Tensor = field(default_factory=_nothing)
    """The answers. NaN marks a missing label, and so a graph that is padding."""

    def to(self, device: torch.device) -> Batch:
        values = (getattr(self, each.name) for each in fields(self)[1:])
        moved: list[Any] = [None if value is None else value.to(device) for value in values]
        return Batch(tuple(hop.to(device) for hop in self.hops), *moved)
