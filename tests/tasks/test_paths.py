"""NBFNet's search against a dense formula over all entities, and what it may and may not see."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gnngrid.harness import run
from gnngrid.tasks import PathPrediction
from gnngrid.tasks.data import TripleDataset
from gnngrid.tasks.data.inductive import with_test_graph
from gnngrid.tasks.data.splits import random_splits
from gnngrid.tasks.ranking.search import Budget, Candidates, Hidden, OutEdges, Search
from gnngrid.tasks.task import Model
from gnngrid.variants import NBFNet, set_backend
from gnngrid.variants.stack.settings import Stack
from support import assert_same, batches, make_cell, train

ENTITIES, RELATIONS = 9, 2
FACTS = st.lists(
    st.tuples(st.integers(0, ENTITIES - 1), st.integers(0, RELATIONS - 1), st.integers(0, ENTITIES - 1)),
    min_size=1,
    max_size=14,
    unique=True,
)
SMALL = ["variant=nbfnet", "model.layers=2", "model.hidden=16", "train.epochs=2"]


def dataset(facts):
    rows = torch.arange(len(facts))
    return TripleDataset(
        triples=torch.tensor(facts),
        entities=tuple("abcdefghi"),
        relations=("r", "s"),
        splits=[{"train": rows, "valid": rows, "test": rows}],
        split_name="",
    )


def both_ways(facts):
    return [*facts, *((t, r + RELATIONS, h) for h, r, t in facts)]


def model_of(task):
    torch.manual_seed(0)
    stack = Stack(hidden=4, layers=3, norm="layer", residual=True, final_activation=True)
    return Model(task, partial(NBFNet), stack).double()


def dense_scores(model, facts, entity, relation, is_gated):
    """Every entity at every layer, with the rows of those that are not reached yet set to zero."""
    adjacency = torch.zeros(2 * RELATIONS, ENTITIES, ENTITIES, dtype=torch.float64)
    for h, r, t in facts:
        adjacency[r, t, h] = 1
    query = model.encoder.embedding.weight[relation]
    reached = torch.eye(ENTITIES, dtype=torch.float64)[entity]
    h = initial = reached[:, None] * query

    def scores(h):
        return model.head(query[None], h, torch.zeros(ENTITIES, dtype=torch.int64))

    for layer, norm in zip(model.encoder.layers, model.encoder.norms, strict=True):
        vectors = layer.relations + layer.query_linear(layer.queries[relation][None]).view(-1, 4)
        sent = h * scores(h).sigmoid()[:, None] if is_gated else h
        sums = torch.einsum("rts,sk,rk->tk", adjacency, sent, vectors)
        reached = (reached + adjacency.sum(dim=0) @ reached).clamp(max=1)
        h = (h + norm(layer.linear(sums + initial) + layer.self_linear(h)).relu()) * reached[:, None]
    return scores(h)


@pytest.mark.parametrize(
    ("backend", "senders", "candidates"),
    [("fused", None, None), ("fused", ENTITIES, 2 * ENTITIES), ("dgl", None, 2 * ENTITIES)],
)
@given(facts=FACTS)
def test_the_loss_equals_a_dense_formula_without_the_asked_triple(backend, senders, candidates, facts):
    task = PathPrediction(dataset(facts), senders=senders, candidates=candidates)
    set_backend(model := model_of(task), backend)
    (batch,) = batches(task)
    losses = []
    for (h, r), t in zip(batch.queries.tolist(), batch.targets.tolist(), strict=True):
        hidden = {(h, r, t), (t, (r + RELATIONS) % (2 * RELATIONS), h)}
        scores = dense_scores(model, {*both_ways(facts)} - hidden, h, r, senders is not None)
        rivals = [each for each in range(ENTITIES) if each == t or (h, r, each) not in both_ways(facts)]
        losses.append(scores[rivals].logsumexp(dim=0) - scores[t])
    assert_same(task.loss(model, batch), torch.stack(losses).mean(), list(model.parameters()))


@given(facts=FACTS, wanted=st.lists(st.booleans(), min_size=2 * ENTITIES, max_size=2 * ENTITIES))
def test_candidates_score_as_they_do_among_all_entities(facts, wanted):
    model = model_of(task := PathPrediction(dataset(facts)))
    queries, wanted = torch.tensor(both_ways(facts[:1]))[:, :2], torch.tensor(wanted).view(2, -1)
    wanted[:, 0] = True
    some, every = (
        task._search(model, task.graph, queries, candidates=each)[0][wanted]
        for each in (Candidates(wanted, model.encoder.blocks[-1]), None)
    )
    assert_same(some, every, list(model.parameters()))


def test_sampled_candidates_estimate_the_sum_over_all_entities():
    facts = [(each, each % 2, (each * each + 1) % ENTITIES) for each in range(ENTITIES)]
    sampled, whole = (PathPrediction(dataset(facts), batch_size=1, candidates=each) for each in (4, None))
    model, batch = model_of(whole), next(iter(batches(whole)))
    with torch.no_grad():
        sums = torch.stack([sampled.loss(model, batch).exp() for _ in range(300)])
        assert sums.std() > 0
        assert abs(sums.mean() - whole.loss(model, batch).exp()) < 3 * sums.std() / 300**0.5


def first_layers_edges(facts, query, **options):
    search = Search(OutEdges(torch.tensor(both_ways(facts)), ENTITIES, RELATIONS), query, None, **options)
    _, types, keys = search._edges_from(search.keys)
    return sorted(zip(types.tolist(), keys.tolist(), strict=True))


def test_a_whole_pair_is_hidden_where_validation_triples_never_join_neighbours():
    facts, query = [(0, 0, 1), (0, 1, 1), (1, 0, 0), (0, 0, 2)], torch.tensor([[0, 0]])
    shown = [
        first_layers_edges(facts, query, hidden=Hidden(torch.tensor([1]), each)) for each in (False, True)
    ]
    assert shown == [[(0, 2), (1, 1), (2, 1)], [(0, 2)]]
    apart = [{"train": torch.arange(3), "valid": torch.tensor([3]), "test": torch.tensor([3])}]
    assert PathPrediction(replace(dataset(facts), splits=apart)).hides_pairs
    assert not PathPrediction(dataset(facts)).hides_pairs


@pytest.mark.parametrize(("budget", "senders"), [(Budget(3, 99), [3, 2, 1]), (Budget(3, 2), [3, 2])])
def test_the_most_promising_nodes_send(budget, senders):
    graph = OutEdges(torch.tensor(both_ways([(0, 0, 1), (0, 0, 2), (0, 0, 3)])), ENTITIES, RELATIONS)
    search = Search(graph, torch.tensor([[0, 0]]), lambda h, owners: h[:, 0], budget)
    search._reach(torch.tensor([1, 2, 3]))
    assert search._senders(torch.arange(4.0)[:, None])[0].tolist() == senders


def test_it_learns_a_family_and_answers_for_another_with_that_ones_own_edges():
    cell = make_cell("task=family_tree", *SMALL)
    model, _ = train(cell)
    data = cell.data
    renumbered = torch.randperm(len(data.entities))
    heads, relations, tails = data.triples.T
    other = replace(data, triples=torch.stack([renumbered[heads], relations, renumbered[tails]], dim=1))
    held_out = torch.cat([data.splits[0]["valid"], data.splits[0]["test"]])
    together = replace(data, splits=[{**data.splits[0], "test": held_out}])
    same, new = (
        PathPrediction(each, senders=1000).evaluate(model.eval(), "test")
        for each in (together, with_test_graph(data, other))
    )
    assert new == pytest.approx(same, abs=2e-3)
    assert new["mrr"] > 0.9


def test_the_test_graph_changes_no_weight_and_no_curve():
    cell = make_cell("task=family_tree", *SMALL, "train.epochs=1")
    other = replace(cell.data, triples=cell.data.triples.flip(1))
    tasks = [
        PathPrediction(each, 0, queries_per_epoch=128)
        for each in (cell.data, with_test_graph(cell.data, other))
    ]
    (model, curves), (other_model, other_curves) = (train(cell, each) for each in tasks)
    torch.testing.assert_close(model.state_dict(), other_model.state_dict(), rtol=0, atol=0)
    assert curves == other_curves


def test_grails_splits(real_data):
    records = run("task=fb237_v1", "variant=complex,rgcn", "wandb.mode=disabled")
    assert ["has a table of entities" in record.reason for record in records] == [True, True]
    task = make_cell("task=fb237_v1", "variant=nbfnet").task
    # Teru et al. 2020, Table 13, and the lines of the files.
    assert (task.seen, task.entities - task.seen) == (1594, 1093)
    assert (len(task.test_graph), len(task.triples["test"])) == (1993, 206 + 205)


@pytest.mark.parametrize(
    "words", ["variant=nbfnet model.layers=2 train.epochs=1", "variant=complex train.epochs=8"]
)
def test_random_triples_score_at_chance(words):
    cell = make_cell("task=family_tree", "model.hidden=16", *words.split())
    size, relations = len(cell.data.entities), len(cell.data.relations)
    drawn = np.random.default_rng(0).integers([size, relations, size], size=(1500, 3))
    triples = torch.from_numpy(drawn).unique(dim=0)
    task = type(cell.task)(replace(cell.data, triples=triples, splits=random_splits(len(triples), 0.2)))
    chance = (1 / np.arange(1, size + 1)).mean()
    assert task.evaluate(train(cell, task)[0].eval(), "test")["mrr"] < 1.6 * chance
