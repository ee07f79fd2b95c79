"""Data sets from DGL graphs, and the checks that all data must pass."""

from dataclasses import replace
from pathlib import Path

import dgl
import pytest
import torch

from gnngrid.harness import UsageError, check, run
from gnngrid.tasks.data import DataError
from gnngrid.tasks.data.checks import CHECKS
from gnngrid.tasks.data.from_dgl import graph_dataset, item_dataset, node_dataset, triple_dataset
from gnngrid.tasks.own import read_nodes
from support import make_cell


def graph(nodes=50, ndata=None, edata=None):
    made = dgl.graph((torch.arange(nodes - 1), torch.arange(1, nodes)), num_nodes=nodes)
    made.ndata.update(ndata or {})
    made.edata.update(edata or {})
    return made


def masks(rows):
    return {
        name: torch.arange(rows) % 3 == k for k, name in enumerate(("train_mask", "val_mask", "test_mask"))
    }


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        (torch.arange(50) % 3, "classes"),
        (torch.arange(50.0) % 2, "binary"),
        (torch.arange(100).view(50, 2) % 2, "binary"),
        (torch.arange(50.0), "regression"),
    ],
)
def test_the_kind_of_target_follows_the_labels(labels, kind):
    assert node_dataset(graph(ndata={"label": labels})).target_kind == kind
    assert graph_dataset([(graph(3), label) for label in labels]).target_kind == kind


def test_masks_are_used_and_otherwise_unlabelled_nodes_are_in_no_part():
    labels = torch.arange(50) % 3 - 1
    given = node_dataset([graph(ndata={"label": labels, **masks(50)})])
    assert given.splits[0]["valid"].tolist() == list(range(1, 50, 3))
    for split in node_dataset(graph(ndata={"label": labels})).splits:
        assert sorted(torch.cat(list(split.values())).tolist()) == (labels >= 0).nonzero().flatten().tolist()


def test_graphs_keep_their_features_and_may_have_no_edges():
    items = [
        (graph(n, {"feat": torch.full((n, 2), n)}, {"feat": torch.ones(n - 1)} if n > 1 else {}), 0.5)
        for n in (3, 1, 2)
    ]
    data = graph_dataset(items)
    assert (data.features[:, 0].tolist(), data.edges.tolist()) == ([3, 3, 3, 1, 2, 2], [[0, 1, 0], [1, 2, 1]])
    assert data.edge_feat.shape == (3, 1)


def test_an_edge_its_repeats_and_its_reverse_land_in_one_part():
    both_ways = dgl.add_reverse_edges(dgl.add_edges(graph(), *graph().edges()))
    data = triple_dataset(both_ways)
    assert len(data.triples) == 2 * len(item_dataset(graph(ndata={"feat": torch.ones(50)})).triples) == 98
    for rows in data.splits[0].values():
        assert sorted(data.triples[rows].tolist()) == sorted(data.triples[rows].flip(1).tolist())
    given = dgl.to_bidirected(graph())
    given.edata.update(masks(98))
    assert "one way or the other" in CHECKS["no edge is leaked"](triple_dataset(given))


def test_the_types_of_a_converted_heterograph_are_read():
    typed = dgl.heterograph({("a", kind, "a"): ([0, 1], [1, 2]) for kind in "xyz"})
    assert len(triple_dataset(dgl.to_homogeneous(typed)).relations) == 3


@pytest.mark.parametrize(
    ("convert", "loaded", "message"),
    [
        (node_dataset, graph(ndata={"y": torch.ones(50)}), r"needs ndata\[\"label\"\], and has \['y'\]"),
        (
            node_dataset,
            graph(ndata={"label": torch.ones(50), "train_mask": torch.ones(50)}),
            "no val_mask or test_mask",
        ),
        (
            node_dataset,
            graph(ndata={"label": torch.ones(50), "features": torch.ones(50)}),
            "features.*rename to",
        ),
        (node_dataset, graph(50, {"label": torch.ones(50)}, {"w": torch.ones(49)}), "edata has"),
        (
            node_dataset,
            graph(50, {"label": torch.ones(50)}, {"weight": torch.ones(49, 2)}),
            "one value for each edge",
        ),
        (node_dataset, graph(ndata={"label": torch.arange(50)}), "make them floats"),
        (node_dataset, graph(ndata={"label": torch.arange(50) % 2 * 10**12}), "numbered from 0"),
        (node_dataset, [graph(), graph()], "needs one DGL graph"),
        (graph_dataset, [graph(), graph()], r"\(graph, label\) pairs"),
        (graph_dataset, [(graph(2, {"feat": torch.ones(2)}), 0), (graph(2), 1)], "graph 1 lacks"),
    ],
)
def test_what_cannot_be_converted_is_named(convert, loaded, message):
    with pytest.raises(DataError, match=message):
        convert(loaded)


