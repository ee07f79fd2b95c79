"""The one training loop."""

import math
import random
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...tasks.task import Model, Task
from ...variants.nn.extras import collect_extras
from ...variants.passing.dgl_setup import dgl
from ...variants.stack.inputs import Batch
from .checkpoint import Checkpoint
from .optimizer import Adam
from .schedule import Training, Validations


class DivergedError(Exception):
    """The loss or the model's outputs stopped being finite."""


class Selected(NamedTuple):
    epoch: int
    scores: dict[str, float]
    """On the validation part."""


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
    names, start = dict(model.named_parameters()), settings.decay_only or ""
    if not (chosen := [each for name, each in names.items() if name.startswith(start)]) and start:
        raise ValueError(f"train.decay_only={start} starts no parameter's name, such as {next(iter(names))}")
    return chosen


def fit(
    model: Model,
    task: Task,
    settings: Training,
    seed: int,
    report: Callable[[dict[str, float]], None],
    checkpoint: Checkpoint | None = None,
) -> Selected:
    """Train, and leave the selected epoch's weights in the model. The test part is never touched.

    `report` gets each epoch's row of the learning curves.
    """
    decayed, validations = decayed_parameters(model, settings), Validations()
    optimizer = Adam(model.parameters(), settings.weight_decay, settings.optimizer == "adamw", decayed)
    name, sign = task.metric.name, 1 if task.metric.higher_is_better else -1
    best = last = weights = None
    first = epoch = 1
    if checkpoint is not None and (saved := checkpoint.state):
        model.load_state_dict(saved["model"])
        optimizer.load(saved["optimizer"])
        first = saved["next_epoch"]
        weights = saved["weights"]
        validations = Validations(**saved["validations"])
        best = Selected(*saved["best"]) if saved["best"] else None

    def state() -> dict[str, Any]:
        parts = {
            "model": model.state_dict(),
            "optimizer": optimizer.state,
            "validations": asdict(validations),
        }
        return parts | {"next_epoch": epoch, "weights": weights, "best": best and tuple(best)}

    for epoch in range(first, settings.epochs + 1):
        if checkpoint is not None and epoch > first:
            checkpoint.save_if_due(state)
        lr = settings.learning_rate(epoch, validations.plateaus)
        means = _train_epoch(model, task, optimizer, settings, seed, epoch, lr)
        is_scored = epoch % settings.eval_every == 0 or epoch == settings.epochs
        scores = task.evaluate(model.eval(), "valid") if is_scored else {}
        row = {"epoch": epoch, **{key: mean.item() for key, mean in means.items()}}
        if not math.isfinite(loss := row["train/loss"]):
            raise DivergedError(f"the training loss is {loss} in epoch {epoch}; try a lower train.lr")
        if not is_scored:
            report(row)
            continue
        last = Selected(epoch, _finite(scores, "valid"))
        report(row | {f"valid/{key}": score for key, score in last.scores.items()})
        if validations.add(settings, epoch, sign * last.scores[name], last.scores.get("loss", 0.0)):
            best = last
            if settings.select != "last":
                weights = {key: value.clone() for key, value in model.state_dict().items()}
        if validations.is_stalled(settings, epoch):
            break
        if settings.loss_window and validations.has_risen(
            settings.loss_window, last.scores["loss"] + optimizer.penalty()
        ):
            break
    assert best is not None and last is not None
    if weights is None:
        return last
    model.load_state_dict(weights)
    return best


def _train_epoch(
    model: Model, task: Task, optimizer: Adam, settings: Training, seed: int, epoch: int, rate: float
) -> dict[str, Tensor]:
    """The means over its steps of the loss and of the layers' diagnostics, which a GPU may still be at."""
    lr, series = model.train().runner.number("lr", rate), defaultdict(list)

    def learn(batch: Batch) -> dict[str, Tensor]:
        with collect_extras() as extras:
            loss = task.loss(model, batch)
        loss = sum(extras.losses, loss)
        try:
            loss.backward()
            if settings.clip is not None:
                torch.nn.utils.clip_grad_norm_(optimizer.parameters, settings.clip)
            optimizer.step(lr)
        finally:
            # Also after a capture that failed, whose gradients hold nothing.
            optimizer.clear()
        diagnostics = {f"diagnostic/{name}": torch.stack(each) for name, each in extras.diagnostics.items()}
        return {"train/loss": loss.detach().view(1), **diagnostics}

    for step in task.steps(model, seed_everything(seed, epoch, task.device), epoch):
        for name, values in model.runner.run("train", step, learn).items():
            series[name].append(values)
    return {name: torch.cat(values).mean() for name, values in series.items()}


def evaluate(model: Model, task: Task, part: Literal["valid", "test"]) -> dict[str, float]:
    return _finite(task.evaluate(model.eval(), part), part)


def _finite(scores: dict[str, float], part: str) -> dict[str, float]:
    if not all(math.isfinite(score) for score in scores.values()):
        raise DivergedError(f"the model's outputs on the {part} part are not finite; try a lower train.lr")
    return {name: float(score) for name, score in scores.items()}
