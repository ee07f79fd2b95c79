"""Labels on edges."""

import dgl
import numpy as np
import pandas as pd
import pytest
import torch

from gnngrid.harness import UsageError, check, fit, load_model, predict, run
from gnngrid.harness.cli import main
from gnngrid.kernels import Structure
from gnngrid.tasks import EdgePrediction
from gnngrid.tasks.data import DataError
from gnngrid.tasks.own import read_edge_labels
from gnngrid.tasks.supervised.edge_head import EdgeHead
from shop import shop_graph, shop_tables, write_tables
from support import VARIANTS, assert_same, make_cell, rand, train

FRAUD = ("task=edges", "task.path=shop", "task.target=is_fraud", "task.ignore=[risky]", "wandb.mode=disabled")


@pytest.fixture
def tables():
    write_tables("shop", found := shop_tables())
    return found


def test_the_head_is_its_formula():
    head, h, features = EdgeHead(7, 3, 2, 0.0).double(), rand(5, 7), rand(9, 3)
    i, j = torch.randint(5, (2, 9))
    a, b, p, q = (each(h).view(5, 4, 2) for each in head.ends)
    pairs = torch.cat([(a[i] + b[j]).relu() * head.vectors, p[i] * q[j] / 2**0.5], dim=1).sum(dim=2)
    expected = head.scores(pairs) + head.mlp(torch.cat([pairs, features], dim=1))
    assert_same(head(h, Structure.from_edges(i, j, 5), features), expected, [h, features, *head.parameters()])


def test_dates_split_the_edges_and_hide_later_ones(tables):
    task = EdgePrediction(data := read_edge_labels("shop", "is_fraud"))
    dates = tables["payments"]["date"]
    first, last = ([each(dates[rows.numpy()]) for rows in task.parts.values()] for each in (min, max))
    assert last[0] < first[1] <= last[1] < first[2]
    for part, end in zip(task.parts, last, strict=True):
        early = data.pairs[(dates <= end).tolist()]
        assert task.edges_seen_by(part).T.tolist() == torch.cat([early, early.flip(1)]).tolist()
    assert [each.name for each in data.columns] == ["amount"]


def test_dates_of_any_name_are_found(tables):
    expected = read_edge_labels("shop", "is_fraud").checksum
    payments = tables["payments"].rename(columns={"date": "Booked On"})
    assert read_edge_labels(write_tables("shop", {"payments": payments}), "is_fraud").checksum == expected
    timed = payments.assign(time=np.arange(1200) % 7)
    assert "Booked On" in read_edge_labels(write_tables("shop", {"payments": timed}), "is_fraud").split_origin
    with pytest.raises(DataError, match=r"several columns of dates \(Booked On, created_at\)"):
        read_edge_labels(write_tables("shop", {"payments": payments.assign(created_at=1.7e9)}), "is_fraud")


def test_drawn_splits_keep_an_edge_with_its_reverse_and_its_repeats():
    rng = np.random.default_rng(0)
    ends = rng.integers(30, size=(2, 600))
    pd.DataFrame({"source": ends[0], "target": ends[1], "label": rng.random(600)}).to_csv("trust.csv")
    data = read_edge_labels("trust.csv")
    assert (len(data.splits), data.nodes) == (10, 30)
    for split in data.splits:
        parts = [{frozenset(each) for each in data.pairs[rows].tolist()} for rows in split.values()]
        assert sum(map(len, parts)) == len(set.union(*parts))


def test_a_test_edge_whose_reverse_is_trained_on_is_not_scored():
    src, dst = torch.arange(60), (torch.arange(60) + 1) % 60
    graph = dgl.graph((torch.cat([src, dst]), torch.cat([dst, src])))
    graph.edata["label"] = (src % 2).repeat(2)
    is_test = torch.arange(120) >= 100
    is_test[50:60] = True
    graph.edata.update({"train_mask": ~is_test, "test_mask": is_test})
    dgl.save_graphs("ring.bin", [graph])
    assert read_edge_labels("ring.bin").splits[0]["test"].tolist() == [*range(50, 60), *range(110, 120)]


