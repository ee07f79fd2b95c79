"""What RDKit is asked about molecules, on all cores."""

import gc
import multiprocessing
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from hashlib import blake2b
from typing import Any

import numpy as np
import rdkit
import torch
from rdkit import Chem, rdBase
from torch import Tensor
from tqdm import tqdm

from .cache import cached
from .ogb_package import import_ogb

CHUNK = 200
MOST_CHARACTERS = 10_000
# OGB has added a fifth kind since it made its files. It is "other" here, as in the published models.
CHIRALITY, CHIRALITIES = 1, 4
FINGERPRINT_BITS, FINGERPRINT_RADIUS = 2048, 2
GRAPH_FIELDS = ("node_counts", "edge_counts", "edges", "features", "edge_feat")


@cache
def vocabularies() -> dict[str, Any]:
    features = import_ogb("ogb.utils.features")
    atoms = features.get_atom_feature_dims()
    atoms[CHIRALITY] = CHIRALITIES
    return {"node_vocabulary": tuple(atoms), "edge_vocabulary": tuple(features.get_bond_feature_dims())}


@contextmanager
def _without_collections() -> Iterator[None]:
    """An object for each atom would set off Python's cycle collector, which then takes half of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _in_chunks(
    work: Callable[[Any], dict[str, np.ndarray]], chunks: list[Any], title: str
) -> dict[str, Tensor]:
    """Workers are forked, as new processes would each take seconds to import torch."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning), _without_collections():
        if min(cores, len(chunks) // 2) < 2 or multiprocessing.current_process().daemon:
            parts = list(tqdm(map(work, chunks), title, len(chunks), leave=False, disable=None))
        else:
            with ProcessPoolExecutor(min(cores, len(chunks)), multiprocessing.get_context("fork")) as pool:
                parts = list(tqdm(pool.map(work, chunks), title, len(chunks), leave=False, disable=None))
    return {name: torch.from_numpy(np.concatenate([part[name] for part in parts])) for name in parts[0]}


def featurised(
    smiles: Sequence[str], with_keys: bool = False, strip_salts: bool = False
) -> dict[str, Tensor]:
    """`is_valid` for each text, and `GRAPH_FIELDS` with OGB's features for the valid ones.

    `is_stripped` tells which of those lost a counter-ion or a solvent to `strip_salts`.

    The keys are numbers that ignore stereo, charges and common salts: for a molecule's largest part, its
    `compound`; for the next largest, its `partner`, or 0; and for the compound's `scaffold`.
    """

    def compute() -> dict[str, Tensor]:
        _ = _codes(), (with_keys or strip_salts) and _standardisers()
        chunks = [
            (smiles[start : start + CHUNK], with_keys, strip_salts) for start in range(0, len(smiles), CHUNK)
        ]
        found = _in_chunks(_featurise, chunks, "Reading molecules")
        return found | {"edges": found["edges"].T.contiguous()}

    return cached(
        [
            "molecules 4",
            rdkit.__version__,
            import_ogb("ogb").__version__,
            with_keys,
            strip_salts,
            tuple(smiles),
        ],
        compute,
    )


def parsed(smiles: str) -> Any:
    """None for what is no molecule. After a space RDKit would take the rest for a name, and so a part."""
    if (
        not 0 < len(smiles) <= MOST_CHARACTERS
        or not smiles.isascii()
        or len(smiles.partition(" |")[0].split()) != 1
    ):
        return None
    molecule = Chem.MolFromSmiles(smiles)
    return molecule if molecule is not None and molecule.GetNumAtoms() else None


@cache
def _codes() -> tuple[list[np.ndarray], list[np.ndarray]]:
    """For each column of atoms and of bonds: OGB's category for each value that RDKit gives, from −128 on."""
    allowed = import_ogb("ogb.utils.features").allowable_features

    def table(name: str, kind: Any = None, most: int = 255) -> np.ndarray:
        choices = allowed[f"possible_{name}_list"]
        values = [str(kind.values.get(each)) if kind else each for each in range(-128, 128)]
        return np.array(
            [min(choices.index(each) if each in choices else len(choices) - 1, most) for each in values],
            np.uint8,
        )

    atoms = [
        table("atomic_num"),
        table("chirality", Chem.ChiralType, CHIRALITIES - 1),
        *map(table, ("degree", "formal_charge", "numH", "number_radical_e")),
        table("hybridization", Chem.HybridizationType),
        *map(table, ("is_aromatic", "is_in_ring")),
    ]
    return atoms, [
        table("bond_type", Chem.BondType),
        table("bond_stereo", Chem.BondStereo),
        table("is_conjugated"),
    ]


def _featurise(chunk: tuple[Sequence[str], bool, bool]) -> dict[str, np.ndarray]:
    """Raw values are gathered first, and then looked up at once."""
    (smiles, with_keys, strip_salts), atom, bond = chunk, Chem.Atom, Chem.Bond
    with rdBase.BlockLogs():
        found = [parsed(each) for each in smiles]
        molecules = [each for each in found if each is not None]
        pairs = [(each, _without_salts(each) if with_keys or strip_salts else None) for each in molecules]
        keys = np.array([_keys(*pair) for pair in pairs if with_keys], np.int64).reshape(-1, 3)
        parents = [_parent(*pair) if strip_salts else None for pair in pairs]
    molecules = [parent or each for parent, each in zip(parents, molecules, strict=True)]
    atoms = [each.GetAtomWithIdx(index) for each in molecules for index in range(each.GetNumAtoms())]
    bonds = [each.GetBondWithIdx(index) for each in molecules for index in range(each.GetNumBonds())]

    def columns(items: list[Any], *getters: Any) -> list[np.ndarray]:
        return [np.fromiter(map(getter, items), np.int64, len(items)) for getter in getters]

    def categories(tables: list[np.ndarray], values: list[np.ndarray]) -> np.ndarray:
        return np.stack(
            [table[each.clip(-128, 127) + 128] for table, each in zip(tables, values, strict=True)], axis=1
        )

    of_atoms = columns(
        atoms,
        atom.GetAtomicNum,
        atom.GetChiralTag,
        atom.GetTotalDegree,
        atom.GetFormalCharge,
        atom.GetTotalNumHs,
    )
    of_atoms += columns(
        atoms, atom.GetNumRadicalElectrons, atom.GetHybridization, atom.GetIsAromatic, atom.IsInRing
    )
    begins, ends, *of_bonds = columns(
        bonds,
        bond.GetBeginAtomIdx,
        bond.GetEndAtomIdx,
        bond.GetBondType,
        bond.GetStereo,
        bond.GetIsConjugated,
    )
    return {
        "is_valid": np.array([each is not None for each in found]),
        "is_stripped": np.array([each is not None for each in parents], bool),
        "node_counts": np.array([each.GetNumAtoms() for each in molecules], np.int64),
        "edge_counts": np.array([2 * each.GetNumBonds() for each in molecules], np.int64),
        "edges": np.stack([begins, ends, ends, begins], axis=1).reshape(-1, 2),
        "features": categories(_codes()[0], of_atoms),
        "edge_feat": categories(_codes()[1], of_bonds).repeat(2, axis=0),
        "compound": keys[:, 0],
        "partner": keys[:, 1],
        "scaffold": keys[:, 2],
    }


@cache
def _standardisers() -> tuple[Any, ...]:
    from rdkit.Chem.MolStandardize import rdMolStandardize as standard
    from rdkit.Chem.SaltRemover import SaltRemover

    patterns = map(Chem.MolFromSmarts, ("[Li,Na,K,Rb,Cs,Mg,Ca,Ba,Zn,Ag,Al]~*", "[!+0]"))
    return standard.MetalDisconnector(), SaltRemover(), standard.Uncharger(), *patterns


def _without_salts(molecule: Any) -> Any:
    """None for a molecule of one part."""
    metals, salts, _, bound_metal, _ = _standardisers()
    if molecule.HasSubstructMatch(bound_metal):
        molecule = metals.Disconnect(molecule)
    return (
        salts.StripMol(molecule, dontRemoveEverything=True) if len(Chem.GetMolFrags(molecule)) > 1 else None
    )


def _parent(molecule: Any, rest: Any) -> Any:
    """A salt's neutral compound, or None if there is nothing to strip."""
    if rest is None or rest.GetNumAtoms() == molecule.GetNumAtoms():
        return None
    return Chem.MolFromSmiles(Chem.MolToSmiles(_standardisers()[2].uncharge(rest)))


def _keys(molecule: Any, rest: Any) -> list[int]:
    _, _, uncharger, _, charged = _standardisers()
    parts = [molecule] if rest is None else Chem.GetMolFrags(rest, True, False)
    parts = [uncharger.uncharge(each) if each.HasSubstructMatch(charged) else each for each in parts]
    named = {_key(each): each for each in parts}
    largest, second, *_ = *sorted(named, key=lambda key: (-named[key].GetNumAtoms(), key)), 0
    return [largest, second, _key(_scaffold(named[largest]))]


def _key(molecule: Any) -> int:
    Chem.FastFindRings(molecule)
    text = Chem.MolToSmiles(molecule, isomericSmiles=False)
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def _scaffold(molecule: Any) -> Any:
    scaffold = Chem.MurckoDecompose(molecule)
    scaffold.ClearComputedProps()
    scaffold.UpdatePropertyCache(strict=False)
    return scaffold


def fingerprints(graphs: dict[str, Tensor]) -> Tensor:
    """Morgan bits, of molecules rebuilt from their `GRAPH_FIELDS`, which every molecule task has."""

    def compute() -> dict[str, Tensor]:
        atoms, bonds = graphs["node_counts"].split(CHUNK), graphs["edge_counts"].split(CHUNK)
        atom_totals, bond_totals = ([int(each.sum()) for each in counts] for counts in (atoms, bonds))
        parts = (
            atoms,
            bonds,
            graphs["edges"].T.split(bond_totals),
            graphs["features"].split(atom_totals),
            graphs["edge_feat"].split(bond_totals),
        )
        return _in_chunks(
            _fingerprint,
            [[each.numpy() for each in chunk] for chunk in zip(*parts, strict=True)],
            "Fingerprints",
        )

    packed = cached(["fingerprints 1", rdkit.__version__, graphs], compute)["bits"]
    return torch.from_numpy(np.unpackbits(packed.numpy(), axis=1))


def _fingerprint(chunk: list[np.ndarray]) -> dict[str, np.ndarray]:
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    generator, kinds = GetMorganGenerator(FINGERPRINT_RADIUS, fpSize=FINGERPRINT_BITS), Chem.BondType
    bond_types = kinds.SINGLE, kinds.DOUBLE, kinds.TRIPLE, kinds.AROMATIC, kinds.DATIVE
    atom_counts, edge_counts, edges, features, edge_feat = chunk
    atoms = iter(features.tolist())
    bonds = zip(edges[::2].tolist(), edge_feat[::2, 0].tolist(), strict=True)
    bits = []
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
        bits.append(np.packbits(generator.GetFingerprintAsNumPy(molecule)))
    return {"bits": np.stack(bits)}
