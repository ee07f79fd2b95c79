from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from gnngrid.tasks import Decoder, LinkPrediction
from gnngrid.tasks.ranking import ranks
from gnngrid.tasks.ranking.ranks import KnownAnswers, filtered_ranks
from gnngrid.tasks.task import Model
from gnngrid.variants.stack.settings import Stack
from support import assert_same, batches, make_cell, train

FACT = st.tuples(st.integers(0, 7), st.integers(0, 1), st.integers(0, 7))


def plain_rank(scores, answer, known):
    candidates = [answer] + [each for each in range(len(scores)) if each not in known]
    return rankdata([-float(scores[each]) for each in candidates], method="average")[0]


@given(st.lists(FACT, min_size=1, max_size=30), st.lists(FACT, max_size=30), st.integers(1, 40))
def test_ranks_equal_scipys_whatever_the_chunk(facts, others, chunk):
    table = torch.randint(3, (8, 2, 8), generator=torch.Generator().manual_seed(chunk)).float()
    table[table == 0] = -torch.inf
    asked = []

    def score(queries):
        asked.append(len(queries))
        return table[queries[:, 0], queries[:, 1]]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ranks, "CHUNK_SCORES", chunk)
        actual = filtered_ranks(score, torch.tensor(facts), KnownAnswers(torch.tensor(facts + others), 8))
    expected = [
        plain_rank(table[h, r], t, {c for a, b, c in facts + others if (a, b) == (h, r)}) for h, r, t in facts
    ]
    assert actual.tolist() == expected
    assert max(asked) <= max(1, chunk // 8)


@pytest.mark.parametrize(
    ("right", "wrong", "rank"),
    [
        (0, 0, 50),
        (torch.inf, torch.inf, 50),
        (torch.nan, torch.nan, 99),
        (torch.nan, 0, 99),
        (0, torch.nan, 99),
    ],
)
def test_constant_and_nan_scores_rank_badly(right, wrong, rank):
    facts = torch.tensor([[0, 0, 1], [0, 0, 2]])
    scores = torch.full((1, 100), float(wrong)).index_fill(1, torch.tensor([1]), right)
    assert filtered_ranks(lambda _: scores, facts[:1], KnownAnswers(facts, 100)).tolist() == [rank]


@pytest.mark.parametrize("reciprocal", [True, False])
def test_scores_equal_ranking_heads_and_tails_one_by_one(reciprocal):
    cell = make_cell("task=family_tree", "variant=mlp", "train.epochs=3", f"task.reciprocal={reciprocal}")
    model, _ = train(cell)
    entities, vectors = model.encoder.embedding.weight.detach(), model.head.relations.detach()
    triples, relations, found = cell.data.triples.tolist(), len(cell.data.relations), []
    for h, r, t in cell.data.triples[cell.task.parts["test"]].tolist():
        backwards = vectors[r + relations] if reciprocal else vectors[r]
        found.append(
            plain_rank(
                entities @ (entities[h] * vectors[r]), t, {c for a, b, c in triples if (a, b) == (h, r)}
            )
        )
        found.append(
            plain_rank(
                entities @ (entities[t] * backwards), h, {a for a, b, c in triples if (b, c) == (r, t)}
            )
        )
    found = np.array(found)
    expected = {"mrr": (1 / found).mean(), **{f"hits@{k}": (found <= k).mean() for k in (1, 3, 10)}}
    assert cell.task.evaluate(model.eval(), "test") == pytest.approx(expected)


def messages(layer_graph):
    return set(
        zip(
            layer_graph.graph.src.ids.tolist(),
            layer_graph.inputs["edge_type"].tolist(),
            layer_graph.graph.dst.ids.tolist(),
            strict=True,
        )
    )


def test_only_training_triples_carry_messages_and_not_while_they_are_asked():
    cell = make_cell("task=family_tree")
    task, relations = cell.task, len(cell.data.relations)
    forwards = {tuple(each) for each in cell.data.triples[task.parts["train"]].tolist()}
    training = forwards | {(t, r + relations, h) for h, r, t in forwards}
    assert messages(task.whole_graph.layer_graphs[0]) == training
    asked_in_all = set()
    for batch in batches(task):
        asked = {
            (*query, answer)
            for query, answer in zip(batch.queries.tolist(), batch.targets.tolist(), strict=True)
        }
        assert messages(batch.layer_graphs[0]) == training - asked
        asked_in_all |= asked
    assert asked_in_all == training


@pytest.mark.parametrize("negatives", [1, 100, None])
def test_the_loss_is_the_cross_entropy_over_the_sample_and_the_answer(negatives, monkeypatch):
    monkeypatch.setattr(ranks, "CHUNK_SCORES", 5000)
    cell = make_cell("task=family_tree", "variant=mlp")
    model, task = cell.new_model().eval(), LinkPrediction(cell.data, negatives=negatives)
    batch = next(batches(task))
    torch.nn.init.normal_(model.encoder.embedding.weight)
    torch.manual_seed(0)
    left_out = torch.randperm(task.entities)[negatives or task.entities :]
    encoded = model.encoder(batch)
    scores = model.head(encoded, batch.queries) @ encoded.nodes[-1].T
    absent = (
        torch.zeros_like(scores).index_fill(1, left_out, -torch.inf).scatter(1, batch.targets[:, None], 0)
    )
    torch.manual_seed(0)
    torch.testing.assert_close(task.loss(model, batch), F.cross_entropy(scores + absent, batch.targets))


def test_a_batch_as_large_as_the_training_part_still_has_messages():
    cell = make_cell("task=family_tree")
    split = cell.data.splits[0] | {"train": cell.data.splits[0]["train"][:100]}
    task = LinkPrediction(replace(cell.data, splits=[split]), batch_size=512)
    assert min(batch.layer_graphs[0].graph.num_edges for batch in batches(task)) >= 150


@pytest.mark.parametrize("reciprocal", [True, False])
def test_complex_scores_are_those_of_complex_numbers(reciprocal):
    cell = make_cell("task=family_tree", "task.decoder=complex", f"task.reciprocal={reciprocal}")
    model, relations = cell.new_model().eval(), len(cell.data.relations)
    encoded = model.encoder(cell.task.whole_graph)
    e, r = (torch.complex(*each.chunk(2, dim=1)) for each in (encoded.nodes[-1], model.head.relations))
    heads = (e[9] * r[2 + relations] * e.conj()) if reciprocal else (e * r[2] * e[9].conj())
    expected = torch.stack([e[5] * r[2] * e.conj(), heads]).sum(dim=2).real
    actual = (
        model.head(encoded, torch.tensor([[5, 2], [9, 2 + relations]])) @ model.head.candidates(encoded).T
    )
    torch.testing.assert_close(actual, expected)


class TransE(Decoder):
    def combine(self, entities, relations, is_backwards):
        return entities + relations

    def score(self, queries, candidates):
        return -torch.cdist(queries, candidates)


def test_a_decoder_of_ones_own_is_trained_and_ranked_by_its_score():
    cell = make_cell("task=family_tree", "variant=mlp")
    task = LinkPrediction(cell.data, decoder=TransE)
    model = Model(task, cell.variant, Stack(**cell.config["model"])).eval()
    batch = next(batches(task))
    entities, relations = model.encoder(batch).nodes[-1], model.head.relations
    queries = entities[batch.queries[:, 0]] + relations[batch.queries[:, 1]]
    scores = -(queries[:, None] - entities).norm(dim=2)
    expected = F.cross_entropy(scores, batch.targets)
    assert_same(task.loss(model, batch), expected, list(model.parameters()), atol=1e-4, rtol=1e-3)
    torch.testing.assert_close(task.scorer(model)[0](batch.queries), scores, atol=1e-3, rtol=1e-3)
