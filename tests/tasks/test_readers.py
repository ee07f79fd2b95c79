import gzip
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from torch_geometric.datasets.qm9 import HAR2EV, atomrefs
from torch_geometric.io import read_npz, read_planetoid_data, read_tu_data

from gnngrid.harness import check, run
from gnngrid.tasks.batching.packed_graphs import PackedGraphs
from gnngrid.tasks.data import communities, family_tree, molecules
from support import make_cell


def sizes(data):
    return [len(rows) for rows in data.splits[0].values()]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["cora", "citeseer", "pubmed"])
def test_citation_graphs_equal_pygs(name, real_data):
    ours = make_cell(f"task={name}").data
    theirs = read_planetoid_data(str(real_data / "planetoid" / name), name)
    assert ours.features.equal(theirs.x)
    assert ours.targets.equal(theirs.y)
    assert sorted(ours.edges.T.tolist()) == sorted(theirs.edge_index.T.tolist())
    for rows, mask in zip(
        ours.splits[0].values(), (theirs.train_mask, theirs.val_mask, theirs.test_mask), strict=True
    ):
        assert rows.equal(mask.nonzero().flatten())


def test_molecule_batches_equal_ogbs_graphs(real_data):
    from ogb.io.read_graph_raw import read_csv_graph_raw as read

    theirs = read(str(real_data / "ogb/ogbg_molesol/raw"), add_inverse_edge=True)
    data = make_cell("task=molesol").data
    bondless = int(data.edge_counts.argmin())
    chosen = [700, bondless, 3, 1127]
    batch, graphs = PackedGraphs(data).batch(torch.tensor(chosen)), [theirs[each] for each in chosen]
    (layer_graph,), starts = batch.layer_graphs, np.cumsum([0] + [graph["num_nodes"] for graph in graphs])

    def categories(one_hot, vocabulary):
        return torch.stack([part.argmax(1) for part in one_hot.split(vocabulary, 1)], 1).tolist()

    edges = np.concatenate(
        [graph["edge_index"] + start for graph, start in zip(graphs, starts, strict=False)], 1
    )
    atoms, bonds = (np.concatenate([graph[key] for graph in graphs]) for key in ("node_feat", "edge_feat"))
    assert [layer_graph.graph.src.ids.tolist(), layer_graph.graph.dst.ids.tolist()] == edges.tolist()
    assert categories(batch.node_feat.to_dense(), data.node_vocabulary) == atoms.tolist()
    assert categories(layer_graph.inputs["edge_feat"], data.edge_vocabulary) == bonds.tolist()
    assert layer_graph.inputs["edge_type"].tolist() == bonds[:, 0].tolist()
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
    src, dst = data.targets[data.edges]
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
        "import sys; from gnngrid.tasks.metrics import graph_evaluator; graph_evaluator('ogbg-molhiv');"
        "print(sys.modules['ogb.version'].check_outdated, 'torch_geometric' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "None False\n"


@pytest.mark.parametrize(
    ("name", "nodes", "pairs", "features", "classes", "metric"),
    [
        ("minesweeper", 10000, 39402, 7, 2, "rocauc"),
        ("tolokers", 11758, 519000, 10, 2, "rocauc"),
        ("chameleon", 890, 8854, 2325, 5, "accuracy"),
        ("cornell", 183, 277, 1703, 5, "accuracy"),
        ("amazon_photo", 7650, 119081, 745, 8, "accuracy"),
    ],
)
def test_node_sets_have_their_published_sizes(name, nodes, pairs, features, classes, metric, real_data):
    cell = make_cell(f"task={name}")
    data = cell.data
    assert (data.features.shape, data.edges.shape[1], data.classes) == ((nodes, features), 2 * pairs, classes)
    assert (len(data.splits), cell.task.metric.name) == (10, metric)


def test_amazon_photo_equals_pygs(real_data):
    ours = make_cell("task=amazon_photo").data
    theirs = read_npz(next(real_data.glob("gnn_benchmark/*/*.npz")))
    assert (ours.features.equal(theirs.x), ours.targets.equal(theirs.y)) == (True, True)
    assert ours.edges.flip(0).equal(theirs.edge_index)
    assert len(make_cell("task=amazon_photo_links").data.triples) == 119081


