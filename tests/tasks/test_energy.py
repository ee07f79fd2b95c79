import copy
from dataclasses import replace

import pytest
import torch
from scipy.spatial.transform import Rotation

from gnngrid.tasks import EnergyPrediction
from support import make_cell

GEOMETRIC = pytest.mark.parametrize("variant", ["schnet", "dimenet", "mpnn"])


def prepared(variant, *overrides):
    cell = make_cell("task=tiny_atoms", f"variant={variant}", *overrides)
    return cell.data, cell.new_model().eval()


def predict(model, data, rows=(0, 1), **changes):
    task = EnergyPrediction(replace(data, **changes))
    return task.energies(model, task.graphs.batch(torch.tensor(rows)), with_forces=True)[:2]


@GEOMETRIC
def test_rotation_translation_and_permutation_leave_the_energy_and_carry_the_forces(variant):
    data, model = prepared(variant)
    rotation = torch.tensor(Rotation.random(random_state=0).as_matrix(), dtype=torch.float32)
    order = torch.arange(400).view(100, 4)[:, [2, 0, 3, 1]].flatten()
    energies, forces = predict(model, data)
    moved = predict(
        model, data, positions=data.positions[order] @ rotation + 3, atomic_numbers=data.atomic_numbers[order]
    )
    assert forces.abs().max() > 1e-3
    torch.testing.assert_close(moved, (energies, forces[order[:8]] @ rotation), atol=1e-4, rtol=1e-4)


@GEOMETRIC
def test_forces_are_the_gradient_and_the_loss_on_them_has_the_right_gradient(variant):
    data, model = prepared(variant)
    data = replace(data, positions=data.positions.double(), forces=data.forces.double())
    model = model.double()
    step = 1e-6 * torch.randn_like(data.positions)
    after, before = (
        predict(model, data, positions=data.positions + sign * step)[0].sum() for sign in (1, -1)
    )
    assert ((after - before) / 2).item() == pytest.approx(
        -(predict(model, data)[1] * step[:8]).sum().item(), rel=1e-5
    )

    task, losses = EnergyPrediction(data, energy_weight=0), []
    batch = task.graphs.batch(torch.arange(3))
    task.loss(model.train(), batch).backward()
    steps = [1e-7 * torch.randn_like(parameter) for parameter in model.parameters()]
    for sign in (1, -1):
        moved = copy.deepcopy(model)
        for parameter, step in zip(moved.parameters(), steps, strict=True):
            parameter.data += sign * step
        losses.append(task.loss(moved, batch).item())
    slope = sum(
        (parameter.grad * step).sum() for parameter, step in zip(model.parameters(), steps, strict=True)
    )
    assert (losses[0] - losses[1]) / 2 == pytest.approx(slope.item(), rel=1e-4)


@pytest.mark.parametrize("variant", ["schnet", "dimenet"])
def test_the_energy_is_smooth_at_the_cutoff_and_finite_on_a_line(variant):
    data, model = prepared(variant)
    results = []
    for distance in (4.999, 5.001):
        line = torch.tensor([-2.0, -1, 0, distance])[:, None] * torch.tensor([1.0, 0, 0])
        results.append(predict(model, data, [0], positions=line.repeat(100, 1)))
    torch.testing.assert_close(*results, atol=2e-3, rtol=0)


def test_edges_join_the_atoms_within_the_cutoff_in_one_structure():
    data, _ = prepared("schnet")
    (layer_graph,) = EnergyPrediction(data, cutoff=1.9).graphs.batch(torch.tensor([5, 2])).layer_graphs
    pos = data.positions.view(100, 4, 3)[[5, 2]]
    expected = torch.block_diag(*(torch.cdist(pos, pos) < 1.9)).fill_diagonal_(False).nonzero()
    assert 0 < len(expected) < 24
    assert torch.stack([layer_graph.graph.dst.ids, layer_graph.graph.src.ids], dim=1).equal(expected)


def test_scores_are_mean_absolute_errors_of_total_energies_and_of_force_components():
    data, model = prepared("schnet")
    task, rows = EnergyPrediction(data), data.splits[0]["test"]
    energies, forces = predict(model, data, rows.tolist())
    totals = energies + torch.tensor(task.preprocessing.element_energies, dtype=torch.float64)[
        data.atomic_numbers.view(100, 4)[rows]
    ].sum(1)
    errors = {
        "energy_mae": totals - data.energies[rows],
        "force_mae": forces - data.forces.view(100, 4, 3)[rows].view(-1, 3),
    }
    assert task.evaluate(model, "test") == pytest.approx(
        {name: each.abs().mean().item() for name, each in errors.items()}, rel=1e-4
    )
    assert task.residuals.abs().max() < 5
