"""Small data sets that need no files."""

from collections.abc import Iterator
from itertools import count, permutations, product

import numpy as np
import torch

from .arrays import undirected
from .datasets import GraphDataset, NodeDataset, TripleDataset
from .splits import random_splits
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
    centres = (2 * labels[:, None] - 1) * signal / np.sqrt(features)
    return NodeDataset(
        edges=undirected(ends, others, nodes),
        features=torch.from_numpy(centres + rng.standard_normal((nodes, features))).float(),
        targets=torch.from_numpy(labels),
        target_kind="classes",
        classes=2,
        splits=random_splits(nodes, held_out=0.4),
        split_name="random",
    )


def counting(graphs: int = 400) -> GraphDataset:
    """Random regular graphs with alike nodes; the class is the degree, from 2 to 5, whatever the size.

    Only a sum over neighbours can tell: their mean and their maximum are the same in every graph.
    """
    # NetworkX takes long to import.
    from networkx import random_regular_graph

    sizes, labels = 2 * np.random.default_rng(0).integers(5, 12, graphs), np.arange(graphs) % 4
    drawn = (random_regular_graph(int(2 + labels[k]), int(sizes[k]), seed=k) for k in range(graphs))
    return _graphs(
        [np.array(graph.edges) for graph in drawn], [np.zeros(size, int) for size in sizes], labels
    )


def long_range(graphs: int = 1000, colours: int = 4) -> GraphDataset:
    """Paths of 12 to 20 nodes; the class is whether the two ends have the same colour."""
    rng, labels, paths, features = np.random.default_rng(0), np.arange(graphs) % 2, [], []
    for is_same, size in zip(labels, rng.integers(12, 21, graphs), strict=True):
        first, other = 1 + rng.permutation(colours)[:2]
        paths.append(np.stack([np.arange(size - 1), np.arange(1, size)], axis=1))
        features.append(np.array([first, *[0] * (size - 2), first if is_same else other]))
    return _graphs(paths, features, labels)


def _graphs(pairs: list[np.ndarray], categories: list[np.ndarray], labels: np.ndarray) -> GraphDataset:
    edges = [
        undirected(each[:, 0], each[:, 1], len(nodes)) for each, nodes in zip(pairs, categories, strict=True)
    ]
    features = torch.from_numpy(np.concatenate(categories))[:, None]
    return GraphDataset(
        node_counts=torch.tensor([len(nodes) for nodes in categories]),
        edge_counts=torch.tensor([each.shape[1] for each in edges]),
        edges=torch.cat(edges, dim=1),
        features=features,
        node_vocabulary=(int(features.max()) + 1,),
        targets=torch.from_numpy(labels),
        target_kind="classes",
        classes=int(labels.max()) + 1,
        splits=random_splits(len(labels), held_out=0.2),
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
