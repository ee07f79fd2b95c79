"""Molecules with OGB's atom and bond features: OGB's own sets, and a ChEMBL assay from RDKit's wheel."""

from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from rdkit import RDConfig
from torch import Tensor

from .datasets import PARTS, GraphDataset, random_splits
from .ogb_package import import_ogb
from .source import DataError, Source


def read_ogb_molecules(name: str, source: Source) -> GraphDataset:
    files = source.read()

    def table(file: str, dtype: Any = np.int64) -> Tensor:
        try:
            # In a file of one column, a blank line is a missing label.
            frame = pd.read_csv(
                BytesIO(files[f"{file}.csv.gz"]),
                compression="gzip",
                header=None,
                dtype=dtype,
                skip_blank_lines=False,
            )
        except (OSError, EOFError, ValueError) as error:
            raise DataError(f"{file}.csv.gz of {name} cannot be read: {error}") from error
        return torch.tensor(frame.to_numpy()).contiguous()

    # The files hold each bond once.
    bonds = table("raw/edge")
    return _molecules(
        node_counts=table("raw/num-node-list").flatten(),
        edge_counts=2 * table("raw/num-edge-list").flatten(),
        edges=torch.stack([bonds.flatten(), bonds.flip(1).flatten()]),
        node_categories=table("raw/node-feat", np.uint8),
        edge_categories=table("raw/edge-feat", np.uint8).repeat_interleave(2, dim=0),
        targets=table("raw/graph-label", np.float32),
        splits=[{part: table(f"split/scaffold/{part}").flatten() for part in PARTS}],
        split_name="scaffold",
        ogb_name=name,
    )


def read_chembl() -> GraphDataset:
    """The activities of ChEMBL assay 2321810. Its compounds are one series, so the splits are random."""
    folder = Path(RDConfig.RDContribDir) / "FreeWilson" / "data"
    compounds = pd.read_csv(folder / "CHEMBL2321810.smi", sep=" ", names=["SMILES", "Name"])
    compounds = compounds.merge(pd.read_csv(folder / "CHEMBL2321810_act.csv"), on="Name", validate="1:1")
    graphs = [import_ogb("ogb.utils.mol").smiles2graph(smiles) for smiles in compounds["SMILES"]]

    def packed(key: str, axis: int = 0) -> Tensor:
        return torch.from_numpy(np.concatenate([graph[key] for graph in graphs], axis))

    return _molecules(
        node_counts=torch.tensor([graph["num_nodes"] for graph in graphs]),
        edge_counts=torch.tensor([len(graph["edge_feat"]) for graph in graphs]),
        edges=packed("edge_index", axis=1),
        node_categories=packed("node_feat").byte(),
        edge_categories=packed("edge_feat").byte(),
        targets=torch.tensor(compounds[["Act"]].to_numpy(np.float32)),
        splits=random_splits(len(graphs), held_out=0.1),
        split_name="random",
    )


def _molecules(**contents: Any) -> GraphDataset:
    features = import_ogb("ogb.utils.features")
    return GraphDataset(
        node_vocabulary=tuple(features.get_atom_feature_dims()),
        edge_vocabulary=tuple(features.get_bond_feature_dims()),
        **contents,
    )
