"""The controls against scikit-learn and PyG, and as ordinary rows."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import csr_array
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.svm import SVC, SVR
from torch_geometric.nn.models import LabelPropagation as PygLabelPropagation

from gnngrid.controls import SVM, Constant, Forest, LabelPropagation
from gnngrid.controls.trees import as_arrays, summed_leaves
from gnngrid.harness import UsageError, check, leaderboard, predict, run, tune
from gnngrid.tasks import NodeClassification
from gnngrid.tasks.data import communities
from samples import assay_rows, lines_of, shop_rows, write_shop
from support import CONTROLS, write

NO_CHECKPOINTS = SimpleNamespace(state=None, save_if_due=lambda state: None)
ASSAY = "task=molecules", "task.path=assay.csv"


@pytest.fixture(autouse=True)
def files(monkeypatch, isolated):
    monkeypatch.setenv("WANDB_MODE", "disabled")
    write("assay.csv", lines_of(assay_rows()))
    write_shop()


def nodes(kind, **settings):
    data = communities(200)
    targets = data.features[:, :2] + 0.3 * torch.randn(200, 2)
    if kind != "classes":
        targets = (targets > 0).float() if kind == "binary" else 5 * targets + 100
        targets[::7, 1] = torch.nan
        data = replace(data, targets=targets, target_kind=kind, classes=0)
    return data, NodeClassification(data, **settings)


def answers(control, task, checkpoints=NO_CHECKPOINTS, **settings):
    estimator = control(task, 0, **settings)
    estimator.fit(None, checkpoints)
    return task.postprocess(estimator.predict("test"), "test").values


@pytest.mark.parametrize("kind", ["classes", "binary", "regression"])
def test_the_constant_is_the_mean_training_label(kind):
    data, task = nodes(kind)
    labels = data.targets[task.parts["train"]]
    labels = torch.nn.functional.one_hot(labels).float() if kind == "classes" else labels
    found = answers(Constant, task)
    np.testing.assert_allclose(found, labels.nanmean(dim=0).expand(found.shape), rtol=1e-5)


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_stored_trees_answer_as_scikit_learns(kind, form):
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(3000, 6)) * (rng.random((3000, 6)) < 0.5)).astype(np.float32)
    forest = kind(7, min_samples_leaf=2, random_state=0).fit(form(x[:300]), rng.integers(3, size=300))
    expected = getattr(forest, "predict_proba", forest.predict)(x).reshape(len(x), -1)
    arrays = as_arrays([each.tree_ for each in forest.estimators_], np.eye(expected.shape[1]) / 7)
    np.testing.assert_allclose(summed_leaves([arrays], form(x), expected.shape[1]), expected, atol=1e-12)


@pytest.mark.parametrize("kind", ["classes", "binary", "regression"])
def test_a_forest_is_near_scikit_learns_on_the_labelled_rows(kind):
    data, task = nodes(kind)
    train, test = task.parts["train"], task.parts["test"]
    labels = data.targets[train] if kind == "classes" else data.targets[train, 1]
    rows = ~labels.isnan()
    forest = (RandomForestRegressor if kind == "regression" else RandomForestClassifier)(
        200, max_features="sqrt", random_state=0
    )
    forest.fit(data.features[train][rows], labels[rows])
    expected = (
        forest.predict(data.features[test])
        if kind == "regression"
        else forest.predict_proba(data.features[test])[:, 1]
    )
    found = answers(Forest, task, trees=120)[:, 1]
    assert np.abs(found - expected).mean() < 0.4 * expected.std()


def test_a_forest_resumes_with_the_same_trees():
    (_, task), states = nodes("binary"), []
    saving = SimpleNamespace(state=None, save_if_due=lambda state: states.append(state()))
    whole = answers(Forest, task, saving, trees=60)
    saving.state = states[2]
    np.testing.assert_array_equal(answers(Forest, task, saving, trees=60), whole)
    assert len(states) == 4 + 1


@pytest.mark.parametrize("kind", ["classes", "binary", "regression"])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_the_svm_is_scikit_learns(kind, is_sparse):
    data, _ = nodes(kind)
    x = data.features * (torch.rand(data.features.shape) < (0.2 if is_sparse else 1))
    task = NodeClassification(replace(data, features=x))
    train, test = task.parts["train"], task.parts["test"]
    labels = (
        (data.targets[train] == 1).float()
        if kind == "classes"
        else ((data.targets - task.mean) / task.std)[train, 1]
    )
    rows, gamma = ~labels.isnan(), 1 / torch.cdist(x[train], x[train]).square().mean().item()
    machine = (SVR if kind == "regression" else SVC)(C=3, gamma=gamma).fit(x[train][rows], labels[rows])
    (estimator := SVM(task, 0)).fit(None, NO_CHECKPOINTS)
    expected = getattr(machine, "decision_function", machine.predict)(x[test])
    np.testing.assert_allclose(estimator.outputs("test")[:, 1], expected, atol=0.01)


def test_label_propagation_is_pygs():
    data, task = nodes("classes")
    stock = PygLabelPropagation(7, 0.8)
    spread = stock(data.targets, data.edges, task.parts["train"], post_step=lambda values: values)
    expected = torch.nn.functional.normalize(spread[task.parts["test"]], p=1)
    np.testing.assert_allclose(answers(LabelPropagation, task, hops=7, alpha=0.8), expected, atol=1e-5)


@pytest.mark.parametrize("control", [Constant, LabelPropagation, Forest, SVM])
@pytest.mark.parametrize("inductive", [False, True])
def test_no_label_but_the_training_parts_changes_an_answer(control, inductive):
    data, task = nodes("classes", inductive=inductive)
    others = torch.cat([task.parts["valid"], task.parts["test"]])
    changed = NodeClassification(
        replace(data, targets=data.targets.index_fill(0, others, 0)), inductive=inductive
    )
    settings = {"trees": 5} if control is Forest else {}
    np.testing.assert_array_equal(answers(control, task, **settings), answers(control, changed, **settings))


@pytest.mark.parametrize(
    ("words", "source", "key"),
    [
        (("task=nodes", "task.path=shop"), "shop", "id"),
        ((*ASSAY, "task.target=active"), "assay.csv", "smiles"),
        ((*ASSAY, "task.target=potency"), "assay.csv", "smiles"),
    ],
)
def test_a_stored_control_predicts_its_test_rows_as_it_scored_them(words, source, key):
    records = run(f"variant={','.join(CONTROLS)}", *words, "variant.trees=20")
    finished = {each.variant: each for each in records if each.status == "ok"}
    assert {*CONTROLS} - {*finished} == (set() if key == "id" else {"label_propagation"})
    assert leaderboard()[0].variant != "constant"
    for record in finished.values():
        folder = record.folder("results")
        stored = pd.read_csv(folder / "test_predictions.csv", dtype={key: str}, keep_default_na=False)
        again = predict(folder, source).drop_duplicates(key).set_index(key).loc[stored[key]]
        np.testing.assert_allclose(again.iloc[:, -2].astype(float), stored.iloc[:, -1], rtol=1e-4, atol=1e-6)


def test_label_propagation_knows_its_graph_in_any_order_and_refuses_another():
    (record,) = run("variant=label_propagation", "task=nodes", "task.path=shop")
    (header, *rows), edges = shop_rows()
    write("grown/nodes.csv", lines_of([header, ["new", 30, "Oslo", ""], *reversed(rows)]))
    write("grown/edges.csv", lines_of(edges))
    before, after = (predict("results", each).set_index("id") for each in ("shop", "grown"))
    np.testing.assert_allclose(after.loc[before.index].iloc[:, -2], before.iloc[:, -2], atol=1e-5)
    write_shop("another", 150)
    with pytest.raises(UsageError, match="another one"):
        predict("results", "another")
    (record.folder("results") / "control.npz").write_bytes(b"cut off")
    with pytest.raises(UsageError, match="damaged"):
        predict("results", "shop")


def test_a_control_is_one_row_whatever_the_networks_settings_and_says_where_it_cannot_run():
    records = run("variant=constant,svm", "task=counting,family_tree", "model.hidden=8,16")
    assert sorted((each.task, each.status) for each in records) == [
        *[("counting", "ok")] * 2,
        *[("family_tree", "not applicable")] * 2,
    ]
    assert [each.status for each in check("variant=forest")] == ["exempt"]


def test_a_control_is_tuned_by_its_own_keys():
    tuned = tune("variant=svm,label_propagation", "trials=3", "reruns=0", "seed=0")
    assert [each.status for each in tuned.records] == ["ok", "ok"]
    assert "train." not in tuned.experiment.read_text()
