from itertools import combinations
from pathlib import Path

import dgl
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from ogb.utils.mol import smiles2graph
from rdkit import Chem
from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

from gnngrid.harness import UsageError, run
from gnngrid.tasks import NodeClassification
from gnngrid.tasks.data import DataError, chemistry
from gnngrid.tasks.features.molecules import fingerprints
from gnngrid.tasks.own import read_molecules, read_nodes, read_structures, read_triples
from gnngrid.tasks.own.splits import Rows, Splitting, split_fields
from samples import assay_rows, fact_rows, frames_text, lines_of, shop_rows, write_shop
from support import make_cell, write


def parts_of(split, rows):
    return {part for part, members in split.items() if set(members.tolist()) & set(rows)}


def test_features_and_fingerprints_are_ogbs_and_rdkits(real_data):
    smiles = pd.read_csv(real_data / "moleculenet/tox21/tox21.csv")["smiles"].tolist()[:2100]
    found = chemistry.featurised(smiles)
    molecules = [Chem.MolFromSmiles(each) for each in smiles]
    assert found["is_valid"].tolist() == [each is not None for each in molecules]
    graphs = [smiles2graph(each) for each, valid in zip(smiles, molecules, strict=True) if valid]
    for ours, theirs, axis in (
        ("features", "node_feat", 0),
        ("edge_feat", "edge_feat", 0),
        ("edges", "edge_index", 1),
    ):
        np.testing.assert_equal(
            found[ours].numpy(), np.concatenate([graph[theirs] for graph in graphs], axis)
        )
    bits = fingerprints(type("Graphs", (), found))
    generator = GetMorganGenerator(2, fpSize=2048)
    for own, molecule in zip(bits, filter(None, molecules), strict=True):
        # OGB's features have no isotopes.
        if not any(atom.GetIsotope() or atom.GetAtomicNum() == 1 for atom in molecule.GetAtoms()):
            np.testing.assert_equal(own.numpy(), generator.GetFingerprintAsNumPy(molecule))


def test_esol_with_ogbs_split_trains_as_molesol_does(real_data):
    table, molesol = (
        pd.read_csv(real_data / "moleculenet/esol/delaney-processed.csv"),
        make_cell("task=molesol"),
    )
    for part, rows in molesol.data.splits[0].items():
        table.loc[rows.numpy(), "split"] = part
    table.rename(columns={"measured log solubility in mols per litre": "y"}).to_csv("esol.csv")
    settings = "model.hidden=16", "model.layers=2", "train.epochs=3", "wandb.mode=disabled"
    as_written = "task.standardise=false", "task.strip_salts=false"
    (own,) = run("task=molecules", "task.path=esol.csv", "task.target=y", *as_written, *settings)
    same = [
        f"{group}.{key}={value}"
        for group in ("model", "train")
        for key, value in own.config[group].items()
        if value not in (None, {})
    ]
    (built_in,) = run("task=molesol", *same, "wandb.mode=disabled")
    assert (own.sizes, own.test["rmse"]) == (built_in.sizes, pytest.approx(built_in.test["rmse"], rel=1e-3))


def test_bad_smiles_shift_no_label():
    header, *rows = assay_rows()
    write(
        "t.csv",
        lines_of([header, ["x", "C1CC", "yes", 1], [], ["y", "CC O", "no", 2], ["z", "", "no", 3], *rows]),
    )
    data = read_molecules("t.csv", "potency")
    assert data.targets.flatten().tolist() == [row[3] for row in rows]
    assert data.notes[1:3] == (
        "1 of 83 rows have no SMILES, and are left out: rows 5",
        "2 of 83 rows have a molecule that RDKit cannot parse, and are left out: rows 2, 4",
    )
    assert data.row_names["row"][0] == 6