def test_aifb_has_its_published_sizes(real_data):
    cell = make_cell("task=aifb")
    data = cell.data
    assert (len(data.targets), data.edges.shape[1], cell.task.schema.num_relations) == (8285, 2 * 29043, 90)
    assert (sizes(data), data.classes, int((data.targets >= 0).sum())) == ([112, 28, 36], 4, 176)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("task", "name"),
    [
        ("mutag", "MUTAG"),
        ("ptc", "PTC_MR"),
        ("proteins", "PROTEINS"),
        ("nci1", "NCI1"),
        ("imdb_binary", "IMDB-BINARY"),
    ],
)
def test_tu_sets_equal_pygs_and_each_graph_is_tested_once(task, name, real_data):
    zipfile.ZipFile(real_data / "tu" / f"{name}.zip").extractall()
    ours, (theirs, slices, _) = make_cell(f"task={task}").data, read_tu_data(name, name)
    assert ours.targets.equal(theirs.y)
    assert ours.edge_counts.equal(slices["edge_index"].diff())
    assert ours.edges.flip(0).equal(theirs.edge_index)
    if theirs.x is not None:
        assert ours.features.flatten().equal(theirs.x[:, -ours.node_vocabulary[0] :].argmax(dim=1))
    assert sorted(torch.cat([split["test"] for split in ours.splits]).tolist()) == list(range(len(theirs.y)))
    positives = [int(ours.targets[split["test"]].sum()) for split in ours.splits]
    assert max(positives) - min(positives) <= 1


def test_peptides_have_their_labels_and_split(real_data, monkeypatch):
    featurised = molecules._featurised
    # All 15,535 would take a minute.
    monkeypatch.setattr(molecules, "_featurised", lambda smiles: featurised(smiles[:2]))
    data = make_cell("task=peptides_func").data
    assert (sizes(data), data.targets.shape, data.metric) == ([10873, 2331, 2331], (15535, 10), "ap")
    assert data.targets[0].tolist() == [0, 0, 0, 0, 1, 0, 0, 0, 0, 1]


def test_qm9_has_atomisation_energies_in_ev_and_says_that_it_is_a_subset(real_data):
    data, raw = make_cell("task=qm9").data, np.load(real_data / "geometry/qm9/qm9_20k.npz")
    lone = dict(zip((1, 6, 7, 8, 9), atomrefs[7], strict=True))
    for row, numbers in enumerate(data.atomic_numbers.split(data.node_counts.tolist())[:50]):
        expected = raw["U0"][row] * HAR2EV - sum(lone[number] for number in numbers.tolist())
        assert data.energies[row].item() == pytest.approx(expected, abs=1e-3)
    assert "subset of 20,000" in data.split_name


def test_ethanol_has_its_energies_and_forces(real_data):
    data = make_cell("task=rmd17_ethanol").data
    assert (sizes(data), data.energies[0].item()) == ([950, 50, 1000], -4209.4657843064815)
    assert data.forces[9000].tolist() == pytest.approx([-0.41625891, -3.36012005, -1.07933551])


def test_arxiv_runs_on_small_files_in_ogbs_layout(monkeypatch):
    files = {
        "raw/edge": "0,1\n2,1\n1,0\n4,5\n",
        "raw/node-feat": "0.5,-1\n1,2\n3,4\n5,6\n7,8\n9,0\n",
        "raw/node-label": "0\n1\n2\n0\n1\n2\n",
        **{
            f"split/time/{part}": rows
            for part, rows in {"train": "0\n1\n2\n", "valid": "3\n", "test": "5\n4\n"}.items()
        },
    }
    Path("data/ogb/ogbn_arxiv").mkdir(parents=True)
    with zipfile.ZipFile("data/ogb/ogbn_arxiv/arxiv.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(f"arxiv/{name}.csv.gz", gzip.compress(text.encode()))
    monkeypatch.setenv("GNNGRID_DATA", "data")
    data = make_cell("task=arxiv").data
    assert data.edges.T.tolist() == [[1, 0], [0, 1], [2, 1], [1, 2], [5, 4], [4, 5]]
    assert (data.features[0].tolist(), sizes(data), data.classes) == ([0.5, -1], [3, 1, 2], 3)
    assert run("task=arxiv", "train.epochs=2")[0].status == "ok"


def test_built_in_tasks_pass_their_checks(real_data):
    names = (
        "cora,aifb,cornell,minesweeper,amazon_photo_links,mutag,moltox21,qm9,umls,wn18rr,counting,long_range"
    )
    assert {finding.status for finding in check(f"task={names}")} == {"ok"}
