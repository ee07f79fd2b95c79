import pytest
import torch

from gnngrid.harness import UsageError, run
from gnngrid.harness.training.optimizer import Adam
from gnngrid.harness.training.schedule import Training
from gnngrid.harness.training.stopping import Stopping
from support import make_cell, train


@pytest.mark.parametrize("schedule", ["step", "plateau"])
def test_rates_are_those_of_torchs_schedulers(schedule):
    settings = Training(lr=1, schedule=schedule, cut_after=3, cut_factor=0.5)
    stopping = Stopping(settings)
    optimizer, schedulers = torch.optim.SGD([torch.zeros(1)], lr=1), torch.optim.lr_scheduler
    stepped = schedulers.StepLR(optimizer, 3, 0.5)
    plateau = schedulers.ReduceLROnPlateau(optimizer, "max", 0.5, patience=2, threshold=0, eps=0)
    for epoch, score in enumerate(torch.rand(40).tolist(), start=1):
        assert settings.learning_rate(epoch, stopping.history.plateaus) == optimizer.param_groups[0]["lr"]
        stopping.observe(epoch, score, 0)
        optimizer.step()
        stepped.step() if schedule == "step" else plateau.step(score)


def test_either_record_renews_the_patience_and_the_best_epoch_sets_both():
    stopping = Stopping(Training(watch="score_and_loss", patience=2))
    rounds = [(5, 9), (6, 10), (4, 8), (6, 8), (5, 9), (5, 9)]
    found = [
        (stopping.observe(epoch, *each), stopping.should_stop(epoch, each[1], float))
        for epoch, each in enumerate(rounds, 1)
    ]
    assert [best for best, _ in found] == [True, False, False, True, False, False]
    assert [stalled for _, stalled in found] == [False] * 5 + [True]


@pytest.mark.parametrize(("ties", "expected"), [("earliest", [1, 2]), ("loss", [1, 2, 4])])
def test_ties_go_to_the_earliest_epoch_or_to_the_least_loss(ties, expected):
    stopping = Stopping(Training(ties=ties))
    rounds = enumerate([(5, 1), (6, 9), (4, 2), (6, 7), (6, 8)], 1)
    assert [epoch for epoch, each in rounds if stopping.observe(epoch, *each)] == expected


def test_a_loss_is_compared_with_the_mean_of_its_window():
    stopping = Stopping(Training(loss_window=2))
    stops = [stopping.should_stop(epoch, loss, float) for epoch, loss in enumerate((1, 5, 9, 6.9, 8, 7), 1)]
    assert stops == [False] * 4 + [True, False]


def test_training_stops_when_the_validation_loss_rises():
    curves = train(make_cell("train.loss_window=3", "train.patience=null", "train.lr=0.05"))[1]
    losses = [row["valid/loss"] for row in curves]
    rises = [losses[k] > sum(losses[k - 3 : k]) / 3 for k in range(4, len(losses))]
    assert rises == [False] * (len(rises) - 1) + [True]


def test_decay_of_some_parameters_is_a_penalty_on_those():
    ours, theirs = ([torch.full((3,), 2.0, requires_grad=True) for _ in range(2)] for _ in range(2))
    optimizer, reference = Adam(ours, 0.3, False, ours[:1]), torch.optim.Adam(theirs, 0.1)
    for _ in range(5):
        penalty = 0.15 * theirs[0].square().sum()
        assert optimizer.penalty() == pytest.approx(penalty.item(), rel=1e-5)
        torch.cat(ours).sin().sum().backward()
        (torch.cat(theirs).sin().sum() + penalty).backward()
        for each in (lambda: optimizer.step(0.1), optimizer.clear, reference.step, reference.zero_grad):
            each()
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize(
    ("words", "message"),
    [("train.decay_only=layers.0", "encoder."), ("task=family_tree train.loss_window=3", "validation loss")],
)
def test_rules_that_cannot_apply_are_refused(words, message):
    with pytest.raises(UsageError, match=message):
        run(*words.split())


def test_the_epoch_of_the_least_loss_can_be_the_tested_one():
    (record,) = run("train.select=least_loss", "train.epochs=60", "wandb.mode=disabled")
    curves = record.curves("results")
    by_loss = min(curves, key=lambda row: row["valid/loss"])["epoch"]
    assert record.selected_epoch == by_loss != max(curves, key=lambda row: row["valid/accuracy"])["epoch"]


def test_adam_takes_strided_parameters_and_sparse_gradients():
    start = torch.randn(3, 8)
    ours, theirs = (torch.nn.Parameter(start.clone()[:, ::2]) for _ in range(2))
    optimizer, reference = Adam([ours], 0, False), torch.optim.Adam([theirs], 0.1)
    for _ in range(3):
        for each, is_sparse in ((ours, True), (theirs, False)):
            torch.nn.functional.embedding(torch.tensor([0, 2]), each, sparse=is_sparse).sin().sum().backward()
        for each in (lambda: optimizer.step(0.1), optimizer.clear, reference.step, reference.zero_grad):
            each()
    torch.testing.assert_close(ours, theirs)
