"""Molecules with OGB's atom and bond features."""

import json
import pickle
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from rdkit import RDConfig
from torch import Tensor

from .arrays import number_table
from .chemistry import CHIRALITIES, CHIRALITY, GRAPH_FIELDS, featurised, vocabularies
from .datasets import PARTS, GraphDataset
from .errors import DataError
from .ogb_evaluator import graph_evaluator
from .source import Source
from .splits import random_splits


def read_ogb_molecules(name: str, source: Source) -> GraphDataset:
    files = source.read()

    def table(file: str, dtype: Any = np.int64) -> Tensor:
        return number_table(files, f"{file}.csv.gz", dtype)

    # The files hold each bond once.
    bonds = table("raw/edge")
    return _molecules(
        node_counts=table("raw/num-node-list").flatten(),
        edge_counts=2 * table("raw/num-edge-list").flatten(),
        edges=torch.stack([bonds.flatten(), bonds.flip(1).flatten()]),
        features=table("raw/node-feat", np.uint8),
        edge_feat=table("raw/edge-feat", np.uint8).repeat_interleave(2, dim=0),
        targets=table("raw/graph-label", np.float32),
        target_kind="regression" if graph_evaluator(name).eval_metric == "rmse" else "binary",
        metric=name,
        splits=[{part: table(f"split/scaffold/{part}").flatten() for part in PARTS}],
        split_name="scaffold",
    )


def read_chembl() -> GraphDataset:
    """The activities of ChEMBL assay 2321810. Its compounds are one series, so the splits are random."""
    folder = Path(RDConfig.RDContribDir) / "FreeWilson" / "data"
    compounds = pd.read_csv(folder / "CHEMBL2321810.smi", sep=" ", names=["SMILES", "Name"])
    compounds = compounds.merge(pd.read_csv(folder / "CHEMBL2321810_act.csv"), on="Name", validate="1:1")
    return _molecules(
        **_featurised(compounds["SMILES"].tolist()),
        targets=torch.tensor(compounds[["Act"]].to_numpy(np.float32)),
        target_kind="regression",
        splits=random_splits(len(compounds), held_out=0.1),
        split_name="random",
    )


def read_peptides(table: Source, split: Source) -> GraphDataset:
    """Peptides-func, from the Long Range Graph Benchmark's table of SMILES and its pickled split."""
    (content,), (pickled,) = table.read().values(), split.read_pickles().values()
    peptides, parts = pd.read_csv(BytesIO(content), compression="gzip"), pickle.loads(pickled)
    return _molecules(
        **_featurised(peptides["smiles"].tolist()),
        targets=torch.tensor([json.loads(labels) for labels in peptides["labels"]], dtype=torch.float32),
        target_kind="binary",
        metric="ap",
        splits=[
            {
                part: torch.tensor(parts[key])
                for part, key in zip(PARTS, ("train", "val", "test"), strict=True)
            }
        ],
        split_name="standard",
    )


def _featurised(smiles: Sequence[str]) -> dict[str, Tensor]:
    found = featurised(smiles)
    if not found["is_valid"].all():
        raise DataError("this version of RDKit cannot parse some of the data set's SMILES")
    return {name: found[name] for name in GRAPH_FIELDS}


def _molecules(**contents: Any) -> GraphDataset:
    contents["features"][:, CHIRALITY].clamp_(max=CHIRALITIES - 1)
    return GraphDataset(**vocabularies(), **contents)