@pytest.mark.parametrize("words", ["variant=gcn task.edge_messages=true", "variant=hgt task.date=false"])
def test_no_label_is_an_input(tables, words):
    def outputs(path):
        cell = make_cell(*FRAUD[:1], f"task.path={path}", *FRAUD[2:], *words.split(), "task.kind=regression")
        return cell.task.apply(cell.new_model().eval(), None), cell.task

    before, task = outputs("shop")
    labels = tables["payments"]["is_fraud"].to_numpy(copy=True)
    for rows in task.parts.values():
        labels[rows.numpy()] = np.roll(labels[rows.numpy()], 1)
    tables["payments"]["is_fraud"] = labels
    torch.testing.assert_close(outputs(write_tables("other", tables))[0], before)


def test_a_reverse_relation_with_the_labels_as_features_is_not_read(tables):
    graph = shop_graph(tables)
    noise = torch.randint(2, (1200,))
    graph.edges["pays"].data["label"] = noise
    graph.edges["paid_by"].data["feat"] = noise[:, None].float()
    words = "variant=gin", "task.edge_messages=true", "train.epochs=30", "wandb.mode=disabled"
    (record,) = run(*words, data=graph)
    assert abs(record.test["rocauc"] - 0.5) < 0.13
    expected = predict("results", graph)["label_pred_p(1)"]
    np.testing.assert_allclose(load_model(record)(graph).detach().sigmoid()[:, 0], expected, atol=1e-5)


def test_a_feature_that_is_the_label_is_refused(tables):
    tables["payments"]["chargeback"] = tables["payments"]["is_fraud"] * 15
    write_tables("shop", tables)
    with pytest.raises(UsageError, match="the feature chargeback alone tells every training label"):
        run(*FRAUD)


def test_every_variant_runs(tables):
    words = f"variant={','.join(VARIANTS)},forest,svm,constant", "train.epochs=2", "model.hidden=8"
    records = run(*FRAUD, *words, "task.edge_messages=true")
    assert {each.variant for each in records if each.status != "ok"} == {"schnet", "dimenet"}
    assert {each.status for each in check(*FRAUD)} == {"ok"}
    assert main(["inspect", *FRAUD[:-1]]) == main(["inspect", "results", "--variant=gat", "-o", "a.png"]) == 0


def test_fraud_is_learned_and_new_payments_are_scored(tables):
    fitted = fit(*FRAUD, "effort=quick", "train.epochs=40", "variant.trees=5")
    assert fitted.records[0].test["rocauc"] > 0.9
    tables["payments"].loc[1200] = [5, 3, "2025-01-01", 20.0, None]
    tables["payments"].loc[1201] = [5, 4, "2025-01-01", 20.0, None]
    predict("results", write_tables("shop", tables), "shop/predictions.csv")
    assert predict("results", "shop")["is_fraud_pred"][-2:].tolist() == ["1", "0"]
    assert predict("results", "shop", top=5)["merchant_id"].tolist() == ["3", "4"]
    tables["payments"].loc[7, "account_id"] = 999
    problems = predict("results", write_tables("shop", tables))["problem"]
    assert (len(problems), np.flatnonzero(problems != "").tolist()) == (1202, [7])


def test_ratings_need_the_match_of_both_ends():
    rng = np.random.default_rng(0)
    users, films = np.divmod(rng.permutation(80 * 60)[:2500], 60)
    ratings = 3 + np.where(users % 2 == films % 2, 1.5, -1.5)
    pd.DataFrame({"userId": users, "movieId": films, "rating": ratings}).to_csv("ratings.csv", index=False)
    cell = make_cell("task=edges", "task.path=ratings.csv", "task.target=rating", "variant=sage")
    assert [len(each.ids) for each in cell.data.node_types] == [80, 60]
    assert cell.task.evaluate(train(cell)[0].eval(), "test")["rmse"] < 0.5
