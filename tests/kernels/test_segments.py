import dgl
import torch
from torch.autograd import gradcheck, gradgradcheck

from gnngrid.kernels import edge_softmax, relu_sum
from gnngrid.variants import structure_of
from support import AWKWARD, assert_same, make_graph, rand


def test_edge_softmax_equals_dgl():
    graph = make_graph(AWKWARD)
    scores = rand(graph.num_edges(), 3)
    assert_same(edge_softmax(structure_of(graph), scores), dgl.ops.edge_softmax(graph, scores), [scores])


def test_edge_softmax_survives_scores_far_apart():
    structure = structure_of(make_graph((2, [(0, 0), (0, 1), (1, 0), (1, 1)])))
    weights = edge_softmax(structure, torch.tensor([[1e4], [-1e4], [-1e4], [-1e4]]))
    assert weights.flatten().tolist() == [1, 0.5, 0, 0.5]


def test_second_derivatives():
    structure = structure_of(make_graph(AWKWARD))
    edges = structure.num_edges
    for check in (gradcheck, gradgradcheck):
        assert check(lambda scores: edge_softmax(structure, scores), (rand(edges, 2),))
        assert check(lambda *inputs: relu_sum(structure, *inputs), (rand(6, 2), rand(edges, 2), rand(edges)))
