"""A molecule is the same however it is spelled, and whatever its salt."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem import rdCIPLabeler

from gnngrid.harness import predict, run
from gnngrid.tasks.data import salts
from gnngrid.tasks.data.chemistry import CHIRALITY, GRAPH_FIELDS, _featurise, featurised
from gnngrid.tasks.data.compounds import scaffold_of
from samples import assay_rows, lines_of
from support import ROOT, write

MOLECULES = [
    "C[C@]12CC[C@H]3[C@@H](CCC4=CC(=O)CC[C@]34C)[C@@H]1CC[C@@H]2O",
    "C[C@H]1CC[C@@H](N)CC1",
    "O[C@H]1[C@H](O)[C@@H](O)[C@H](O)[C@@H](O)[C@@H]1O",
    "C/C=C/C(=C\\Cl)C[C@@H](C)C=NO",
    "C[S@](=O)c1ccc(cc1)[N+](=O)[O-]",
    "CN1C=NC2=C1C(=O)N(C)C(=O)N2C",
    "C[NH+]1CCC[C@H]1c1cccnc1.[O-]C(=O)CCC(=O)O",
    "CC(C)=C1CCC(=O)C1CC(=O)Nc1cc[n+](C)cc1",
    "[2H][C@H](C)C12CC3CC(CC(C3)C1)C2",
]


def graph_of(smiles, form="standard", strip_salts=True):
    found = _featurise([smiles], True, strip_salts, form)
    assert found["is_valid"].all()
    return {name: found[name].tolist() for name in (*GRAPH_FIELDS, "compound", "scaffold")}


@pytest.mark.parametrize("form", ["canonical", "standard"])
@given(seed=st.integers(1, 10**6))
def test_any_spelling_gives_one_graph(form, seed):
    for smiles in MOLECULES:
        molecule = Chem.MolFromSmiles(smiles)
        molecule = Chem.AddHs(molecule) if seed % 2 else molecule
        (spelled,) = Chem.MolToRandomSmilesVect(molecule, 1, seed, kekuleSmiles=seed % 3 == 0)
        assert graph_of(spelled, form) == graph_of(smiles, form)


@pytest.mark.parametrize(
    "pair",
    [
        ("CS(=O)CC", "C[S+]([O-])CC"),
        ("C[S@](=O)CC", "C[S@+]([O-])CC"),
        ("CN=[N+]=[N-]", "C[N-][N+]#N"),
        ("CN(=O)=O", "C[N+]([O-])=O"),
        ("CC(C)O", "[CH3:3][C@H:1]([CH3:2])O"),
        ("CC(=N)c1ccccc1", "[H]/N=C(\\C)c1ccccc1"),
        ("C[C@H](N)CO |&1:1|", "C[C@@H](N)CO |&1:1|"),
    ],
)
def test_groups_that_have_two_spellings(pair):
    assert graph_of(pair[0]) == graph_of(pair[1])


def test_a_model_of_format_1_gives_one_prediction():
    (folder,) = (ROOT / "tests/stores/format_1/runs").glob("assay-*")
    write(
        "new.csv", "\n".join(["smiles", *Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(MOLECULES[0]), 6, 1)])
    )
    assert np.ptp(predict(folder, "new.csv")["active_pred_p(yes)"].to_numpy()) < 1e-7


def test_tags_are_r_and_s_and_stereoisomers_differ():
    r_alanine, s_alanine, cis, trans = (
        np.array(graph_of(each)["features"])[:, CHIRALITY]
        for each in ("C[C@H](C(=O)O)N", "C[C@@H](C(=O)O)N", "C[C@H]1CC[C@@H](N)CC1", "C[C@H]1CC[C@H](N)CC1")
    )
    assert (r_alanine.max(), s_alanine.max(), {cis.max(), trans.max()}) == (1, 2, {1, 2})
    assert graph_of("C[C@H](N)/C=C/C")["edge_feat"] != graph_of("C[C@H](N)/C=C\\C")["edge_feat"]


def test_a_salt_is_its_drug():
    drug = "CN(C)CCOC(c1ccccc1)c1ccccc1"
    expected = graph_of(drug)
    for partner in (salts.ANIONS | salts.CATIONS | salts.SOLVENTS).values():
        assert graph_of(f"{partner}.{drug}.O") == expected, partner
    for salt, parent in (
        ("[O-]C=O.C[NH+](C)CCOC(c1ccccc1)c1ccccc1", drug),
        ("CN(C)C(=N)NC(=N)N." + salts.ANIONS["pamoate"], "CN(C)C(=N)NC(=N)N"),
        ("C[NH2+]C[C@H](O)[C@@H](O)[C@H](O)[C@H](O)CO.[O-]C(=O)c1cccnc1", "OC(=O)c1cccnc1"),
        ("[O-]C(=O)Cc1ccccc1.[O-]C(=O)Cc1ccccc1.[Ca+2]", "OC(=O)Cc1ccccc1"),
        ("[Na+].[O-]C(=O)c1ccccc1", "OC(=O)c1ccccc1"),
        ("NCCCCC(N)C(=O)O.Cc1ccc(cc1)S(=O)(=O)O", "NCCCCC(N)C(=O)O"),
        (f"{drug}.Cl.Cn1cnc2c1c(=O)n(C)c(=O)n2C", f"{drug}.Cn1cnc2c1c(=O)n(C)c(=O)n2C"),
    ):
        assert graph_of(salt) == graph_of(parent), salt
    assert graph_of("[Na+].[Cl-]")["node_counts"] == [2]
    assert graph_of(f"{drug}.OC=O", strip_salts=False)["node_counts"] == [22]


@pytest.mark.parametrize(
    "smiles", [*MOLECULES[:6], *MOLECULES[7:], "CCO", "C", "C1CC1", "O=C(CC1CC1)c1ccn(C)c1"]
)
def test_the_scaffold_is_rdkits(smiles):
    molecule = Chem.MolFromSmiles(smiles)
    expected = Chem.MurckoDecompose(molecule)
    expected.UpdatePropertyCache(strict=False)
    Chem.FastFindRings(expected)
    assert Chem.MolToSmiles(scaffold_of(molecule), False) == Chem.MolToSmiles(expected, False)


def test_a_long_molecule_is_spared_the_searches_that_take_cubic_time(monkeypatch):
    monkeypatch.delattr(Chem, "MurckoDecompose")
    monkeypatch.delattr(rdCIPLabeler, "AssignCIPLabels")
    found = featurised(["c1ccccc1" + "C[C@H](O)" * 600 + "C", "c1ccccc1C"], True, True, "standard")
    assert found["node_counts"].tolist() == [1807, 7]
    assert (found["features"][:, CHIRALITY] > 0).sum() == 600
    assert torch.equal(*found["scaffold"])


@pytest.mark.parametrize(
    "words",
    ["variant=gin task.standardise=false", "variant=pinsage task.laplacian=3", "variant=fingerprint"],
)
def test_every_model_gives_one_prediction(words):
    write("t.csv", lines_of(assay_rows()))
    small = "model.hidden=8", "model.layers=2", "train.epochs=1", "wandb.mode=disabled"
    run("task=molecules", "task.path=t.csv", "task.target=potency", *small, *words.split())
    spellings = [Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(each), 4, 1) for each in MOLECULES]
    write("new.csv", "\n".join(["smiles", *(each for four in spellings for each in four)]))
    found = predict("results", "new.csv")["potency_pred"].to_numpy().reshape(-1, 4)
    np.testing.assert_allclose(found, found[:, [0] * 4], rtol=1e-6)
    assert len(np.unique(found[:, 0])) == len(MOLECULES)
