"""Scores with default settings."""

from statistics import fmean

import pytest
import torch

from gnngrid.tasks.ranking.ranks import filtered_ranks, rank_scores
from support import make_cell, train


def mean_score(overrides, seeds=1):
    cells = [make_cell(*overrides.split(), f"seed={seed}") for seed in range(seeds)]
    return fmean(cell.task.evaluate(train(cell)[0].eval(), "test")[cell.task.metric.name] for cell in cells)


@pytest.mark.parametrize(
    ("overrides", "seeds", "least"),
    [
        ("task=cora variant=gcn", 2, 0.83),
        ("task=cora variant=gat", 1, 0.82),
        ("task=umls variant=rgcn", 1, 0.88),
    ],
)
def test_known_scores_are_reached(overrides, seeds, least, real_data):
    assert mean_score(overrides, seeds) >= least


def test_only_a_sum_can_count():
    assert mean_score("task=counting variant=gin") >= 0.99
    for aggregator in ("mean", "max"):
        assert mean_score(f"task=counting variant=sage variant.aggregator={aggregator}") < 0.4


def test_only_a_global_view_reaches_far():
    assert mean_score("task=long_range variant=gcn") < 0.65
    assert mean_score("task=long_range variant=gcn model.virtual_node=true") > 0.95
    assert mean_score("task=long_range variant=transformer variant.attention=full") > 0.95


def popularity_mrr(task):
    """Every query gets the same ranking: by the number of an item's training pairs."""
    degrees, pairs = task.whole_graph.layer_graphs[0].graph.dst.degrees(), task.triples["test"]
    facts = torch.cat([pairs, pairs.flip(1)])
    return rank_scores(
        filtered_ranks(lambda queries: degrees.repeat(len(queries), 1), facts, task.known("test"))
    )["mrr"]


def test_a_short_pinsage_run_beats_popularity(real_data):
    overrides = "task=amazon_photo_links variant=pinsage train.epochs=6"
    assert mean_score(overrides) > popularity_mrr(make_cell(*overrides.split()).task)
