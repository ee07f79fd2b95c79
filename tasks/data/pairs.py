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
        non_edges=_non_edges(pairs.numpy(), ends, len(names), wanted),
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


def _non_edges(pairs: np.ndarray, ends: tuple[range, range], nodes: int, count: int) -> Tensor:
    """Distinct ones, drawn evenly, and the same every time."""
    rng, edges = np.random.default_rng(0), pair_keys(pairs, nodes)
    found = np.empty(0, np.int64)
    for _ in range(MOST_DRAWS):
        drawn = rng.integers([each.start for each in ends], [each.stop for each in ends], (2 * count, 2))
        keys = pd.Index(pair_keys(drawn[drawn[:, 0] != drawn[:, 1]], nodes))
        if len(found := pd.unique(np.concatenate([found, keys[~keys.isin(edges)]]))) >= count:
            ascending = torch.from_numpy(np.stack(np.divmod(found[:count], nodes), axis=1))
            return ascending.flip(1) if ends[0].start > ends[1].start else ascending
    raise DataError(f"nearly all nodes are joined: the held-out edges need {count:,} pairs that are no edge")
