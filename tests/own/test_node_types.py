"""Graphs with several types of nodes: reading them, and labels or links on them."""

from pathlib import Path

import dgl
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gnngrid.harness import UsageError, check, fit, load_model, load_task, predict, run
from gnngrid.harness.cli import main
from gnngrid.tasks import NodeClassification, PlainLinkPrediction
from gnngrid.tasks.data import DataError
from gnngrid.tasks.data.datasets import NodeType
from gnngrid.tasks.features.node_types import fit_types, scaled_types, typed_input
from gnngrid.tasks.own import read_edge_labels, read_links, read_nodes
from shop import shop_graph, shop_tables, write_tables
from support import CONTROLS, VARIANTS, make_cell, write

RISKY = ("task=nodes", "task.path=shop", "task.target=risky", "wandb.mode=disabled")


@pytest.fixture
def tables():
    write_tables("shop", found := shop_tables())
    return found


def edges_by_name(data):
    names = np.array(data.node_names)
    return sorted(zip(*names[data.edges.numpy()].tolist(), strict=True))


def test_tables_give_each_type_its_own_ids_and_features(tables):
    data = read_nodes("shop", "risky")
    accounts, merchants = data.node_types
    assert ([each.name for each in accounts.columns], merchants.features) == (["age", "plan"], None)
    listed = [(f"accounts {a}", f"merchants {m}") for a, m in tables["payments"].iloc[:, :2].to_numpy()]
    assert edges_by_name(data) == sorted(listed + [each[::-1] for each in listed])
    assert data.type_names[0] == "payments: accounts → merchants"
    assert (data.edge_type == (data.edges[0] >= 120)).all()
    assert data.targets[:120, 0].tolist() == (tables["accounts"]["risky"] == "yes").tolist()
    assert data.targets[120:].isnan().all()


@pytest.mark.parametrize(
    ("own_id", "source", "destination", "file"),
    [
        ("id", "accountId", "MERCHANTID", "payments"),
        ("ID", "Account", "To Merchant", "payments"),
        ("node_id", "source", "target", "account_pays_merchant"),
    ],
)
def test_other_names_give_the_same_graph(tables, own_id, source, destination, file):
    renamed = {name: each.rename(columns={each.columns[0]: own_id}) for name, each in tables.items()}
    del renamed["payments"]
    renamed[file] = tables["payments"].rename(columns={"account_id": source, "merchant_id": destination})
    found = read_nodes(write_tables("other", renamed, sep=";"), "risky")
    assert edges_by_name(found) == edges_by_name(read_nodes("shop", "risky"))


def test_ends_that_could_be_either_type_are_asked_about(tables):
    tables["payments"] = tables["payments"].rename(columns={"account_id": "source", "merchant_id": "target"})
    with pytest.raises(DataError, match="not clear which of accounts, merchants the column target holds"):
        read_nodes(write_tables("other", tables), "risky")
    found = read_nodes("other", "risky", types=["target:merchant"])
    assert edges_by_name(found) == edges_by_name(read_nodes("shop", "risky"))


def test_a_table_with_ids_of_its_own_is_nodes_and_its_other_ids_are_edges(tables):
    tables["payments"].insert(0, "txn_id", range(1200))
    tables["accounts"]["branch_id"] = [None, *np.arange(119) % 4]
    data = read_nodes(write_tables("other", tables), "is_fraud")
    sizes = {each.name: len(each.ids) for each in data.node_types}
    assert sizes == {"payments": 1200, "accounts": 120, "branch": 4, "merchants": 30}
    assert data.edge_type.bincount().tolist() == [119, 1200, 1200] * 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda t: t["payments"].replace({"merchant_id": {3: 77}}, inplace=True),
            "'77' is no id in merchants",
        ),
        (lambda t: t["merchants"].replace({"merchant_id": {3: 4}}, inplace=True), "the id '4' is repeated"),
        (lambda t: t["merchants"].insert(1, "risky", 0), "name one, as in task.target=accounts.risky"),
        (lambda t: t["payments"].insert(2, "risky", t["accounts"].pop("risky")), "the task is task=edges"),
        (lambda t: t.update(merchants=pd.DataFrame({"id": [*range(30), "Total"]})), "a row of sums"),
        (lambda t: t.pop("payments"), "no table with two columns of ids"),
    ],
)
def test_a_fault_is_named(tables, change, message):
    change(tables)
    with pytest.raises(DataError, match=message):
        read_nodes(write_tables("other", tables), "risky")


