"""Molecules and their measurements, in the forms that databases export."""

import gzip
import re
import shlex
from inspect import signature
from io import StringIO
from pathlib import Path

import numpy as np
import pytest
from rdkit import Chem
from rdkit.Chem import AllChem

from gnngrid.harness import UsageError, predict, run
from gnngrid.tasks import EnergyPrediction, GraphPrediction
from gnngrid.tasks.data import DataError
from gnngrid.tasks.own import read_graphs, read_molecules, read_structures
from gnngrid.tasks.own.molecule_files import read_molecule_file
from samples import assay_rows, frames_text, lines_of
from support import make_cell, write

SMILES = [row[1] for row in assay_rows()[1::2]]
VALUES = [1.5 + k for k in range(40)]
CHEMBL = ["Molecule ChEMBL ID", "Smiles", "Standard Type", "Standard Relation", "Standard Value"]


def sdf_text(molecules, version3=False, **fields):
    with Chem.SDWriter(text := StringIO()) as writer:
        writer.SetForceV3000(version3)
        for k, each in enumerate(molecules):
            molecule = Chem.MolFromSmiles(each) if isinstance(each, str) else each
            for name, values in fields.items():
                molecule.SetProp(name, str(values[k]))
            writer.write(molecule)
    return text.getvalue()


def learned(data):
    rows = sorted(row for part in data.splits[0].values() for row in part.tolist())
    return data.targets[rows].squeeze(1).tolist()


def write_export(kinds=("IC50",), relations=("'='",), units=("nM",)):
    rows = [
        [
            f"X{k}",
            text,
            kinds[k % len(kinds)],
            relations[k % len(relations)],
            value,
            units[k % len(units)],
            "B",
        ]
        for k, (text, value) in enumerate(zip(SMILES, VALUES, strict=True))
    ]
    empty = ["X98", "", "Ki", "'>'", 7, "%", "F"], ["X99", "CCO", "Ki", "", "", "", "F"]
    rows = [[*CHEMBL, "Standard Units", "Assay Type"], *rows, *empty]
    write("t.csv", lines_of(([f'"{cell}"' for cell in row] for row in rows), ";"))


def test_a_qualifier_is_honoured_or_stops_the_run():
    write_export(relations=["'='", "'>'", "", "'<='"])
    with pytest.raises(DataError, match=r"row 3, column Standard Relation.*20 rows.*task\.censored=drop"):
        read_molecules("t.csv", "Standard Value")
    data = read_molecules("t.csv", "Standard Value", censored="drop")
    assert learned(data) == VALUES[::2]
    assert "qualifier: Standard Relation" in data.notes[0]
    assert any(note.startswith("20 of 42 rows have a bound") for note in data.notes)
    for keys in ({"censored": "bound"}, {"qualifier": False}, {"ignore": ["Standard Relation"]}):
        assert learned(read_molecules("t.csv", "Standard Value", **keys)) == VALUES


@pytest.mark.parametrize(
    ("mixture", "named"),
    [
        ({"units": ["µM", "uM", "%", "ug.mL-1"]}, "20 uM, 10 %, 10 ug.mL-1"),
        ({"units": ["µg/(mL h)", "µg/(mL h)", "", "nM"]}, "10 empty"),
        ({"kinds": ["Ki", "ki", "IC50", "Solubility"]}, "10 IC50"),
    ],
)
def test_mixed_measurements_stop_the_run_and_the_suggested_keys_mend_it(mixture, named):
    write_export(**mixture)
    with pytest.raises(DataError, match=re.escape(named)) as error:
        read_molecules("t.csv", "Standard Value")
    keep, pool = re.search(r"as with (.*); or pool them with (.*)", str(error.value)).groups()
    words = "task=molecules", "task.path=t.csv", "task.target=Standard Value"
    assert learned(make_cell(*words, *shlex.split(keep)).data) == [
        v for k, v in enumerate(VALUES) if k % 4 < 2
    ]
    assert learned(make_cell(*words, *pool.split()).data) == VALUES


def test_each_target_has_its_own_qualifier():
    rows = [[text, 1.5 + k, "=>"[k < 4], 2.5 + k, "=<"[k > 33], 3.5 + k] for k, text in enumerate(SMILES)]
    write("t.csv", lines_of([["smiles", "IC50 (nM)", "IC50_op", "Ki", "KiQualifier", "logD"], *rows]))
    data = read_molecules("t.csv", ["IC50 (nM)", "Ki", "logD"], censored="drop")
    assert data.targets.isnan().nonzero().tolist() == [[k, 0] for k in range(4)] + [
        [k, 1] for k in range(34, 40)
    ]
    assert learned(read_molecules("t.csv", "logD")) == [3.5 + k for k in range(40)]


