import pytest
import torch

from gnngrid.harness.training.loop import Training, fit
from gnngrid.harness.training.optimizer import Adam
from gnngrid.tasks import Metric, NodeClassification
from gnngrid.variants.stack.settings import NotApplicableError
from support import VARIANTS, make_cell, train

SMALL_TASKS = ["communities", "chembl", "family_tree", "tiny_items", "tiny_atoms"]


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


NOT_APPLICABLE = {
    "dimenet": (SMALL_TASKS[:-1], "needs coordinates"),
    "schnet": (SMALL_TASKS[:-1], "needs coordinates"),
    **dict.fromkeys(
        [
            "chebnet",
            "compgcn",
            "ggnn",
            "mlp",
            "pinsage",
            "rgcn",
            "gcnii",
            "appnp",
            "sgc",
            "grand",
            "dirgnn",
            "hgt",
        ],
        (["tiny_atoms"], "predicts no forces"),
    ),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("task", SMALL_TASKS)
def test_every_pair_is_repeatable_and_scores_alike_on_both_back_ends(variant, task):
    pair = (f"variant={variant}", f"task={task}", "train.epochs=1")
    cell, (tasks, reason) = make_cell(*pair), NOT_APPLICABLE.get(variant, ([], ""))
    if task in tasks:
        with pytest.raises(NotApplicableError, match=reason):
            cell.new_model()
        return
    (model, curves), (again, _) = train(cell), train(cell)
    torch.testing.assert_close(model.state_dict(), again.state_dict(), rtol=0, atol=0)
    assert all(parameter.isfinite().all() for parameter in model.parameters())

    cell.config["backend"] = "dgl"
    reference = cell.new_model()
    reference.load_state_dict(model.state_dict())
    assert {layer.backend for layer in reference.encoder.layers} <= {"dgl"}
    expected = cell.task.evaluate(reference.eval(), "valid")
    assert {key: curves[0][f"valid/{key}"] for key in expected} == pytest.approx(expected, abs=3e-3)


def test_the_cosine_schedule_equals_torchs_after_a_linear_warm_up():
    settings = Training(epochs=12, lr=0.3, schedule="cosine", warmup=2)
    optimizer = torch.optim.SGD([torch.ones(1)], 0.3)
    scheduler, expected = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 10), [0.1, 0.2]
    for _ in range(10):
        expected += scheduler.get_last_lr()
        optimizer.step()
        scheduler.step()
    assert [settings.learning_rate(epoch) for epoch in range(1, 13)] == pytest.approx(expected)
    constant, cosine = (
        train(make_cell("train.epochs=3", f"train.schedule={each}"))[1] for each in ("constant", "cosine")
    )
    assert constant[0] == cosine[0]
    assert constant[1] != cosine[1]


@pytest.mark.parametrize(("variant", "step"), [("gcn", 1), ("gat", 4), ("ggnn", 1)])
def test_a_budget_picks_the_largest_width_within_it(variant, step):
    cell = make_cell(f"variant={variant}", "model.params=20000")
    cell.meet_budget()
    fitting = cell.new_model().count_parameters()
    cell.config["model"]["hidden"] += step
    assert fitting <= 20000 < cell.new_model().count_parameters()


def test_another_seed_gives_another_run():
    assert train(make_cell("train.epochs=2", "split=0", "seed=1"))[1] != train(make_cell("train.epochs=2"))[1]


@pytest.mark.parametrize("stock", [torch.optim.Adam, torch.optim.AdamW])
def test_the_optimiser_takes_torchs_steps(stock):
    ours = [torch.randn(5, 3, requires_grad=True) for _ in range(2)]
    theirs = [each.detach().clone().requires_grad_() for each in ours]
    optimizer, reference = Adam(ours, 0.1, stock is torch.optim.AdamW), stock(theirs, 0.05, weight_decay=0.1)
    for step in range(5):
        for parameters in (ours, theirs):
            sum(each.sin().sum() for each in parameters[: 1 + step % 2]).backward()
        optimizer.step(0.05)
        optimizer.clear()
        reference.step()
        reference.zero_grad()
    torch.testing.assert_close(ours, theirs)