def test_a_table_that_tells_the_labels_is_refused_and_can_be_left_out(tables):
    tables["reports"] = pd.DataFrame({"account_id": np.flatnonzero(tables["accounts"]["risky"] == "yes")})
    tables["reports"].insert(0, "report_id", tables["reports"].index)
    write_tables("shop", tables)
    with pytest.raises(UsageError, match=r"an edge of reports alone tells.*task\.ignore=\[reports\]"):
        run(*RISKY)
    assert len(read_nodes("shop", "risky", ignore=["reports"]).node_types) == 2


def test_counts_and_words_that_are_named_like_tables_stay_features(tables):
    tables["accounts"]["n_merchants"] = np.arange(120) % 8
    tables["payments"]["payment"] = ["card", "cash"] * 600
    data = read_edge_labels(write_tables("shop", tables), "is_fraud", ignore=["risky"])
    names = [[column.name for column in each.columns] for each in (data, data.node_types[0])]
    assert names == [["amount", "payment"], ["age", "plan", "n_merchants"]]


def test_dgls_formats_give_the_graph_of_the_tables(tables):
    graph = shop_graph(tables)
    graph.nodes["account"].data["label"] = torch.tensor((tables["accounts"]["risky"] == "yes").tolist())
    dgl.save_graphs("shop.bin", [graph])
    write(
        "shop/meta.yaml",
        """dataset_name: shop
node_data:
- {file_name: accounts.csv, ntype: account, node_id_field: account_id}
- {file_name: merchants.csv, ntype: merchant, node_id_field: merchant_id}
edge_data:
- {file_name: payments.csv, etype: [account, pays, merchant],
   src_id_field: account_id, dst_id_field: merchant_id}
""",
    )
    stored, listed = read_nodes("shop.bin"), read_nodes("shop", "risky")
    assert edges_by_name(stored) == edges_by_name(listed)
    assert stored.edges.shape[1] == 2400
    torch.testing.assert_close(stored.targets, listed.targets, equal_nan=True)


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(0, 3)), min_size=1, max_size=4))
def test_the_input_is_a_map_for_each_type(shapes):
    types = [
        NodeType(str(place), tuple(map(str, range(rows))), torch.randn(rows, width) if width else None)
        for place, (rows, width) in enumerate(shapes)
    ]
    everything = torch.ones(sum(rows for rows, _ in shapes), dtype=torch.bool)
    fitted = fit_types(types, everything, everything)
    own = (torch.eye(len(each.ids)) if each.features is None else each.features for each in types)
    expected = torch.block_diag(*(torch.cat([torch.ones(len(each), 1), each], dim=1) for each in own))
    torch.testing.assert_close(typed_input(types, fitted, scaled_types(types, fitted)).to_dense(), expected)


def test_every_variant_and_control_runs(tables):
    records = run(*RISKY, f"variant={','.join([*VARIANTS, *CONTROLS])}", "train.epochs=2", "model.hidden=8")
    assert {each.variant for each in records if each.status != "ok"} == {"schnet", "dimenet"}
    assert {each.status for each in check(*RISKY)} == {"ok"}


@pytest.mark.parametrize("words", ["variant=hgt", "variant=rgcn", "variant=hgt task.sampling=true"])
def test_the_graph_tells_what_the_features_do_not(tables, words):
    graph, alone = (run(*RISKY, *each.split(), "train.epochs=40")[0] for each in (words, "variant=mlp"))
    assert graph.test["rocauc"] > 0.9 > 0.75 > alone.test["rocauc"]


