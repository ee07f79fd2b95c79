from dataclasses import replace

import dgl
import networkx as nx
import pytest
import torch
from sklearn.metrics import roc_auc_score

from gnngrid.harness.training.loop import Training, fit
from gnngrid.kernels import Structure
from gnngrid.tasks import PlainLinkPrediction
from gnngrid.tasks.data import DataError
from gnngrid.tasks.data.arrays import undirected
from gnngrid.tasks.data.ogb_evaluator import _evaluator
from gnngrid.tasks.data.pairs import numbered_pairs
from gnngrid.tasks.predictions import Predictions
from gnngrid.tasks.ranking.pair_decoders import NCN
from gnngrid.tasks.task import Model
from gnngrid.variants.stack.settings import Stack
from support import assert_same, batches, fitted, make_cell, make_graph, on_many_graphs, rand, train


def unordered(pairs):
    return set(map(frozenset, pairs.tolist()))


def edges_of(batch):
    graph = batch.layer_graphs[0].graph
    return unordered(torch.stack([graph.src.ids, graph.dst.ids], dim=1))


def test_the_parts_and_their_negatives_have_nothing_in_common(real_data):
    cell = make_cell("task=cora_links")
    task, edges = cell.task, unordered(cell.data.triples[:, ::2])
    assert (len(cell.data.splits), len(edges)) == (10, 5278)
    assert [len(each) for each in task.triples.values()] == [3694, 528, 1056]
    negatives = unordered(torch.cat([*task.non_edges.values()]))
    assert (len(negatives - edges), set(map(len, negatives))) == (528 + 1056, {2})
    trained = unordered(task.triples["train"][:, ::2])
    assert edges_of(task.whole_graph) == trained
    for batch in batches(task):
        assert edges_of(batch) == trained - unordered(
            torch.stack([batch.queries[:, 0], batch.targets], dim=1)
        )


def test_scores_equal_ogbs_and_scikit_learns_with_ties():
    right, wrong = torch.randint(5, 40, (300,)).float(), torch.randint(30, (300,)).float()
    scores = make_cell("task=tiny_pairs").task.score(Predictions(torch.stack([right, wrong], dim=1)), "test")
    asked = {"y_pred_pos": right, "y_pred_neg": wrong.expand(300, -1)}
    assert scores == pytest.approx(
        {
            "rocauc": roc_auc_score([1] * 300 + [0] * 300, torch.cat([right, wrong])),
            "mrr": _evaluator("linkproppred", "ogbl-citation2").eval(asked)["mrr_list"].mean().item(),
            **{f"hits@{k}": (right > wrong.sort().values[-k]).sum().item() / 300 for k in (20, 50, 100)},
        }
    )


@on_many_graphs
def test_ncn_equals_its_dense_formula(drawn):
    size = drawn[0]
    src, dst = undirected(*make_graph(drawn).edges(), size)
    adjacency = torch.zeros(size, size, dtype=torch.float64).index_put((src, dst), torch.tensor(1.0).double())
    pairs, h, decoder = torch.cartesian_prod(*[torch.arange(size)] * 2), rand(size, 4), NCN(4, 0).double()
    common = adjacency[pairs].prod(dim=1) @ h
    expected = decoder.mlp(decoder.of_pair(h[pairs].prod(dim=1)) + decoder.of_common(common)).squeeze(1)
    assert_same(decoder(Structure.from_edges(src, dst, size), h, pairs), expected, [h, *decoder.parameters()])


def test_the_control_counts_as_networkx_does():
    cell = make_cell("task=tiny_pairs", "variant=common_neighbours")
    graph = nx.empty_graph(200)
    graph.add_edges_from(cell.task.triples["train"][:, ::2].tolist())
    expected = [len(nx.common_neighbors(graph, *pair)) for pair in cell.task.triples["test"][:, ::2].tolist()]
    assert fitted(cell).predict("test").outputs[:, 0].tolist() == expected
    assert max(expected) > 0


def test_other_test_edges_give_the_same_weights_and_curves():
    cell = make_cell("task=tiny_pairs", "train.epochs=4", "model.hidden=16")
    triples, rows = cell.data.triples.clone(), cell.data.splits[0]["test"]
    triples[rows, 2] = torch.randint(200, (len(rows),))
    tasks = [PlainLinkPrediction(each) for each in (cell.data, replace(cell.data, triples=triples))]
    (model, curves), (other_model, other_curves) = (train(cell, each) for each in tasks)
    torch.testing.assert_close(model.state_dict(), other_model.state_dict(), rtol=0, atol=0)
    assert curves == other_curves


@pytest.mark.parametrize("decoder", ["dot", "mlp", "ncn"])
def test_caves_are_learned_and_a_random_graph_is_not(decoder):
    graphs = nx.relaxed_caveman_graph(20, 10, 0.05, seed=0), nx.gnm_random_graph(200, 2000, seed=0)
    cell, scores = make_cell("task=tiny_pairs", "train.epochs=10", "model.hidden=32"), []
    for graph in graphs:
        task = PlainLinkPrediction(PlainLinkPrediction.from_dgl(dgl.from_networkx(graph)), decoder=decoder)
        model = Model(task, cell.variant, Stack(**cell.config["model"]))
        fit(model, task, Training(**cell.config["train"]), 0, lambda row: None)
        scores.append(task.evaluate(model.eval(), "test")["rocauc"])
    assert scores[0] > 0.85
    assert scores[1] == pytest.approx(0.5, abs=0.06)


def test_a_complete_graph_is_refused():
    with pytest.raises(DataError, match="nearly all nodes are joined"):
        numbered_pairs(torch.ones(9, 9).nonzero().T, torch.empty(9, 0))
