"""From a raw file to predictions, by the commands in the docs."""

import re
import shlex
import shutil
from pathlib import Path

import dgl
import numpy as np
import pandas as pd
import pytest
import torch
from ase.io import read as read_frames
from rdkit import Chem
from sklearn.metrics import roc_auc_score

from gnngrid.harness import UsageError, inspect_runs, inspect_task, leaderboard, predict, run
from gnngrid.harness.cli import main
from gnngrid.tasks.own import read_molecules
from samples import assay_rows, fact_rows, frames_text, friend_rows, lines_of, shop_rows, write_shop
from shop import shop_tables, write_tables
from support import ROOT, write

SMALL = ["model.hidden=16", "model.layers=1", "train.epochs=3"]
ASSAY = ["task=molecules", "task.path=assay.csv", *SMALL]


@pytest.fixture(autouse=True)
def files(monkeypatch, isolated):
    monkeypatch.setenv("WANDB_MODE", "disabled")
    write("assay.csv", lines_of(assay_rows()))
    write("new_compounds.csv", "Code;SMILES\n=1+1;ClCc1ccccc1\n007;C1CC\n-2.5;CCc1ccccc1\n")
    write("facts.csv", lines_of(fact_rows()))
    write("questions.csv", "aspirin,treats,?\n?,treats,pain\nnobody,treats,?\n")
    values = [">10000", "n.d.", *(10 ** (k % 5) for k in range(78))]
    export = zip((row[1] for row in assay_rows()), ["IC50 (nM)", *values], strict=True)
    write("export.csv", lines_of(export, ";"))
    write("frames.xyz", frames_text())
    write("new_frames.xyz", frames_text(2) + frames_text(1, "SHH"))
    write_shop()
    write_shop("next_month", 150)


def follow(page):
    commands = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL))
    shorter = {"run": SMALL, "fit": [*SMALL, "variant.trees=5"]}
    for line in commands.splitlines():
        assert main(shlex.split(line)[1:] + shorter.get(line.split()[1], [])) == 0, line


def table(path):
    return pd.read_csv(path, keep_default_na=False, dtype={"id": str, "Code": str})


def alone(record):
    """The run's folder as on another machine, and its stored predictions."""
    folder = shutil.copytree(record.folder("results"), "copied")
    for each in ("results", "cache"):
        shutil.rmtree(each, ignore_errors=True)
    return folder, table(f"{folder}/test_predictions.csv")


def test_molecules(capsys):
    kinds = [("IC50", "'='", "nM")] * 4 + [("IC50", "'>'", "nM"), ("Inhibition", "'='", "%")]
    smiles = [row[1] for row in assay_rows()[1:]] * 2 + [""]
    rows = [[text, *kinds[k % 6], 1.5 * 10 ** (k % 5)] for k, text in enumerate(smiles)]
    header = ["Smiles", *(f"Standard {each}" for each in ("Type", "Relation", "Units", "Value"))]
    write("chembl.csv", lines_of(([f'"{cell}"' for cell in row] for row in [header, *rows]), ";"))
    write("new_compounds.sdf", (Chem.MolToMolBlock(Chem.MolFromSmiles("CCO")) + "$$$$\n") * 2)
    follow("own-molecules.md")
    assert (table("chembl_predictions.csv")["Standard Value_pred"] > 0).tolist() == [True, True]
    assert sum(leaderboard("chembl")[0].runs[0].sizes.values()) == 108
    found, said = table("predictions.csv"), capsys.readouterr().err
    assert list(found) == [
        "Code",
        "SMILES",
        "active_pred",
        "active_pred_p(no)",
        "active_pred_p(yes)",
        "problem",
    ]
    assert found["Code"].tolist() == ["'=1+1", "007", "-2.5"]
    assert found.iloc[1, 2:].tolist() == ["", "", "", "the SMILES cannot be parsed"]
    best = max(sorted(leaderboard(), key=lambda row: row.id), key=lambda row: row.valid)
    assert f"Using {best.variant} on assay (row {best.id}), the best of 3 rows" in said
    assert said.count("assay: active: 2 classes, no, yes") == 1


@pytest.mark.parametrize("variant", ["gin", "fingerprint"])
def test_predicting_the_test_molecules_gives_the_test_score(variant):
    (record,) = run(*ASSAY, f"variant={variant}", "task.target=active", "train.epochs=30", "train.lr=0.01")
    folder, kept = alone(record)
    Path("assay.csv").unlink()
    rows = [assay_rows()[row - 1] for row in kept["row"]]
    write("again.csv", lines_of([assay_rows()[0], *rows]))
    found = predict(folder, "again.csv")
    assert found["active_pred_p(yes)"].tolist() == pytest.approx(
        kept["active_pred_p(yes)"].tolist(), abs=1e-6
    )
    assert roc_auc_score(found["active"], found["active_pred_p(yes)"]) == pytest.approx(record.test["rocauc"])
    assert record.test["rocauc"] > 0.9