@pytest.mark.parametrize("settings", [{}, {"scaffold": False}, {"group": "name"}, {"date": "potency"}])
def test_repeats_and_salts_stay_together(settings):
    header, *rows = assay_rows()
    same = ["C[C@H](O)C1CCNCC1", "CC(O)C1CC[NH2+]CC1.[Cl-]", "N1CCC(C(C)O)CC1.Cc1ccc(cc1)S(=O)(=O)O"]
    write("t.csv", lines_of([header, *([f"s{k}", each, "no", 15 * k] for k, each in enumerate(same)), *rows]))
    data = read_molecules("t.csv", "active", **settings)
    assert len(data.splits) == (1 if "date" in settings else 10)
    for split in data.splits:
        assert len(parts_of(split, range(3))) == 1
        assert sum(map(len, split.values())) == 83
        if not settings:
            scaffolds = [
                {MurckoScaffoldSmiles(rows[k - 3][1]) for k in each if k > 2} for each in split.values()
            ]
            assert not any(a & b for a, b in combinations(scaffolds, 2))


@pytest.mark.parametrize(
    "pair",
    [
        ("CC(C)Cc1ccc(cc1)C(C)C(=O)O", "CC(C)Cc1ccc(cc1)C(C)C(=O)O[Na]"),
        ("OC(=O)c1ccccc1", "[O-]C(=O)c1ccccc1.[O-]C(=O)c1ccccc1.[Ca+2]"),
        ("CN(C)C(=N)NC(=N)N", "CN(C)C(=N)NC(=N)N.OC(=O)c1cc2ccccc2c(Cc2c(O)c(cc3ccccc23)C(O)=O)c1O"),
    ],
)
def test_a_salt_may_be_bound_or_larger_than_its_drug(pair):
    header, *rows = assay_rows()
    write("t.csv", lines_of([header, *(["x", each, "no", 1] for each in pair), *rows[::4]]))
    for scaffold in (True, False):
        splits = read_molecules("t.csv", "potency", scaffold=scaffold).splits
        assert {len(parts_of(split, [0, 1])) for split in splits} == {1}


def test_a_split_is_known_by_its_words_or_as_masks_and_is_no_feature():
    header, *rows = shop_rows()[0]
    write_shop()
    is_test, found = np.arange(120) % 4 == 0, []
    for names, cells in (
        (["Set"], [["Test" if each else "Train"] for each in is_test]),
        (["train_mask", "test_mask"], [[not each, int(each)] for each in is_test]),
    ):
        write("shop/nodes.csv", lines_of([header + names, *map(list.__add__, rows, cells)]))
        found.append(read_nodes("shop"))
        assert [column.name for column in found[-1].columns] == ["age", "city"]
    arrays = {"node_labels": np.arange(120) % 3, "edges": np.array([[0, 1]])}
    np.savez("g.npz", **arrays, train_mask=~is_test, test_mask=is_test)
    for data in (*found, read_nodes("g.npz")):
        ((train, valid, test),) = (split.values() for split in data.splits)
        assert (is_test[test].all(), len(test), len(train) > 5 * len(valid) > 0) == (True, 30, True)


def test_a_drawn_validation_part_has_no_reverse_of_a_training_triple():
    _, *facts = fact_rows()
    write("kg/train.csv", lines_of([*facts[9:], *([t, f"not {r}", h] for h, r, t in facts[9:])]))
    write("kg/test.csv", lines_of(facts[:9]))
    data = read_triples("kg")
    train, valid, _ = (
        {frozenset(ends) for ends in data.triples[rows, ::2].tolist()} for rows in data.splits[0].values()
    )
    assert valid and not train & valid


def test_a_given_split_is_used_without_its_repeats():
    header, *rows = assay_rows()
    roles = ["Test" if k % 8 == 0 else "train" for k in range(80)]
    write(
        "t.csv",
        lines_of(
            [
                [*header, "Split"],
                *([*row, role] for row, role in zip(rows, roles, strict=True)),
                [*rows[1], "test"],
            ]
        ),
    )
    data = read_molecules("t.csv", "active")
    (split,) = data.splits
    assert set(split["test"].tolist()) <= set(range(0, 80, 8))
    assert len(split["valid"]) > 4
    assert "82" in data.notes[-1]


@given(st.lists(st.integers(3, 60), min_size=2, max_size=4).filter(lambda counts: sum(counts) >= 20))
def test_drawn_splits_are_stratified(counts):
    classes = np.repeat(np.arange(len(counts)), counts)
    for split in split_fields(Rows(np.ones(len(classes), bool), classes), None, Splitting())["splits"]:
        assert torch.cat(list(split.values())).sort().values.tolist() == list(range(len(classes)))
        for part in ("valid", "test"):
            found = np.bincount(classes[split[part]], minlength=len(counts))
            assert (found >= 1).all() and (abs(found - np.array(counts) / 10) < 1).all()


