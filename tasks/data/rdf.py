"""Entity classification on an RDF graph, in the files of Schlichtkrull et al. (2018)."""

import gzip
from io import BytesIO

import numpy as np
import pandas as pd
import torch

from .datasets import NodeDataset, Split
from .source import Source
from .splits import stratified_folds
from .triples import number_triples

VALIDATION_FOLDS = 5


def read_rdf(graph: Source, labels: Source, validation: bool = True) -> NodeDataset:
    """The set has no validation part, so split k holds out the k-th fifth of the training entities.

    Without `validation` there is one split, whose validation part is its training part.
    """
    (content,), tables = graph.read().values(), labels.read()
    # An N-Triples line is two terms without spaces, a third that may be any literal, and a full stop.
    lines = (line.strip().removesuffix(".").strip() for line in gzip.decompress(content).decode().split("\n"))
    numbered = number_triples(
        np.array([line.split(maxsplit=2) for line in lines if line], dtype=object), [], ""
    )
    heads, types, tails = numbered.triples.unique(dim=0).T

    train, test = (
        pd.read_csv(BytesIO(tables[name]), sep="\t") for name in ("trainingSet.tsv", "testSet.tsv")
    )
    both = pd.concat([train, test])
    nodes = torch.tensor(pd.Index(numbered.entities).get_indexer("<" + both.iloc[:, 0] + ">"))
    classes, names = pd.factorize(both.iloc[:, -1], sort=True)
    targets = torch.full((len(numbered.entities),), -1).index_put((nodes,), torch.tensor(classes))
    known, held_out = nodes.split([len(train), len(test)])
    folds = stratified_folds(targets[known], VALIDATION_FOLDS)
    splits: list[Split] = [
        {"train": known[folds != fold], "valid": known[folds == fold], "test": held_out}
        for fold in range(VALIDATION_FOLDS)
    ]
    return NodeDataset(
        edges=torch.stack([torch.cat([heads, tails]), torch.cat([tails, heads])]),
        edge_type=torch.cat([types, types + len(numbered.relations)]),
        inverse_edges=True,
        features=None,
        targets=targets,
        target_kind="classes",
        classes=len(names),
        splits=splits if validation else [{"train": known, "valid": known, "test": held_out}],
        split_name="standard test set, validation" if validation else "no validation set; standard",
        valid_is=None if validation else "train",
    )
