"""From a user's file to a table of predictions, for each kind of task."""

import io
import sys
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from ...tasks import LinkPrediction
from ...tasks.data import TripleDataset
from ...tasks.data.chemistry import vocabularies
from ...tasks.data.datasets import PARTS
from ...tasks.own.files import DGL_SUFFIXES, existing, suffix_of
from ...tasks.own.graphs import unseen_graphs
from ...tasks.own.molecules import unseen_molecules
from ...tasks.own.structures import unseen_structures
from ...tasks.own.triples import read_queries
from ...tasks.own.unseen_nodes import unseen_nodes
from ...tasks.predictions import Postprocessed, named_columns
from ...tasks.ranking.completions import completions
from ..errors import UsageError
from .restoring import Restored


@dataclass(frozen=True)
class Answers:
    table: pd.DataFrame
    """Its last column has each row's problem, if any."""
    embeddings: dict[str, Any]
    """The first run's: the spaces of two runs have nothing in common."""
    frames: list[Any] = field(default_factory=list)

    def as_xyz(self) -> str:
        from ase.io import write

        if not self.frames:
            raise UsageError("only structures can be written as XYZ: name a .csv file")
        for frame, (_, row) in zip(self.frames, self.table.iterrows(), strict=True):
            own = {
                name: value
                for name, value in row.items()
                if ("_pred" in str(name) or name == "problem") and pd.notna(value) and value != ""
            }
            if "forces_pred" in own:
                frame.arrays["forces_pred"] = np.array(own.pop("forces_pred").split(), float).reshape(-1, 3)
            frame.info |= own
        write(text := io.StringIO(), self.frames, "extxyz")
        return text.getvalue()


def answer(runs: list[Restored], asked: str, top: int, with_embeddings: bool) -> Answers:
    fitted, settings, frames = runs[0].preprocessing, runs[0].record.config["task"]["data"], []
    if not fitted.target_kind:
        return _complete_triples(runs, asked, top)
    source = existing(asked)
    if "pos" in fitted.schema.inputs:
        unseen, frames = unseen_structures(source, [run.preprocessing for run in runs])
    elif not fitted.schema.per_graph:
        unseen = None
    elif (
        fitted.schema.node_vocabulary == vocabularies()["node_vocabulary"]
        or "fingerprint" in fitted.schema.inputs
    ):
        unseen = unseen_molecules(source, fitted, settings)
    elif suffix_of(source) in DGL_SUFFIXES or source.is_dir():
        unseen = unseen_graphs(source, fitted)
    else:
        raise UsageError(
            f"{runs[0].record.task} has no molecules, so its model takes a .bin file of DGL's graphs"
        )
    members = []
    for place, run in enumerate(runs):
        # Runs on other splits may have kept other columns.
        if not fitted.schema.per_graph and (unseen is None or _names(run) != _names(runs[place - 1])):
            edges = run.tensors("kept")["edges"] if (run.folder / "kept.safetensors").exists() else None
            unseen = unseen_nodes(source, run.preprocessing, settings, edges)
        assert unseen is not None
        if unseen.data is not None:
            task, model = run.on(replace(unseen.data, fitted=run.preprocessing))
            predictions = task.predict(model, "test", with_embeddings and not place)
            members.append(task.postprocess(predictions, "test"))
    assert unseen is not None
    if not members and not fitted.schema.per_graph:
        members = [Postprocessed(np.empty((0, fitted.schema.outputs)))] * len(runs)
    if not members:
        raise UsageError(f"no row of {source.name} can be predicted; in the first, {unseen.problems[0]}")
    for note in unseen.data.notes if unseen.data else ():
        print(note, file=sys.stderr)
    good = np.flatnonzero(unseen.problems == "")
    is_finite, problems = (
        np.logical_and.reduce([each.is_finite() for each in members]),
        unseen.problems.copy(),
    )
    problems[good[~is_finite]] = "the model's output is not finite"
    with np.errstate(all="ignore"):
        predicted = pd.DataFrame(named_columns(fitted, members), good)
    predicted = predicted.loc[good[is_finite]].reindex(range(len(problems)))
    embeddings = {}
    if (states := members[0].embeddings) is not None:
        embeddings = {
            "embeddings": pd.DataFrame(states[is_finite], good[is_finite]).reindex(predicted.index).to_numpy()
        }
    return Answers(_beside(unseen.columns, predicted.assign(problem=problems)), embeddings, frames)


def _names(run: Restored) -> list[str]:
    return [column.name for column in run.preprocessing.columns]


def _beside(given: pd.DataFrame, predicted: pd.DataFrame) -> pd.DataFrame:
    """An earlier output's columns are kept under other names."""
    kept = given.rename(columns=lambda name: f"{name} (input)" if name in predicted else name)
    return pd.concat([kept.reset_index(drop=True), predicted], axis=1)


@torch.no_grad()
def _complete_triples(runs: list[Restored], asked: str, top: int) -> Answers:
    if not (fitted := runs[0].preprocessing).entities:
        raise UsageError("predict takes runs on nodes, graphs, molecules, triples and structures")
    given, names = read_queries(asked, runs[0].record.config["task"]["data"])
    scorers, known = [], None
    for run in runs:
        kept = run.tensors("kept")
        parts = [kept[part].long() for part in PARTS]
        rows = torch.arange(sum(map(len, parts))).split([len(each) for each in parts])
        data = TripleDataset(
            triples=torch.cat(parts),
            entities=fitted.entities,
            relations=fitted.relations,
            splits=[dict(zip(PARTS, rows, strict=True))],
            split_name="",
        )
        task, model = run.on(data)
        assert isinstance(task, LinkPrediction)
        scorers.append(task.scorer(model))
        known = known or task.known("test")
    assert known is not None
    rows, predicted = completions(fitted, names, [score for score, _ in scorers], known, top)
    embeddings = {"embeddings": scorers[0][1].numpy(), "names": np.array(fitted.entities)}
    return Answers(_beside(given.iloc[rows], predicted), embeddings)
