"""Node labels over many graphs, integer categories, and the graphs of PyG and NetworkX."""

from pathlib import Path

import dgl
import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.data import Batch, Data, HeteroData, InMemoryDataset

from gnngrid.harness import UsageError, check, fit, leaderboard, load_model, predict, run
from gnngrid.harness.running.spec import dataset_of
from gnngrid.tasks import NodeClassification
from gnngrid.tasks.data.from_dgl import MASKS
from gnngrid.tasks.own import read_nodes
from shop import shop_graph, shop_tables
from support import batches, make_cell

QUICK = ("train.epochs=2", "wandb.mode=disabled")


def labelled_graphs(count=12, nodes=40):
    """A node's three labels are the signs of its neighbours' summed features."""
    graphs = []
    for _ in range(count):
        graph = dgl.to_bidirected(dgl.remove_self_loop(dgl.rand_graph(nodes, 2 * nodes)))
        graph.ndata["feat"] = torch.randn(nodes, 3)
        graph.ndata["label"] = (dgl.ops.copy_u_sum(graph, graph.ndata["feat"]) > 0).float()
        graphs.append(graph)
    return graphs


def data_of(*words, **given):
    (record,) = run(*QUICK, *words, **given)
    assert record.status == "ok", record.reason
    return dataset_of(record.config["task"])


