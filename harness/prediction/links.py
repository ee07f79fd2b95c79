"""Answers from runs on links: completed triples with their paths, and the scores of pairs."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from hydra.utils import get_object
from torch import Tensor

from ...tasks import PathPrediction
from ...tasks.data.inductive import with_relations
from ...tasks.estimator import Estimator
from ...tasks.own.files import DGL_SUFFIXES
from ...tasks.own.links import read_pairs
from ...tasks.own.triples import read_queries, read_whole_graph
from ...tasks.preprocessing import Preprocessing
from ...tasks.ranking.base import Retrieval
from ...tasks.ranking.completions import completions
from ...tasks.ranking.items import PairRetrieval
from ...tasks.ranking.partners import partners
from ..errors import UsageError
from ..fitting.links import pooled
from ..fitting.pooling import Pool
from ..running.restoring import Restored
from ..running.spec import RunSpec
from ..training.neural import NeuralEstimator
from .named_task import held_out_links


class Asking(NamedTuple):
    top: int
    paths: int
    graph: str | None


@torch.no_grad()
def link_answers(
    runs: list[Restored], asked: str | RunSpec, how: Asking, pool: Pool | None = None
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]:
    """The input's columns and the predicted ones, line by line, and the first run's embeddings, if any."""
    fitted, settings = runs[0].preprocessing, runs[0].record.config["task"]
    if isinstance(asked, str) and asked.lower().endswith(DGL_SUFFIXES):
        raise UsageError("a model of links has kept its graph: give it a table of pairs or triples to score")
    if not fitted.entities:
        raise UsageError("a recommendation run of version 0.1.0 has not kept its graph: train it again")
    kinds = [get_object(run.record.config["task"]["_target_"]) for run in runs]
    kept = [run.kept_tensors(is_required=True) for run in runs]
    if how.graph is not None:
        for run, kind in zip(runs, kinds, strict=True):
            if not issubclass(kind, PathPrediction):
                raise UsageError(f"{run.record.variant} knows its own graph alone: --graph needs nbfnet")
        fitted, new = _new_graph(how.graph, fitted, settings["data"])
        kept = [new] * len(runs)
    estimators = [
        run.estimator_on(kind.dataset(**kind.kept_fields(own, fitted)))
        for run, kind, own in zip(runs, kinds, kept, strict=True)
    ]
    task = estimators[0].task
    assert isinstance(task, Retrieval)
    if isinstance(task, PairRetrieval):
        given, names = (
            read_pairs(asked, settings["data"], fitted)
            if isinstance(asked, str)
            else held_out_links(asked, runs)
        )
        scorers = [each.pair_scorer() for each in estimators]
        scorers = [pooled(pool, scorers)] if pool else scorers
        rows, predicted = partners(fitted.entities, task.ends, names, scorers, task.known("test"), how.top)
        return given.iloc[rows], predicted, {}
    given, names = (
        read_queries(asked, settings["data"], fitted.entities)
        if isinstance(asked, str)
        else held_out_links(asked, runs)
    )
    scorers, vectors = zip(*(each.scorer() for each in estimators), strict=True)
    scorers = [pooled(pool, scorers)] if pool else scorers
    explain = next(filter(None, (_explainer(each, how.paths) for each in estimators)), None)
    rows, predicted = completions(fitted, names, list(scorers), task.known("test"), how.top, explain)
    embeddings = {"embeddings": vectors[0].numpy(), "names": np.array(fitted.entities)}
    return given.iloc[rows], predicted, embeddings if vectors[0].numel() else {}


def _new_graph(
    path: str, fitted: Preprocessing, settings: Mapping[str, Any]
) -> tuple[Preprocessing, dict[str, Tensor]]:
    """What a run would have kept, had it been trained on all of these triples."""
    graph = read_whole_graph(path, settings, fitted.relations)
    triples = with_relations(graph, fitted.relations)
    return replace(fitted, entities=graph.entities), {
        "train": triples,
        "valid": triples[:0],
        "test": triples[:0],
    }


def _explainer(estimator: Estimator, count: int) -> Any:
    task = estimator.task
    if not (count and isinstance(task, PathPrediction) and isinstance(estimator, NeuralEstimator)):
        return None
    return partial(task.supporting_paths, estimator.model, count=count)