def test_a_split_by_date_tests_the_newest():
    nodes, _ = shop_rows()
    write_shop()
    days = [f"2024-{1 + k % 12:02}-15" for k in range(120)]
    write("shop/nodes.csv", lines_of([*row, day] for row, day in zip(nodes, ["seen", *days], strict=True)))
    data = read_nodes("shop", date="seen")
    train, valid, test = ([days[k] for k in rows] for rows in data.splits[0].values())
    assert max(train) < min(valid) <= max(valid) < min(test)
    assert [column.name for column in data.columns] == ["age", "city"]


def test_a_part_with_one_class_is_caught_before_training():
    header, *rows = assay_rows()
    roles = ["test" if k < 5 else "train" for k in range(80)]
    write(
        "t.csv",
        lines_of([[*header, "split"], *([*row, role] for row, role in zip(rows, roles, strict=True))]),
    )
    with pytest.raises(UsageError, match="test part has one class only"):
        run("task=molecules", "task.path=t.csv", "task.target=active")
    assert not Path("results").exists()


def test_ids_are_text_and_edges_go_both_ways():
    write(
        "g/nodes.csv",
        lines_of([["id", "label"], ["007", "a"], ["7", "a"], ["NA", "b"], [10**12, "b"], ["x", ""]]),
    )
    write(
        "g/edges.csv",
        lines_of(
            [
                ["source", "target", "weight"],
                ["007", "NA", 1],
                ["NA", "007", 3],
                ["7", "7", 1],
                ["x", 10**12, 5],
            ]
        ),
    )
    data = read_nodes("g")
    assert dict(zip(map(tuple, data.edges.T.tolist()), data.edge_weight.tolist(), strict=True)) == {
        (0, 2): 2,
        (2, 0): 2,
        (3, 4): 5,
        (4, 3): 5,
    }
    assert (data.features, data.node_names[:3], len(data.targets)) == (None, ("007", "7", "NA"), 5)
    assert all(not parts_of(split, [4]) for split in data.splits)
    assert read_nodes("g", directed=True).edges.T.tolist() == [[0, 2], [2, 0], [1, 1], [4, 3]]


def test_scaling_and_categories_come_from_the_training_part():
    header, *rows = shop_rows()[0]
    write_shop()
    rows = [[*row, "train" if k < 80 else "test"] for k, row in enumerate(rows)]
    rows[100][1:3], rows[101][1] = (1e6, "Pisa"), ""
    rows[102][2] = "Pisa"
    write("shop/nodes.csv", lines_of([[*header, "split"], *rows]))
    task = NodeClassification(read_nodes("shop"))
    ages, (age, city) = np.array([rows[k][1] for k in task.parts["train"]]), task.preprocessing.columns
    assert (age.shift, age.scale, city.categories) == (
        pytest.approx(ages.mean()),
        pytest.approx(ages.std()),
        ("lima", "oslo"),
    )
    x = task.whole_graph.node_feat
    assert x[100].tolist() == pytest.approx([5 + np.log((1e6 - ages.mean()) / ages.std() - 4), 0, 0])
    assert x[101].tolist() == [0, rows[101][2] == "Lima", rows[101][2] == "Oslo"]


@pytest.mark.parametrize(
    ("file", "row", "message"),
    [
        ("edges", "n3,n999,1,pays", "edges.csv, row 242, column target: 'n999' is the id of no node"),
        ("edges", "n3,n4,-1,pays", "edges.csv, row 242, column weight"),
        ("nodes", "007,1,Oslo,a", "nodes.csv, row 122, column id: the id '007' is repeated"),
        ("nodes", "new,inf,Oslo,a", "nodes.csv, row 122, column age: 'inf' is infinite"),
        ("nodes", "new,old,Oslo,a", "row 122, column age: 'old' is no number.*task.categorical"),
    ],
)
def test_a_bad_row_is_named(file, row, message):
    write_shop()
    write(f"shop/{file}.csv", Path(f"shop/{file}.csv").read_text() + row)
    with pytest.raises(DataError, match=message):
        read_nodes("shop")


