"""What the readers return: one class for each kind of task."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import torch
from torch import Tensor

Part: TypeAlias = Literal["train", "valid", "test"]
Split: TypeAlias = Mapping[Part, Tensor]
PARTS: tuple[Part, ...] = ("train", "valid", "test")
RANDOM_SPLITS = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    splits: list[Split]
    """For each split, the rows (nodes, graphs or triples) in each part."""
    split_name: str
    """How the splits were made, as the leaderboard shows it."""

    @cached_property
    def checksum(self) -> str:
        """A digest of the content, whichever files or generator it came from."""
        digest = hashlib.sha256()
        for piece in _pieces([getattr(self, each.name) for each in fields(self)]):
            digest.update(piece)
        return digest.hexdigest()


def _pieces(value: Any) -> Iterator[Any]:
    if isinstance(value, Tensor):
        yield repr(tuple(value.shape)).encode()
        yield value.contiguous().numpy()
    elif isinstance(value, list | Mapping):
        for item in value if isinstance(value, list) else value.values():
            yield from _pieces(item)
    else:
        yield repr(value).encode()


@dataclass(frozen=True, eq=False, kw_only=True)
class NodeDataset(Dataset):
    edges: Tensor
    """(2, edges): sources, then destinations."""
    features: Tensor
    labels: Tensor
    classes: int


@dataclass(frozen=True, eq=False, kw_only=True)
class GraphDataset(Dataset):
    """Many graphs with categorical features, packed one after another."""

    node_counts: Tensor
    edge_counts: Tensor
    edges: Tensor
    """(2, edges), with each graph's nodes numbered from 0."""
    node_categories: Tensor
    edge_categories: Tensor
    """The first column is the edge's type."""
    node_vocabulary: tuple[int, ...]
    edge_vocabulary: tuple[int, ...]
    targets: Tensor
    """(graphs, tasks), with NaN for a missing label."""
    ogb_name: str | None = None
    """The name under which OGB's evaluator scores the set. Without one it is a regression."""


@dataclass(frozen=True, eq=False, kw_only=True)
class TripleDataset(Dataset):
    triples: Tensor
    """(triples, 3): head, relation, tail."""
    entities: tuple[str, ...]
    relations: tuple[str, ...]


def random_splits(rows: int, held_out: float) -> list[Split]:
    """Fixed random splits in which validation and test each get the share `held_out`."""
    size = round(rows * held_out)
    orders = (np.random.default_rng(seed).permutation(rows) for seed in range(RANDOM_SPLITS))
    sizes = [rows - 2 * size, size, size]
    return [dict(zip(PARTS, torch.from_numpy(order).split(sizes), strict=True)) for order in orders]