def with_part(data, part, rows):
    return replace(data, splits=[data.splits[0] | {part: rows}])


def reversed_pair_in_test(data):
    triples = torch.cat([data.triples, data.triples[data.splits[0]["train"][:1]].flip(1)])
    return with_part(replace(data, triples=triples), "test", torch.tensor([len(data.triples)]))


@pytest.mark.parametrize(
    ("task", "spoil", "name", "reason"),
    [
        (
            "communities",
            lambda d: with_part(d, "test", d.splits[0]["train"][:2]),
            "splits do not overlap",
            "train and test parts share",
        ),
        (
            "communities",
            lambda d: with_part(d, "valid", torch.arange(0)),
            "splits do not overlap",
            "empty valid part",
        ),
        (
            "communities",
            lambda d: replace(d, targets=d.targets.index_fill(0, torch.tensor(7), 5)),
            "labels are valid",
            "rows 7 are not a class",
        ),
        ("communities", lambda d: replace(d, targets=d.targets * 0), "labels are valid", "one class only"),
        ("chembl", lambda d: replace(d, targets=d.targets / 0), "labels are valid", "not finite or missing"),
        ("chembl", lambda d: replace(d, target_kind="binary"), "labels are valid", "not 0, 1 or missing"),
        (
            "communities",
            lambda d: replace(d, features=d.features.index_fill(0, torch.tensor(4), torch.nan)),
            "inputs are valid",
            "rows 4 are",
        ),
        (
            "chembl",
            lambda d: replace(d, edges=d.edges + 1),
            "inputs are valid",
            "a node that its graph does not have",
        ),
        (
            "family_tree",
            lambda d: replace(
                d, triples=d.triples.index_put((d.splits[0]["test"][:1],), d.triples[d.splits[0]["train"][0]])
            ),
            "no edge is leaked",
            "also training edges",
        ),
        ("tiny_items", reversed_pair_in_test, "no edge is leaked", "test edges"),
    ],
)
def test_broken_data_fails_the_one_check_with_the_reason(task, spoil, name, reason):
    data = make_cell(f"task={task}").data
    assert not any(find(data) for find in CHECKS.values())
    found = {each: problem for each, find in CHECKS.items() if (problem := find(spoil(data)))}
    assert list(found) == [name]
    assert reason in found[name]


def test_check_names_a_users_overlap_and_run_refuses_it():
    Path("task").mkdir()
    Path("task/leaky.yaml").write_text(
        "# @package _global_\ndefaults: [/kind: node, _self_]\ntask: {data: {_target_: leaky_data.load}}\n"
    )
    Path("leaky_data.py").write_text(
        "import dgl, torch\n"
        "def load():\n"
        "    graph = dgl.rand_graph(9, 20)\n"
        "    graph.ndata['label'] = torch.arange(9) % 2\n"
        "    graph.ndata.update(dict.fromkeys(['train_mask', 'val_mask', 'test_mask'], torch.ones(9)))\n"
        "    return graph\n"
    )
    failed = [
        (each.check, each.reason) for each in check("task=leaky", config_dir=".") if each.status != "ok"
    ]
    assert failed == [
        ("splits do not overlap", "split 0's train and valid parts share rows 0, 1, 2 and 6 more")
    ]
    with pytest.raises(UsageError, match="leaky: split 0's train and valid parts share"):
        run("task=leaky", config_dir=".")


@pytest.mark.parametrize(
    "read", [node_dataset, triple_dataset, item_dataset, lambda each: graph_dataset([(each, 0)])]
)
def test_two_types_of_nodes_are_not_taken_for_one(read):
    with pytest.raises(DataError, match="to_homogeneous"):
        read(dgl.heterograph({("user", "buys", "item"): (torch.arange(20), torch.arange(20) % 7)}))


def test_fields_that_are_not_read_are_named():
    nodes = {"label": torch.arange(50) % 3, "feat": torch.ones(50), "age": torch.ones(50)}
    made = graph(ndata=nodes, edata={"weight": torch.ones(49), "edge_attr": torch.ones(49)})
    dgl.save_graphs("graph.bin", [made])
    for data in (node_dataset(made), read_nodes("graph.bin")):
        assert sorted(note.split()[-1] for note in data.notes if "not used" in note) == ["age", "edge_attr"]
    assert "weight" in triple_dataset(made).notes[-1]


def test_minus_one_is_no_label_unless_the_user_says_so():
    dgl.save_graphs("graph.bin", [graph(90, {"label": torch.arange(90) % 3 - 1})])
    usual, kept = read_nodes("graph.bin"), read_nodes("graph.bin", missing=[])
    assert (usual.class_names, kept.class_names) == ((("0", "1"),), (("-1", "0", "1"),))
    assert "30 of -1" in "".join(usual.notes)
