"""Small data sets that need no files."""

from collections.abc import Iterator
from itertools import count, permutations, product

import numpy as np
import torch

from .datasets import NodeDataset, TripleDataset, random_splits
from .triples import number_triples


def communities(
    nodes: int = 1000, degree: float = 10, homophily: float = 0.8, features: int = 16, signal: float = 0.5
) -> NodeDataset:
    """Two communities. The share `homophily` of edges stays within one, and the features are unit noise
    around two centres that lie 2 · `signal` apart: alone they give an accuracy of Φ(signal), 0.69 by default.
    """
    rng = np.random.default_rng(0)
    labels = np.arange(nodes) % 2
    ends = rng.integers(nodes, size=round(nodes * degree / 2))
    crosses = rng.random(len(ends)) >= homophily
    others = 2 * rng.integers(nodes // 2, size=len(ends)) + (labels[ends] ^ crosses)
    pairs = np.stack([ends, others])[:, ends != others]
    centres = (2 * labels[:, None] - 1) * signal / np.sqrt(features)
    return NodeDataset(
        edges=torch.from_numpy(np.unique(np.concatenate([pairs, pairs[::-1]], axis=1), axis=1)),
        features=torch.from_numpy(centres + rng.standard_normal((nodes, features))).float(),
        labels=torch.from_numpy(labels),
        classes=2,
        splits=random_splits(nodes, held_out=0.4),
        split_name="random",
    )


def family_tree(families: int = 12, generations: int = 3) -> TripleDataset:
    """Kinship within families that each descend from one couple."""
    rng = np.random.default_rng(0)
    people = (f"person_{number}" for number in count())
    triples = [triple for _ in range(families) for triple in _family(next(people), generations, people, rng)]
    return number_triples(np.array(triples), random_splits(len(triples), held_out=0.1), "random")


def _family(
    founder: str, generations: int, people: Iterator[str], rng: np.random.Generator
) -> list[tuple[str, str, str]]:
    """The triples among `founder`, a spouse and their descendants. Each couple has two to four children."""
    if generations <= 1:
        return []
    couple = [founder, next(people)]
    children = [next(people) for _ in range(rng.integers(2, 5))]
    branches = {child: _family(child, generations - 1, people, rng) for child in children}
    grandchildren = {
        child: [tail for head, relation, tail in branch if (head, relation) == (child, "parent_of")]
        for child, branch in branches.items()
    }
    pairs = {
        "spouse_of": list(permutations(couple, 2)),
        "parent_of": list(product(couple, children)),
        "child_of": list(product(children, couple)),
        "sibling_of": list(permutations(children, 2)),
        "grandparent_of": [pair for child in children for pair in product(couple, grandchildren[child])],
        "aunt_or_uncle_of": [(a, young) for a, b in permutations(children, 2) for young in grandchildren[b]],
        "cousin_of": [
            pair for a, b in permutations(children, 2) for pair in product(grandchildren[a], grandchildren[b])
        ],
    }
    own = [(head, relation, tail) for relation in pairs for head, tail in pairs[relation]]
    return own + [triple for branch in branches.values() for triple in branch]
