"""The search for one row's settings on one split of a task.

Optuna keeps nothing on disk. With the same results a study asks for the same trials, so it resumes by going
through its stored trials again.
"""

import copy
import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean

import optuna
from optuna.distributions import BaseDistribution
from optuna.trial import Trial, TrialState

from ..config.composition import Composed, Composer
from ..config.overrides import key_of
from ..storage.store import TRIAL_SEEDS, Record

UNPRUNED_TRIALS = 5
RANDOM_TRIALS = 8
# A trial is compared with the others this often, from a quarter of its epochs on.
CHECKS = 20
TRIALS_FOR_A_FINALIST = 10
MOST_FINALISTS = 5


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
        """Return the epoch at which this pruner would give up the stored trial, if it would."""
        curve = record.validation_curve(record.folder(results))
        return next((epoch for epoch, score in curve.items() if self(epoch, score)), None)


@dataclass(frozen=True)
class Asked:
    study: "Study"
    trial: Trial
    composed: Composed
    pruner: Pruner
    """It holds the study as it was when the trial was asked for."""

    def is_answered_by(self, record: Record, results: Path) -> bool:
        """Another search may have pruned what this one would not."""
        if record.curves(results) is None:
            return False
        return record.status != "pruned" or copy.deepcopy(self.pruner).stop_in(record, results) is not None


@dataclass(frozen=True)
class Outcome:
    number: int
    record: Record
    state: TrialState
    overrides: list[str]
    reruns: list[Record] = field(default_factory=list)

    @property
    def score(self) -> float | None:
        """The validation score. Reruns replace the trial's own run, which was partly picked for its luck."""
        runs = self.reruns or [self.record]
        return fmean(run.valid[run.metric] for run in runs) if all(run.valid for run in runs) else None


@dataclass
class Study:
    composer: Composer
    base: Composed
    """The untuned config, to which each trial adds its overrides."""
    finals: list[Composed]
    """The runs that the winner's runs are to replace."""
    space: dict[str, BaseDistribution]
    typed: Collection[str]
    """The keys of the space that the user swept."""
    higher_is_better: bool
    budget: int
    """Its number of trials."""

    def __post_init__(self) -> None:
        self.split: int = self.base.config["split"]
        self.epochs = int(self.base.config["train"]["epochs"])
        self.sign = 1 if self.higher_is_better else -1
        self.outcomes: list[Outcome] = []
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.study = optuna.create_study(
            direction="maximize",
            sampler=optuna.samplers.TPESampler(seed=self.split, n_startup_trials=RANDOM_TRIALS),
            pruner=optuna.pruners.MedianPruner(UNPRUNED_TRIALS, n_warmup_steps=self.epochs // 4),
        )

    def next_trials(self, at_once: int) -> list[Asked]:
        left = 0 if self.is_inapplicable else self.budget - len(self.outcomes)
        return [self.ask() for _ in range(min(at_once, left))]

    def ask(self) -> Asked:
        """The first trial keeps the defaults of all that the user did not sweep, so that they compete too."""
        is_first = not self.study.get_trials(deepcopy=False)
        trial = self.study.ask(
            {key: each for key, each in self.space.items() if key in self.typed or not is_first}
        )
        composed = self._composed(trial.number, _overrides(trial))
        return Asked(self, trial, composed, Pruner(copy.deepcopy(trial), self.sign, self.epochs))

    def _composed(self, number: int, overrides: list[str], rerun: int = 0) -> Composed:
        composed = self.composer.compose([*self.base.overrides, *overrides, f"seed={TRIAL_SEEDS[rerun]}"])
        label = f"trial {number + 1} of {self.base.label or self.base.variant}"
        label += f" for split {self.split}" * bool(self.split)
        return replace(composed, label=f"rerun {rerun} of {label}" if rerun else label)

    def tell(self, asked: Asked, record: Record, results: Path) -> None:
        judge = asked.pruner
        is_pruned = judge.stop_in(record, results) is not None or record.status == "pruned"
        judged = judge.trial.study.get_trials(deepcopy=False)[asked.trial.number]
        for epoch, score in judged.intermediate_values.items():
            asked.trial.report(score, epoch)
        if record.status == "tried" and not is_pruned:
            told = self.study.tell(asked.trial, self.sign * record.valid[record.metric])
        else:
            told = self.study.tell(asked.trial, state=TrialState.PRUNED if is_pruned else TrialState.FAIL)
        self.outcomes.append(Outcome(told.number, record, told.state, _overrides(asked.trial)))

    @property
    def is_inapplicable(self) -> bool:
        return bool(self.outcomes) and self.outcomes[0].record.status == "not applicable"

    def finalists(self) -> list[Outcome]:
        """Return the best tenth of the trials and the first trial, in the order in which they ran."""
        finished = {}
        for each in self.outcomes:
            if each.state == TrialState.COMPLETE:
                finished.setdefault(each.record.row, each)
        best = sorted(finished.values(), key=lambda each: -self.sign * each.record.valid[each.record.metric])
        count = min(math.ceil(len(self.outcomes) / TRIALS_FOR_A_FINALIST), MOST_FINALISTS)
        return [each for each in finished.values() if each in best[:count] or each.number == 0]

    def reruns(self, count: int) -> list[tuple[Outcome, Composed]]:
        """The further runs that are to decide among the finalists."""
        finalists = self.finalists()
        return [
            (each, self._composed(each.number, each.overrides, rerun))
            for each in (finalists if len(finalists) > 1 else ())
            for rerun in range(1, count + 1)
        ]

    def winner(self) -> Outcome | None:
        """Of equal finalists the earliest wins. One with a failed rerun cannot win."""
        left = [each for each in self.finalists() if each.score is not None]
        return max(left, key=lambda each: self.sign * (each.score or 0), default=None)

    def summary(self) -> str:
        if (winner := self.winner()) is None:
            failure = "a rerun of every finalist failed" if self.finalists() else "every trial failed"
            return f"{self}: {'not applicable' if self.is_inapplicable else failure}"
        states = [each.state for each in self.outcomes]
        basis = f" over {len(winner.reruns)} reruns" if winner.reruns else ""
        return (
            f"{self}: validation {winner.record.metric} {winner.score:.4f}{basis} with "
            f"{' '.join(winner.overrides) or 'the untuned settings'}; of {len(states)} trials "
            f"{states.count(TrialState.PRUNED)} were pruned and {states.count(TrialState.FAIL)} failed"
        )

    def __str__(self) -> str:
        has_splits = bool(self.outcomes) and self.outcomes[0].record.splits > 1
        split = f", split {self.split}" * has_splits
        return f"{self.base.label or self.base.variant} on {self.base.task}{split}"


def _overrides(trial: Trial) -> list[str]:
    """Three digits are enough for any setting, and read better in a paper."""
    values = {
        key: float(f"{each:.3g}") if isinstance(each, float) else each for key, each in trial.params.items()
    }
    return sorted((f"{key}={value}" for key, value in values.items()), key=key_of)
