"""The attention that `gnngrid inspect` draws."""

import numpy as np
import pytest
import torch

from gnngrid.harness.inspection import diagnostics, probes
from gnngrid.variants import GAT
from support import make_cell


def test_smoothness_and_accuracy_by_degree_follow_their_formulas():
    cell = make_cell("task=communities")
    task, model = cell.task, cell.new_model().eval()
    src, dst = cell.data.edges
    h = torch.nn.functional.normalize(model.encoder(task.whole_graph).nodes[-1])
    expected = (2 - 2 * (h @ h.T)[src, dst]).mean().item()
    assert diagnostics.dirichlet_energies(model, task.whole_graph)[-1] == pytest.approx(expected, rel=0.02)
    accuracy = task.evaluate(model, "test")["accuracy"]
    for binned in diagnostics.node_scores(task, model)[1].values():
        assert np.average(binned.means, weights=binned.counts) == pytest.approx(accuracy, abs=0.01)


def test_it_is_the_softmax_of_gats_scores_relative_to_a_mean():
    spec = make_cell("variant=gat", "variant.heads=1", "task.data.nodes=30", "model.embed=false")
    model = spec.new_model().eval()
    layer = next(each for each in model.modules() if isinstance(each, GAT))
    (src, dst), weights = probes.attention(spec.task, model)
    z = spec.data.features @ layer.linear.weight
    scores = torch.nn.functional.leaky_relu(z @ layer.dst_attention.T + layer.src_attention @ z.T, 0.2)
    is_edge = torch.eye(30, dtype=torch.bool).index_put(tuple(spec.data.edges), torch.tensor(True))
    expected = scores.where(is_edge, -torch.inf).softmax(dim=1) * is_edge.sum(dim=1, keepdim=True)
    assert len(weights) == is_edge.sum() - 30
    np.testing.assert_allclose(weights, expected[dst, src].detach(), rtol=1e-4)
    assert layer.edge_log is None


@pytest.mark.parametrize(
    ("words", "attends"),
    [
        ("variant=gatv2 task=tiny_atoms", True),
        ("variant=transformer", True),
        ("variant=transformer variant.attention=full", False),
        ("variant=gcn", False),
    ],
)
def test_only_attention_along_edges_is_found(words, attends):
    spec = make_cell(*words.split())
    assert (probes.attention(spec.task, spec.new_model().eval()) is not None) == attends
