import numpy as np
import pytest
from scipy import stats

from gnngrid.harness import leaderboard
from gnngrid.harness.board.statistics import LEVEL, Sample, against_the_best, p_value
from made_up import made_up, stored

A, B = np.random.default_rng(0).normal([[0.8], [0.78]], [[0.01], [0.02]], (2, 10))


def sample(scores, folds=False):
    return Sample.of([made_up("a", score, seed, split=seed * folds) for seed, score in enumerate(scores)])


def test_seeds_on_one_split_get_welchs_test_and_the_t_interval():
    assert p_value(sample(A), sample(B)) == pytest.approx(stats.ttest_ind(A, B, equal_var=False).pvalue)
    assert sample(A).interval() == pytest.approx(tuple(stats.ttest_1samp(A, 0).confidence_interval()))


def test_folds_are_paired_and_their_overlap_widens_the_error():
    widening = np.sqrt(1 + 10 * 1000 / 8000)
    expected = 2 * stats.t.sf(abs(stats.ttest_rel(A, B).statistic) / widening, 9)
    assert p_value(sample(A, folds=True), sample(B, folds=True)) == pytest.approx(expected)
    assert np.ptp(sample(A, folds=True).interval()) == pytest.approx(np.ptp(sample(A).interval()) * widening)


def test_more_seeds_on_the_same_folds_are_not_more_folds():
    runs = [made_up("a", A[seed % 10], seed, split=seed % 10) for seed in range(50)]
    assert Sample.of(runs).interval() == pytest.approx(sample(A, folds=True).interval())


def test_marks_and_no_claim_for_one_seed():
    for variant, scores in {"top": A, "near": A[::-1] - 0.001, "far": A - 0.2, "once": [0.1]}.items():
        for seed, score in enumerate(scores):
            stored(variant, score, seed)
    rows = leaderboard()
    assert [row.versus_best for row in rows] == ["best", "within noise", "worse", None]
    assert rows[2].p_value == pytest.approx(3 * stats.ttest_ind(A, A - 0.2, equal_var=False).pvalue)
    stored("lucky", 0.99)
    assert {row.versus_best for row in leaderboard()} == {None}


def test_scores_without_spread_are_told_apart_only_if_far_apart():
    assert p_value(sample([1.0] * 3), sample([0.25] * 3)) < 1e-6
    assert p_value(sample([0.801] * 2), sample([0.8] * 2)) > LEVEL


def seeds(rng, counts, spreads=(1,)):
    scores = [
        rng.normal(0, spreads[index % len(spreads)], count).tolist() for index, count in enumerate(counts)
    ]
    return [Sample(each, np.mean(each), 0, 1e-9) for each in scores]


def coarse_seeds(rng, counts):
    scores = [(np.round(rng.normal(16, 0.6, count)) / 19).tolist() for count in counts]
    return [Sample(each, np.mean(each), 0, 1 / 19) for each in scores]


def folds(rng, counts):
    """Each fold has its difficulty, and a variant's luck with the data set is shared by all of its folds."""
    difficulty = rng.normal(0, 3, counts[0])
    scores = [
        (difficulty + rng.normal(0, 0.1**0.5) + rng.normal(0, 0.9**0.5, count)).tolist() for count in counts
    ]
    return [Sample(each, np.mean(each), 1 / 8, 1e-9) for each in scores]


def coarse_folds(rng, counts):
    difficulty = rng.normal(15, 1.5, counts[0])
    scores = [(np.round(difficulty + rng.normal(0, 0.8, count)) / 19).tolist() for count in counts]
    return [Sample(each, np.mean(each), 1 / 8, 1 / 19) for each in scores]


SIMULATIONS = {
    "coarse scores on 2 folds": lambda rng: coarse_folds(rng, [2] * 10),
    "coarse scores on 3 folds": lambda rng: coarse_folds(rng, [3] * 5),
    "2 variants, 3 seeds": lambda rng: seeds(rng, [3] * 2),
    "5 variants, 2 seeds": lambda rng: seeds(rng, [2] * 5),
    "5 variants, 10 seeds": lambda rng: seeds(rng, [10] * 5),
    "16 variants, 5 seeds": lambda rng: seeds(rng, [5] * 16),
    "unequal seeds": lambda rng: seeds(rng, [2, 10, 3, 20]),
    "unequal spreads": lambda rng: seeds(rng, [5] * 4, (1, 4)),
    "coarse scores": lambda rng: coarse_seeds(rng, [3] * 5),
    "overlapping folds": lambda rng: folds(rng, [10] * 5),
}


def share_of_false_claims(simulate, repeats):
    rng, claims = np.random.default_rng(0), 0
    for _ in range(repeats):
        claims += min(against_the_best(sorted(simulate(rng), key=lambda each: -each.mean))[1:]) < LEVEL
    return claims / repeats


@pytest.mark.parametrize("name", SIMULATIONS)
def test_among_equal_variants_any_is_called_worse_at_most_once_in_twenty(name):
    assert share_of_false_claims(SIMULATIONS[name], 3000) <= LEVEL
