"""From a user's file to a table of predictions, for each kind of task."""

import io
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...tasks.data.cache import without_cache
from ...tasks.data.chemistry import vocabularies
from ...tasks.own.files import DGL_SUFFIXES, existing, suffix_of
from ...tasks.own.graphs import unseen_graphs
from ...tasks.own.molecules import unseen_molecules
from ...tasks.own.structures import unseen_structures
from ...tasks.own.unseen import Unseen
from ...tasks.own.unseen_nodes import unseen_nodes
from ...tasks.own.unseen_typed import unseen_typed
from ...tasks.predictions import Postprocessed, named_columns
from ..errors import UsageError
from ..running.restoring import Restored
from ..running.spec import RunSpec
from .fitted import FittedBlend
from .links import Asking, link_answers
from .named_task import all_rows
from .progress import RowProgress


@dataclass(frozen=True)
class Answers:
    given: pd.DataFrame
    predicted: pd.DataFrame
    """Its last column has each row's problem, if any."""
    embeddings: dict[str, Any]
    """These are the first run's, since embeddings of different runs cannot be averaged."""
    frames: list[Any] = field(default_factory=list)

    @property
    def table(self) -> pd.DataFrame:
        """An earlier output's columns are kept under other names."""
        kept = self.given.rename(columns=lambda name: f"{name} (input)" if name in self.predicted else name)
        return pd.concat([kept.reset_index(drop=True), self.predicted], axis=1)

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


def blended_answer(blends: list[FittedBlend], asked: str | RunSpec, how: Asking) -> Answers:
    """Targets of several kinds have a blend each, whose columns are joined."""
    found = [answer(each.runs, asked, how, False, each) for each in blends]
    joined = pd.concat([each.predicted.drop(columns="problem") for each in found], axis=1)
    problems = np.max([each.predicted["problem"].to_numpy(object) for each in found], axis=0)
    return Answers(found[0].given, joined.loc[:, ~joined.columns.duplicated()].assign(problem=problems), {})


def answer(
    runs: list[Restored],
    asked: str | RunSpec,
    how: Asking,
    with_embeddings: bool,
    blend: FittedBlend | None = None,
) -> Answers:
    """Predict the rows of the file `asked`, or complete its triples. Runs are averaged, or blended."""
    fitted = runs[0].preprocessing
    if not fitted.target_kind:
        given, predicted, vectors = link_answers(runs, asked, how, blend and blend.pool)
        if with_embeddings and not vectors:
            raise UsageError(f"{runs[0].record.variant} on {runs[0].record.task} has no embeddings to save")
        return Answers(given, predicted, vectors)
    if how.graph is not None:
        raise UsageError("--graph is for a run on triples; other models take their graph as the input")
    source = existing(asked) if isinstance(asked, str) else Path(asked.task_name)
    frames = []
    tables = []
    embeddings = []
    columns = None
    with without_cache(), RowProgress() as progress:
        if isinstance(asked, RunSpec):
            pieces = [all_rows(asked, runs)]
        elif "pos" in fitted.schema.inputs:
            unseen, frames = unseen_structures(source, [run.preprocessing for run in runs])
            pieces = [unseen]
        else:
            pieces = _read_unseen(source, runs[0])
        for unseen in pieces:
            columns = unseen.columns
            table, states = (
                _blended(blend, unseen) if blend else _predicted(runs, source, unseen, with_embeddings)
            )
            tables.append(table)
            embeddings.append(states)
            progress.add(len(table), len(columns))
    predicted = pd.concat(tables, ignore_index=True)
    problems = predicted.pop("problem")
    if columns is None or predicted.columns.empty:
        raise UsageError(f"no row of {source.name} can be predicted; in the first, {problems[0]}")
    states = pd.concat(embeddings)
    kept = {} if states.columns.empty else {"embeddings": states.to_numpy()}
    return Answers(columns, predicted.assign(problem=problems), kept, frames)


def _predicted(
    runs: list[Restored], source: Path, unseen: Unseen, with_embeddings: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return these rows' predictions with their problems, and their embeddings."""
    fitted = runs[0].preprocessing
    members = []
    for place, run in enumerate(runs):
        # A node task's runs on other splits may have kept other columns.
        if not fitted.schema.per_graph and place and _column_names(run) != _column_names(runs[place - 1]):
            [unseen] = _read_unseen(source, run)
        if unseen.data is not None:
            estimator = run.estimator_on(replace(unseen.data, fitted=run.preprocessing))
            predictions = estimator.predict("test", with_embeddings and place == 0)
            members.append(estimator.task.postprocess(predictions, "test"))
    states = pd.DataFrame(index=range(len(unseen.problems)))
    if not members and fitted.schema.per_graph:
        return states.assign(problem=unseen.problems), states
    members = members or [Postprocessed(np.empty((0, fitted.schema.outputs)))] * len(runs)
    is_finite = np.logical_and.reduce([each.is_finite() for each in members])
    with np.errstate(all="ignore"):
        table = _in_place(unseen, named_columns(fitted, members), is_finite)
    if (found := members[0].embeddings) is not None:
        states = pd.DataFrame(found[is_finite], np.flatnonzero(table["problem"] == "")).reindex(states.index)
    return table, states


def _blended(blend: FittedBlend, unseen: Unseen) -> tuple[pd.DataFrame, pd.DataFrame]:
    nothing = pd.DataFrame(index=range(len(unseen.problems)))
    if unseen.data is None:
        return nothing.assign(problem=unseen.problems), nothing
    with np.errstate(all="ignore"):
        columns, is_finite = blend.columns(unseen.data)
    return _in_place(unseen, columns, is_finite), nothing


def _in_place(unseen: Unseen, columns: dict[str, Any], is_finite: np.ndarray) -> pd.DataFrame:
    """The columns of the rows that could be read, among those that could not, and each row's problem."""
    for note in unseen.data.notes if unseen.data else ():
        print(note, file=sys.stderr)
    problems = unseen.problems.copy()
    good = np.flatnonzero(problems == "")
    problems[good[~is_finite]] = "the model's output is not finite"
    predicted = pd.DataFrame(columns, good).loc[good[is_finite]]
    return predicted.reindex(range(len(problems))).assign(problem=problems)


def _read_unseen(source: Path, run: Restored) -> Iterable[Unseen]:
    fitted = run.preprocessing
    schema = fitted.schema
    settings = run.record.config["task"]["data"]
    if not schema.per_graph:
        read = unseen_typed if fitted.node_types else unseen_nodes
        return [read(source, fitted, settings, run.kept_tensors(is_required=False).get("edges"))]
    are_graphs = suffix_of(source) in DGL_SUFFIXES or source.is_dir()
    has_atoms = schema.node_vocabulary == vocabularies()["node_vocabulary"] or "fingerprint" in schema.inputs
    if has_atoms and not (are_graphs and settings["_target_"].endswith("read_graphs")):
        return unseen_molecules(source, fitted, settings)
    if are_graphs:
        return [unseen_graphs(source, fitted)]
    raise UsageError(f"{run.record.task} has no molecules, so its model takes a .bin file of DGL's graphs")


def _column_names(run: Restored) -> list[str]:
    fitted = run.preprocessing
    return [column.name for each in (fitted, *fitted.node_types) for column in each.columns]
