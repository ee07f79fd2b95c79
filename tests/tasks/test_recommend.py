import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy.stats import rankdata

from support import batches, make_cell


def pairs(src, dst):
    return set(zip(src.tolist(), dst.tolist(), strict=True))


def related(data, *parts):
    src, _, dst = data.triples[torch.cat([data.splits[0][part] for part in parts])].T
    return pairs(src, dst) | pairs(dst, src)


def test_a_held_out_or_asked_pair_is_hidden_in_both_directions():
    cell = make_cell("task=tiny_items")
    graph, training = cell.task.whole_graph.layer_graphs[0].graph, related(cell.data, "train")
    assert pairs(graph.src.ids, graph.dst.ids) == training
    assert not training & related(cell.data, "valid", "test")
    for batch in batches(cell.task):
        graph, items, answers = batch.layer_graphs[0].graph, batch.queries[:, 0], batch.targets[:, 0]
        assert pairs(graph.src.ids, graph.dst.ids) == training - pairs(items, answers) - pairs(answers, items)


def test_hard_negatives_grow_with_the_epochs_and_are_near_but_unrelated():
    cell = make_cell("task=tiny_items", "variant=pinsage")
    torch.manual_seed(0)
    epochs = [next(batches(cell.task, epoch=epoch)) for epoch in (1, 2, 4, 50)]
    assert [batch.targets.shape[1] - 1 for batch in epochs] == [0, 1, 3, 6]
    hard = epochs[-1].targets[:, 1:]
    drawn = list(
        zip(
            epochs[-1].queries[:, :1].expand_as(hard).flatten().tolist(),
            hard.flatten().tolist(),
            strict=True,
        )
    )
    training = related(cell.data, "train")
    assert np.mean([pair in training for pair in drawn]) < 0.02
    # The two communities are the even and the odd items.
    assert np.mean([(a - b) % 2 == 0 for a, b in drawn]) > 0.52


def test_the_margin_loss_is_the_mean_hinge_over_all_negatives():
    cell = make_cell("task=tiny_items", "variant=pinsage")
    model, batch = cell.new_model(), next(batches(cell.task, epoch=3))
    items = model.head.candidates(model.encoder(batch))
    cosines = items[batch.queries[:, 0]] @ items.T
    negatives = torch.cat([cosines, cosines.gather(1, batch.targets[:, 1:])], dim=1)
    expected = F.relu(negatives - cosines.gather(1, batch.targets[:, :1]) + 0.2).mean()
    torch.testing.assert_close(cell.task.loss(model, batch), expected)


def test_an_item_is_ranked_among_those_that_are_neither_related_nor_itself():
    cell = make_cell("task=tiny_items")
    model, known = cell.new_model().eval(), related(cell.data, "train", "valid", "test")
    items = model.head.candidates(model.encoder(cell.task.whole_graph)).detach()
    ranks = np.array(
        [
            rankdata(-(items @ items[i])[[j, *(k for k in range(200) if k != i and (i, k) not in known)]])[0]
            for i, j in related(cell.data, "test")
        ]
    )
    scores = cell.task.evaluate(model, "test")
    assert (scores["mrr"], scores["hits@10"]) == pytest.approx(
        ((1 / ranks).mean(), (ranks <= 10).mean()), rel=1e-3
    )
