import torch

from gnngrid.kernels import most_visited
from gnngrid.variants import structure_of
from support import make_graph

PAIRS = [(0, 1), (0, 2), (0, 3), (1, 2), (3, 4), (4, 5), (2, 4)]


def as_matrix(neighbours):
    structure = structure_of(make_graph((7, PAIRS + [pair[::-1] for pair in PAIRS])))
    visited, shares = most_visited(structure, 20_000, 2, neighbours)
    return torch.zeros(7, 7).index_put((visited.dst.ids, visited.src.ids), shares)


def test_shares_of_visits_approach_the_walks_probabilities():
    adjacency = torch.zeros(7, 7).index_put(tuple(torch.tensor(PAIRS).T), torch.tensor(1.0))
    step = torch.nn.functional.normalize(adjacency + adjacency.T, p=1)
    expected = torch.nn.functional.normalize((step + step @ step).fill_diagonal_(0), p=1)
    torch.testing.assert_close(as_matrix(7), expected, atol=0.01, rtol=0)


def test_only_the_most_visited_are_kept():
    every, top = as_matrix(7)[:6], as_matrix(2)[:6]
    kept = every.topk(2).values
    torch.testing.assert_close(top.topk(2).values, kept / kept.sum(dim=1, keepdim=True))
    assert (top > 0).sum(dim=1).tolist() == [2] * 6
