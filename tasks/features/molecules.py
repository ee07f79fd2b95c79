"""Whole molecules' features. Molecules are rebuilt from `GRAPH_FIELDS`, which every molecule task has."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np
import rdkit
import torch
from rdkit import Chem, rdBase
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary

from ..data.cache import cached
from ..data.chemistry import CHUNK, GRAPH_FIELDS, in_chunks, vocabularies

FINGERPRINT_BITS, FINGERPRINT_RADIUS = 2048, 2
COUNT_BITS = 4096
# These take most of the time, or overflow, or say nothing that the others do not.
SLOW_DESCRIPTORS = ("Ipc", "AvgIpc", "BCUT", "qed", "SPS", "BertzCT", "BalabanJ", "Chi0", "Chi1", "FpDensity")
# Distances between all pairs of atoms take cubic time, so larger molecules get no features that need them.
MOST_ATOMS = 500

_in_memory: Any = WeakTensorKeyDictionary()
"""By the atoms' features, which the folds and the members of a blend share."""


def has_molecules(data: Any) -> bool:
    return getattr(data, "node_vocabulary", None) == vocabularies()["node_vocabulary"]


def fingerprints(data: Any) -> Tensor:
    """Morgan bits."""
    return torch.from_numpy(np.unpackbits(_computed(data, "fingerprints 1", _morgan_bits).numpy(), axis=1))


def packed_counts(data: Any) -> Tensor:
    """(molecules, 2, bytes): counts of Morgan environments and of atom pairs. A count of n sets n bits."""
    return _computed(data, "counts 1", _count_bits)


def rdkit_descriptors(data: Any) -> Tensor:
    """A column for each of `descriptor_functions`, with NaN where RDKit has no finite answer."""
    return _computed(data, "descriptors 1", _descriptors)


def molecules_of(data: Any) -> Iterator[Any]:
    """RDKit's molecules, without stereo."""
    for chunk in _chunks(data):
        yield from map(_sanitised, _rebuilt(chunk))


@cache
def descriptor_functions() -> dict[str, Callable[[Any], float]]:
    from rdkit.Chem.Descriptors import descList

    return {name: function for name, function in descList if not name.startswith(SLOW_DESCRIPTORS)}


def _computed(data: Any, name: str, of_molecule: Callable[[Any], np.ndarray]) -> Tensor:
    def compute() -> dict[str, Tensor]:
        return in_chunks(partial(_for_each, of_molecule), _chunks(data), "Describing molecules")

    if name not in (known := _in_memory.setdefault(data.features, {})):
        graphs = {field: getattr(data, field) for field in GRAPH_FIELDS}
        (known[name],) = cached([name, rdkit.__version__, graphs], compute).values()
    return known[name]


def _for_each(of_molecule: Callable[[Any], np.ndarray], chunk: list[np.ndarray]) -> dict[str, np.ndarray]:
    with rdBase.BlockLogs():
        return {"values": np.stack([*map(of_molecule, _rebuilt(chunk))])}


def _chunks(data: Any) -> list[list[np.ndarray]]:
    atoms, bonds = data.node_counts.split(CHUNK), data.edge_counts.split(CHUNK)
    atom_totals, bond_totals = ([int(each.sum()) for each in counts] for counts in (atoms, bonds))
    edges, edge_feat = data.edges.T.split(bond_totals), data.edge_feat.split(bond_totals)
    chunks = zip(atoms, bonds, edges, data.features.split(atom_totals), edge_feat, strict=True)
    return [[each.numpy() for each in chunk] for chunk in chunks]


def _rebuilt(chunk: list[np.ndarray]) -> Iterator[Any]:
    kinds = Chem.BondType
    bond_types = kinds.SINGLE, kinds.DOUBLE, kinds.TRIPLE, kinds.AROMATIC, kinds.DATIVE
    atom_counts, edge_counts, edges, features, edge_feat = chunk
    atoms = iter(features.tolist())
    bonds = zip(edges[::2].tolist(), edge_feat[::2, 0].tolist(), strict=True)
    for atom_count, edge_count in zip(atom_counts, edge_counts, strict=True):
        molecule = Chem.RWMol()
        for _ in range(atom_count):
            element, _, _, charge, hydrogens, *_ = next(atoms)
            atom = Chem.Atom((element + 1) % 119)
            atom.SetFormalCharge(charge - 5)
            atom.SetNumExplicitHs(hydrogens)
            atom.SetNoImplicit(True)
            molecule.AddAtom(atom)
        for _ in range(edge_count // 2):
            (begin, end), kind = next(bonds)
            molecule.AddBond(begin, end, bond_types[kind])
        molecule.UpdatePropertyCache(strict=False)
        Chem.FastFindRings(molecule)
        yield molecule


def _sanitised(molecule: Any) -> Any:
    """Without the checks of valences, which some published molecules fail, and with aromaticity as it is."""
    flags = Chem.SanitizeFlags
    Chem.SanitizeMol(
        molecule, flags.SANITIZE_SYMMRINGS | flags.SANITIZE_SETCONJUGATION | flags.SANITIZE_SETHYBRIDIZATION
    )
    return molecule


@cache
def _generators() -> tuple[Any, Any]:
    from rdkit.Chem.rdFingerprintGenerator import GetAtomPairGenerator, GetMorganGenerator

    return GetMorganGenerator(FINGERPRINT_RADIUS, fpSize=FINGERPRINT_BITS), GetAtomPairGenerator()


def _morgan_bits(molecule: Any) -> np.ndarray:
    return np.packbits(_generators()[0].GetFingerprintAsNumPy(molecule))


def _count_bits(molecule: Any) -> np.ndarray:
    bits = np.zeros((2, COUNT_BITS), bool)
    generators = _generators()[: 1 if molecule.GetNumAtoms() > MOST_ATOMS else 2]
    for own, generator in zip(bits, generators, strict=False):
        found = generator.GetSparseCountFingerprint(_sanitised(molecule)).GetNonzeroElements()
        # An atom pair's key is a field of flags, so it is hashed by a remainder with a prime.
        places = [(key + 7919 * n) % 4093 for key, count in found.items() for n in range(count)]
        own[places] = True
    return np.packbits(bits, axis=1)


def _descriptors(molecule: Any) -> np.ndarray:
    functions = descriptor_functions().values()
    values = np.full(len(functions), np.nan, np.float32)
    molecule = _sanitised(molecule)
    for place, function in enumerate(functions if molecule.GetNumAtoms() <= MOST_ATOMS else ()):
        with suppress(ValueError, RuntimeError, ArithmeticError):
            values[place] = function(molecule)
    return np.where(np.isfinite(values), values, np.nan)


def tanimoto(first: Tensor, second: Tensor) -> Tensor:
    """Between all rows of two float matrices of bits. Two rows without a bit have 0."""
    shared = first @ second.T
    return shared / (first.sum(dim=1, keepdim=True) + second.sum(dim=1) - shared).clamp_(min=1)
