import numpy as np
import pytest
from scipy import stats

from gnngrid.harness import leaderboard, render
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
    assert [(row.versus_best, row.p_value) for row in leaderboard()] == [
        (None, None),
        *((row.versus_best, row.p_value) for row in rows),
    ]
    assert "vs best: against top, as one run" in render(leaderboard())


def test_a_wide_gap_that_the_test_cannot_confirm_is_not_called_noise():
    rows = {
        "best": (0.790, 0.011, 10),
        "within noise": (0.787, 0.009, 3),
        "worse": (0.738, 0.002, 3),
        "too few runs": (0.674, 0.023, 3),
    }
    for task in "ab":
        for name, (mean, std, count) in rows.items():
            for seed, score in enumerate(mean + std * stats.zscore(np.arange(count), ddof=1)):
                stored(name, score, seed, task=task)
    assert [row.versus_best for row in leaderboard()] == [*rows] * 2
    assert "0.6740 ± 0.0230‡" in render(leaderboard(), across=True)


@pytest.mark.parametrize("on_folds", [False, True])
def test_one_erratic_row_does_not_make_a_gap_noise(on_folds):
    steady, erratic = sample([0.78, 0.79, 0.80], on_folds), sample([0.5, 0.85, 0.75], on_folds)
    assert against_the_best([steady, erratic])[1][0] == "too few runs"


def test_the_deviation_is_of_the_values_that_the_mean_is_of():
    for seed, (split, score) in enumerate([(0, 0.9), (0, 0.8), (0, 0.7), (1, 0.5)]):
        stored("gcn", score, seed, split=split, splits=2)
    (row,) = leaderboard()
    assert (row.mean, row.std) == pytest.approx((0.65, np.std([0.8, 0.5], ddof=1)))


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
    "one seed beside several": lambda rng: seeds(rng, [1, 5, 1, 5], (3, 1)),
    "unequal spreads": lambda rng: seeds(rng, [5] * 4, (1, 4)),
    "coarse scores": lambda rng: coarse_seeds(rng, [3] * 5),
    "overlapping folds": lambda rng: folds(rng, [10] * 5),
}


def share_of_false_claims(simulate, repeats):
    rng, claims = np.random.default_rng(0), 0
    for _ in range(repeats):
        judged = against_the_best(sorted(simulate(rng), key=lambda each: -each.mean))
        claims += any(verdict == "worse" for verdict, _ in judged)
    return claims / repeats


@pytest.mark.parametrize("name", SIMULATIONS)
def test_among_equal_variants_any_is_called_worse_at_most_once_in_twenty(name):
    # Two rows of five seeds are tested at nearly the full level, which takes more repeats to tell from it.
    repeats = 20_000 if name == "one seed beside several" else 3000
    assert share_of_false_claims(SIMULATIONS[name], repeats) <= LEVEL


@pytest.mark.parametrize("counts", [[2, 2], [10, 3, 3, 3], [3] * 8])
def test_a_variant_that_is_five_deviations_behind_is_all_but_never_called_within_noise(counts):
    rng, misses = np.random.default_rng(0), 0
    for _ in range(500):
        *others, last = seeds(rng, counts)
        behind = Sample([each - 5 for each in last.scores], last.mean - 5, 0, last.step)
        judged = against_the_best([*sorted(others, key=lambda each: -each.mean), behind])
        misses += judged[-1][0] == "within noise"
    assert misses <= 5