def test_many_graphs_are_split_by_graph_and_each_part_sees_its_own():
    dgl.save_graphs("many.bin", labelled_graphs())
    data = read_nodes("many.bin")
    for split in range(len(data.splits)):
        task = NodeClassification(data, split, batch_size=100)
        graphs = [set((rows // 40).tolist()) for rows in task.parts.values()]
        assert sorted(each for own in graphs for each in own) == [*range(12)]
        for part, rows in task.parts.items():
            assert task.graph_seen_by(part)[1].tolist() == rows.tolist()
        assert [len(each.targets) for each in batches(task)].count(120) == 2
        assert sum(len(each.targets) for each in batches(task)) == len(task.parts["train"])
    assert {each.status for each in check("task=nodes", "task.path=many.bin")} == {"ok"}


def test_a_file_for_each_part_is_the_split(tmp_path):
    graphs = labelled_graphs()
    for name, own in (("train", graphs[:8]), ("valid", graphs[8:10]), ("test", graphs[10:])):
        dgl.save_graphs(f"parts/{name}.bin", own)
    (split,) = read_nodes("parts").splits
    assert [rows.tolist() for rows in split.values()] == [
        [*range(320)],
        [*range(320, 400)],
        [*range(400, 480)],
    ]


@pytest.mark.parametrize(
    "words", ["variant=transformer variant.attention=full", "model.virtual_node=true task.random_walk=3"]
)
def test_a_graphs_predictions_do_not_depend_on_the_others(words):
    graphs = labelled_graphs()
    (record,) = run(*QUICK, *words.split(), data=graphs)
    together, alone = (predict("results", each).filter(like="_p(1)") for each in (graphs, graphs[-1]))
    np.testing.assert_allclose(together[-40:], alone, atol=1e-5)
    np.testing.assert_allclose(load_model(record)(dgl.batch(graphs)).sigmoid().detach(), together, atol=1e-5)


def test_fit_learns_labels_for_new_graphs():
    fit(
        "effort=quick",
        "train.epochs=30",
        "variant.trees=5",
        "model.layers=1",
        "wandb.mode=disabled",
        data=labelled_graphs(),
    )
    new = labelled_graphs(2)
    found = predict("results", new)
    assert found[["graph", "id"]].iloc[41].tolist() == [1, 1]
    assert (found["label0_pred"].astype(int) == dgl.batch(new).ndata["label"][:, 0].numpy()).mean() > 0.75


def as_pyg(graph, **fields):
    return Data(graph.ndata["feat"], torch.stack(graph.edges()), **{"y": graph.ndata["label"]} | fields)


def test_pygs_graphs_are_dgls():
    graphs = labelled_graphs()
    assert data_of(data=as_pyg(graphs[0])).checksum == data_of(data=graphs[0]).checksum
    assert data_of(data=[*map(as_pyg, graphs)]).checksum == data_of(data=graphs).checksum
    whole = InMemoryDataset()
    labels = torch.arange(12.0) / 7
    whole.data, whole.slices = whole.collate(
        [as_pyg(each, y=y[None]) for each, y in zip(graphs, labels, strict=True)]
    )
    assert data_of(data=whole).checksum == data_of(data=graphs, labels=labels).checksum


@pytest.mark.parametrize("place", ["account", ("account", "pays", "merchant")])
def test_pygs_heterodata_is_a_heterograph(place):
    graph, other = shop_graph(shop_tables()), HeteroData()
    other["account"].x, other["merchant"].num_nodes = graph.nodes["account"].data["feat"], 30
    for relation in graph.canonical_etypes:
        other[relation].edge_index = torch.stack(graph.edges(etype=relation))
    other[place].y = labels = torch.randint(2, (120 if place == "account" else 1200,))
    (graph.nodes if place == "account" else graph.edges)[place].data["label"] = labels
    assert data_of(data=other).checksum == data_of(data=graph).checksum


def test_a_networkx_graph_keeps_its_names_and_categories():
    graph = nx.les_miserables_graph()
    for place, name in enumerate(graph):
        graph.nodes[name].update(side="ab"[place % 2], kind="xyz"[place % 3], vector=np.arange(3) * place / 2)
    data = data_of("task.target=side", data=graph)
    assert (data.row_names["id"].tolist(), data.edges.shape[1]) == (list(graph), 2 * 254)
    assert [each.categories for each in data.columns] == [("x", "y", "z"), (), (), ()]
    assert predict("results", graph)["id"].tolist() == list(graph)
    on_edges = data_of("task.target=weight", "task.kind=regression", data=graph)
    assert on_edges.targets[:, 0].tolist() == [each for *_, each in graph.edges(data="weight")]
    assert len(data_of("task=links", data=graph).triples) == 254


def test_integers_are_categories_and_floats_numbers():
    graphs = [nx.path_graph(3 + each % 4) for each in range(40)]
    for place, graph in enumerate(graphs):
        nx.set_node_attributes(graph, {each: (each + place) % 5 for each in graph}, "element")
        nx.set_edge_attributes(graph, place % 3, "bond")
    data = data_of(data=graphs, labels=np.arange(40) % 2)
    assert (data.node_vocabulary, data.edge_vocabulary) == ((5,), (3,))
    assert len(predict("results", graphs[:2])) == 2
    graphs[0].nodes[0]["element"] = 9
    with pytest.raises(UsageError, match=r"categories, numbered from 0 and below \[5\]"):
        predict("results", graphs[:2])

    (graph,) = labelled_graphs(1, 80)
    graph.ndata["feat"], graph.edata["feat"] = torch.arange(80) % 4, graph.edges()[0] * 0 + 2
    dgl.save_graphs("codes.bin", [graph])
    schema = make_cell("task=nodes", "task.path=codes.bin").task.schema
    assert (schema.node_feats, schema.edge_feats) == (4, 3)
    (record,) = run(*QUICK, "results=codes", data=graph)
    found = predict("codes", graph).filter(like="_p(1)")
    np.testing.assert_allclose(load_model(record)(graph).sigmoid().detach(), found, atol=1e-5)
    graph.ndata["feat"] = graph.ndata["feat"].float()
    assert data_of(data=graph).columns[0].categories == ()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (3, "data is a graph of DGL, PyG or NetworkX"),
        (Data(torch.ones(3, 2), y=torch.arange(3)), "with edge_index"),
        (Data(torch.ones(3, 2), torch.tensor([[0], [7]]), y=torch.arange(3)), "names a node"),
        ([nx.karate_club_graph()] * 2, "the attribute club must be"),
    ],
)
def test_what_cannot_be_read_is_named(data, message):
    with pytest.raises(UsageError, match=message):
        run(*QUICK, data=data)


def test_a_stored_model_makes_edges_go_both_ways_as_its_run_did():
    graph = dgl.rand_graph(60, 90)
    graph.ndata.update({"feat": torch.randn(60, 2), "label": torch.randn(60)})
    (record,) = run(*QUICK, data=graph)
    np.testing.assert_allclose(
        load_model(record)(graph).detach()[:, 0], predict("results", graph)["label_pred"], atol=1e-5
    )


def test_fit_scores_its_members_as_their_runs_did_with_fewer_labels():
    graph = dgl.rand_graph(150, 300)
    graph.ndata.update({"feat": torch.randn(150, 2), "label": torch.randn(150).exp()})
    graph.ndata.update({name: torch.arange(150) % 3 == k for k, name in enumerate(MASKS)})
    fit(*QUICK, "effort=quick", "variant.trees=5", "task.label_fraction=0.2", data=graph)
    report = next(Path("results/models").glob("*/report.html")).read_text()
    assert all(f"{row.mean:.4f}" in report for row in leaderboard() if row.n)


def test_a_task_without_features_is_predicted_by_its_name(real_data):
    run(*QUICK, "task=aifb")
    assert predict("results", "aifb")["problem"].tolist() == [""] * 8285


def test_a_given_test_part_is_never_split_anew():
    (graph,) = labelled_graphs(1)
    graph.ndata.update({"train_mask": torch.arange(40) < 30, "test_mask": torch.arange(40) >= 30})
    with pytest.raises(UsageError, match="can be split anew"):
        run(*QUICK, "task.shares=[0.6,0.2,0.2]", data=graph)


def test_batches_and_lists_have_labels_on_their_nodes():
    graphs = labelled_graphs()
    expected = data_of(data=graphs).checksum
    assert data_of(data=Batch.from_data_list([*map(as_pyg, graphs)])).checksum == expected
    others = [nx.DiGraph(each.to_networkx(node_attrs=["feat", "label"])) for each in graphs]
    for each in others:
        for *_, values in each.edges(data=True):
            values.clear()
    assert data_of(data=others).checksum == expected


@pytest.mark.parametrize("labels", [None, np.arange(12) / 7])
def test_a_model_that_took_integers_for_numbers_still_does(labels):
    """As those of version 0.1.0 did."""
    graphs = labelled_graphs()
    codes = [(torch.randint(5, (40, 2)), torch.full((each.num_edges(), 1), 3)) for each in graphs]
    found = []
    for dtype in (torch.float32, torch.int64):
        for graph, (of_nodes, of_edges) in zip(graphs, codes, strict=True):
            graph.ndata["feat"], graph.edata["feat"] = of_nodes.to(dtype), of_edges.to(dtype)
        if not found:
            run(*QUICK, "model.hidden=8", data=graphs, labels=labels)
        found.append(predict("results", graphs).select_dtypes("float"))
    np.testing.assert_allclose(*found, atol=1e-6)