def test_an_ensemble_of_a_log_regression_answers_in_the_original_units():
    records = run(*ASSAY, "variant=gin", "task.target=potency", "task.log=true", "seed=0,1,2")
    members = np.array([predict(each.folder("results"), "assay.csv")["potency_pred"] for each in records])
    rows = table(records[0].folder("results") / "test_predictions.csv")["row"] - 2
    errors = np.log10(members[0] / [row[3] for row in assay_rows()[1:]])[rows]
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(records[0].test["rmse"], rel=1e-4)
    found = predict("results", "assay.csv")
    np.testing.assert_allclose(
        found[["potency_pred", "potency_pred_std"]].T, [np.cbrt(members.prod(0)), members.std(0, ddof=1)]
    )
    predict("results", "new_compounds.csv", embeddings="e.npz")
    assert np.isnan(np.load("e.npz")["embeddings"]).tolist() == [[each] * 16 for each in (False, True, False)]


def test_nodes():
    follow("own-nodes.md")
    found = table("predictions.csv")
    assert found["id"].tolist() == [row[0] for row in shop_rows(150)[0][1:]]
    assert found.filter(like="_p(").sum(axis=1).tolist() == pytest.approx([1] * 150)


@pytest.mark.parametrize(
    "settings", ["variant=rgcn", "variant=gcn task.ignore=[age,city]", "variant=sage task.sampling=true"]
)
def test_predicting_the_graph_again_in_another_order_gives_the_test_score(settings):
    (record,) = run("task=nodes", "task.path=shop", *SMALL, *settings.split())
    (folder, kept), (header, *rows) = alone(record), shop_rows()[0]
    write("shop/nodes.csv", lines_of(row[::-1] for row in [header, ["new", 1e3, "Pisa", ""], *rows[::-1]]))
    found = predict(folder, "shop").set_index("id").loc[kept["id"]]
    assert found["label_pred_p(a)"].tolist() == pytest.approx(kept["label_pred_p(a)"].tolist(), abs=1e-5)
    assert (found["label_pred"] == found["label"]).mean() == pytest.approx(record.test["accuracy"])


def test_links():
    write(
        "friends.csv", lines_of([*friend_rows(), ["Ann", "Bob", "2026-03-01"], ["Ann", "p1", "2026-03-01"]])
    )
    follow("own-links.md")
    found = table("partners.csv")
    assert found["pred_rank"].tolist() == [1, 2, 3, 4, 5]
    assert not {"Ann", "Bob", "p1"} & {*found["partner_pred"]}


def test_types():
    write_tables("bank", shop_tables())
    follow("own-types.md")
    assert len(table("predictions.csv")) == 1200
    assert {row.variant for row in leaderboard("accounts")} == {"hgt", "rgcn", "mlp"}


def test_triples():
    write("more_facts.csv", lines_of([*fact_rows(), ["new drug", "causes", "pain"]]))
    follow("own-triples.md")
    assert table("explained.csv")["tail_pred"].nunique() == 10
    found, known = table("answers.csv"), set(map(tuple, fact_rows()))
    assert found["pred_rank"].tolist() == [*"12345" * 2, ""]
    assert not known & {("aspirin", "treats", tail) for tail in found["tail_pred"]}
    assert not known & {(head, "treats", "pain") for head in found["head_pred"]}
    assert found["problem"].iloc[-1] == "the model does not know this head"


def test_predicting_the_test_triples_gives_the_test_score():
    (record,) = run("task=triples", "task.path=facts.csv", "variant=rgcn", *SMALL)
    folder, kept = alone(record)
    Path("facts.csv").unlink()
    ranks = predict(folder, f"{folder}/test_predictions.csv")[["head_pred_rank", "tail_pred_rank"]]
    assert ranks.to_numpy().tolist() == kept.iloc[:, 3:].to_numpy().tolist()
    assert (1 / ranks).mean(axis=None) == pytest.approx(record.test["mrr"])
    third = predict(folder, "aspirin,causes,?", top=3)["tail_pred"][2]
    assert predict(folder, f"aspirin,causes,{third}")["tail_pred_rank"].tolist() == [3]


