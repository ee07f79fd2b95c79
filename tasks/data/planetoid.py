"""Cora, Citeseer and Pubmed as Yang et al. (2016) published them, with their public split."""

import pickle
import warnings
from typing import Any

import numpy as np
import scipy.sparse
import torch

from .arrays import undirected
from .datasets import NodeDataset
from .source import Source

VALIDATION_NODES = 500


def read_planetoid(source: Source) -> NodeDataset:
    files = {name.split(".", 2)[2]: data for name, data in source.read_pickles().items()}
    with warnings.catch_warnings():
        # The pickles name classes by paths that SciPy and NumPy have since deprecated.
        warnings.simplefilter("ignore")
        parts: dict[str, Any] = {
            name: pickle.loads(files[name], encoding="latin1")
            for name in ("allx", "ally", "tx", "ty", "y", "graph")
        }
    test = np.array(files["test.index"].split(), dtype=np.int64)
    nodes, training_nodes = test.max() + 1, len(parts["y"])

    # Citeseer skips some ids among its test nodes. Those nodes keep zero features and are in no part.
    rows = np.concatenate([np.arange(len(parts["ally"])), test])
    features = np.zeros((nodes, parts["allx"].shape[1]), dtype=np.float32)
    features[rows] = scipy.sparse.vstack([parts["allx"], parts["tx"]]).toarray()
    labels = np.zeros(nodes, dtype=np.int64)
    labels[rows] = np.concatenate([parts["ally"], parts["ty"]]).argmax(axis=1)

    pairs = np.array([(i, j) for i, neighbours in parts["graph"].items() for j in neighbours])
    return NodeDataset(
        edges=undirected(pairs[:, 0], pairs[:, 1], int(nodes)),
        features=torch.from_numpy(features),
        targets=torch.from_numpy(labels),
        target_kind="classes",
        classes=parts["y"].shape[1],
        splits=[
            {
                "train": torch.arange(training_nodes),
                "valid": torch.arange(training_nodes, training_nodes + VALIDATION_NODES),
                "test": torch.from_numpy(np.sort(test)),
            }
        ],
        split_name="public",
        placeholders=torch.from_numpy(np.setdiff1d(np.arange(nodes), rows)),
    )
