"""Test labels reach the test score and nothing else."""

from dataclasses import replace

import pytest
import torch

from support import make_cell, train


def scrambled(data, rows):
    torch.manual_seed(0)
    if hasattr(data, "targets"):
        others = 1 - data.targets[rows] if data.classes else 100 * torch.randn(len(rows), 1)
        return replace(data, targets=data.targets.index_put((rows,), others))
    if hasattr(data, "energies"):
        is_test = torch.isin(torch.repeat_interleave(data.node_counts), rows)[:, None]
        return replace(
            data, energies=data.energies.index_fill(0, rows, 0), forces=data.forces.masked_fill(is_test, 9)
        )
    triples = data.triples.clone()
    triples[rows, 2] = torch.randint(len(data.entities), (len(rows),))
    return replace(data, triples=triples)


@pytest.mark.parametrize(
    ("task", "overrides"),
    [
        ("communities", "train.epochs=15"),
        ("chembl", "train.epochs=3"),
        ("family_tree", "train.epochs=10"),
        ("tiny_items", "train.epochs=3 train.eval_every=1"),
        ("tiny_atoms", "train.epochs=3 variant=schnet"),
    ],
)
def test_scrambled_test_labels_give_the_same_weights_and_curves(task, overrides):
    cell = make_cell(f"task={task}", "variant=rgcn", *overrides.split())
    kind, data = type(cell.task), cell.data
    tasks = [kind(data), kind(scrambled(data, data.splits[0]["test"]))]
    (model, curves), (other_model, other_curves) = (train(cell, each) for each in tasks)
    torch.testing.assert_close(model.state_dict(), other_model.state_dict(), rtol=0, atol=0)
    assert curves == other_curves
    assert tasks[0].preprocessing == tasks[1].preprocessing
    assert tasks[0].evaluate(model, "test") != tasks[1].evaluate(model, "test")


@pytest.mark.parametrize("sampling", [False, True])
def test_inductive_training_sees_nothing_of_the_hidden_nodes(sampling):
    cell = make_cell("train.epochs=5", "train.select=last")
    data, runs = cell.data, {}
    for hidden in ((), ("test",), ("valid", "test")):
        rows = torch.cat([torch.arange(0), *(data.splits[0][part] for part in hidden)])
        # Hidden nodes get other features, and their edges are dropped.
        edges = data.edges[:, ~torch.isin(data.edges, rows).any(dim=0)]
        changed = replace(data, features=data.features.index_fill(0, rows, 7), edges=edges)
        runs[hidden] = train(cell, type(cell.task)(changed, inductive=True, sampling=sampling, batch_size=64))
    assert runs[()][1] == runs["test",][1] != runs["valid", "test"][1]
    torch.testing.assert_close(
        runs[()][0].state_dict(), runs["valid", "test"][0].state_dict(), rtol=0, atol=0
    )
