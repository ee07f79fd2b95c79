"""Blending models of links, by their scores for the validation part."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...tasks import PlainLinkPrediction
from ...tasks.data import Part
from ...tasks.predictions import Predictions
from .blend import Blend, Member
from .pooling import Pool, fitted_pool

type Scorer = Callable[[Tensor], Tensor]

# For each member. Larger graphs' weights are chosen on a sample of the validation queries.
MOST_SCORES = 2**24
LEAST_QUERIES = 100


def pooled(pool: Pool, scorers: Sequence[Scorer]) -> Scorer:
    return lambda asked: pool([score(asked) for score in scorers])


@torch.no_grad()
def blend_links(members: list[Member]) -> Blend:
    estimators: list[Any] = [member.estimator(0) for member in members]
    task = estimators[0].task
    if isinstance(task, PlainLinkPrediction):
        # One column, so that an edge and a pair that is none share the bias.
        outputs = torch.stack([each.predict("valid").outputs.reshape(-1, 1) for each in estimators]).double()
        signs = outputs.new_tensor([-1, 1]).repeat(len(task.parts["valid"]))[:, None]
        pool = fitted_pool(outputs, lambda logits: F.softplus(signs * logits).sum())
    else:
        pool = _ranking_pool(task, [each.scorer("valid")[0] for each in estimators])
    kept = [estimators[place] for place in pool.members]

    def predict(part: Part) -> Predictions:
        if isinstance(task, PlainLinkPrediction):
            return Predictions(pool([each.predict(part).outputs for each in kept]))
        return Predictions(task.ranks(pooled(pool, [each.scorer(part)[0] for each in kept]), part))

    tested = predict("test")
    valid, test = task.score(predict("valid"), "valid"), task.score(tested, "test")
    return Blend(pool, valid, test, task.table(tested, "test"), [each.mean_score("test") for each in members])


def _ranking_pool(task: Any, scorers: list[Scorer]) -> Pool:
    """By the cross-entropy of the right answer among those that are not known."""
    facts = task.facts("valid")
    count = max(MOST_SCORES // task.entities, LEAST_QUERIES)
    facts = facts[np.random.default_rng(0).permutation(len(facts))[:count]]
    outputs = torch.stack([score(facts[:, :2]) for score in scorers])
    is_no_rival = outputs.isinf().any(dim=0)
    is_no_rival[task.known("valid").of(facts)] = True
    is_no_rival.scatter_(1, facts[:, 2:], False)
    # A query's scores may all be shifted, and that shift says nothing of what a member knows.
    outputs = outputs.log_softmax(dim=2).masked_fill(is_no_rival, 0)

    def loss(scores: Tensor) -> Tensor:
        return F.cross_entropy(scores.masked_fill(is_no_rival, -torch.inf), facts[:, 2], reduction="sum")

    return fitted_pool(outputs, loss, has_bias=False)
