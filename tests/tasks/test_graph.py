from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from gnngrid.tasks import GraphPrediction
from gnngrid.tasks.batching.packed_graphs import in_batches
from gnngrid.tasks.data import long_range
from gnngrid.tasks.preprocessing import Column
from support import make_cell, train

SMALL = ("model.hidden=8", "model.layers=2", "train.epochs=1")


def outputs_and_targets(cell, model, part):
    batch = cell.task.graphs.batch(cell.task.parts[part])
    with torch.no_grad():
        return model.head(model.eval().encoder(batch).graphs), batch.targets


def test_missing_labels_are_left_out_of_loss_and_score(real_data):
    cell = make_cell("task=moltox21", *SMALL)
    model = cell.new_model()
    outputs, targets = outputs_and_targets(cell, model, "valid")
    known = ~targets.isnan()
    aucs = [roc_auc_score(targets[known[:, k], k], outputs[known[:, k], k]) for k in range(12)]
    loss = F.binary_cross_entropy_with_logits(outputs[known], targets[known]).item()
    assert cell.task.evaluate(model, "valid") == pytest.approx(
        {"rocauc": np.mean(aucs), "loss": loss}, abs=1e-4
    )


def test_a_batch_with_no_label_has_zero_loss_and_gradients(real_data):
    cell = make_cell("task=moltox21", *SMALL)
    model, batch = cell.new_model(), cell.task.graphs.batch(torch.arange(3))
    loss = cell.task.loss(model, replace(batch, targets=batch.targets * torch.nan))
    loss.backward()
    assert loss == 0
    assert all((parameter.grad == 0).all() for parameter in model.parameters())


@pytest.mark.parametrize("name", ["molfreesolv", "chembl"])
def test_regression_is_scored_in_the_targets_own_units(name, request):
    if name != "chembl":
        request.getfixturevalue("real_data")
    cell = make_cell(f"task={name}", *SMALL)
    model, training = cell.new_model(), cell.data.targets[cell.task.parts["train"]]
    outputs, targets = outputs_and_targets(cell, model, "test")
    expected = root_mean_squared_error(targets, outputs * training.std(correction=0) + training.mean())
    assert cell.task.evaluate(model, "test")["rmse"] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("rows", "size", "expected"), [(9, 4, [4, 5]), (10, 4, [4, 4, 2]), (1, 4, [1]), (2, 1, [1, 1])]
)
def test_a_last_graph_is_never_alone(rows, size, expected):
    batches = in_batches(torch.arange(rows), size)
    assert [len(batch) for batch in batches] == expected
    assert torch.cat(batches).tolist() == list(range(rows))


@pytest.mark.parametrize("batch_size", [1, 4])
def test_a_molecule_of_one_atom_neither_crashes_nor_corrupts_batch_norm(batch_size, real_data):
    cell = make_cell("task=molfreesolv", "variant=gin", *SMALL)
    data = cell.data
    one_atom = (data.node_counts == 1).nonzero().flatten()[:1]
    split = data.splits[0] | {"train": torch.cat([torch.arange(8), one_atom])}
    model, _ = train(cell, GraphPrediction(replace(data, splits=[split]), batch_size=batch_size))
    assert len(one_atom) == 1
    assert all(values.isfinite().all() for values in model.state_dict().values())


@pytest.mark.parametrize("variant", ["gcn", "sage", "gat", "gin", "rgcn", "mlp"])
def test_bonds_matter_to_all_but_the_control(variant):
    cell = make_cell("task=chembl", f"variant={variant}", *SMALL)
    model, data = cell.new_model().eval(), cell.data
    all_single = GraphPrediction(replace(data, edge_feat=torch.zeros_like(data.edge_feat)))
    assert (cell.task.evaluate(model, "valid") == all_single.evaluate(model, "valid")) == (variant == "mlp")


@pytest.mark.parametrize(("variant", "published"), [("gcn", 527_701), ("gin", 1_885_206)])
def test_the_default_models_are_ogbs(variant, published, real_data):
    model = make_cell("task=molbace", f"variant={variant}").new_model()
    assert sum(parameter.numel() for parameter in model.parameters()) == published


def test_raw_features_and_weights_are_scaled_by_the_training_graphs():
    data = long_range(40)
    is_trained = torch.zeros(40, dtype=torch.bool).index_fill(0, data.splits[0]["train"], True)
    nodes, edges = (is_trained.repeat_interleave(each) for each in (data.node_counts, data.edge_counts))
    x = torch.rand(len(nodes), 1) + 5 * ~nodes[:, None]
    weights = torch.where(edges, 200.0, 400.0)
    data = replace(data, features=x / 1000, node_vocabulary=None, columns=(Column("x"),), edge_weight=weights)
    task = GraphPrediction(data)
    again = GraphPrediction(replace(data, fitted=task.preprocessing), split=1)
    for batch in (each.graphs.batch(torch.arange(40)) for each in (task, again)):
        expected = (x - x[nodes].mean()) / x[nodes].std(correction=0)
        torch.testing.assert_close(batch.node_feat[nodes], expected[nodes], atol=1e-4, rtol=0)
        torch.testing.assert_close(batch.layer_graphs[0].inputs["edge_weight"], weights / 200)
