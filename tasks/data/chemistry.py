"""What RDKit is asked about molecules, on all cores."""

import gc
import multiprocessing
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from importlib import import_module
from importlib.metadata import version
from typing import Any, Literal, NamedTuple

import numpy as np
import rdkit
import torch
from rdkit import Chem, rdBase
from torch import Tensor
from tqdm import tqdm

from .cache import cached
from .canonical import in_canonical_order, tag_by_cip, with_usual_groups, without_atom_maps
from .compounds import keys_of, neutral, without_salts

CHUNK = 200
MOST_CHARACTERS = 10_000
# OGB has added a fifth kind since it made its files. It is "other" here, as in the published models.
CHIRALITY, CHIRALITIES = 1, 4
GRAPH_FIELDS = ("node_counts", "edge_counts", "edges", "features", "edge_feat")

type Form = Literal["as written", "canonical", "standard"]
"""As written, a molecule has exactly OGB's features, and these follow the order of its atoms. The canonical
form has those of its canonical SMILES. The standard form also has one way to write each group, R and S for
its chiral tags, and the longer list of salts."""


@cache
def vocabularies() -> dict[str, Any]:
    features = import_module("ogb.utils.features")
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


def in_chunks(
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
    smiles: Sequence[str], with_keys: bool = False, strip_salts: bool = False, form: Form = "as written"
) -> dict[str, Tensor]:
    """`is_valid` for each text, and `GRAPH_FIELDS` with OGB's features for the valid ones.

    `is_stripped` tells which of those lost a counter-ion or a solvent to `strip_salts`.

    The keys are numbers that ignore stereo, charges and common salts: for a molecule's largest part, its
    `compound`; for the next largest, its `partner`, or 0; and for the compound's `scaffold`.
    """

    def compute() -> dict[str, Tensor]:
        # Once, and not in each worker.
        _codes()
        chunks = [smiles[start : start + CHUNK] for start in range(0, len(smiles), CHUNK)]
        work = partial(_featurise, with_keys=with_keys, strip_salts=strip_salts, form=form)
        found = in_chunks(work, chunks, "Reading molecules")
        return found | {"edges": found["edges"].T.contiguous()}

    versions = rdkit.__version__, version("ogb")
    return cached(["molecules 5", *versions, with_keys, strip_salts, form, tuple(smiles)], compute)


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
    allowed = import_module("ogb.utils.features").allowable_features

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


class _Prepared(NamedTuple):
    molecule: Any
    is_stripped: bool
    keys: list[int]


def _prepared(smiles: str, with_keys: bool, strip_salts: bool, form: Form) -> _Prepared | None:
    smiles = smiles if form == "as written" else without_atom_maps(smiles)
    molecule = given = parsed(smiles)
    if given is not None and form != "as written":
        molecule = with_usual_groups(given) if form == "standard" else given
        molecule = in_canonical_order(molecule, smiles if molecule is given else "")
    if molecule is None:
        return None
    rest = without_salts(molecule, form == "standard") if with_keys or strip_salts else None
    keys = keys_of(molecule, rest) if with_keys else []
    parent = None
    if strip_salts and rest is not None and rest.GetNumAtoms() < molecule.GetNumAtoms():
        parent = in_canonical_order(neutral(rest))
    molecule = parent or molecule
    if form == "standard":
        tag_by_cip(molecule)
    return _Prepared(molecule, parent is not None, keys)


def _featurise(
    smiles: Sequence[str], with_keys: bool, strip_salts: bool, form: Form
) -> dict[str, np.ndarray]:
    """Raw values are gathered first, and then looked up at once."""
    atom, bond = Chem.Atom, Chem.Bond
    with rdBase.BlockLogs():
        found = [_prepared(each, with_keys, strip_salts, form) for each in smiles]
    valid = [each for each in found if each is not None]
    molecules = [each.molecule for each in valid]
    keys = np.array([each.keys for each in valid], np.int64).reshape(-1, 3)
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
        "is_stripped": np.array([each.is_stripped for each in valid], bool),
        "node_counts": np.array([each.GetNumAtoms() for each in molecules], np.int64),
        "edge_counts": np.array([2 * each.GetNumBonds() for each in molecules], np.int64),
        "edges": np.stack([begins, ends, ends, begins], axis=1).reshape(-1, 2),
        "features": categories(_codes()[0], of_atoms),
        "edge_feat": categories(_codes()[1], of_bonds).repeat(2, axis=0),
        "compound": keys[:, 0],
        "partner": keys[:, 1],
        "scaffold": keys[:, 2],
    }
