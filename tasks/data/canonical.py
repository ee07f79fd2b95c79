"""One form for a molecule, however its SMILES is spelled."""

import re
from contextlib import suppress
from itertools import pairwise
from typing import Any

from rdkit import Chem
from rdkit.Chem import rdCIPLabeler, rdqueries

# RDKit's advice for a search that ends within a second. In a long polymer each step is slow too.
MOST_CIP_STEPS, MOST_CIP_ATOMS = 1_250_000, 500
ATOM_MAP = re.compile(r":\d+(?=\])")
# Groups that databases write in two ways: sulfoxides and phosphine oxides; azides and diazo compounds.
OXIDE = Chem.MolFromSmarts("[O-;X1]-[#15,#16,#34;+,+2]")
AZIDE = Chem.MolFromSmarts("[#6,#7;-]-[N+]#[N+0;X1]")
STEREOCENTRE = rdqueries.HasChiralTagQueryAtom()
ANY_NUMBER = 10**6
TAGS = {"R": Chem.ChiralType.CHI_TETRAHEDRAL_CW, "S": Chem.ChiralType.CHI_TETRAHEDRAL_CCW}


def without_atom_maps(smiles: str) -> str:
    """RDKit would rank atoms by these numbers, and find stereocentres where there are none."""
    return ATOM_MAP.sub("", smiles)


def canonical_smiles(molecule: Any) -> str:
    """With its stereo groups, by which a racemate is one text whichever enantiomer was drawn."""
    if not len(molecule.GetStereoGroups()):
        return Chem.MolToSmiles(molecule)
    return Chem.MolToCXSmiles(molecule, Chem.SmilesWriteParams(), Chem.CXSmilesFields.CX_ENHANCEDSTEREO)


def in_canonical_order(molecule: Any, smiles: str = "") -> Any:
    """As read from its canonical SMILES, which fixes the order of atoms and bonds, and so the chiral tags.

    `smiles` is what it was read from, if it is unchanged since. None if RDKit cannot write or reread it.
    """
    try:
        text = canonical_smiles(molecule)
    except ValueError:
        return None
    return molecule if text == smiles else Chem.MolFromSmiles(text)


def with_usual_groups(molecule: Any) -> Any:
    """The molecule itself, if it has them. RDKit's Normalizer would take minutes for a long polymer."""
    if molecule.GetNumAtoms() > molecule.GetNumHeavyAtoms():
        # 3D files give an imine's hydrogen a side, which it does not keep.
        options = Chem.RemoveHsParameters()
        options.removeDefiningBondStereo = True
        molecule = Chem.RemoveHs(molecule, options)
    oxides, azides = (molecule.GetSubstructMatches(each, maxMatches=ANY_NUMBER) for each in (OXIDE, AZIDE))
    if not (oxides or azides):
        return molecule
    changed = Chem.RWMol(molecule)
    for path in (*oxides, *azides):
        first, last = changed.GetAtomWithIdx(path[0]), changed.GetAtomWithIdx(path[-1])
        if len(path) == 3 or last.GetFormalCharge() > 0:
            first.SetFormalCharge(0)
            last.SetFormalCharge(last.GetFormalCharge() - 1)
            for ends in pairwise(path):
                changed.GetBondBetweenAtoms(*ends).SetBondType(Chem.BondType.DOUBLE)
    return molecule if Chem.SanitizeMol(changed, catchErrors=True) else changed


def tag_by_cip(molecule: Any) -> None:
    """R and S take the place of clockwise and anticlockwise, which follow the order of the atoms.

    The molecule is then fit for features only. A centre without such a label has no tag.
    """
    centres = [atom.GetIdx() for atom in molecule.GetAtomsMatchingQuery(STEREOCENTRE)]
    if not centres:
        return
    # Parsing leaves labels by simpler rules, and none on rings such as a cis-1,4-cyclohexane.
    if molecule.GetNumAtoms() <= MOST_CIP_ATOMS:
        with suppress(RuntimeError):
            rdCIPLabeler.AssignCIPLabels(molecule, centres, maxRecursiveIterations=MOST_CIP_STEPS)
    for atom in map(molecule.GetAtomWithIdx, centres):
        label = atom.GetProp("_CIPCode").upper() if atom.HasProp("_CIPCode") else ""
        atom.SetChiralTag(TAGS.get(label, Chem.ChiralType.CHI_UNSPECIFIED))
