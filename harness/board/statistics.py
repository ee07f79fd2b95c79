"""Intervals, and whether two rows can be told apart. docs/leaderboard.md gives the reasons.

The t distribution is scipy.special's, as importing scipy.stats would take longer than the whole command.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from ..storage.store import Record

type Verdict = Literal["best", "within noise", "too few runs", "worse"]

LEVEL = 0.05
FLOAT_NOISE = 1e-6
# With few labels, test rows over training rows has no bound, though the training parts hardly overlap.
MOST_OVERLAP = 2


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
        overlap = fmean(run.sizes["test"] / run.sizes["train"] for run in runs)
        return cls(means, fmean(means), min(overlap, MOST_OVERLAP), step)

    def interval(self) -> tuple[float, float] | None:
        from scipy.special import stdtrit

        if (count := len(self.scores)) < 2:
            return None
        reach = float(stdtrit(count - 1, 1 - LEVEL / 2)) * math.sqrt(self.variance_of_mean())
        return self.mean - reach, self.mean + reach

    def spread(self, size: float = 0) -> float:
        """For differences, `size` is that of the scores."""
        spread = deviation(self.scores)
        # A coarse score, or a difference of two, can repeat by chance, which must not pass for certainty.
        return self.step / 2 if spread <= FLOAT_NOISE * (size or abs(self.mean)) else spread

    def variance_of_mean(self, size: float = 0) -> float:
        return self.spread(size) ** 2 * (1 / len(self.scores) + self.overlap)

    def minus(self, other: "Sample") -> "Sample":
        """Split by split."""
        differences = [x - y for x, y in zip(self.scores, other.scores, strict=True)]
        return Sample(differences, fmean(differences), self.overlap, self.step)


def p_value(a: Sample, b: Sample) -> float:
    """Two-sided, for samples of the same splits with two scores or more."""
    from scipy.special import stdtr

    if a.overlap:
        # The paired t-test, with Nadeau & Bengio's (2003) allowance for training sets that overlap.
        difference = a.minus(b)
        gap, variance, freedom = difference.mean, difference.variance_of_mean(abs(a.mean)), len(a.scores) - 1
    else:
        # Welch's t-test.
        parts = [(each.variance_of_mean(), len(each.scores) - 1) for each in (a, b)]
        gap, variance = a.mean - b.mean, sum(part for part, _ in parts)
        freedom = variance**2 / sum(part**2 / own for part, own in parts)
        if len(a.scores) != len(b.scores):
            # Welch's estimate is too generous for a small sample beside a larger one.
            freedom = min(own for _, own in parts)
    return float(2 * stdtr(freedom, -abs(gap) / math.sqrt(variance)))


def is_within_noise(a: Sample, b: Sample) -> bool:
    """Whether the means are closer than a score is to its own mean. One erratic row must not hide a gap."""
    spreads = [a.spread(), b.spread(), *([a.minus(b).spread(abs(a.mean))] if a.overlap else [])]
    return abs(a.mean - b.mean) <= min(spreads)


def against_the_best(samples: Sequence[Sample]) -> list[tuple[Verdict | None, float | None]]:
    """For samples that come best first: each one's verdict and p-value against the best that can be tested.

    The best was picked from the same scores, so the correction (Bonferroni's) counts every pair.
    """
    testable = [each for each in samples if len(each.scores) > 1]

    def judged(sample: Sample) -> tuple[Verdict | None, float | None]:
        if len(sample.scores) < 2 or len(testable) < 2:
            return None, None
        if sample is testable[0]:
            return "best", None
        corrected = min(1.0, math.comb(len(testable), 2) * p_value(testable[0], sample))
        if corrected < LEVEL:
            return "worse", corrected
        return "within noise" if is_within_noise(testable[0], sample) else "too few runs", corrected

    return list(map(judged, samples))
