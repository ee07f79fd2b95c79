import subprocess
import sys

import numpy as np
import pytest
import torch
from torch_geometric.io import read_planetoid_data

from gnngrid.tasks.data import communities, family_tree
from gnngrid.tasks.data.ogb_package import import_ogb
from gnngrid.tasks.packed_graphs import PackedGraphs
from support import make_cell


def sizes(data):
    return [len(rows) for rows in data.splits[0].values()]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["cora", "citeseer", "pubmed"])
def test_citation_graphs_equal_pygs(name, real_data):
    ours, theirs = (
        make_cell(f"task={name}").data,
        read_planetoid_data(str(real_data / "planetoid" / name), name),
    )
    assert ours.features.equal(theirs.x)
    assert ours.labels.equal(theirs.y)
    assert sorted(ours.edges.T.tolist()) == sorted(theirs.edge_index.T.tolist())
    for rows, mask in zip(
        ours.splits[0].values(), (theirs.train_mask, theirs.val_mask, theirs.test_mask), strict=True
    ):
        assert rows.equal(mask.nonzero().flatten())


def test_molecule_batches_equal_ogbs_graphs(real_data):
    read = import_ogb("ogb.io.read_graph_raw").read_csv_graph_raw
    theirs = read(str(real_data / "ogb/ogbg_molesol/raw"), add_inverse_edge=True)
    data = make_cell("task=molesol").data
    bondless = int(data.edge_counts.argmin())
    chosen = [700, bondless, 3, 1127]
    batch, graphs = PackedGraphs(data).batch(torch.tensor(chosen)), [theirs[each] for each in chosen]
    (hop,), starts = batch.hops, np.cumsum([0] + [graph["num_nodes"] for graph in graphs])

    def categories(one_hot, vocabulary):
        return torch.stack([part.argmax(1) for part in one_hot.split(vocabulary, 1)], 1).tolist()

    edges = np.concatenate(
        [graph["edge_index"] + start for graph, start in zip(graphs, starts, strict=False)], 1
    )
    atoms, bonds = (np.concatenate([graph[key] for graph in graphs]) for key in ("node_feat", "edge_feat"))
    assert [hop.graph.src.ids.tolist(), hop.graph.dst.ids.tolist()] == edges.tolist()
    assert categories(batch.node_feat.to_dense(), data.node_vocabulary) == atoms.tolist()
    assert categories(hop.inputs["edge_feat"], data.edge_vocabulary) == bonds.tolist()
    assert hop.inputs["edge_type"].tolist() == bonds[:, 0].tolist()
    assert batch.membership.dst.degrees().tolist() == np.diff(starts).tolist()


@pytest.mark.parametrize(
    ("name", "parts", "outputs", "metric"),
    [
        ("molhiv", [32901, 4113, 4113], 1, "rocauc"),
        ("molbace", [1210, 151, 152], 1, "rocauc"),
        ("moltox21", [6264, 783, 784], 12, "rocauc"),
        ("molsider", [1141, 143, 143], 27, "rocauc"),
        ("molesol", [902, 113, 113], 1, "rmse"),
        ("molfreesolv", [513, 64, 65], 1, "rmse"),
        ("mollipo", [3360, 420, 420], 1, "rmse"),
    ],
)
def test_molecule_sets_have_their_published_sizes(name, parts, outputs, metric, real_data):
    cell = make_cell(f"task={name}")
    assert (sizes(cell.data), cell.task.schema.outputs, cell.task.metric.name) == (parts, outputs, metric)
    assert bool(cell.data.targets.isnan().any()) == (name == "moltox21")


@pytest.mark.parametrize(
    ("name", "entities", "relations", "parts"),
    [
        ("fb15k237", 14541, 237, [272115, 17535, 20466]),
        ("wn18rr", 40943, 11, [86835, 3034, 3134]),
        ("umls", 135, 46, [5216, 652, 661]),
        ("nations", 14, 55, [1592, 199, 201]),
    ],
)
def test_knowledge_graphs_have_their_published_sizes(name, entities, relations, parts, real_data):
    data = make_cell(f"task={name}").data
    assert (len(data.entities), len(data.relations), sizes(data)) == (entities, relations, parts)


def test_triples_keep_their_names_as_text(real_data):
    data = make_cell("task=wn18rr").data
    rows = data.triples[data.splits[0]["test"]].tolist()
    lines = [
        f"{data.entities[head]}\t{data.relations[kind]}\t{data.entities[tail]}" for head, kind, tail in rows
    ]
    assert lines == (real_data / "kg/WN18RR/test.txt").read_text().splitlines()


def test_communities_have_the_homophily_asked_for():
    data = communities(nodes=4000, homophily=0.7)
    src, dst = data.labels[data.edges]
    assert (src == dst).float().mean().item() == pytest.approx(0.7, abs=0.02)
    assert (
        data.checksum == communities(nodes=4000, homophily=0.7).checksum != communities(nodes=4000).checksum
    )


def test_a_family_trees_relations_follow_from_parenthood():
    data = family_tree()
    matrices = torch.zeros(len(data.relations), len(data.entities), len(data.entities))
    matrices[data.triples[:, 1], data.triples[:, 0], data.triples[:, 2]] = 1
    of = dict(zip(data.relations, matrices, strict=True))
    assert matrices.sum() == len(data.triples)
    assert of["child_of"].equal(of["parent_of"].T)
    assert of["grandparent_of"].bool().equal((of["parent_of"] @ of["parent_of"]).bool())
    assert of["cousin_of"].bool().equal((of["child_of"] @ of["sibling_of"] @ of["parent_of"]).bool())


def test_random_splits_cover_every_molecule_once():
    data = make_cell("task=chembl").data
    for split in data.splits:
        assert sorted(torch.cat(list(split.values())).tolist()) == list(range(1017))
    assert not data.splits[0]["test"].equal(data.splits[1]["test"])


def test_ogb_is_imported_without_its_version_check_or_pyg():
    code = (
        "from gnngrid.tasks.data.ogb_package import graph_evaluator, sys; graph_evaluator('ogbg-molhiv');"
        "print(sys.modules['ogb.version'].check_outdated, 'torch_geometric' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "None False\n"
