"""The search for one row's settings on one task.

Optuna keeps nothing on disk. With the same results a study asks for the same trials, so it resumes by going
through its stored trials again.
"""

import copy
import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import optuna
from optuna.distributions import BaseDistribution
from optuna.trial import Trial, TrialState

from .composition import Composed, Composer
from .errors import UsageError
from .overrides import key_of
from .store import TRIAL_SEED, Record

UNPRUNED_TRIALS, RANDOM_TRIALS = 5, 8
# A trial is compared with the others this often, from a quarter of its epochs on.
CHECKS = 20


class Study:
    def __init__(
        self, composer: Composer, cell: Composed, space: dict[str, BaseDistribution], higher_is_better: bool
    ) -> None:
        self.composer, self.cell, self.space = composer, cell, space
        self.epochs = int(cell.config["train"]["epochs"])
        self.records: list[tuple[Record, list[str]]] = []
        self.sign = 1 if higher_is_better else -1
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.study = optuna.create_study(
            direction="maximize",
            sampler=optuna.samplers.TPESampler(seed=0, n_startup_trials=RANDOM_TRIALS),
            pruner=optuna.pruners.MedianPruner(UNPRUNED_TRIALS, n_warmup_steps=self.epochs // 4),
        )

    def ask(self) -> tuple[Trial, Composed]:
        """The first trial has the settings as they are, so that no winner is worse on validation."""
        trial = self.study.ask(self.space if self.study.get_trials(deepcopy=False) else {})
        composed = self.composer.compose([*self.cell.overrides, *_overrides(trial), f"seed={TRIAL_SEED}"])
        if composed.absent_keys:
            raise UsageError(f"{self} has no key {min(composed.absent_keys)}, which its search space names")
        return trial, replace(
            composed, label=f"trial {trial.number + 1} of {self.cell.label or self.cell.variant}"
        )

    def pruner(self, trial: Trial) -> Callable[[int, float], bool]:
        """For the job, which may be on another machine, with a copy of the study."""
        return _Curve(copy.deepcopy(trial), self.sign, self.epochs).should_stop

    def tell(self, trial: Trial, record: Record, results: Path) -> None:
        self.records.append((record, _overrides(trial)))
        curve, score = _Curve(trial, self.sign, self.epochs), f"valid/{record.metric}"
        for row in json.loads((record.folder(results) / "curves.json").read_bytes()):
            if score in row:
                curve.report(row["epoch"], row[score])
        tell = partial(self.study.tell, trial)
        if record.status == "tried":
            tell(self.sign * record.valid[record.metric])
        else:
            tell(state=TrialState.PRUNED if record.status == "pruned" else TrialState.FAIL)

    def winner(self) -> tuple[Record, list[str]] | None:
        """The best trial, the earliest among equals, and the overrides that it adds."""
        finished = [each for each in self.records if each[0].status == "tried"]
        return max(finished, key=lambda each: self.sign * each[0].valid[each[0].metric], default=None)

    def __str__(self) -> str:
        return f"{self.cell.label or self.cell.variant} on {self.cell.task}"


class _Curve:
    """Tells Optuna a trial's best validation score so far, at a few epochs."""

    def __init__(self, trial: Trial, sign: int, epochs: int) -> None:
        self.trial, self.sign, self.epochs = trial, sign, epochs
        self.best, self.reported = float("-inf"), 0

    def report(self, epoch: int, score: float) -> bool:
        self.best = max(self.best, self.sign * score)
        is_due = self.epochs / CHECKS <= epoch - self.reported and epoch < self.epochs
        if is_due:
            self.trial.report(self.best, epoch)
            self.reported = epoch
        return is_due

    def should_stop(self, epoch: int, score: float) -> bool:
        return self.report(epoch, score) and self.trial.should_prune()


def _overrides(trial: Trial) -> list[str]:
    """Three digits are enough for any setting, and read better in a paper."""
    values = {
        key: float(f"{each:.3g}") if isinstance(each, float) else each for key, each in trial.params.items()
    }
    return sorted((f"{key}={value}" for key, value in values.items()), key=key_of)
