"""Nodes and edges in the forms that tools write, and what each column is taken for."""

from pathlib import Path

import dgl
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gnngrid.tasks.data import DataError
from gnngrid.tasks.own import read_graphs, read_nodes
from gnngrid.tasks.own.table import id_of
from samples import lines_of
from support import write

RNG = np.random.default_rng(0)
IDS = (3 * RNG.permutation(40)).tolist()
NODES = pd.DataFrame({"id": IDS, "x": RNG.normal(size=40).round(3), "label": [*"ab"] * 20})
PAIRS = [(IDS[k], IDS[(k + step) % 40]) for k in range(40) for step in (1, 7)]
VECTORS = RNG.normal(size=(40, 3)).round(3)


def graph(nodes=NODES, edges=None, name="edges.csv", **keys):
    for old in Path().glob("g/edges.*"):
        old.unlink()
    write(f"g/{name}", edges or lines_of([("source", "target"), *PAIRS]))
    write("g/nodes.csv", nodes if isinstance(nodes, str) else nodes.to_csv(index=False))
    return read_nodes("g", **keys)


def pairs_of(data):
    return {tuple(int(data.row_names["id"][end]) for end in edge) for edge in data.edges.T}


def names_of(data):
    return [each.name for each in data.columns]


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (
            "# Directed graph from here to there\n# From\tTo\n"
            + lines_of(PAIRS, " ")
            + "# the end, at last\n",
            {},
        ),
        ("% sym\n" + lines_of(([" ", a, " ", b, ""] for a, b in PAIRS), " "), {}),
        (lines_of(PAIRS, "\t"), {}),
        (lines_of(([*pair, "{}"] for pair in PAIRS), " "), {}),
        (lines_of([("payer", "payee"), *PAIRS]), {}),
        (lines_of([("source", "target"), *((f"{a}.0", f"{b}\xa0") for a, b in PAIRS)]), {}),
        (lines_of(((f"{a:.18e}", f"{b:.18e}") for a, b in PAIRS), " "), {}),
        ("# target source\n" + lines_of((pair[::-1] for pair in PAIRS), " "), {}),
        (
            lines_of([("Source", "Target", "Type", "Weight"), *((*each, "Directed", "") for each in PAIRS)]),
            {},
        ),
        (lines_of([("n", "b", "a"), *((1, b, a) for a, b in PAIRS)]), {"source": "a", "destination": "b"}),
        (lines_of((2, b, a) for a, b in PAIRS), {"source": "3", "destination": "2"}),
    ],
    ids=range(11),
)
def test_lists_of_edges(text, keys):
    data = graph(edges=text, name="edges.txt", directed=True, **keys)
    assert pairs_of(data) == set(PAIRS)
    assert data.checksum == graph(directed=True).checksum


def test_a_first_edge_is_no_header():
    nodes, rows = NODES.assign(id=[f"node{k}" for k in range(40)]), [("node3", "node4"), ("node1", "node2")]
    assert graph(nodes, lines_of(rows), directed=True).edges.T.tolist() == [[3, 4], [1, 2]]
    with pytest.raises(DataError, match="'node77' is the id of no node"):
        graph(nodes, lines_of([("node77", "node78"), *rows]))


def test_lists_of_neighbours_are_no_edges_and_an_index_may_hold_the_ids():
    with pytest.raises(DataError, match=r"column 3 may hold ids too.*task\.weight=3"):
        graph(edges=lines_of([IDS[:4], IDS[4:6], IDS[6:9]], " "))
    assert graph(NODES.set_index("id").rename_axis(None).to_csv(), id="1").checksum == graph().checksum


def test_keys_name_the_columns_that_the_refusals_ask_for():
    edges = lines_of([("a", "b", "score", "how"), *((*pair, 2, "x") for pair in PAIRS)])
    nodes, keys = NODES.rename(columns={"id": "user", "label": "y"}), {}
    for key, name in (("id", "user"), ("target", "y"), ("source", "a"), ("destination", "b")):
        with pytest.raises(DataError, match=rf"task\.{key}"):
            graph(nodes, edges, **keys)
        keys[key] = name
    assert "not used: score, how" in "".join(graph(nodes, edges, **keys).notes)
    data = graph(nodes, edges, **keys, weight="score", edge_type="how")
    assert (data.edge_weight.unique().tolist(), data.type_names, len(pairs_of(data))) == ([2], ("x",), 160)
    with pytest.raises(DataError, match=r"task\.header=false"):
        graph(bare := NODES.to_csv(header=False, index=False, sep="\t"))
    assert graph(bare, header=False, target="3").features.equal(graph().features)


