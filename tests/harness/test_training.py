import pytest
import torch

from gnngrid.harness.training import Training, evaluate, fit
from gnngrid.tasks import Metric, NodeClassification
from support import VARIANTS, make_cell, train


class Scripted(NodeClassification):
    """Gives the validation scores that it was handed, and keeps the weights that each belongs to."""

    def __init__(self, data, scores, higher_is_better=True):
        super().__init__(data)
        self.metric, self.scores, self.weights = Metric("score", higher_is_better), iter(scores), []

    def evaluate(self, model, part):
        assert part == "valid"
        assert not model.training
        self.weights.append({key: value.clone() for key, value in model.state_dict().items()})
        return {"score": next(self.scores)}


@pytest.mark.parametrize(
    ("settings", "higher_is_better", "evaluations", "selected", "epoch"),
    [
        (Training(epochs=6), True, 6, 5, 6),
        (Training(epochs=5), True, 5, 1, 2),
        (Training(epochs=6), False, 6, 2, 3),
        (Training(epochs=6, patience=2), True, 4, 1, 2),
        (Training(epochs=5, select="last"), True, 5, 4, 5),
        (Training(epochs=7, eval_every=3), True, 3, 1, 6),
    ],
)
def test_stopping_and_selection(settings, higher_is_better, evaluations, selected, epoch):
    cell = make_cell("variant=gin")
    task, model = Scripted(cell.data, [2, 5, 1, 5, 3, 9], higher_is_better), cell.new_model()
    assert fit(model, task, settings, 0, lambda row: None).epoch == epoch
    assert len(task.weights) == evaluations
    torch.testing.assert_close(model.state_dict(), task.weights[selected], rtol=0, atol=0)


def test_an_epoch_does_not_depend_on_what_was_drawn_before_it():
    cell = make_cell("train.epochs=3")
    model, curves = cell.new_model(), []
    fit(
        model, cell.task, Training(**cell.config["train"]), 0, lambda row: (curves.append(row), torch.rand(9))
    )
    assert curves == train(cell)[1]


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("task", ["communities", "chembl", "family_tree"])
def test_every_pair_is_repeatable_and_scores_alike_on_both_back_ends(variant, task):
    pair = (f"variant={variant}", f"task={task}", "train.epochs=1")
    cell = make_cell(*pair)
    (model, curves), (again, _) = train(cell), train(cell)
    torch.testing.assert_close(model.state_dict(), again.state_dict(), rtol=0, atol=0)
    assert all(parameter.isfinite().all() for parameter in model.parameters())

    reference = make_cell(*pair, "backend=dgl").new_model()
    reference.load_state_dict(model.state_dict())
    assert {layer.backend for layer in reference.encoder.layers} <= {"dgl"}
    expected = evaluate(reference, cell.task, "valid")
    assert {key: curves[0][f"valid/{key}"] for key in expected} == pytest.approx(expected, abs=3e-3)


def test_another_seed_gives_another_run():
    assert train(make_cell("train.epochs=2", "split=0", "seed=1"))[1] != train(make_cell("train.epochs=2"))[1]


@pytest.mark.parametrize(
    ("task", "variant", "seeds", "least"),
    [("cora", "gcn", 10, 0.81), ("cora", "gat", 10, 0.81), ("umls", "rgcn", 1, 0.88)],
)
def test_default_settings_reach_the_known_scores(task, variant, seeds, least, real_data):
    cells = [make_cell(f"task={task}", f"variant={variant}", f"seed={seed}") for seed in range(seeds)]
    scores = [evaluate(train(cell)[0], cell.task, "test")[cell.task.metric.name] for cell in cells]
    assert sum(scores) / seeds >= least
