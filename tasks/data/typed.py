"""Several types of nodes and edges as one graph, whose nodes are numbered type after type."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .datasets import NodeType


def type_of_each(types: Sequence[NodeType]) -> Tensor:
    return torch.repeat_interleave(torch.tensor([len(each.ids) for each in types]))


def title_of(source: str, name: str, destination: str) -> str:
    return f"{name}: {source} → {destination}"


def parts_of_title(title: str) -> tuple[str, str, str]:
    """As DGL names a relation."""
    name, _, ends = title.rpartition(": ")
    source, _, destination = ends.partition(" → ")
    return source, name, destination


def forward_titles(type_names: tuple[str, ...]) -> tuple[str, ...]:
    """The relations' titles, without those of their reverses."""
    return type_names[: len(type_names) // 2]


def with_reverses(triples: Tensor, relations: int) -> dict[str, Any]:
    """A data set's fields for rows of (source, relation, destination). Each relation gets its reverse."""
    src, types, dst = triples.T
    return {
        "edges": torch.stack([torch.cat([src, dst]), torch.cat([dst, src])]),
        "edge_type": torch.cat([types, types + relations]),
    }


def typed_fields(types: list[NodeType], triples: Tensor, relations: Sequence[str]) -> dict[str, Any]:
    return with_reverses(triples, len(relations)) | {
        "node_types": types,
        "inputs": {"node_type": type_of_each(types)},
        "type_names": (*relations, *(f"{name}, reversed" for name in relations)),
        "inverse_edges": True,
    }


def as_triples(pairs: Sequence[Tensor]) -> Tensor:
    """From each relation's rows of two nodes."""
    return torch.cat(
        [
            torch.stack([each[:, 0], torch.full((len(each),), place), each[:, 1]], dim=1)
            for place, each in enumerate(pairs)
        ]
    )


def on_all_nodes(targets: Tensor, nodes: int) -> Tensor:
    """The first type's labels, and none for the other nodes."""
    gap = torch.nan if targets.is_floating_point() else -1
    return torch.cat([targets, targets.new_full((nodes - len(targets), *targets.shape[1:]), gap)])