@pytest.mark.parametrize(
    ("name", "cells", "stops"),
    [
        ("x", ["=", ">"], True),
        ("censored", ["False", "True"], True),
        ("assay", ["IC50", "Ki"], True),
        ("endpoint", ["hERG", "Caco-2"], True),
        ("Target ChEMBL ID", ["A1", "A2"], True),
        ("Target Name", ["Serotonin transporter", "Dopamine transporter"], True),
        ("target", ["EGFR", "ABL1"], True),
        ("target", ["active", "inactive"], False),
        ("target", [0, 1], False),
        ("property", ["logD", "logS"], True),
        ("UOM", ["days", "hours"], True),
        ("type", ["acid", "base"], False),
        ("Molecule Type", ["small", "peptide"], False),
        ("repeat units", [3, 4], False),
        ("sex", ["M", "F"], False),
    ],
)
def test_such_columns_are_known_by_their_name_or_their_cells(name, cells, stops):
    write("t.csv", lines_of([["smiles", "y", name], *zip(SMILES, VALUES, cells * 20, strict=True)]))
    if stops:
        with pytest.raises(DataError, match=name):
            read_molecules("t.csv", "y")
    assert learned(read_molecules("t.csv", "y", keep=f"{name}:{cells[0]}")) == VALUES[::2]
    assert learned(read_molecules("t.csv", "y", ignore=[name] * stops)) == VALUES


@pytest.mark.parametrize(
    ("target", "qualifier", "other", "cell"),
    [
        ("pIC50", "IC50 relation", "IC50", 3),
        ("logKi", "Ki_op", "Ki", 3),
        ("y", "Assay Relation", "Assay", "hERG"),
    ],
)
def test_a_qualifier_is_not_left_to_a_column_of_a_like_name(target, qualifier, other, cell):
    rows = zip(SMILES, VALUES, "=>" * 20, [cell] * 40, strict=True)
    write("t.csv", lines_of([["smiles", target, qualifier, other], *rows]))
    assert learned(read_molecules("t.csv", target, censored="drop")) == VALUES[::2]


def test_a_p_value_has_no_units_but_may_be_a_bound():
    rows = zip(SMILES, VALUES, ["nM", "uM"] * 20, "===>" * 10, strict=True)
    write("t.csv", lines_of([["smiles", "pchembl_value", "units", "relation"], *rows]))
    data = read_molecules("t.csv", "pchembl_value", censored="drop")
    assert learned(data) == [each for k, each in enumerate(VALUES) if k % 4 < 3]


@pytest.mark.parametrize(
    ("reader", "task"),
    [(read_molecules, GraphPrediction), (read_graphs, GraphPrediction), (read_structures, EnergyPrediction)],
)
def test_no_key_is_both_the_readers_and_the_tasks(reader, task):
    """The harness gives a key under `task` to the reader alone if the reader has an argument of its name."""
    assert signature(reader).parameters.keys().isdisjoint(signature(task).parameters)


def test_every_format_gives_the_tables_data():
    rows = list(zip(SMILES, VALUES, strict=True))
    write("t.csv", lines_of([["smiles", "y"], *rows]))
    sdf = sdf_text(SMILES, y=VALUES, SMILES=["C"] * 40)
    tags = [["RESULT_TYPE", "", "FLOAT"], ["RESULT_UNIT", "", "PERCENT"]]
    header = ["PUBCHEM_RESULT_TAG", "PUBCHEM_EXT_DATASOURCE_SMILES", "y"]
    texts = {
        "a.sdf": sdf,
        "b.SDF": sdf_text(SMILES, True, y=VALUES).replace("\n", "\r\n"),
        "c.txt": sdf,
        "d.sdf": sdf.lstrip("\n").replace("$$$$\n", "$$$$\n\n").removesuffix("$$$$\n\n"),
        "e.smi": "# two columns\n" + lines_of([["SMILES", "y"], *rows], "  "),
        "f.smi": lines_of([["SMILES", "name", "y"], *([a, "an acid", b] for a, b in rows)], "\t"),
        "i.smi": lines_of([["#SMILES", "y"], *rows], " "),
        "j.txt": lines_of([["smiles", "y"], *rows], " "),
        "g.csv": lines_of([header, *tags, *([k, *row] for k, row in enumerate(rows))]),
    }
    expected = read_molecules("t.csv", "y", standardise=True)
    for name, text in texts.items():
        write(name, text)
    Path("h.sdf.gz").write_bytes(gzip.compress(sdf.encode()))
    for name in (*texts, "h.sdf.gz"):
        assert read_molecules(name, "y", standardise=True).checksum == expected.checksum, name
    for name, separator in (("bare.csv", ","), ("bare.smi", " ")):
        write(name, lines_of(rows, separator))
        assert learned(read_molecules(name, "2", header=False)) == VALUES


