"""Training on one knowledge graph, and testing on another with the same relations and other entities."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from .datasets import TripleDataset
from .errors import DataError, abridged
from .source import Source
from .triples import read_triples


def read_inductive_triples(source: Source, test_source: Source) -> TripleDataset:
    return with_test_graph(read_triples(source), read_triples(test_source))


def with_relations(data: TripleDataset, relations: tuple[str, ...]) -> Tensor:
    """Its triples, with their relations numbered as those are."""
    numbers = {name: number for number, name in enumerate(relations)}
    if unknown := [name for name in data.relations if name not in numbers]:
        raise DataError(f"the other graph has relations that training has not: {abridged(unknown, 5)}")
    heads, types, tails = data.triples.T
    renumbered = torch.from_numpy(np.array([numbers[name] for name in data.relations]))
    return torch.stack([heads, renumbered[types], tails], dim=1)


def with_test_graph(data: TripleDataset, other: TripleDataset) -> TripleDataset:
    """The test part is the other's validation and test triples, and its training triples carry the messages.

    Its entities are numbered after the first graph's, even where they have the same names.
    """
    first = len(data.entities)
    triples = with_relations(other, data.relations) + torch.tensor([first, 0, first])
    parts = other.splits[0]
    tested = triples[torch.cat([parts["valid"], parts["test"]])]
    rows = torch.arange(len(tested)) + len(data.triples)
    return replace(
        data,
        triples=torch.cat([data.triples, tested]),
        entities=data.entities + other.entities,
        new_entities=len(other.entities),
        test_graph=triples[parts["train"]],
        splits=[{**data.splits[0], "test": rows}],
        split_name="inductive",
    )
