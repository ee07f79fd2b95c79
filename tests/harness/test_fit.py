"""`gnngrid fit`, from a file to a copied model's predictions."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from gnngrid.harness import UsageError, fit, leaderboard, predict, run
from gnngrid.harness.cli import main
from gnngrid.harness.storage import store
from samples import assay_rows, fact_rows, friend_rows, lines_of, shop_rows, write_shop
from support import write

ASSAY = "task=molecules", "task.path=assay.csv", "workers=1", "wandb.mode=disabled"
TREES = "variant.trees=10"
SHORT = "train.epochs=2", "workers=1"


def assay():
    header, *rows = assay_rows()
    return pd.DataFrame(rows, columns=header)


def stored_table(record):
    return pd.read_csv(record.folder("results") / "test_predictions.csv")


def test_a_table_of_numbers_gives_a_row_a_report_and_a_model_that_can_be_copied(capsys):
    table = assay().rename(columns={"potency": "<b>pKi"})
    table.to_csv("assay.csv", index=False)
    fitted = fit(*ASSAY, TREES, "task.target=<b>pKi", *SHORT)
    (record,) = fitted.records
    tested = stored_table(record)
    assert tested["<b>pKi_measured"].tolist() == table.set_index("smiles")["<b>pKi"][tested.smiles].tolist()
    errors = tested["<b>pKi_pred"] - tested["<b>pKi_measured"]
    assert record.test["rmse"] == pytest.approx(np.sqrt((errors**2).mean()), abs=1e-4)
    assert record.test["rmse"] < 3 < table["<b>pKi"].std()

    rows = leaderboard("results")
    assert sorted(row.variant for row in rows) == ["fit", "forest", *["gaussian_process"] * 2, "gin"]
    assert all(row.rank for row in rows)
    runs = store.load("results")
    finals = [each for each in runs if each.config["folds"] == "all"]
    assert {(each.status, each.sizes["train"], len(each.test)) for each in finals} == {("untested", 80, 0)}
    for each in runs:
        assert each in finals or stored_table(each).smiles.tolist() == tested.smiles.tolist()
    page = fitted.report.read_text()
    assert "&lt;b&gt;pKi" in page and "<b>" not in page and page.count("<figure>") == 3

    # The row's own command trains nothing more.
    assert main(shlex.split(next(row for row in rows if row.variant == "fit").command)[1:]) == 0
    assert len(store.load("results")) == len(runs)

    write("new.csv", f"smiles\nO\nnothing\n{table.smiles[3]}\nClCc1ccccc1COC1CCCCC1\n")
    from_store = predict("results", "new.csv")
    assert "trained on all labelled rows" in capsys.readouterr().err
    shutil.copytree(fitted.model, "copy")
    shutil.rmtree("results")
    found = predict("copy", "new.csv")
    pd.testing.assert_frame_equal(found, from_store)
    water, bad, known, alike = (row for _, row in found.iterrows())
    assert (water.pred_outside, water.pred_similarity, known.pred_outside) == (True, 0, False)
    assert (known.pred_similarity, known.pred_nearest) == (1, table.smiles[3])
    assert bad.problem and 0 < alike.pred_similarity < 1
    assert alike["<b>pKi_pred_low"] < alike["<b>pKi_pred"] < alike["<b>pKi_pred_high"]
    widths = found["<b>pKi_pred_high"] - found["<b>pKi_pred_low"]
    assert widths[0] >= widths[2] - 1e-9
    ranked = found.dropna().sort_values("<b>pKi_pred").smiles.tolist()
    assert predict("copy", "new.csv", top=2).smiles.tolist() == ranked[::-1][:2]
    assert predict("copy", "new.csv", top=9, lowest=True).smiles.tolist() == ranked


def test_scrambled_test_labels_change_neither_the_blend_nor_its_predictions():
    table = assay().assign(split=["test" if k % 5 == 0 else "train" for k in range(80)])
    found = []
    for _ in range(2):
        table.to_csv("assay.csv", index=False)
        fitted = fit(*ASSAY, TREES, "task.target=potency", "effort=quick")
        (blend,) = json.loads((fitted.model / "model.json").read_text())["blends"]
        (record,) = fitted.records
        found.append(
            [blend["pool"], blend["calibration"], stored_table(record).potency_pred.tolist(), record.test]
        )
        table.loc[::5, "potency"] = table.potency[::5].to_numpy()[::-1]
    assert found[0][:3] == found[1][:3]
    assert found[0][3]["rmse"] < found[1][3]["rmse"]


def test_a_narrow_validation_part_does_not_flatten_the_predictions():
    # All of the newest compounds are weak.
    assay().assign(day=pd.date_range("2026-01-01", periods=80)).to_csv("assay.csv", index=False)
    fit(*ASSAY, TREES, "task.target=potency", "task.date=day", "effort=quick")
    assert (predict("results", "assay.csv").potency_pred - assay().potency).abs().mean() < 3


def test_targets_with_more_than_two_classes_get_a_blend_each():
    assay().assign(kind=list("abcd") * 20).to_csv("assay.csv", index=False)
    fitted = fit(*ASSAY, TREES, "task.target=[kind,active]", "effort=quick")
    assert [record.metric for record in fitted.records] == ["rocauc", "accuracy"]


def test_the_report_marks_the_atom_that_decides(monkeypatch):
    drawn = []
    monkeypatch.setattr("gnngrid.harness.fitting.figures.molecule", lambda *given: drawn.append(given))
    # Each molecule has further end atoms, to which chlorine's effect is compared.
    assay().assign(smiles=lambda table: table.smiles + ".CO").to_csv("assay.csv")
    fit(*ASSAY, TREES, "task.target=active", "task.strip_salts=false", "effort=quick")
    marked = [each.GetAtomWithIdx(int(effects.argmax())) for each, effects in drawn if effects is not None]
    assert len(marked) == 3
    for atom in marked:
        assert "Cl" in [each.GetSymbol() for each in (atom, *atom.GetNeighbors())]


def test_a_control_that_cannot_take_all_rows_is_no_member(monkeypatch):
    monkeypatch.setattr("gnngrid.controls.gaussian_process.MOST_ROWS", 79)
    assay().to_csv("assay.csv", index=False)
    assert fit(*ASSAY, TREES, "task.target=potency", "effort=quick").shares == [
        {"forest, with descriptors": 1}
    ]


def test_numbers_and_classes_mix_and_a_named_column_is_learned_from():
    dose = np.random.default_rng(0).normal(size=80).round(2)
    table = assay().assign(dose=dose, effect=3 * dose + 0.01)
    table.to_csv("assay.csv", index=False)
    fitted = fit(*ASSAY, TREES, "task.target=[effect,active]", "task.descriptors=[dose]", "effort=quick")
    assert [record.metric for record in fitted.records] == ["rmse", "rocauc"]
    write("new.csv", "Dose;SMILES\n1,5;ClCc1ccccc1CC1CC1\n0;no\n-1,5;CCc1ccccc1CC1CC1\n;CCc1ccccc1\n")
    found = predict("results", "new.csv")
    assert found.effect_pred[0] > 2 and found.effect_pred[2] < -2 and np.isfinite(found.effect_pred[3])
    assert found.active_pred[[0, 2]].tolist() == ["yes", "no"]
    assert found.columns[-1] == "problem" and found.problem.astype(bool).tolist() == [
        False,
        True,
        False,
        False,
    ]
    with pytest.raises(UsageError, match="--by"):
        predict("results", "new.csv", top=1)
    assert predict("results", "new.csv", top=1, by="active_pred_p(yes)").Dose.tolist() == ["1,5"]
    # An earlier output's columns do not take the place of new ones.
    write("again.csv", "smiles,dose,active_pred\nClCc1ccccc1CC1CC1,1,old\n")
    again = predict("results", "again.csv")
    assert again.loc[0, ["active_pred (input)", "active_pred"]].tolist() == ["old", "yes"]
    write("bare.csv", "smiles\nCCO\n")
    with pytest.raises(UsageError, match="no column dose"):
        predict("results", "bare.csv")


@pytest.mark.parametrize("variant", ["gin", "fingerprint", "svm"])
def test_descriptors_reach_a_model_after_the_readout(variant):
    dose = np.random.default_rng(0).normal(size=80).round(2)
    assay().assign(dose=dose, effect=3 * dose + 0.01).to_csv("assay.csv", index=False)
    quick = () if variant == "svm" else ("train.epochs=40", "train.lr=0.03", "model.hidden=4")
    (record,) = run(f"variant={variant}", *ASSAY, "task.target=effect", "task.descriptors=[dose]", *quick)
    write("new.csv", "smiles,dose\nClCc1ccccc1CC1CC1,1\nClCc1ccccc1CC1CC1,-1\n")
    high, low = predict(record.folder("results"), "new.csv").effect_pred
    assert high - low > 2


def test_nodes_get_probabilities_and_an_edited_file_outdates_the_model(capsys):
    write_shop()
    fitted = fit("task=nodes", "task.path=shop", TREES, "effort=quick", "train.epochs=20", "workers=1")
    tested = stored_table(fitted.records[0])
    assert fitted.records[0].test["accuracy"] == pytest.approx(
        (tested.label_pred == tested.label_measured).mean()
    )
    found = predict("results", "shop")
    assert np.allclose(found.filter(like="_p(").sum(axis=1), 1)
    assert (found.label_pred == np.array(list("abc") * 40)).mean() > 0.9
    write("shop/edges.csv", lines_of(shop_rows()[1][:-1]))
    run("variant=forest", TREES, "task=nodes", "task.path=shop")
    capsys.readouterr()
    predict("results", "shop")
    assert "earlier revision" in capsys.readouterr().err


def test_dated_nodes_are_blended_on_the_validation_part():
    (header, *nodes), edges = shop_rows()
    dates = np.datetime64("2026-01-01") + np.arange(120)
    write(
        "shop/nodes.csv",
        lines_of([[*header, "day"], *([*row, day] for row, day in zip(nodes, dates, strict=True))]),
    )
    write("shop/edges.csv", lines_of(edges))
    fit("task=nodes", "task.path=shop", TREES, "task.date=day", "effort=quick", *SHORT)
    runs = store.load("results")
    assert {each.config["folds"] for each in runs} == {None, "all"}
    assert {each.sizes["train"] for each in runs if each.status == "untested"} == {108}
    assert not predict("results", "shop").problem.any()


def test_triples_are_blended_and_the_final_model_knows_them_all():
    write("facts.csv", lines_of(fact_rows()))
    fitted = fit("task=triples", "task.path=facts.csv", "effort=quick", *SHORT)
    ranks = stored_table(fitted.records[0]).filter(like="_pred_rank").to_numpy()
    assert fitted.records[0].test["mrr"] == pytest.approx((1 / ranks).mean())
    known = {tail for head, relation, tail in fact_rows() if (head, relation) == ("aspirin", "treats")}
    found = predict(fitted.model, "aspirin,treats,?", top=30)
    assert len(found) == 24 - len(known) and known.isdisjoint(found.tail_pred)


def test_plain_links_are_blended():
    write("friends.csv", lines_of(friend_rows()))
    fitted = fit("task=links", "task.path=friends.csv", "effort=quick", *SHORT)
    scores = stored_table(fitted.records[0])[["score_pred", "negative_score_pred"]].to_numpy()
    area = roc_auc_score([1, 0] * len(scores), scores.ravel())
    assert fitted.records[0].test["rocauc"] == pytest.approx(area) and area > 0.85
    write("pairs.csv", "source,target\np0,p1\np0,p59\n")
    near, far = predict("results", "pairs.csv").score_pred
    assert near > far


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["task=communities", "effort=much"], "quick, standard, thorough"),
        (["task=communities", "variant=gcn"], "chooses its own models"),
        (["task=communities", "seed=0,1"], "one value for each key"),
        (["task=communities", "model.hiden=3"], "model.hidden"),
        ([], "name the task"),
    ],
)
def test_mistakes_are_named_before_anything_trains(words, message):
    with pytest.raises(UsageError, match=message):
        fit(*words)
    assert not Path("results/runs").exists()