def test_a_damaged_record_shifts_no_label():
    records = sdf_text(SMILES, y=VALUES).split("$$$$\n")
    records[3] = records[3].replace(" C ", " F ")
    records[7] = "\n".join(records[7].split("\n")[:8]) + "\n"
    write("t.sdf", "$$$$\n".join(records))
    data = read_molecules("t.sdf", "y")
    assert learned(data) == [each for k, each in enumerate(VALUES) if k not in (3, 7)]
    assert data.notes[1].endswith("left out: rows 4, 8")
    write("t.sdf", "".join(records))
    with pytest.raises(DataError, match="several structures"):
        read_molecules("t.sdf", "y")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("CCO\nCCN\n", [["CCO"], ["CCN"]]),
        (
            "CCO smiles 1\nCCN\n\nC1C bad one too\n",
            [["CCO", "smiles 1"], ["CCN", ""], ["C1C", "bad one too"]],
        ),
        ("CCO\tethyl alcohol\t3\n\tnone\t4\n", [["CCO", "ethyl alcohol", "3"], ["", "none", "4"]]),
        ("C[C@H](N)O |&1:1,r| a\nCC b\n", [["C[C@H](N)O |&1:1,r|", "a"], ["CC", "b"]]),
        ("CCO,a\nCCN,b\n", [["CCO", "a"], ["CCN", "b"]]),
    ],
)
def test_a_list_of_smiles_loses_no_line(text, expected):
    write("t.smi", text)
    table = read_molecule_file(Path("t.smi"), None)
    assert (table.header[0], table.cells.to_numpy().tolist()) == ("smiles", expected)


def test_a_folder_with_a_file_for_each_part():
    write("d/train.sdf", sdf_text(SMILES[:30], y=VALUES))
    write("d/test.csv", lines_of([["Y", "SMILES"], *zip(VALUES[29:], SMILES[29:], strict=True)]))
    data = read_molecules("d", "y")
    assert data.targets[data.splits[0]["test"]].flatten().tolist() == VALUES[30:]
    assert data.notes[-1].endswith("test.csv row 2")


def test_reactions_are_refused_and_dative_bonds_are_not():
    write("t.csv", lines_of([["smiles", "y"], *([f"{each}>[Pd]>O{each}", 1.5] for each in SMILES)]))
    with pytest.raises(DataError, match="these are reactions"):
        read_molecules("t.csv", "y")
    rows = ["N->[Pt](<-N)(Cl)Cl", 0.5], ["C[O-]>>CO", 0.5]
    write("t.csv", lines_of([["smiles", "y"], *zip(SMILES, VALUES, strict=True), *rows]))
    data = read_molecules("t.csv", "y")
    assert (learned(data), data.notes[1][:26]) == ([*VALUES, 0.5], "1 of 42 rows are reactions")


def test_predicting_from_any_format_and_from_no_other_file():
    write("t.sdf", sdf_text(SMILES, y=VALUES))
    small = "model.hidden=8", "model.layers=2", "train.epochs=1", "wandb.mode=disabled"
    run("task=molecules", "task.path=t.sdf", "task.target=y", "variant=gin", *small)
    new = ["C[C@H](N)/C=C/C(=O)O", "C[C@@H](N)/C=C/C(=O)O", "C[C@H](N)/C=C\\C(=O)O", "CNC(=N)c1ccccc1"]
    solids = [Chem.AddHs(Chem.MolFromSmiles(each)) for each in new]
    for each in solids:
        AllChem.EmbedMolecule(each, randomSeed=0)
    write("new.csv", "\n".join(["smiles", *new]))
    expected = predict("results", "new.csv")["y_pred"]
    assert expected.nunique() == 4
    files = {
        "a.sdf": sdf_text(new),
        "b.sdf": sdf_text(solids),
        "c.smi": "\n".join(new),
        "d.txt": "\n".join(new),
    }
    for name, text in files.items():
        write(name, text)
        np.testing.assert_allclose(predict("results", name)["y_pred"], expected, rtol=1e-6)
    others = {
        "words.csv": "smiles\n" + "no such thing\n" * 20 + "NO\n",
        "frames.smi": frames_text(2),
        "frames.xyz": frames_text(2),
        "table.sdf": "smiles\nCCO\n",
        "reactions.smi": "CC>>CO\n",
    }
    for name, text in others.items():
        write(name, text)
        with pytest.raises(UsageError, match=name):
            predict("results", name)
