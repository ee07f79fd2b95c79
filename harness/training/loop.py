"""The one training loop."""

import math
import random
from collections import defaultdict
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...tasks.estimator import Checkpoints, Report
from ...tasks.task import Model, Task
from ...variants.nn.extras import collect_extras
from ...variants.passing.dgl_setup import dgl
from ...variants.stack.inputs import Batch
from ..errors import DivergedError, finite_scores
from .averaging import AveragedWeights
from .optimizer import Adam
from .schedule import Training
from .stopping import History, Stopping


class Selected(NamedTuple):
    """The epoch whose weights are kept, and its validation scores."""

    epoch: int
    scores: dict[str, float]


def seed_everything(seed: int, epoch: int, device: torch.device) -> np.random.Generator:
    """Set every generator from (seed, epoch) alone, so that no epoch depends on what the others drew."""
    rng = np.random.default_rng([seed, epoch])
    torch_seed, small_seed = rng.integers([2**63 - 1, 2**31]).tolist()
    # torch.manual_seed would also queue work for every kind of accelerator, at a tenth of a Cora epoch.
    torch.default_generator.manual_seed(torch_seed)
    if device.type == "cuda":
        torch.cuda.manual_seed_all(torch_seed)
    for seeder in (random.seed, np.random.seed, dgl.seed):
        seeder(small_seed)
    return rng


def decayed_parameters(model: Model, settings: Training) -> list[nn.Parameter]:
    names = dict(model.named_parameters())
    start = settings.decay_only or ""
    if not (chosen := [each for name, each in names.items() if name.startswith(start)]) and start:
        raise ValueError(f"train.decay_only={start} starts no parameter's name, such as {next(iter(names))}")
    return chosen


def fit(
    model: Model,
    task: Task,
    settings: Training,
    seed: int,
    report: Report,
    checkpoints: Checkpoints | None = None,
) -> Selected:
    """Train, and leave the selected epoch's weights in the model. The test part is never touched."""
    if len(task.parts["valid"]) < settings.least_valid:
        settings = replace(settings, select="last")
    decayed = decayed_parameters(model, settings)
    is_decoupled = settings.optimizer == "adamw"
    optimizer = Adam(model.parameters(), settings.weight_decay, is_decoupled, decayed, settings.other_decay)
    averaged = AveragedWeights(model, settings.average)
    stopping = Stopping(settings)
    sign = 1 if task.metric.higher_is_better else -1
    selected = weights = None
    first = epoch = 1
    if checkpoints is not None and (saved := checkpoints.state):
        model.load_state_dict(saved["model"])
        optimizer.load(saved["optimizer"])
        averaged.load(saved.get("averaged", []))
        stopping.history = History(**saved["validations"])
        first = saved["next_epoch"]
        weights = saved["weights"]
        selected = Selected(*saved["best"]) if saved["best"] else None

    def state() -> dict[str, Any]:
        return {
            "model": model.state_dict(),
            "optimizer": optimizer.state,
            "averaged": averaged.means,
            "validations": asdict(stopping.history),
            "next_epoch": epoch,
            "weights": weights,
            "best": selected and tuple(selected),
        }

    for epoch in range(first, settings.epochs + 1):
        if checkpoints is not None and epoch > first:
            checkpoints.save_if_due(state)
        lr = settings.learning_rate(epoch, stopping.history.plateaus)
        means = _train_epoch(model, task, optimizer, settings, seed, epoch, lr)
        averaged.add(epoch)
        is_scored = epoch % settings.eval_every == 0 or epoch == settings.epochs
        with averaged.applied():
            scores = task.evaluate(model.eval(), "valid") if is_scored else {}
            row = {"epoch": epoch, **{key: mean.item() for key, mean in means.items()}}
            if not math.isfinite(loss := row["train/loss"]):
                raise DivergedError(f"the training loss is {loss} in epoch {epoch}; try a lower train.lr")
            scores = finite_scores(scores, "valid")
            report(row | {f"valid/{key}": score for key, score in scores.items()})
            if not is_scored:
                continue
            valid_loss = scores.get("loss", 0.0)
            if stopping.observe(epoch, sign * scores[task.metric.name], valid_loss):
                selected = Selected(epoch, scores)
                # The last epoch's weights are in the model anyway.
                if settings.select != "last":
                    weights = {key: value.clone() for key, value in model.state_dict().items()}
        if stopping.should_stop(epoch, valid_loss, optimizer.penalty):
            break
    assert selected is not None
    averaged.apply()
    if weights is not None:
        model.load_state_dict(weights)
    return selected


def _train_epoch(
    model: Model, task: Task, optimizer: Adam, settings: Training, seed: int, epoch: int, rate: float
) -> dict[str, Tensor]:
    """Return the mean loss and the layers' mean diagnostics as tensors, so that nothing waits for a GPU."""
    lr = model.train().runner.number("lr", rate)
    series = defaultdict(list)
    trained = [each for each in optimizer.parameters if each.requires_grad]

    def learn(batch: Batch) -> dict[str, Tensor]:
        with collect_extras() as extras:
            loss = task.loss(model, batch)
        loss = sum(extras.losses, loss)
        try:
            # Naming the weights spares the gradient of atoms' positions, which forces would ask for.
            loss.backward(inputs=trained if batch.node_targets is not None else None)
            if settings.clip is not None:
                torch.nn.utils.clip_grad_norm_(optimizer.parameters, settings.clip)
            optimizer.step(lr)
        finally:
            # A capture that failed leaves gradients that hold nothing, so they are cleared then too.
            optimizer.clear()
        diagnostics = {f"diagnostic/{name}": torch.stack(each) for name, each in extras.diagnostics.items()}
        return {"train/loss": loss.detach().view(1), **diagnostics}

    for step in task.steps(model, seed_everything(seed, epoch, task.device), epoch):
        for name, values in model.runner.run("train", step, learn).items():
            series[name].append(values)
    return {name: torch.cat(values).mean() for name, values in series.items()}