@given(st.integers(-(10**15), 10**15))
def test_one_id_is_one_id(number):
    spellings = [str(number), f"{number}.0", f"{number:.18e}", f"\ufeff{number}\xa0"]
    assert set(map(id_of, spellings)) == {str(number)}
    assert len({*map(id_of, [str(number), f"0{abs(number)}", f"{number}.5", f"{number}.50"])}) == 4


@pytest.mark.parametrize(
    "spell",
    [
        lambda row: str(row.tolist()),
        lambda row: str(row).replace(" ", "\n ", 1),
        lambda row: str(list(row)),
        lambda row: str(tuple(row.tolist())),
        lambda row: ",".join(map(str, row)),
        lambda row: " ".join(map(str, row)),
        lambda row: ";".join(map(str, row)).replace(".", ","),
    ],
)
def test_a_vector_in_a_cell_is_numbers(spell):
    data = graph(NODES.assign(v=["", *map(spell, VECTORS[1:])]))
    assert names_of(data) == ["x", "v[0]", "v[1]", "v[2]"]
    np.testing.assert_equal(data.features[:, 1:].numpy(), np.vstack([[np.nan] * 3, VECTORS[1:]]))


def test_what_is_no_vector():
    data = graph(NODES.assign(comma=["1,5", "2,25"] * 20, bins=["(0, 10]", "(10, 20]"] * 20))
    assert (data.features[:2, 1].tolist(), len(data.columns[2].categories)) == ([1.5, 2.25], 2)
    for cells in (["[1, 2]", "[1, 2, 3]"], ["[1 2 ... 9]", "[1 3 ... 9]"]):
        with pytest.raises(DataError, match=r"column v: .*task\.ignore=\[v\]"):
            graph(NODES.assign(v=cells * 20))


@pytest.mark.parametrize(
    "values",
    [
        "",
        "N/A",
        [f"person {k}" for k in range(40)],
        range(40),
        range(400, 0, -10),
        [*range(20)] * 2,
        RNG.permutation(40) + 1,
        np.sort(RNG.choice(100, 40, replace=False)),
    ],
    ids=range(8),
)
def test_empty_columns_names_and_row_counters_are_no_features(values):
    assert graph(NODES.assign(more=values)).checksum == graph().checksum


def test_whole_numbers_that_count_no_rows_are_features():
    people = np.sort(RNG.choice(10**6, 40, replace=False))
    nodes = NODES.assign(people=people, age=RNG.integers(20, 60, 40), rank=range(40))
    assert names_of(graph(nodes)) == ["x", "people", "age"]
    assert names_of(graph(nodes, numeric=["rank"])) == ["x", "people", "age", "rank"]


def test_graphml():
    made = nx.Graph(PAIRS, node_default={"x": 0.25})
    for row in NODES.itertuples():
        made.add_node(row.id, label=row.label, **({"x": row.x} if row.Index else {}))
    nx.set_edge_attributes(made, 0.5, "weight")
    nx.write_graphml(made, "g.graphml")
    for directed in (False, True):
        data = read_nodes("g.graphml", directed=directed)
        assert pairs_of(data) == set(made.to_directed().edges)
    values = dict(zip(map(int, data.row_names["id"]), data.features.flatten().tolist(), strict=True))
    assert values == dict(zip(IDS, [0.25, *NODES["x"][1:]], strict=True))
    assert data.edge_weight.tolist() == [0.5] * 160
    write("cut.graphml", Path("g.graphml").read_text()[:500])
    with pytest.raises(DataError, match="cannot be read as GraphML"):
        read_nodes("cut.graphml")


