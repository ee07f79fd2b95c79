"""The settings that papers' recipes need, against their formulas."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from gnngrid.kernels import SparseRows, Structure
from gnngrid.tasks import GraphPrediction, LinkPrediction, NodeClassification
from gnngrid.tasks.data import communities, family_tree, long_range
from gnngrid.tasks.task import Model
from gnngrid.variants import GAT, GCN, GIN, MLP, RGCN, set_backend
from gnngrid.variants.stack.settings import Stack
from support import AWKWARD, assert_same, batches, make_graph


def first_batch(task, model=None):
    return next(batches(task, model))


def test_each_depth_gives_scores_of_its_own():
    task = GraphPrediction(long_range(40))
    stack = Stack(
        hidden=6, embed_categories=False, jumping_knowledge="scores", readout="sum", head_dropout=0.5
    )
    model = Model(task, partial(GIN), stack).eval()
    batch = first_batch(task, model)
    encoded, pooling = model.encoder(batch), F.one_hot(batch.membership.dst.ids).T.float()
    assert encoded.nodes[0].equal(batch.node_feat.to_dense())
    expected = sum(
        linear(pooling @ h) for linear, h in zip(model.head.linears, encoded.nodes[:3], strict=True)
    )
    torch.testing.assert_close(model.head(encoded.graphs), expected)


def test_an_epoch_of_random_batches():
    task = GraphPrediction(long_range(40), batch_size=20, batches_per_epoch=7)
    graphs = task._drawn(np.random.default_rng(0))[0].view(7, 20)
    assert [len(each.unique()) for each in graphs] == [20] * 7
    assert set(graphs.flatten().tolist()) == set(task.parts["train"].tolist())


@pytest.mark.parametrize("sampling", [False, True])
def test_a_skip_is_added_before_the_norm(sampling):
    task = NodeClassification(communities(60), sampling=sampling, fanout=[1000])
    model = Model(task, partial(GCN), Stack(hidden=5, layers=1, skip=True, norm="layer", head_layers=3))
    encoder, batch = model.encoder, task._whole["train"]
    x, skip = batch.node_feat, encoder.skips[0]
    h = F.layer_norm(
        encoder.layers[0](batch.layer_graphs[0].graph, x) + x @ skip.weight + skip.bias, (5,)
    ).relu()
    first, second, third = (each for each in model.head if isinstance(each, torch.nn.Linear))
    expected = F.cross_entropy(third(second(first(h).relu()).relu())[batch.queries], batch.targets)
    torch.testing.assert_close(task.loss(model, first_batch(task)), expected)


def test_gats_heads_draw_their_own_dropout():
    layer, loops = GAT(50, 2, heads=2, input_dropout=0.5), Structure.from_edges(*torch.zeros(2, 0), 2000)
    torch.nn.init.ones_(layer.linear.weight)
    out = layer(loops, torch.ones(2000, 50))
    assert out.mean().item() == pytest.approx(50, abs=1)
    assert abs(out.T.corrcoef()[0, 1]) < 0.1
    layer = GAT(50, 2, heads=2, value_dropout=0.5)
    kept = layer(loops, torch.ones(2000, 50)) / layer.eval()(loops, torch.ones(2000, 50))
    assert kept.round(decimals=3).unique().tolist() == [0, 2]


@pytest.mark.parametrize("settings", [{}, {"bases": 2}, {"blocks": 2}, {"norm": "degree"}])
@pytest.mark.parametrize("backend", ["fused", "dgl"])
def test_rgcn_takes_sparse_rows(settings, backend):
    layer, graph, types = RGCN(8, 4, 3, **settings), make_graph(AWKWARD), torch.randint(3, (10,))
    x = torch.randn(6, 8) * (torch.rand(6, 8) < 0.3)
    set_backend(layer, backend)
    assert_same(
        layer(graph, SparseRows.from_dense(x), types), layer(graph, x, types), list(layer.parameters())
    )


def distmult(**settings):
    task = LinkPrediction(family_tree(2), hide_targets=False, **settings)
    model = Model(task, partial(MLP), Stack(hidden=6, layers=0))
    entities, relations = model.encoder.embedding.weight, model.head.relations
    torch.nn.init.normal_(entities)
    return task, model, entities, relations


def test_the_binary_loss_is_that_of_triples_and_their_corruptions():
    task, model, entities, relations = distmult(loss="binary", negatives=3, penalty=0.5, reciprocal=False)
    batch = first_batch(task)
    scores = (entities[batch.queries[:, 0]] * relations[batch.queries[:, 1] % len(relations)]) @ entities.T
    torch.manual_seed(1)
    wrong = scores.gather(1, torch.randint(len(entities), (len(scores), 3))).flatten()
    right = scores.gather(1, batch.targets[:, None]).flatten()[: len(scores) // 2]
    expected = F.binary_cross_entropy_with_logits(
        torch.cat([right, wrong]), torch.cat([torch.ones_like(right), torch.zeros_like(wrong)])
    )
    torch.manual_seed(1)
    penalty = 0.5 * (entities.square().mean() + relations.square().mean())
    torch.testing.assert_close(task.loss(model, batch), expected + penalty)


def test_the_multilabel_loss_knows_the_training_answers_alone():
    task, model, entities, relations = distmult(loss="multilabel", label_smoothing=0.1, batch_size=10**6)
    batch, facts = first_batch(task), task._both_ways(task.triples["train"])
    assert batch.queries.unique(dim=0).equal(facts[:, :2].unique(dim=0))
    truth = torch.zeros(len(entities), len(relations), len(entities)).index_put_(
        tuple(facts.T), torch.ones(())
    )
    heads, types = batch.queries.T
    scores = (entities[heads] * relations[types]) @ entities.T
    smoothed = 0.9 * truth[heads, types] + 0.1 / len(entities)
    torch.testing.assert_close(task.loss(model, batch), F.binary_cross_entropy_with_logits(scores, smoothed))


def test_messages_can_be_a_share_of_the_steps_own_triples():
    batch = first_batch(distmult(message_share=0.5, batch_size=40)[0])
    (layer_graph,) = batch.layer_graphs
    shown = torch.stack(
        [layer_graph.graph.src.ids, layer_graph.inputs["edge_type"], layer_graph.graph.dst.ids], dim=1
    ).tolist()
    asked = torch.cat([batch.queries, batch.targets[:, None]], dim=1).tolist()
    assert set(map(tuple, shown)) < set(map(tuple, asked))
    assert abs(len(shown) - len(asked) / 2) <= 1


def test_edge_features_can_be_hidden():
    data = long_range(40)
    data = replace(data, edge_feat=torch.ones(data.edges.shape[1], 2))
    assert [GraphPrediction(data, edge_features=each).schema.inputs for each in (True, False)] == [
        ("edge_feat",),
        (),
    ]