def test_structures():
    follow("own-structures.md")
    frames = read_frames("predictions.xyz", ":")
    assert frames[0].info["energy_pred"] == pytest.approx(frames[0].get_potential_energy(), abs=10)
    assert frames[2].info == {"problem": "the model was not trained on S"}
    record = leaderboard()[0].runs[0]
    folder, kept = alone(record)
    predict(folder, "frames.xyz", "again.xyz")
    frames = [read_frames("again.xyz", number - 1) for number in kept["structure"]]
    errors = [
        [each.info["energy_pred"] - each.get_potential_energy() for each in frames],
        [each.arrays["forces_pred"] - each.get_forces() for each in frames],
    ]
    assert [np.abs(each).mean() for each in errors] == pytest.approx(
        [record.test["energy_mae"], record.test["force_mae"]], rel=1e-3
    )


def test_graphs_from_python():
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/own-data.md").read_text(), re.DOTALL)
    exec(code, names := {})
    assert [(each.task, each.status) for each in names["records"]] == [("dense", "ok")] * 2
    assert names["table"]["label_pred"].tolist() in (["0"], ["1"])
    with pytest.raises(UsageError, match="labels are numbers"):
        run(data=names["graphs"], labels=["a", "b"] * 20)
    graph = dgl.rand_graph(60, 200)
    graph.ndata.update(feat=torch.randn(60, 3), label=torch.randn(60))
    first, again = (run("variant=gcn", *SMALL, data=graph)[0] for _ in range(2))
    assert (first.metric, first.id) == ("rmse", again.id)


def test_a_file_names_its_task_and_an_edit_is_a_new_revision(capsys):
    rows = assay_rows()[1:]
    write("my (1) assäy.csv", lines_of([["n", "smiles", "a", "IC50 (nM)"], *rows]))
    words = ["task=molecules", "task.path=my (1) assäy.csv", "task.target=IC50 (nM)", *SMALL]
    (first,) = run(*words)
    assert run(*words, f"task.path='{Path.cwd()}/my (1) assäy.csv'")[0].id == first.id
    write("my (1) assäy.csv", lines_of([["n", "smiles", "a", "IC50 (nM)"], *rows[1:]]))
    (second,) = run(*words)
    found = leaderboard()
    assert {(row.task, row.version[-8:]) for row in found} == {
        ("my (1) assäy", each.data_checksum[:8]) for each in (first, second)
    }
    assert main(shlex.split(found[0].command)[1:]) == 0
    predict("results", "assay.csv")
    assert f"(row {second.row[:8]})" in capsys.readouterr().err
    write("my (1) assäy.csv", lines_of([["n", "smiles", "a", "IC50 (nM)"], *rows]))
    assert run(*words) == [first]
    predict("results", "assay.csv")
    assert f"(row {first.row[:8]})" in capsys.readouterr().err
    run(*words, "task.metric=mae")
    with pytest.raises(UsageError, match="several ways"):
        predict("results", "assay.csv")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (",name,smiles\n0,a,CCO\n1,b,invalid_smiles\n2,c,CCN\n", ["CCO", "invalid_smiles", "CCN"]),
        (",canonical_smiles\n0,CCO\n1,no smiles\n", ["CCO", "no smiles"]),
        ('SMILES for screening\nsmiles\nCCO\n""\n\nCCN\n', ["CCO", "", "CCN"]),
    ],
)
def test_no_row_to_predict_is_lost(text, expected):
    run(*ASSAY, "task.target=active")
    write("new.csv", text)
    assert predict("results", "new.csv").filter(like="smiles").iloc[:, 0].tolist() == expected


def test_numeric_categories_are_known_as_pandas_writes_them_and_new_ones_are_counted(capsys):
    header, *rows = shop_rows()[0]
    codes = [10 * (k % 4) for k in range(120)]
    write(
        "shop/nodes.csv", lines_of([[*header, "zip"], *([*r, c] for r, c in zip(rows, codes, strict=True))])
    )
    run("task=nodes", "task.path=shop", "variant=mlp", "task.categorical=[zip]", *SMALL)
    before = predict("results", "shop")["label_pred_p(a)"]
    table("shop/nodes.csv").assign(zip=[*codes[:-2], 99, np.nan]).to_csv("shop/nodes.csv", index=False)
    assert predict("results", "shop")["label_pred_p(a)"][:-2].tolist() == before[:-2].tolist()
    assert "zip: the categories of 1 nodes are new, and count as none: 99" in capsys.readouterr().err


def test_questions_with_addresses_or_an_empty_end():
    write("facts.csv", lines_of([f"urn://x/{name}" for name in row] for row in fact_rows()[1:]))
    run("task=triples", "task.path=facts.csv", "variant=mlp", "train.epochs=1")
    write("q.csv", "urn://x/aspirin,urn://x/treats,\n?,urn://x/treats,urn://x/pain\n")
    found = predict("results", "q.csv", top=1)
    assert found["problem"].tolist() == ["", ""]
    assert predict("results", "urn://x/aspirin,urn://x/treats,?")["tail_pred"][0] == found["tail_pred"][0]