def test_predicting_gives_the_test_rows_again_and_takes_new_nodes(tables):
    (record,) = run(*RISKY, "variant=sage", "train.epochs=20")
    stored = pd.read_csv(record.folder("results") / "test_predictions.csv")
    again = predict("results", "shop")
    np.testing.assert_allclose(
        again["risky_pred_p(yes)"][stored["id"]], stored["risky_pred_p(yes)"], atol=1e-5
    )
    tables["accounts"].loc[120] = [500, 30, "platinum", None]
    tables["merchants"].loc[30] = [99, "new"]
    tables["payments"].loc[1200] = [500, 99, "2025-01-01", 5, None]
    grown = predict(
        "results", write_tables("grown", {name: each.iloc[::-1, ::-1] for name, each in tables.items()})
    )
    assert (len(grown), set(grown["problem"])) == (121, {""})
    np.testing.assert_allclose(grown["risky_pred_p(yes)"][:0:-1], again["risky_pred_p(yes)"], atol=1e-4)
    with pytest.raises(UsageError, match="lacks most of that one's edges"):
        predict("results", write_tables("other", shop_tables(seed=1, payments=200)))
    assert main(["inspect", "results", "-o", "seen.png"]) == 0


def test_no_part_sees_what_came_later(tables):
    tables["accounts"]["date"] = pd.date_range("2024-01-01", periods=120, freq="2D").strftime("%Y-%m-%d")
    task = NodeClassification(read_nodes(write_tables("other", tables), "risky", date="date"))
    opened = tables["accounts"]["date"]
    for part in ("train", "valid", "test"):
        end = opened[task.parts[part].numpy()].max()
        payments = tables["payments"]
        early = payments[(payments["date"] <= end) & (opened[payments["account_id"]].to_numpy() <= end)]
        src, dst = task.edges_seen_by(part)
        assert sorted(src[dst >= 120].tolist()) == sorted(early["account_id"])


def test_fit_blends_and_predicts(tables):
    fitted = fit(*RISKY, "effort=quick", "train.epochs=20", "variant.trees=5")
    assert fitted.records[0].test["rocauc"] > 0.9
    assert len(predict("results", "shop")) == 120


def test_a_stored_model_runs_on_a_heterograph(tables):
    graph = shop_graph(tables)
    graph.nodes["account"].data["label"] = torch.tensor((tables["accounts"]["risky"] == "yes").tolist())
    (record,) = run("variant=hgt", "train.epochs=3", "wandb.mode=disabled", data=graph)
    expected = predict("results", graph)["label_pred_p(1)"]
    np.testing.assert_allclose(load_model(record)(graph).detach().sigmoid()[:, 0], expected, atol=1e-5)


def test_acm_is_the_published_graph(real_data):
    data = load_task("acm")
    (graph,) = data.graphs
    assert {each: graph.num_nodes(each) for each in graph.ntypes} == {
        "author": 7167,
        "paper": 4019,
        "subject": 60,
    }
    listed = np.loadtxt(real_data / "hetero/acm/pa.txt", dtype=int)
    assert torch.stack(graph.edges(etype="by"), dim=1).tolist() == listed.tolist()
    assert data.labels[data.splits[0]["train"]].bincount().tolist() == [60, 60, 60]
    (record,) = run("task=acm", "variant=hgt", "train.epochs=2", "wandb.mode=disabled")
    assert (record.metric, len(predict("results", "acm"))) == ("macro_f1", 4019)


def tastes(users=90, films=60):
    """Each user likes films of one of three kinds."""
    rng = np.random.default_rng(0)
    pairs = [
        (user, film) for user in range(users) for film in range(user % 3, films, 3) if rng.random() < 0.6
    ]
    return pd.DataFrame(pairs, columns=["userId", "filmId"])


