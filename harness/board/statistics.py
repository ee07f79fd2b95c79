"""Intervals, and whether two rows can be told apart. docs/leaderboard.md gives the reasons.

The t distribution is scipy.special's, as importing scipy.stats would take longer than the whole command.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from ..storage.store import Record

LEVEL = 0.05
FLOAT_NOISE = 1e-6


def deviation(values: Sequence[float]) -> float:
    mean = fmean(values)
    return math.sqrt(math.fsum((x - mean) ** 2 for x in values) / (len(values) - 1))


def split_means(runs: Sequence[Record], part: str, key: str) -> list[float]:
    """A row's score is the mean of these, so that a split with more seeds weighs no more than another."""
    by_split = defaultdict(list)
    for run in runs:
        if key in (scores := getattr(run, part)):
            by_split[run.split].append(scores[key])
    return [fmean(by_split[split]) for split in sorted(by_split)]


@dataclass(frozen=True)
class Sample:
    """A row's scores: one for each split, or for each seed where there is only one split."""

    scores: list[float]
    mean: float
    overlap: float
    """Test rows over training rows, where the scores are of several splits of the same data; else 0."""
    step: float
    """What one test row can change of a score such as accuracy."""

    @classmethod
    def of(cls, runs: Sequence[Record]) -> "Sample":
        metric, step = runs[0].metric, 1 / fmean(run.sizes["test"] for run in runs)
        means = split_means(runs, "test", metric)
        if len(means) == 1:
            return cls([run.test[metric] for run in runs], means[0], 0, step)
        return cls(means, fmean(means), fmean(run.sizes["test"] / run.sizes["train"] for run in runs), step)

    def interval(self) -> tuple[float, float] | None:
        from scipy.special import stdtrit

        if (count := len(self.scores)) < 2:
            return None
        reach = float(stdtrit(count - 1, 1 - LEVEL / 2)) * math.sqrt(self.variance_of_mean())
        return self.mean - reach, self.mean + reach

    def variance_of_mean(self, size: float = 0) -> float:
        """For differences, `size` is that of the scores."""
        spread = deviation(self.scores)
        # A coarse score, or a difference of two, can repeat by chance, which must not pass for certainty.
        if spread <= FLOAT_NOISE * (size or abs(self.mean)):
            spread = self.step / 2
        return spread**2 * (1 / len(self.scores) + self.overlap)


def p_value(a: Sample, b: Sample) -> float:
    """Two-sided, for samples of the same splits with two scores or more."""
    from scipy.special import stdtr

    if a.overlap:
        # The paired t-test, with Nadeau & Bengio's (2003) allowance for training sets that overlap.
        differences = [x - y for x, y in zip(a.scores, b.scores, strict=True)]
        difference = Sample(differences, fmean(differences), a.overlap, a.step)
        gap = difference.mean
        variance = difference.variance_of_mean(abs(a.mean))
        freedom = len(differences) - 1
    else:
        # Welch's t-test.
        parts = [(each.variance_of_mean(), len(each.scores) - 1) for each in (a, b)]
        gap, variance = a.mean - b.mean, sum(part for part, _ in parts)
        freedom = variance**2 / sum(part**2 / own for part, own in parts)
        if len(a.scores) != len(b.scores):
            # Welch's estimate is too generous for a small sample beside a larger one.
            freedom = min(own for _, own in parts)
    return float(2 * stdtr(freedom, -abs(gap) / math.sqrt(variance)))


def against_the_best(samples: Sequence[Sample]) -> list[float | None]:
    """Each sample's p-value against the first, which is the best; None where there is too little to test.

    The best was picked from the same scores, so the correction (Bonferroni's) counts every pair.
    """
    testable = [len(each.scores) > 1 and len(samples[0].scores) > 1 for each in samples]
    pairs = math.comb(sum(testable), 2)
    return [None] + [
        min(1.0, pairs * p_value(samples[0], each)) if can_test else None
        for each, can_test in zip(samples[1:], testable[1:], strict=True)
    ]