@pytest.mark.parametrize(
    ("task", "file"),
    [
        ("cornell", "heterophilous/cornell/cornell.npz"),
        ("amazon_photo", "gnn_benchmark/amazon_photo/amazon_electronics_photo.npz"),
    ],
)
def test_npz_files_give_the_built_in_tasks_graphs(task, file, real_data):
    own, built_in = read_nodes(str(real_data / file)), make_cell(f"task={task}").data
    assert all(getattr(own, name).equal(getattr(built_in, name)) for name in ("edges", "features", "targets"))
    assert task != "cornell" or own.splits[3]["test"].equal(built_in.splits[3]["test"])


def test_arrays_neither_allocate_for_a_stray_id_nor_unpickle():
    arrays = {
        "node_features": np.ones((9, 2)),
        "node_labels": np.arange(9) % 2,
        "edges": np.array([[0, 10**12]]),
    }
    np.savez("stray.npz", **arrays)
    np.savez("pickled.npz", **arrays | {"node_labels": np.array([{}] * 9)})
    for name, message in (("stray", "edge 0 joins"), ("pickled", "allow_pickle=False")):
        with pytest.raises(DataError, match=message):
            read_nodes(f"{name}.npz")


def test_a_saved_dgl_graph():
    graph = dgl.rand_graph(30, 90)
    graph.ndata.update(feat=torch.randn(30, 3), label=torch.arange(30) % 4 - 1)
    dgl.save_graphs("g.bin", [graph])
    data = read_nodes("g.bin", directed=True)
    assert (data.classes, data.targets.tolist()) == (3, graph.ndata["label"].tolist())
    assert data.edges.equal(torch.stack(graph.edges()))


def test_test_triples_that_stand_in_training_are_not_scored():
    _, *facts = fact_rows()
    for name, rows in (
        ("Train.txt", facts[20:] + facts[30:33]),
        ("dev.tsv", facts[:10]),
        ("test.txt", facts[10:22]),
    ):
        write(f"kg/{name}", lines_of(rows, "\t"))
    data = read_triples("kg")
    assert [len(rows) for rows in data.splits[0].values()] == [len(facts) - 20, 10, 10]
    assert data.notes[-1].endswith("not scored: test.txt row 11, test.txt row 12")


def test_structures():
    text = frames_text(split=lambda k: "train" if k < 30 else "test")
    write("clean.xyz", text)
    Path("gaps.xyz").write_text(
        text.replace("\n3\n", "\n\n3\n").replace("energy=", "Energy="), "utf-8-sig", newline="\r\n"
    )
    data = read_structures("clean.xyz")
    assert (data.splits[0]["test"].tolist(), data.forces.shape) == (list(range(30, 40)), (120, 3))
    write("twice.xyz", text + frames_text(split=lambda k: "test"))
    assert len(read_structures("twice.xyz").splits[0]["test"]) == 20
    assert read_structures("gaps.xyz").checksum == data.checksum
    for changed, message in (
        (text.replace("forces:", "REF_forces:"), "task.forces can name one of REF_forces"),
        (text.replace("energy=", "e="), "line 1: the structure has no finite energy"),
        (text.replace('pbc="F F F"', 'Lattice="3 0 0 0 3 0 0 0 3"'), "periodic"),
        (text + "1000000000000\n", "line 201: a structure starts with"),
        (text[:-80], "line 196: the structure cannot be read"),
    ):
        write("bad.xyz", changed)
        with pytest.raises(DataError, match=message):
            read_structures("bad.xyz")


def test_a_markdown_fence_is_no_node():
    write_shop()
    clean = read_nodes("shop").checksum
    for path in Path("shop").iterdir():
        path.write_text(f"```csv\n{path.read_text()}```\n")
    assert read_nodes("shop").checksum == clean


@pytest.mark.parametrize(("wide_part", "expected"), [("train", True), ("test", False)])
def test_test_labels_do_not_choose_the_scale(wide_part, expected):
    parts = ["train", "test", "train", "valid"] * 20
    rows = [
        [row[1], part, 1.5 * 10 ** (k % 5) if part == wide_part else 1.5 + k % 5]
        for k, (row, part) in enumerate(zip(assay_rows()[1:], parts, strict=True))
    ]
    write("t.csv", lines_of([["smiles", "split", "y"], *rows]))
    assert read_molecules("t.csv", "y", log=None).log_targets == expected
