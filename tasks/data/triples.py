"""Knowledge graphs as train.txt, valid.txt and test.txt, with head, relation and tail between tabs."""

import csv
from io import BytesIO

import numpy as np
import pandas as pd
import torch

from .datasets import PARTS, ItemDataset, Split, TripleDataset
from .source import Source


def read_triples(source: Source) -> TripleDataset:
    files = source.read()
    parts = [
        pd.read_csv(
            BytesIO(files[f"{part}.txt"]),
            sep="\t",
            header=None,
            dtype=str,
            na_filter=False,
            quoting=csv.QUOTE_NONE,
        )
        for part in PARTS
    ]
    names = pd.concat(parts).to_numpy()
    rows = torch.arange(len(names)).split([len(part) for part in parts])
    return number_triples(names, [dict(zip(PARTS, rows, strict=True))], "standard")


def number_triples(names: np.ndarray, splits: list[Split], split_name: str) -> TripleDataset:
    """Number entities and relations in the order of their names, which no part's triples can change."""
    entity_ids, entities = pd.factorize(names[:, [0, 2]].flatten(), sort=True)
    relation_ids, relations = pd.factorize(names[:, 1], sort=True)
    return TripleDataset(
        triples=torch.from_numpy(np.stack([entity_ids[0::2], relation_ids, entity_ids[1::2]], axis=1)),
        entities=tuple(entities.tolist()),
        relations=tuple(relations.tolist()),
        splits=splits,
        split_name=split_name,
    )


def fact_numbers(data: TripleDataset) -> tuple[np.ndarray, np.ndarray, bool]:
    """A key for each triple; a number that it shares with its repeats; and whether its reverse is one too."""
    (heads, relations, tails), size = data.triples.T.numpy(), len(data.entities)
    forwards, backwards = ((relations * size + a) * size + b for a, b in ((heads, tails), (tails, heads)))
    is_undirected = isinstance(data, ItemDataset) or bool(pd.Index(backwards).isin(forwards).all())
    return (
        forwards,
        pd.factorize(np.minimum(forwards, backwards) if is_undirected else forwards)[0],
        is_undirected,
    )
