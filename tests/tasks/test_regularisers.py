"""What any variant can train with: PairNorm, edge dropout, averaged weights and the consistency loss."""

from dataclasses import replace
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch_geometric.nn import PairNorm as PygPairNorm

from gnngrid.harness.training.checkpoint import Checkpoint
from gnngrid.harness.training.loop import Training, fit
from gnngrid.kernels import Structure
from gnngrid.tasks import GraphPrediction, NodeClassification
from gnngrid.tasks.data import communities, long_range
from gnngrid.tasks.supervised.consistency import disagreement
from gnngrid.tasks.task import Model
from gnngrid.variants import GCN, MLP
from gnngrid.variants.stack.edge_dropout import without_some_edges
from gnngrid.variants.stack.inputs import LayerGraph
from gnngrid.variants.stack.settings import Stack
from support import assert_same, batches, make_cell, train


@pytest.mark.parametrize("task", [NodeClassification(communities(50)), GraphPrediction(long_range(40))])
def test_pair_norm_is_pygs_in_each_graph(task):
    model = Model(task, partial(MLP), Stack(hidden=8, layers=1, embed=True, norm="pair"))
    encoder, batch = model.encoder, next(batches(task, model))
    graph_ids = batch.membership and batch.membership.dst.ids
    expected = PygPairNorm()(encoder.layers[0].linear(encoder.embedding(batch.node_feat)), graph_ids).relu()
    assert_same(encoder(batch).nodes[-1], expected, list(encoder.parameters()), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("rate", [0.1, 0.7])
def test_edge_dropout_hides_its_share_in_both_directions_with_their_inputs(rate):
    src, dst = communities(2000).edges
    whole = LayerGraph(Structure.from_edges(src, dst, 2000), {"edge_weight": src * 2000 + dst})
    thinned = without_some_edges(whole, rate)
    src, dst = thinned.graph.src.ids, thinned.graph.dst.ids
    assert len(src) / whole.graph.num_edges == pytest.approx(1 - rate, abs=0.02)
    assert thinned.inputs["edge_weight"].equal(src * 2000 + dst)
    assert (src * 2000 + dst).sort().values.equal((dst * 2000 + src).sort().values)


@pytest.mark.parametrize("task", ["communities", "communities task.sampling=true", "chembl", "family_tree"])
def test_edge_dropout_acts_in_training_alone(task):
    words = f"variant=gatedgcn task={task} model.hidden=8 model.dropout=0 train.epochs=1".split()
    words[0] = "variant=gcn" if "sampling" in task else words[0]
    plain, thinned = (make_cell(*words, f"model.edge_dropout={rate}") for rate in (0, 0.5))
    assert train(plain)[1][0]["train/loss"] != train(thinned)[1][0]["train/loss"]
    scores = [cell.task.evaluate(cell.new_model().eval(), "valid") for cell in (plain, thinned)]
    assert scores[0] == scores[1]


def test_the_averaged_weights_are_scored_and_kept_and_do_not_disturb_training(tmp_path):
    cell, states = make_cell("model.norm=batch", "train.epochs=5", "train.select=last"), []
    settings, model = Training(**cell.config["train"]), cell.new_model()
    fit(
        model,
        cell.task,
        settings,
        0,
        lambda _: states.append({k: v.clone() for k, v in model.state_dict().items()}),
    )
    shares = torch.tensor([4, 4, 4, 6, 9]) / 27

    def stop_after_three(row):
        if row["epoch"] == 4:
            raise KeyboardInterrupt

    path, averaged = tmp_path / "checkpoint", replace(settings, average=3)
    with pytest.raises(KeyboardInterrupt):
        fit(cell.new_model(), cell.task, averaged, 0, stop_after_three, Checkpoint(path, 0))
    selected = fit(model := cell.new_model(), cell.task, averaged, 0, lambda _: None, Checkpoint(path, 0))
    for name, values in model.state_dict().items():
        if values.is_floating_point():
            torch.testing.assert_close(values, torch.stack([each[name] for each in states], dim=-1) @ shares)
    assert selected.scores == cell.task.evaluate(model.eval(), "valid")


def test_the_consistency_loss_is_the_papers():
    task = NodeClassification(communities(60), consistency=0.7, views=3, sharpening=0.4)
    model, (batch,) = Model(task, partial(GCN), Stack(hidden=8, dropout=0.5)), batches(task)
    torch.manual_seed(1)
    found = task.loss(model, batch)
    torch.manual_seed(1)
    views = [model.head(model.encoder(batch).nodes[-1]) for _ in range(3)]
    powers = (sum(each.softmax(dim=1) for each in views) / 3).detach() ** 2.5
    target = powers / powers.sum(dim=1, keepdim=True)
    terms = [
        F.cross_entropy(each[batch.queries], batch.targets)
        + 0.7 * (each.softmax(dim=1) - target).square().sum(dim=1).mean()
        for each in views
    ]
    assert_same(found, sum(terms) / 3, list(model.parameters()), atol=1e-5, rtol=1e-4)


def test_a_yes_or_no_target_disagrees_as_two_classes_do_and_a_number_by_its_variance():
    logits = torch.randn(3, 20, 1)
    as_classes = disagreement(F.pad(logits, (1, 0)), "classes", 0.5)
    assert 2 * disagreement(logits, "binary", 0.5) == pytest.approx(as_classes)
    assert disagreement(logits, "regression", 0.5) == pytest.approx(logits.var(dim=0, correction=0).mean())


def test_a_sample_of_everything_has_the_whole_graphs_consistency_loss():
    data = communities(60)
    whole = NodeClassification(data, consistency=2)
    sampled = NodeClassification(data, consistency=2, sampling=True, fanout=[1000], batch_size=5000)
    model = Model(whole, partial(GCN), Stack(hidden=8))
    losses = [task.loss(model, next(batches(task))) for task in (whole, sampled)]
    assert_same(*losses, list(model.parameters()), atol=1e-5, rtol=1e-4)


def test_the_other_parameters_have_a_decay_of_their_own():
    words = "train.epochs=2", "train.select=last", "train.decay_only=encoder.layers."
    model, _ = train(make_cell(*words, "train.weight_decay=0.1", "train.other_decay=0.1"))
    alike, _ = train(make_cell(*words[:2], "train.weight_decay=0.1"))
    other, _ = train(make_cell(*words, "train.weight_decay=0.1"))
    torch.testing.assert_close(model.state_dict(), alike.state_dict())
    assert not model.head.weight.allclose(other.head.weight)


def test_few_validation_rows_choose_no_epoch():
    cell = make_cell("train.epochs=30", "train.lr=0.1")
    settings, rows = Training(**cell.config["train"]), len(cell.task.parts["valid"])
    epochs = [
        fit(cell.new_model(), cell.task, replace(settings, least_valid=least), 0, lambda _: None).epoch
        for least in (rows, rows + 1)
    ]
    assert epochs[0] < epochs[1] == 30