def test_dgls_folder_gives_what_dgl_reads():
    feat = [f"{k % 2},{k % 3}" for k in range(40)]
    nodes = pd.DataFrame({"who": range(40), "label": np.arange(40) % 3, "feat": feat})
    write(
        "d/people.csv", nodes.assign(train_mask=nodes.who < 30, test_mask=nodes.who >= 30).to_csv(index=False)
    )
    for name, step in (("likes", 1), ("pays", 7)):
        write(f"d/{name}.csv", lines_of([("src_id", "dst_id"), *((k, (k + step) % 40) for k in range(40))]))
    write(
        "d/meta.yaml",
        "dataset_name: d\nnode_data: [{file_name: people.csv, node_id_field: who}]\nedge_data:\n"
        + "".join(f"- {{file_name: {each}.csv, etype: [_V, {each}, _V]}}\n" for each in ("likes", "pays")),
    )
    data, theirs = read_nodes("d", directed=True), dgl.data.CSVDataset("d", verbose=False)[0]
    assert data.features.tolist() == theirs.ndata["feat"].tolist()
    assert data.splits[0]["test"].tolist() == list(range(30, 40))
    for number, name in enumerate(data.type_names):
        assert data.edges[:, data.edge_type == number].equal(torch.stack(theirs.edges(etype=name)))


def test_many_graphs_from_dgls_folder_or_a_file_for_each_part():
    write("d/graphs.csv", lines_of([("graph_id", "label"), *((k, k % 2) for k in range(30))]))
    write(
        "d/nodes.csv", lines_of([("graph_id", "node_id", "feat"), *((k // 2, k % 2, k) for k in range(60))])
    )
    write("d/edges.csv", lines_of([("graph_id", "src_id", "dst_id"), *((k, 0, 1) for k in range(30))]))
    files = "node_data: [{file_name: nodes.csv}]\nedge_data: [{file_name: edges.csv}]\n"
    write("d/meta.yaml", f"dataset_name: d\n{files}graph_data: {{file_name: graphs.csv}}")
    data = read_graphs("d")
    assert (data.features.flatten().tolist(), data.targets.flatten().tolist()) == ([*range(60)], [0, 1] * 15)
    with pytest.raises(DataError, match="task=graphs"):
        read_nodes("d")
    for name, count in (("train", 30), ("test", 6)):
        dgl.save_graphs(f"p/{name}.bin", [dgl.rand_graph(4, 6)] * count, {"label": torch.arange(count) % 2})
    assert read_graphs("p").splits[0]["test"].tolist() == list(range(30, 36))


def test_a_file_of_nodes_for_each_part_or_lists_of_ids():
    expected = graph(NODES.assign(split=["train"] * 30 + ["test"] * 10)).checksum
    graph()
    write("g/train.txt", lines_of([each] for each in IDS[:30]))
    write("g/test.txt", lines_of([each] for each in ["id", *IDS[30:]]))
    assert read_nodes("g").checksum == expected
    assert "not read: test.txt, train.txt" in read_nodes("g", split_column=False).notes[-1]
    write("p/edges.csv", Path("g/edges.csv").read_text())
    write("p/nodes_train.csv", NODES[:30].to_csv(index=False))
    write("p/nodes_test.csv", NODES[30:].iloc[:, ::-1].to_csv(index=False, sep=";"))
    assert read_nodes("p").checksum == expected
    write("p/nodes_test.csv", NODES[30:].drop(columns="x").to_csv(index=False))
    with pytest.raises(DataError, match=r"nodes_test\.csv has no column x.*task\.ignore"):
        read_nodes("p")


def test_an_earlier_models_split_is_not_taken_unasked():
    nodes = NODES.assign(Model=["Train"] * 10 + ["Valid"] * 4 + ["Test"] * 26)
    with pytest.raises(DataError, match=r"10 of 40 rows.*task\.split_column=Model.*task\.split_column=false"):
        graph(nodes)
    taken = graph(nodes, split_column="model")
    assert [len(rows) for rows in taken.splits[0].values()] == [10, 4, 26]
    assert "column Model" in taken.split_origin
    for keys in ({"split_column": False}, {"ignore": ["Model"]}):
        assert graph(nodes, **keys).checksum == graph().checksum


def test_a_number_is_learned_in_one_unit_and_beside_classes_a_unit_is_a_feature():
    nodes = NODES.assign(y=VECTORS[:, 0], unit=["kg"] * 30 + ["lb"] * 10)
    assert names_of(graph(nodes)) == ["x", "y", "unit"]
    with pytest.raises(DataError, match=r"30 kg, 10 lb.*task\.keep"):
        graph(nodes, target="y")
    data = graph(nodes, target="y", keep="unit:kg")
    assert (names_of(data), data.targets.isnan().flatten().tolist()) == (["x"], [False] * 30 + [True] * 10)