def test_links_between_two_types_keep_their_ids_apart():
    (likes := tastes()).to_csv("likes.csv", index=False)
    data = read_links("likes.csv")
    assert (len(data.entities), len(data.triples)) == (150, len(likes))
    assert (data.non_edges[:, 0] == data.triples[:, 0]).all() and (data.non_edges[:, 1] >= 90).all()
    assert {*map(tuple, data.non_edges.tolist())}.isdisjoint(map(tuple, data.triples[:, ::2].tolist()))
    words = "task=links", "task.path=likes.csv", "wandb.mode=disabled"
    gcn, control = run(*words, "variant=gcn,common_neighbours", "train.epochs=20")
    assert (gcn.test["rocauc"] > 0.8, control.status) == (True, "not applicable")
    write("asked.csv", "filmId,userId\n,4\n2,\n")
    answers = predict("results", "asked.csv", top=3)
    films, users = (set(each["partner_pred"].astype(int)) for each in (answers[:3], answers[3:]))
    assert ({each % 3 for each in films}, {each % 3 for each in users}) == ({1}, {2})
    assert films.isdisjoint(likes["filmId"][likes["userId"] == 4])


@pytest.mark.parametrize(
    "header",
    ["follower_id,followee_id", "user_id,friend_id", "gene_a,gene_b", "home_team_id,away_team_id", "id1,id2"],
)
def test_two_roles_are_one_type(header):
    write("pairs.csv", header + "\n" + "".join(f"{k},{(k + 1) % 40}\n" for k in range(40)))
    assert len(read_links("pairs.csv").entities) == 40


def test_tables_of_any_name_and_with_several_other_ids():
    likes = tastes().set_axis(["drug_id", "target_id"], axis=1)
    targets = pd.DataFrame(
        {"target_id": range(60), "family_id": np.arange(60) % 3, "organ_id": np.arange(60) % 2}
    )
    data = read_links(write_tables("drugs", {"edges": likes, "targets": targets}))
    assert {each.name: len(each.ids) for each in data.node_types} == {
        "drug": 90,
        "targets": 60,
        "family": 3,
        "organ": 2,
    }
    assert (len(data.triples), len(data.other_edges)) == (len(likes), 120)


def test_a_file_of_links_for_each_part():
    likes = tastes()
    (split,) = read_links(write_tables("parts", {"train": likes[100:], "test": likes[:100]})).splits
    assert split["test"].tolist() == [*range(len(likes) - 100, len(likes))]


def test_links_by_date_see_no_later_edge_of_another_relation():
    likes = tastes().sample(frac=1, random_state=0)
    likes["date"] = range(len(likes))
    follows = pd.DataFrame({"user_id": range(80), "friend_id": range(1, 81), "date": [0, len(likes)] * 40})
    data = read_links(write_tables("films", {"likes": likes, "follows": follows}), "date", target="likes")
    assert sorted(int(data.entities[each]) for each in data.other_edges[:, 0]) == [*range(0, 80, 2)]


def test_no_relation_gives_a_held_out_link_away():
    likes = tastes()
    films = pd.DataFrame({"filmId": range(60), "genre_id": np.arange(60) % 3, "minutes": np.arange(60) % 7})
    write_tables("films", {"likes": likes, "views": likes[::2], "films": films})
    with pytest.raises(DataError, match=r"task\.target: one of likes, views"):
        read_links("films")
    task = PlainLinkPrediction(read_links("films", target="likes"))
    graph = task.whole_graph.layer_graphs[0].graph
    seen = {*zip(graph.src.ids.tolist(), graph.dst.ids.tolist(), strict=True)}
    assert len(seen) == 2 * (len(task.parts["train"]) + 60)
    assert seen.isdisjoint(map(tuple, task.triples["test"][:, ::2].tolist()))
    everything = pd.DataFrame(np.ndindex(90, 60), columns=likes.columns)
    data = read_links(write_tables("all", {"likes": likes, "views": everything}), target="likes")
    assert {*map(tuple, data.other_edges[:, ::2].tolist())}.isdisjoint(map(tuple, data.non_edges.tolist()))
    fit("task=links", "task.path=films", "task.target=likes", "train.epochs=2", "wandb.mode=disabled")
    assert len(predict("results", "4,?")) > 1
    assert Path("results/models").is_dir()
    assert make_cell("task=links", "task.path=films", "task.target=likes").task.schema.num_node_types == 3
