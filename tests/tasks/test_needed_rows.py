"""Computing only the nodes that a loss or a score depends on changes neither."""

from dataclasses import replace
from functools import partial

import pytest
import torch

from gnngrid import kernels
from gnngrid.tasks import NodeClassification
from gnngrid.tasks.data import communities
from gnngrid.tasks.task import Model
from gnngrid.variants import GCN, set_backend
from gnngrid.variants.stack.settings import Stack
from support import VARIANTS, assert_same, batches, make_cell, noiseless


def small_parts(rows, is_sparse=False, **changes):
    data = communities(300, 3)
    features = data.features * (torch.rand(data.features.shape) < 0.1) if is_sparse else data.features
    loops = torch.arange(20).expand(2, -1)
    edges = torch.cat([data.edges[:, : data.edges.shape[1] * 3 // 4], loops], dim=1)
    split = {part: each[:rows] for part, each in data.splits[0].items()}
    extras = {name: make(edges.shape[1]) for name, make in changes.items()}
    return NodeClassification(replace(data, edges=edges, features=features, splits=[split], **extras))


def assert_like_the_whole_graph(task, model):
    (batch,) = batches(task)
    whole = model.encoder(batch).nodes[-1][batch.queries]
    assert_same(task._states(model, batch), whole, list(model.encoder.parameters()), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("variant", [each for each in VARIANTS if each not in ("schnet", "dimenet")])
@pytest.mark.parametrize("rows", [3, 100])
def test_blocks_give_what_the_whole_graph_gives(variant, rows):
    edge_inputs = {
        "edge_weight": torch.rand,
        "edge_type": lambda count: torch.randint(3, (count,)),
        "edge_feat": lambda count: torch.randn(count, 2),
    }
    for task, stack in (
        (small_parts(rows, is_sparse=True), Stack(hidden=8)),
        (small_parts(rows), Stack(hidden=8, layers=3, residual=True, norm="layer")),
        (small_parts(rows, **edge_inputs), Stack(hidden=8, layers=3, embed=True, residual=True)),
    ):
        model = Model(task, noiseless(variant), stack)
        assert_like_the_whole_graph(task, model)
        assert any(needed for _, needed in task._needed.values()) == model.encoder.takes_blocks


class TwoHops(GCN):
    def forward(self, graph, h):
        return super().forward(graph, super().forward(graph, h))


@pytest.mark.parametrize(
    ("layer", "settings"),
    [
        (TwoHops, {}),
        (GCN, {"norm": "batch"}),
        (GCN, {"norm": "pair"}),
        (GCN, {"virtual_node": True}),
        (GCN, {"jumping_knowledge": "sum"}),
    ],
)
def test_what_looks_further_gets_the_whole_graph(layer, settings):
    task = small_parts(3)
    model = Model(task, partial(layer), Stack(hidden=16, **settings))
    assert_like_the_whole_graph(task, model)
    assert not task._needed


def test_sums_of_a_tasks_features_are_not_kept_once_they_change():
    task = small_parts(100)
    (batch,) = batches(task)
    layer, graph, x = GCN(16, 4), batch.layer_graphs[0].graph, batch.node_feat
    layer(graph, x)
    assert_same(layer(graph, x.requires_grad_()), layer(graph, x * 1), [x], atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(layer(graph, x.requires_grad_(False).add_(1)), layer(graph, x.clone()))


def test_a_subclass_gets_a_tensor_of_sampled_features():
    class Doubled(GCN):
        def forward(self, graph, h):
            return super().forward(graph, 2 * h)

    task = NodeClassification(communities(100, 3), sampling=True)
    batch = next(batches(task))
    assert task.loss(Model(task, partial(Doubled), Stack()), batch).isfinite()


@pytest.mark.parametrize("variant", ["gcn", "sage", "gin"])
@pytest.mark.parametrize("input_dropout", [0.0, 0.5])
def test_narrow_features_are_summed_before_they_are_embedded(variant, input_dropout, monkeypatch):
    task, widths, weighted_sum = small_parts(100), [], kernels.weighted_sum
    (batch,) = batches(task)
    stack = Stack(hidden=128, layers=1, embed=True, input_dropout=input_dropout)
    model = Model(task, make_cell(f"variant={variant}").variant, stack)
    torch.nn.init.normal_(model.encoder.embedding.bias)
    monkeypatch.setattr(
        kernels, "weighted_sum", lambda *given: widths.append(given[1].shape[1]) or weighted_sum(*given)
    )
    found = []
    for backend in ("fused", "dgl"):
        set_backend(model, backend)
        torch.manual_seed(0)
        found.append(model.encoder(batch).nodes[-1])
    assert_same(*found, list(model.encoder.parameters()), atol=1e-2, rtol=1e-3)
    assert widths == [17]


def test_an_embedding_that_a_layer_changes_is_summed_as_it_then_is():
    class Rectified(GCN):
        def forward(self, graph, h):
            return super().forward(graph, h.relu_())

    task = small_parts(100)
    (batch,) = batches(task)
    encoder = Model(task, partial(Rectified), Stack(hidden=128, layers=1, embed=True)).encoder
    expected = encoder.layers[0](batch.layer_graphs[0].graph, encoder.embedding(batch.node_feat)).relu()
    torch.testing.assert_close(encoder(batch).nodes[-1], expected)
