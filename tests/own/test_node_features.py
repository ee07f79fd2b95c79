"""What a model gets of a user's nodes: scaled features, nothing from the future, and never the label."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gnngrid.harness import UsageError, inspect_runs, predict, run
from gnngrid.kernels import SparseRows
from gnngrid.tasks import NodeClassification
from gnngrid.tasks.data import DataError
from gnngrid.tasks.data.leaks import label_copies
from gnngrid.tasks.features.columns import fit_columns, model_inputs
from gnngrid.tasks.own import read_nodes
from gnngrid.tasks.preprocessing import Column
from support import write

RNG = np.random.default_rng(0)
DAYS = pd.date_range("2024-01-01", periods=300).strftime("%Y-%m-%d")
X = RNG.normal(size=100)
NODES = pd.DataFrame({"id": range(100), "x": X, "label": np.where(X > 0, "up", "down")})
EDGES = pd.DataFrame({"source": [*range(100)] * 2, "target": RNG.integers(0, 100, 200)})
TINY = [
    "task=nodes",
    "task.path=g",
    "model.hidden=8",
    "model.layers=1",
    "train.epochs=2",
    "wandb.mode=disabled",
]


def save(nodes=NODES, edges=EDGES, folder="g"):
    write(f"{folder}/nodes.csv", nodes.to_csv(index=False))
    write(f"{folder}/edges.csv", edges.to_csv(index=False))
    return folder


def as_input(values):
    features, columns = torch.tensor(values, dtype=torch.float64)[:, None], (Column("x"),)
    return model_inputs(features, columns, fit_columns(columns, features)).flatten().numpy()


@given(
    st.integers(0, 99), st.integers(-12, 12), st.sampled_from(["normal", "random", "lognormal", "poisson"])
)
def test_a_columns_unit_changes_nothing(seed, power, kind):
    values = getattr(np.random.default_rng(seed), kind)(size=200)
    np.testing.assert_allclose(as_input(values * 2.0 ** (3 * power)), as_input(values), atol=1e-5)


@given(st.integers(1, 20), st.sampled_from([-999, 99999, 999999999, 1e30]))
def test_wild_cells_leave_the_others_standardised(count, wild):
    found = as_input(np.concatenate([X, [wild] * count]))
    np.testing.assert_allclose(found[:100], (X - X.mean()) / X.std(), atol=1e-5)
    assert 5 < np.abs(found[100:]).min() < 80


def test_sparse_counts_stay_sparse():
    counts = RNG.poisson(3, (100, 30)) * (RNG.random((100, 30)) < 0.15)
    task = NodeClassification(read_nodes(save(NODES.drop(columns="x").join(pd.DataFrame(counts)))))
    features = task.whole_graph.node_feat
    assert isinstance(features, SparseRows)
    np.testing.assert_equal(features.to_dense().numpy() > 0, counts > 0)


def test_the_weights_unit_changes_nothing():
    weights = RNG.integers(1, 9, 200)
    tasks = [
        NodeClassification(read_nodes(save(edges=EDGES.assign(weight=weights * unit)))) for unit in (1, 1e-6)
    ]
    torch.testing.assert_close(*(task.whole_graph.layer_graphs[0].inputs["edge_weight"] for task in tasks))


def test_a_model_without_a_limit_scales_as_it_did():
    (record,) = run(*TINY, "variant=mlp", f"task.path={save()}")
    file = record.folder("results") / "schema.json"
    schema = json.loads(file.read_text())
    schema["columns"] = [{"name": "x", "categories": [], "fill": 0.0, "shift": 0.0, "scale": 1e4}]
    file.write_text(json.dumps(schema))
    far = predict("results", save(NODES.assign(x=X * 1e6)))["label_pred_p(up)"]
    schema["columns"][0] |= {"scale": 0.01, "limit": 1e9}
    file.write_text(json.dumps(schema))
    assert far.tolist() == pytest.approx(predict("results", save())["label_pred_p(up)"].tolist(), abs=1e-5)


def seen_by(task, part):
    batch = task._whole[part]
    (layer_graph,), features = batch.layer_graphs, batch.node_feat.to_dense()
    return [
        features,
        layer_graph.graph.src.ids,
        layer_graph.graph.dst.ids,
        layer_graph.inputs["edge_weight"],
        batch.queries,
    ]


@pytest.mark.parametrize("keys", [{}, {"directed": True}, {"ignore": ["x"]}])
def test_what_comes_after_a_parts_end_changes_nothing_that_it_sees(keys):
    nodes = NODES.assign(day=DAYS[:100])
    edges = EDGES.assign(weight=RNG.integers(1, 9, 200), day=DAYS[RNG.integers(0, 100, 200)])
    before = NodeClassification(read_nodes(save(nodes, edges), date="day", **keys))
    for part, end in (("train", 60), ("valid", 80), ("test", 100)):
        late = pd.DataFrame({"id": [100], "x": 50, "day": DAYS[end]})
        more = [edges.assign(weight=70, day=DAYS[end]), edges.assign(target=100, day=DAYS[0])]
        data = read_nodes(save(pd.concat([late, nodes]), pd.concat([edges, *more])), date="day", **keys)
        after = NodeClassification(data)
        torch.testing.assert_close(seen_by(after, part), seen_by(before, part), rtol=0, atol=0)
        known = edges[(edges.day < DAYS[end]) & (edges.source < end) & (edges.target < end)]
        features, src, dst, *_ = seen_by(after, part)
        expected = {frozenset(each) for each in known[["source", "target"]].to_numpy().tolist()}
        found = set(map(frozenset, zip(src.tolist(), dst.tolist(), strict=True)))
        assert (len(features), {each for each in expected if len(each) > 1 or "directed" in keys}) == (
            end,
            found,
        )


def test_the_edges_dates_are_found_or_asked_for():
    nodes = NODES.assign(day=DAYS[:100])
    save(nodes, EDGES.assign(made=["25/12/2023", "25/12/2025"] * 100))
    with pytest.raises(DataError, match=r"task\.edge_date=made"):
        read_nodes("g", date="day")
    counts = [
        read_nodes("g", date="day", edge_date=each, directed=True).snapshots[2]["edges"].shape[1]
        for each in ("made", False)
    ]
    assert counts == [100, 200]
    with pytest.raises(DataError, match="not both dates or both numbers"):
        read_nodes(save(nodes, EDGES.assign(timestamp=17)), date="day")


def test_a_dated_graph_trains_and_is_drawn():
    save(NODES.assign(day=DAYS[:100], label=[*NODES.label[:90], *[""] * 10]))
    (record,) = run(*TINY, "variant=gat", "task.date=day", "task.ignore=[x]")
    assert predict("results", "g")["label_pred"].notna().sum() > 90
    assert record.status == "ok" and "of 90 nodes" in inspect_runs("results", output="a.svg").read_text()


CLASSES = np.arange(100) % 3


@pytest.mark.parametrize(
    ("label", "feature", "is_copy"),
    [
        (CLASSES, np.array(["red", "green", "blue"])[CLASSES], True),
        (CLASSES, np.where(RNG.random(100) < 0.3, np.nan, 2.5 * CLASSES), True),
        (CLASSES, (CLASSES == 1).astype(int), True),
        (X, (1000 * X + 3).round(), True),
        (X, np.exp(-X), True),
        (CLASSES, CLASSES + 0.1 * X, False),
        (CLASSES, np.where(np.arange(100) < 4, CLASSES, 0), False),
        (X, X + 0.05 * RNG.normal(size=100), False),
    ],
    ids=range(8),
)
def test_a_feature_that_is_the_label(label, feature, is_copy):
    data = read_nodes(save(NODES.assign(x=feature, label=label)))
    assert list(label_copies(data, data.splits[0])) == ["x"] * is_copy


def test_run_says_what_it_read_and_stops_at_the_label_until_it_is_allowed(capsys):
    save(NODES.assign(outcome=X > 0))
    with pytest.raises(UsageError, match=r"task\.ignore=\[outcome\].*task\.allow_leak=\[outcome\]"):
        run(*TINY)
    said = capsys.readouterr().err
    assert "id: id; numeric features: x; categorical features: outcome" in said
    assert "drawn, stratified random: 60 train, 20 valid, 20 test" in said
    assert run(*TINY, "task.allow_leak=[outcome]")[0].status == "ok"


def test_an_empty_or_infinite_feature_gives_no_prediction():
    save(nodes := NODES.assign(v=[str([each, 1.5]) for each in X.tolist()]))
    run(*TINY, "seed=0,1")
    whole = predict("results", "g")
    some = predict("results", save(nodes.assign(x=[np.nan, np.inf, *X[2:]])))
    assert some["problem"].tolist() == ["", "a feature is not finite, or is no number", *[""] * 98]
    assert some["label_pred"].isna().tolist() == [False, True, *[False] * 98]
    features = np.stack([[0, np.nan, *X[2:]], X, [1.5] * 100], axis=1)
    np.savez("g.npz", node_features=features, edges=EDGES.to_numpy())
    assert predict("results", "g.npz")["problem"].equals(some["problem"])
    for name in ("x", "v"):
        found = predict("results", save(nodes.assign(**{name: ""})))
        assert list(found) == list(whole) and found.filter(like="_pred").isna().all(axis=None)
        assert set(found["problem"]) == {f"the feature {name} is empty in every row"}
    with pytest.raises(UsageError, match="v has 3 numbers, and the model takes 2"):
        predict("results", save(nodes.assign(v="[1, 2, 3]")))


def test_embeddings_predict_nothing_of_another_graph():
    run(*TINY, f"task.path={save(nodes := NODES.drop(columns='x'))}")
    grown = pd.concat([nodes, pd.DataFrame({"id": [100, 101]})])
    found = predict(
        "results", save(grown, pd.concat([EDGES[20:], pd.DataFrame({"source": [100], "target": 3})]))
    )
    assert found["label_pred"].notna().tolist() == (found["problem"] == "").tolist() == [True] * 101 + [False]
    for other in (
        (nodes, EDGES.assign(target=RNG.integers(0, 100, 200))),
        (nodes.assign(id=nodes.id + 500), EDGES + 500),
    ):
        found = predict("results", save(*other))
        assert found["label_pred"].isna().all() and found["problem"].str.contains("another graph").all()
