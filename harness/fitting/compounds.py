"""The compounds that a model has learned from, and the nearest of them to any other."""

from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import torch
from rdkit import Chem
from torch import Tensor

from ...tasks.data import GraphDataset
from ...tasks.features.molecules import fingerprints, molecules_of, tanimoto
from ..errors import UsageError

SIMILARITIES_AT_ONCE = 2**24


@dataclass(frozen=True)
class Compounds:
    bits: Tensor
    smiles: np.ndarray

    @staticmethod
    def of(data: GraphDataset) -> "Compounds":
        """A published set has no SMILES, so they are written from its graphs."""
        smiles = data.row_names.get("smiles")
        smiles = [*map(Chem.MolToSmiles, molecules_of(data))] if smiles is None else smiles
        return Compounds(fingerprints(data), np.array(smiles, dtype=object))

    def __getitem__(self, rows: Tensor) -> "Compounds":
        return Compounds(self.bits[rows], self.smiles[rows.numpy()])

    @cached_property
    def _as_floats(self) -> Tensor:
        return self.bits.float()

    def nearest(self, bits: Tensor) -> tuple[np.ndarray, np.ndarray]:
        """For each fingerprint: Tanimoto's similarity to the nearest compound, and that one's SMILES."""
        pieces = bits.split(max(SIMILARITIES_AT_ONCE // len(self.bits), 1))
        found = [tanimoto(each.float(), self._as_floats).max(dim=1) for each in pieces]
        similarities, places = (torch.cat(each).numpy() for each in zip(*found, strict=True))
        return similarities.astype(float).round(6), self.smiles[places]

    def columns(self, bits: Tensor, least_similarity: float) -> dict[str, Any]:
        similarity, nearest = self.nearest(bits)
        is_outside = (similarity < least_similarity) | (similarity == 0)
        return {"pred_similarity": similarity, "pred_nearest": nearest, "pred_outside": is_outside}

    def to_bytes(self) -> bytes:
        text = np.frombuffer("\n".join(self.smiles).encode(), np.uint8)
        np.savez_compressed(content := BytesIO(), bits=np.packbits(self.bits.numpy(), axis=1), smiles=text)
        return content.getvalue()

    @staticmethod
    def read(path: Path) -> "Compounds":
        try:
            with np.load(path, allow_pickle=False) as stored:
                smiles = np.array(stored["smiles"].tobytes().decode().split("\n"), dtype=object)
                return Compounds(torch.from_numpy(np.unpackbits(stored["bits"], axis=1)), smiles)
        except (OSError, BadZipFile, EOFError, ValueError, KeyError) as error:
            raise UsageError(f"{path} is missing or damaged") from error
