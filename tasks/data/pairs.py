"""A plain graph whose edges are to be predicted: its splits, and pairs of nodes that are no edge."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from .datasets import PairDataset, Split
from .errors import DataError
from .planetoid import read_planetoid
from .source import Source
from .splits import random_splits
from .typed import type_of_each

MOST_DRAWS = 50


def read_planetoid_links(source: Source) -> PairDataset:
    graph = read_planetoid(source)
    assert graph.features is not None
    return numbered_pairs(graph.edges, graph.features)


def numbered_pairs(both_ways: Tensor, features: Tensor) -> PairDataset:
    """Features without columns give each node an embedding."""
    pairs = both_ways[:, both_ways[0] < both_ways[1]].T
    names = tuple(map(str, range(len(features))))
    return pair_data(pairs, names, pair_splits(len(pairs)), split_name="random", features=features)


def pair_splits(rows: int | Tensor) -> list[Split]:
    return random_splits(rows, held_out=0.1, tested=0.2)


def pair_data(pairs: Tensor, names: tuple[str, ...], splits: list[Split], **fields: Any) -> PairDataset:
    wanted = max(len(split["valid"]) + len(split["test"]) for split in splits)
    types = fields.get("node_types")
    ends = ends_of(pairs[0], type_of_each(types) if types else torch.zeros(len(names)))
    return PairDataset(
        triples=torch.stack([pairs[:, 0], torch.zeros_like(pairs[:, 0]), pairs[:, 1]], dim=1),
        entities=names,
        splits=splits,
        non_edges=_non_edges(pairs.numpy(), len(names), wanted, ends[0])
        if ends[0] == ends[1]
        else _other_destinations(pairs.numpy(), len(names), ends),
        relations=fields.pop("relations", ("linked",)),
        **fields,
    )


def ends_of(pair: Tensor, node_type: Tensor) -> tuple[range, range]:
    """The nodes that can be a source, and those that can be a destination: the types of this pair's ends."""
    first, second = (
        range(int((node_type < each).sum()), int((node_type <= each).sum())) for each in node_type[pair]
    )
    return first, second


def pair_keys(pairs: np.ndarray, nodes: int) -> np.ndarray:
    """The same number either way round."""
    return pairs.min(axis=1) * nodes + pairs.max(axis=1)


def _non_edges(pairs: np.ndarray, nodes: int, count: int, among: range) -> Tensor:
    """Distinct ones, drawn evenly, and the same every time."""
    rng, edges = np.random.default_rng(0), pair_keys(pairs, nodes)
    found = np.empty(0, np.int64)
    for _ in range(MOST_DRAWS):
        drawn = rng.integers(among.start, among.stop, (2 * count, 2))
        keys = pd.Index(pair_keys(drawn[drawn[:, 0] != drawn[:, 1]], nodes))
        if len(found := pd.unique(np.concatenate([found, keys[~keys.isin(edges)]]))) >= count:
            return torch.from_numpy(np.stack(np.divmod(found[:count], nodes), axis=1))
    raise DataError(f"nearly all nodes are joined: the held-out edges need {count:,} pairs that are no edge")


def _other_destinations(pairs: np.ndarray, nodes: int, ends: tuple[range, range]) -> Tensor:
    """For each pair, its source with a node that it has no edge to. A source that has all gets another."""
    rng, edges = np.random.default_rng(0), pair_keys(pairs, nodes)
    found, rows = pairs.copy(), np.arange(len(pairs))
    for turn in range(2 * MOST_DRAWS):
        for side in (1,) if turn < MOST_DRAWS else (0, 1):
            found[rows, side] = rng.integers(ends[side].start, ends[side].stop, len(rows))
        if not len(rows := rows[pd.Index(pair_keys(found[rows], nodes)).isin(edges)]):
            return torch.from_numpy(found)
    raise DataError("nearly all nodes are joined: each edge needs a pair that is no edge")
