"""Which compound a molecule is, apart from its salt, charges and stereo; and that compound's scaffold."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from hashlib import blake2b
from itertools import chain
from typing import Any

from rdkit import Chem
from rdkit.Chem import rdqueries

from . import salts

BOUND_METAL = Chem.MolFromSmarts("[Li,Na,K,Rb,Cs,Mg,Ca,Ba,Zn,Ag,Al]~*")
CHARGED = Chem.MolFromSmarts("[!+0]")
CARBON = Chem.MolFromSmarts("[#6]")
SULFONATE = Chem.MolFromSmarts("S(=O)(=O)O")
END_ATOM = rdqueries.ExplicitDegreeEqualsQueryAtom(1)


@cache
def _standardisers() -> tuple[Any, Any, Any]:
    from rdkit.Chem.MolStandardize import rdMolStandardize as standard
    from rdkit.Chem.SaltRemover import SaltRemover

    return standard.MetalDisconnector(), standard.Uncharger(), SaltRemover()


def neutral(molecule: Any) -> Any:
    return _standardisers()[1].uncharge(molecule) if molecule.HasSubstructMatch(CHARGED) else molecule


def without_salts(molecule: Any, knows_all: bool) -> Any:
    """None for a molecule of one part. Without `knows_all`, the salts are those on RDKit's short list."""
    metals, _, remover = _standardisers()
    if molecule.HasSubstructMatch(BOUND_METAL):
        molecule = metals.Disconnect(molecule)
    if len(Chem.GetMolFrags(molecule)) == 1:
        return None
    if not knows_all:
        return remover.StripMol(molecule, dontRemoveEverything=True)
    parts = Chem.GetMolFrags(molecule, True, False)
    keys = [_key(neutral(each)) for each in parts]
    kept = [place for place, each in enumerate(parts) if not _is_salt(each, keys[place])]
    if not kept:
        # Sodium citrate is citric acid. Sodium chloride stays as it is.
        organic = [place for place, each in enumerate(parts) if each.HasSubstructMatch(CARBON)]
        kept = sorted(organic, key=lambda place: _rank(parts[place], keys[place]))[:1]
    if len(kept) in (0, len(parts)):
        return molecule
    # A calcium salt has its drug twice.
    once = {Chem.MolToSmiles(neutral(parts[place])): parts[place] for place in kept}
    return parts[kept[0]] if len(once) == 1 else _only(molecule, kept)


def _is_salt(part: Any, key: int) -> bool:
    is_lone = part.GetNumAtoms() == 1 and part.GetAtomWithIdx(0).GetSymbol() in salts.LONE_ATOMS
    return is_lone or key in _salt_keys()


@cache
def _salt_keys() -> frozenset[int]:
    listed = salts.SOLVENTS | salts.ANIONS | salts.CATIONS
    return frozenset(_key(neutral(Chem.MolFromSmiles(each))) for each in listed.values())


def _rank(part: Any, key: int) -> tuple[bool, int, int]:
    """Among listed parts the drug is the largest, unless that is a sulfonate, as in lysine tosylate."""
    return part.HasSubstructMatch(SULFONATE), -part.GetNumAtoms(), key


def _only(molecule: Any, parts: list[int]) -> Any:
    kept = set(parts)
    others = [each for place, each in enumerate(Chem.GetMolFrags(molecule)) if place not in kept]
    return _without(Chem.RWMol(molecule), chain.from_iterable(others))


def _without(molecule: Any, atoms: Iterable[int]) -> Any:
    molecule.BeginBatchEdit()
    for index in atoms:
        molecule.RemoveAtom(index)
    molecule.CommitBatchEdit()
    molecule.ClearComputedProps()
    molecule.UpdatePropertyCache(strict=False)
    Chem.FastFindRings(molecule)
    return molecule


def keys_of(molecule: Any, rest: Any) -> list[int]:
    """For its largest part, its next largest or 0, and the scaffold. `rest` is what `without_salts` gave."""
    parts = [molecule] if rest is None else Chem.GetMolFrags(rest, True, False)
    named = {_key(each): each for each in map(neutral, parts)}
    largest, second, *_ = *sorted(named, key=lambda key: (-named[key].GetNumAtoms(), key)), 0
    return [largest, second, _key(scaffold_of(named[largest]))]


def _key(molecule: Any) -> int:
    Chem.FastFindRings(molecule)
    text = Chem.MolToSmiles(molecule, isomericSmiles=False)
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def scaffold_of(molecule: Any) -> Any:
    """A connected molecule's rings, the chains between them, and the atoms double-bonded to those.

    RDKit's MurckoDecompose gives the same from all shortest paths, in time cubic in the atoms.
    """
    if molecule.GetNumBonds() < molecule.GetNumAtoms():
        return Chem.Mol()
    scaffold = Chem.RWMol(molecule)
    # Side chains are peeled from their ends. Each of their atoms has one bond towards the rings.
    ends, towards_rings, peeled = list(scaffold.GetAtomsMatchingQuery(END_ATOM)), {}, Counter()
    for atom in ends:
        inner = next(each for each in atom.GetNeighbors() if each.GetIdx() not in towards_rings)
        towards_rings[atom.GetIdx()] = inner
        peeled[inner.GetIdx()] += 1
        if peeled[inner.GetIdx()] == inner.GetDegree() - 1:
            ends.append(inner)
    removed = set(towards_rings)
    for index, inner in towards_rings.items():
        if inner.GetIdx() in towards_rings:
            continue
        if scaffold.GetBondBetweenAtoms(index, inner.GetIdx()).GetBondType() == Chem.BondType.DOUBLE:
            removed.remove(index)
        elif inner.GetIsAromatic() and (inner.GetAtomicNum() != 6 or inner.GetFormalCharge() == 1):
            inner.SetNumExplicitHs(1)
        elif inner.GetNoImplicit() or inner.GetChiralTag():
            inner.SetNoImplicit(False)
            inner.SetNumExplicitHs(0)
    return _without(scaffold, removed)