def test_mistakes():
    run(*ASSAY, "task.target=active,potency")
    for arguments, message in (
        (("results", "assay.csv"), "choose a row with --row"),
        (("results", "assay.csv", "assay.csv"), "is the input"),
        (("shop", "assay.csv"), "no run's folder and no store"),
        ((list(Path("results/runs").iterdir()), "assay.csv"), "different data"),
        ((next(Path("results/runs").iterdir()), "facts.csv"), "no header with a SMILES column"),
    ):
        with pytest.raises(UsageError, match=message):
            predict(*arguments)
    assert run("variant=fingerprint", "task=counting")[0].reason == "needs molecules"


def test_a_graphs_statistics():
    import networkx as nx

    header, *rows = shop_rows()[0]
    write("shop/nodes.csv", lines_of([[*header, "copy"], *([*row, row[3].upper()] for row in rows)]))
    found = inspect_task("task=nodes", "task.path=shop")
    graph = nx.Graph(row[:2] for row in shop_rows()[1][1:])
    assert (found.facts["nodes"], found.facts["components"]) == (120, nx.number_connected_components(graph))
    assert (
        3
        <= found.facts["longest distance"]
        <= max(nx.diameter(graph.subgraph(each)) for each in nx.connected_components(graph))
    )
    assert found.facts["homophily beyond chance"] == 1
    assert found.leaks == ["the feature copy alone tells every training label"]
    assert {"gcn", "rgcn", "mlp"} <= found.advice.keys()
    assert main([*shlex.split(found.commands[0])[1:], *SMALL, "seed=0", "task.ignore=[copy]"]) == 0


@pytest.mark.parametrize(
    ("words", "advised", "leak"),
    [
        ("task=communities task.data.homophily=0.2", "gat", None),
        ("task=long_range", "gin model.virtual_node=true", "graphs look like a training graph"),
        ("task=family_tree", "rgcn", "child_of and parent_of"),
        ("task=molecules task.path=assay.csv task.target=potency", "fingerprint", None),
        ("task=structures task.path=frames.xyz", "schnet", None),
    ],
)
def test_advice_and_signs_of_leakage(words, advised, leak):
    found = inspect_task(*words.split())
    assert advised in found.advice
    assert leak in found.leaks[0] if leak else found.leaks == []
    assert "Variants to try" in str(found)


@pytest.mark.parametrize(
    "words",
    [
        "task.data.nodes=200",
        "task=molecules task.path=assay.csv task.target=potency",
        "task=triples task.path=facts.csv",
        "task=links task.path=shop",
        "task=structures task.path=frames.xyz",
    ],
)
def test_pictures_of_runs(words):
    run("variant=gcn,gat", *SMALL, *words.split())
    text = inspect_runs("results", output="runs.svg").read_text()
    assert text.count("attention as thickness") == text.count("Learning curves") == 1
    assert ("within a class" in text) == ("two logits" in text) == ("nodes" in words)


def test_concentrations_are_learned_on_a_log_scale_unless_told_otherwise(capsys):
    rows = [[row[1], 10 ** (k % 5)] for k, row in enumerate(assay_rows()[1:])]
    write("assay.csv", lines_of([["smiles", "IC50"], *rows]))
    (inferred,), (asked,), (linear,) = (
        run(*ASSAY, "task.target=IC50", *words) for words in ([], ["task.log=true"], ["task.log=false"])
    )
    assert inferred.identity == asked.identity
    assert inferred.test["rmse"] < 10 < linear.test["rmse"]
    assert "log10 scale" in capsys.readouterr().err
    write("assay.csv", lines_of(assay_rows()))
    assert not read_molecules("assay.csv", "potency", log=None).log_targets


@pytest.mark.parametrize("variant", ["gin", "fingerprint"])
def test_a_salt_gets_its_compounds_prediction_unless_told_otherwise(variant):
    acids = ["Cl", "OC(=O)C(F)(F)F", "Cc1ccc(S(=O)(=O)O)cc1"]
    bases = [
        "CN(C)CCc1ccccc1OC",
        *(f"CN(C)CCc1ccccc1OC.{acid}" for acid in acids),
        "C[NH+](C)CCc1ccccc1OC.[Cl-]",
    ]
    write("new.csv", "\n".join(["smiles", *bases, "OC(=O)Cc1ccccc1", "[Na]OC(=O)Cc1ccccc1"]))
    for strips in (True, False):
        (record,) = run(*ASSAY, f"variant={variant}", "task.target=potency", f"task.strip_salts={strips}")
        found = predict(record.folder("results"), "new.csv")["potency_pred"].tolist()
        assert (found == pytest.approx([found[0]] * 5 + [found[5]] * 2, rel=1e-5)) == strips
