from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.transforms import AddRandomWalkPE

from gnngrid.tasks.features import encodings
from gnngrid.tasks.features.encodings import positional_encodings
from support import make_cell, train


def edges_of(graph):
    return torch.tensor(list(graph.to_directed().edges), dtype=torch.int64).view(-1, 2).T


@pytest.mark.parametrize("dense_nodes", [5, 300])
def test_against_networkx_and_pyg_on_a_graph_in_pieces(dense_nodes, monkeypatch):
    monkeypatch.setattr(encodings, "DENSE_NODES", dense_nodes)
    graph = nx.gnm_random_graph(100, 110, seed=0)
    edges, components = edges_of(graph), nx.number_connected_components(graph)
    vectors, returns = positional_encodings(edges, [100], [220], 4, 5).split([4, 5], dim=1)
    laplacian = nx.normalized_laplacian_matrix(graph).toarray()
    values = np.linalg.eigvalsh(laplacian)[components : components + 4]
    np.testing.assert_allclose(laplacian @ vectors.numpy(), vectors.numpy() * values, atol=1e-5)
    torch.testing.assert_close(vectors.T @ vectors, torch.eye(4))
    torch.testing.assert_close(
        returns, AddRandomWalkPE(5)(Data(edge_index=edges, num_nodes=100)).random_walk_pe
    )


@pytest.mark.parametrize("graph", [nx.balanced_tree(3, 5), nx.cycle_graph(400)], ids=["tree", "cycle"])
def test_every_copy_of_a_repeated_eigenvalue_is_found(graph):
    vectors = positional_encodings(edges_of(graph), [len(graph)], [2 * graph.size()], 8, 0).numpy()
    laplacian = nx.normalized_laplacian_matrix(graph).toarray()
    np.testing.assert_allclose(
        vectors.T @ laplacian @ vectors, np.diag(np.linalg.eigvalsh(laplacian)[1:9]), atol=1e-6
    )


def test_small_graphs_are_padded_and_encoded_apart():
    both = positional_encodings(edges_of(nx.path_graph(2)), [1, 2], [0, 2], 2, 2)
    torch.testing.assert_close(both.abs(), torch.tensor([[0, 0, 0, 0], *[[0.5**0.5, 0, 0, 1]] * 2]))


def test_they_are_computed_once_and_again_if_the_cache_is_damaged(monkeypatch):
    arguments = (edges_of(nx.cycle_graph(5)), [5], [10], 0, 3)
    first = positional_encodings(*arguments).clone()
    with monkeypatch.context() as patch:
        patch.setattr(encodings, "_returns", None)
        assert positional_encodings(*arguments).equal(first)
    next(Path("cache").rglob("*.safetensors")).write_bytes(b"cut")
    assert positional_encodings(*arguments).equal(first)


def test_too_much_work_is_refused():
    with pytest.raises(ValueError, match="nodes × edges × steps"):
        positional_encodings(torch.zeros(2, 0), [10**6], [10**7], 0, 16)


@pytest.mark.parametrize("task", ["communities", "counting", "family_tree", "tiny_items"])
def test_every_kind_of_task_hands_them_to_the_model(task):
    cell = make_cell(
        f"task={task}", "variant=mlp", "task.laplacian=2", "task.random_walk=3", "train.epochs=1"
    )
    start = cell.new_model().encoder.encoding_linear.weight
    trained = train(cell)[0].encoder.encoding_linear.weight
    assert len(start) == 5
    assert (start != trained).any(dim=1)[[0, 1, 3, 4]].all()
