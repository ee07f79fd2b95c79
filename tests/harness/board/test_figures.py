"""Other metrics, differences and figures, from made-up runs."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from gnngrid.harness import UsageError, dataframe, leaderboard, plot, render
from gnngrid.harness.board import critical_difference as ranks
from gnngrid.harness.board.figures import heat_figure, line_figure
from gnngrid.harness.board.sweeps import panels_of, swept_keys
from made_up import stored


def sweep(variant, key, values, task="toy", gain=0.0, **others):
    group, name = key.split(".")
    for value in values:
        for seed in range(3):
            config = {"train": others} | {group: {name: value}}
            stored(variant, gain + value / 20 + seed / 100, seed, config, task=task, epochs=3)


def test_a_line_has_each_rows_mean_and_interval():
    sweep("gcn", "model.layers", [8, 2, 4])
    sweep(r"$\gat", "model.layers", [2, 4], gain=0.1)
    rows = leaderboard()
    assert list(swept_keys(rows)) == ["model.layers"]
    (axes,) = line_figure(panels_of(rows, ["model.layers"]), "model.layers").axes
    line, _, (bars,) = axes.containers[1]
    np.testing.assert_allclose(line.get_xydata(), [[2, 0.11], [4, 0.21], [8, 0.41]])
    np.testing.assert_allclose(bars.get_segments()[0][:, 1], stats.t.interval(0.95, 2, 0.11, 0.01 / 3**0.5))
    assert r"$\gat" in plot(rows, output="depth.svg").read_text()
    assert "Scores against model.layers" in render(rows, "html")
    assert sorted(dataframe(rows)["model.layers"]) == [2, 2, 4, 4, 8]
    with pytest.raises(UsageError, match=r"Did you mean model\.layers"):
        plot(rows, "model.layer")


def test_a_fraction_of_the_labels_joins_its_tables_in_one_line():
    sweep("gcn", "task.label_fraction", [0.1, 0.5])
    stored("gcn", 0.9, epochs=3)
    (panel,) = panels_of(leaderboard(), ["task.label_fraction"])
    assert [sorted(place for place, _ in each.points) for each in panel.series] == [[(0.1,), (0.5,), (1.0,)]]


def test_a_heat_map_has_each_pairs_score():
    for rate in (0.1, 0.01):
        sweep("gcn", "model.layers", [2, 4], gain=rate, lr=rate)
    keys = ["model.layers", "train.lr"]
    (axes,) = heat_figure(panels_of(leaderboard(), keys), keys).axes
    found = {each.get_position(): each.get_text() for each in axes.texts}
    assert found == {(0, 0): "0.120", (1, 0): "0.220", (0, 1): "0.210", (1, 1): "0.310"}


def test_the_tests_on_ranks_are_scipys():
    for count in (2, 5, 30):
        expected = stats.studentized_range.ppf(0.95, count, np.inf) * (count * (count + 1) / (12 * 14)) ** 0.5
        assert ranks.critical_difference(count, 14) == pytest.approx(expected, rel=1e-4)
    scores = np.random.default_rng(0).random((9, 4))
    means = stats.rankdata(scores, axis=1).mean(axis=0).tolist()
    assert ranks.friedman_p_value(means, 9) == pytest.approx(stats.friedmanchisquare(*scores.T).pvalue)
    assert ranks.groups_of([1.2, 2.0, 2.9, 3.9], 14) == [(1.2, 2.0), (2.0, 2.9), (2.9, 3.9)]
    assert ranks.groups_of([1.4, 1.6], 5) == [(1.4, 1.6)]


def test_another_metric_ranks_with_no_training_and_never_by_some_of_a_rows_runs():
    for variant, score, losses in (("a", 0.9, [3, 3]), ("b", 0.5, [1, 2]), ("c", 0.7, [0, None])):
        for seed, loss in enumerate(losses):
            record = stored(variant, score, seed)
            record.test |= {} if loss is None else {"loss": loss}
            (record.folder("results") / "run.json").write_bytes(record.to_json())
    rows = leaderboard(metric="loss", base="a")
    found = [(row.variant, row.rank, row.mean, row.difference) for row in rows]
    assert found == [("b", 1, 1.5, -1.5), ("a", 2, 3, 0), ("c", None, None, None)]
    assert all(each in render(rows) for each in ("−1.500", "selected by validation score"))
    with pytest.raises(UsageError, match="Did you mean loss"):
        leaderboard(metric="los")


def test_the_commands_that_train_nothing_import_no_torch():
    for task in ("one", "two"):
        sweep("gcn", "model.layers", [2, 4], task)
        sweep("gat", "model.layers", [2], task, gain=0.3)
    code = """
import sys
from gnngrid.harness.cli import main
for words in ("status", "plot -o a.png", "plot -x ranks --best -o b.pdf", "plot -x seconds -o c.svg"):
    assert main(words.split()) == 0
assert main("remove --task one --yes".split()) == 0 and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
    assert all(Path(name).stat().st_size > 1000 for name in ("a.png", "b.pdf", "c.svg"))
