"""The search for one row's settings on one task.

Optuna keeps nothing on disk. With the same results a study asks for the same trials, so it resumes by going
through its stored trials again.
"""

import copy
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import optuna
from optuna.distributions import BaseDistribution
from optuna.trial import Trial, TrialState

from .composition import Composed, Composer
from .overrides import key_of
from .store import TRIAL_SEED, Record

UNPRUNED_TRIALS, RANDOM_TRIALS = 5, 8
# A trial is compared with the others this often, from a quarter of its epochs on.
CHECKS = 20


@dataclass
class Pruner:
    """Tells Optuna a trial's best validation score so far, at a few epochs. A job gets a copy of it."""

    trial: Trial
    sign: int
    epochs: int
    best: float = float("-inf")
    reported: int = 0

    def __call__(self, epoch: int, score: float) -> bool:
        """Whether to give the trial up."""
        self.best = max(self.best, self.sign * score)
        if epoch - self.reported < self.epochs / CHECKS or epoch >= self.epochs:
            return False
        self.trial.report(self.best, epoch)
        self.reported = epoch
        return self.trial.should_prune()

    def stop_in(self, record: Record, results: Path) -> int | None:
        """The epoch at which the stored trial is given up, if it is."""
        key = f"valid/{record.metric}"
        scored = (row for row in record.curves(results) or [] if key in row)
        return next((row["epoch"] for row in scored if self(row["epoch"], row[key])), None)


@dataclass(frozen=True)
class Asked:
    study: "Study"
    trial: Trial
    composed: Composed
    pruner: Pruner
    """With the study as it was when the trial was asked for."""

    def is_answered_by(self, record: Record, results: Path) -> bool:
        """Another search may have pruned what this one would not."""
        if record.curves(results) is None:
            return False
        return record.status != "pruned" or copy.deepcopy(self.pruner).stop_in(record, results) is not None


@dataclass(frozen=True)
class Outcome:
    record: Record
    state: TrialState
    overrides: list[str]


class Study:
    def __init__(
        self,
        composer: Composer,
        cell: Composed,
        space: dict[str, BaseDistribution],
        typed: Collection[str],
        higher_is_better: bool,
    ) -> None:
        """`typed` are the keys of the space that the user swept."""
        self.composer, self.cell, self.space, self.typed = composer, cell, space, typed
        self.epochs, self.sign = int(cell.config["train"]["epochs"]), 1 if higher_is_better else -1
        self.outcomes: list[Outcome] = []
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.study = optuna.create_study(
            direction="maximize",
            sampler=optuna.samplers.TPESampler(seed=0, n_startup_trials=RANDOM_TRIALS),
            pruner=optuna.pruners.MedianPruner(UNPRUNED_TRIALS, n_warmup_steps=self.epochs // 4),
        )

    def ask(self) -> Asked:
        """The first trial leaves alone what the user did not sweep, so that no winner is worse than that."""
        is_first = not self.study.get_trials(deepcopy=False)
        trial = self.study.ask(
            {key: each for key, each in self.space.items() if key in self.typed or not is_first}
        )
        composed = self.composer.compose([*self.cell.overrides, *_overrides(trial), f"seed={TRIAL_SEED}"])
        label = f"trial {trial.number + 1} of {self.cell.label or self.cell.variant}"
        return Asked(
            self, trial, replace(composed, label=label), Pruner(copy.deepcopy(trial), self.sign, self.epochs)
        )

    def tell(self, asked: Asked, record: Record, results: Path) -> None:
        judge = asked.pruner
        is_pruned = judge.stop_in(record, results) is not None or record.status == "pruned"
        for epoch, score in judge.trial.study.get_trials(deepcopy=False)[
            asked.trial.number
        ].intermediate_values.items():
            asked.trial.report(score, epoch)
        if record.status == "tried" and not is_pruned:
            told = self.study.tell(asked.trial, self.sign * record.valid[record.metric])
        else:
            told = self.study.tell(asked.trial, state=TrialState.PRUNED if is_pruned else TrialState.FAIL)
        self.outcomes.append(Outcome(record, told.state, _overrides(asked.trial)))

    @property
    def is_inapplicable(self) -> bool:
        return bool(self.outcomes) and self.outcomes[0].record.status == "not applicable"

    def winner(self) -> Outcome | None:
        """The earliest among equals."""
        finished = [each for each in self.outcomes if each.state == TrialState.COMPLETE]
        return max(finished, key=lambda each: self.sign * each.record.valid[each.record.metric], default=None)

    def summary(self) -> str:
        if (winner := self.winner()) is None:
            return f"{self}: {'not applicable' if self.is_inapplicable else 'every trial failed'}"
        record, states = winner.record, [each.state for each in self.outcomes]
        return (
            f"{self}: validation {record.metric} {record.valid[record.metric]:.4f} with "
            f"{' '.join(winner.overrides) or 'the untuned settings'}; of {len(states)} trials "
            f"{states.count(TrialState.PRUNED)} were pruned and {states.count(TrialState.FAIL)} failed"
        )

    def __str__(self) -> str:
        return f"{self.cell.label or self.cell.variant} on {self.cell.task}"


def _overrides(trial: Trial) -> list[str]:
    """Three digits are enough for any setting, and read better in a paper."""
    values = {
        key: float(f"{each:.3g}") if isinstance(each, float) else each for key, each in trial.params.items()
    }
    return sorted((f"{key}={value}" for key, value in values.items()), key=key_of)
