"""Test labels reach the test score and nothing else."""

from dataclasses import replace

import pytest
import torch

from support import make_cell, train


def scrambled(data, rows):
    torch.manual_seed(0)
    if hasattr(data, "labels"):
        return replace(data, labels=data.labels.index_put((rows,), 1 - data.labels[rows]))
    if hasattr(data, "targets"):
        return replace(data, targets=data.targets.index_put((rows,), 100 * torch.randn(len(rows), 1)))
    triples = data.triples.clone()
    triples[rows, 2] = torch.randint(len(data.entities), (len(rows),))
    return replace(data, triples=triples)


@pytest.mark.parametrize(("task", "epochs"), [("communities", 15), ("chembl", 3), ("family_tree", 10)])
def test_scrambled_test_labels_give_the_same_weights_and_curves(task, epochs):
    cell = make_cell(f"task={task}", "variant=rgcn", f"train.epochs={epochs}")
    kind, data = type(cell.task), cell.data
    tasks = [kind(data), kind(scrambled(data, data.splits[0]["test"]))]
    (model, curves), (other_model, other_curves) = (train(cell, each) for each in tasks)
    torch.testing.assert_close(model.state_dict(), other_model.state_dict(), rtol=0, atol=0)
    assert curves == other_curves
    assert tasks[0].schema == tasks[1].schema
    assert tasks[0].evaluate(model, "test") != tasks[1].evaluate(model, "test")
