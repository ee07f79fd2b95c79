"""Atoms in space with their energies: QM9's NumPy files, and extended XYZ."""

from io import StringIO
from typing import Any

import numpy as np
import torch

from .arrays import npz_arrays
from .datasets import PARTS, StructureDataset
from .source import Source
from .splits import random_splits

EV_PER_HARTREE = 27.211386246
# QM9's U0 of a lone atom, by atomic number (Ramakrishnan et al. 2014).
ATOM_HARTREES = {1: -0.500273, 6: -37.846772, 7: -54.583861, 8: -75.064579, 9: -99.718730}
QM9_MOLECULES = 130_831
VALIDATION_SHARE = 0.05


def read_qm9(whole: Source, subset: Source | None) -> StructureDataset:
    """Atomisation energies at 0 K: from a subset in QM9's own units if there is one, else from DGL's file."""
    files = subset and subset.read_local()
    arrays = npz_arrays(files or whole.read())
    counts, numbers, energies = arrays["N"], arrays["Z"], arrays["U0"].astype(np.float64).flatten()
    if files:
        lone = np.vectorize(ATOM_HARTREES.get)(numbers)
        energies = (energies - np.add.reduceat(lone, counts.cumsum() - counts)) * EV_PER_HARTREE
    return StructureDataset(
        node_counts=torch.tensor(counts, dtype=torch.int64),
        atomic_numbers=torch.tensor(numbers, dtype=torch.int64),
        positions=torch.tensor(arrays["R"], dtype=torch.float32),
        energies=torch.from_numpy(energies),
        splits=random_splits(len(counts), held_out=0.1),
        split_name="random"
        if len(counts) >= QM9_MOLECULES
        else f"subset of {len(counts):,} molecules, random",
    )


def read_xyz(source: Source) -> StructureDataset:
    """A training file and then a test file. The last 5% of the training frames are the validation part."""
    # ASE takes a second to import.
    from ase.io import iread

    train, test = (list(iread(StringIO(text.decode()), format="extxyz")) for text in source.read().values())
    frames: list[Any] = train + test
    rows, held_out = torch.arange(len(frames)), round(VALIDATION_SHARE * len(train))
    return StructureDataset(
        **packed_frames(frames),
        energies=torch.tensor([frame.get_potential_energy() for frame in frames], dtype=torch.float64),
        forces=torch.from_numpy(np.concatenate([frame.get_forces() for frame in frames])).float(),
        splits=[dict(zip(PARTS, rows.split([len(train) - held_out, held_out, len(test)]), strict=True))],
        split_name="given",
    )


def packed_frames(frames: list[Any]) -> dict[str, Any]:
    return {
        "node_counts": torch.tensor([len(frame) for frame in frames]),
        "atomic_numbers": torch.from_numpy(np.concatenate([frame.numbers for frame in frames])),
        "positions": torch.from_numpy(np.concatenate([frame.positions for frame in frames])).float(),
    }
