"""A fit as one HTML page that needs no other file."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...tasks.data import NodeDataset
from ...tasks.features.molecules import molecules_of
from ...tasks.own.concentrations import is_less_better
from ...tasks.predictions import class_names, target_names
from ..board.page import template
from . import drivers, figures
from .calibration import positive_chances
from .figures import picture
from .stages import Outcome

MOST_TARGETS, WORST_ROWS, EXPLAINED_ROWS = 6, 8, 3
# Each atom costs a prediction, and a larger molecule is not legible at this size.
MOST_DRAWN_ATOMS = 120


class Driver(NamedTuple):
    caption: str
    drawing: str | None
    neighbours: list[tuple[str, float]]


def report(outcomes: list[Outcome]) -> str:
    return template(str(__package__), "report.html.jinja").render(
        task=outcomes[0].record.task, sections=[*map(_section, outcomes)]
    )


def _section(outcome: Outcome) -> dict[str, Any]:
    fitted = outcome.finals[0].preprocessing
    table = pd.DataFrame(outcome.blend.table)
    section = {"outcome": outcome, "folds": len(outcome.members[0].runs), "drivers": [], "explainer": ""}
    if not fitted.target_kind:
        return section | _of_links(table)
    names = target_names(fitted)
    errors = _errors(outcome)
    worst = (-errors.max(axis=1)).argsort(kind="stable")[:WORST_ROWS]
    shown = names[:MOST_TARGETS]
    columns = [*outcome.members[0].specs[0].task.row_names("test"), "pred_similarity"]
    columns += [each for each in table if each.startswith(tuple(f"{name}_" for name in shown[:2]))]
    rows = outcome.spec.parts["test"].numpy()
    section |= {
        "pictures": {name: list(_pictures(outcome, table, place)) for place, name in enumerate(shown)},
        "targets": len(names),
        "worst": table.iloc[worst].filter([each for each in dict.fromkeys(columns) if each != "smiles"]),
        "drawings": [_drawing(outcome, int(rows[each])) for each in worst] if outcome.compounds else [],
    }
    return section | _drivers(outcome, table)


def _of_links(table: pd.DataFrame) -> dict[str, Any]:
    section = {"pictures": {}, "targets": 0, "drawings": []}
    if "score_pred" not in table:
        worst = table.filter(like="_pred_rank").max(axis=1).nlargest(WORST_ROWS).index
        return section | {"worst": table.loc[worst]}
    logits = np.concatenate([table["score_pred"], table["negative_score_pred"]]).astype(float)
    chances, is_edge = (1 + np.tanh(logits / 2)) / 2, np.arange(len(logits)) < len(table)
    pictures = [
        picture(figures.precision_recall, is_edge, chances, logits > 0),
        picture(figures.reliability, is_edge, chances),
    ]
    worst = table.nsmallest(WORST_ROWS, "score_pred")[["source", "target", "score_pred"]]
    return section | {"pictures": {"edges, against as many pairs that are none": pictures}, "worst": worst}


def _errors(outcome: Outcome) -> np.ndarray:
    """(rows, targets), of numbers in units of their spread. A missing label has none."""
    values, truth = outcome.blend.values, outcome.blend.truth
    kind = outcome.finals[0].preprocessing.target_kind
    if kind == "classes":
        return 1 - np.take_along_axis(values, truth.astype(int), axis=1)
    spread = np.nanstd(truth, axis=0).clip(min=1e-12) if kind == "regression" else 1
    return np.nan_to_num(np.abs(values - truth) / spread)


def _pictures(outcome: Outcome, table: pd.DataFrame, place: int) -> Iterator[str]:
    blend, fitted = outcome.blend, outcome.finals[0].preprocessing
    name = target_names(fitted)[place]
    if not (rows := np.flatnonzero(~np.isnan(blend.truth[:, place]))).size:
        return
    truth = blend.truth[rows, place]
    if fitted.target_kind == "regression":
        values = blend.values[rows, place]
        reach = blend.calibration.reach(len(table), blend.table.get("pred_similarity"))[rows, place]
        yield picture(
            figures.against_measured, truth, values, f"log10 {name}" if fitted.log_targets else name
        )
        if np.isfinite(reach).all():
            yield picture(figures.interval_errors, np.abs(values - truth), reach)
        return
    chances = positive_chances(fitted, blend.values)[rows]
    classes = class_names(fitted.class_names, 2 if chances.size else fitted.schema.outputs, place)
    called = pd.Index(classes).get_indexer(blend.table[f"{name}_pred"])[rows]
    yield picture(figures.confusion, truth.astype(int), called, classes)
    if not chances.size:
        yield picture(figures.reliability, called == truth, blend.values[rows].max(axis=1))
    elif truth.any():
        yield picture(figures.precision_recall, truth == 1, chances[:, place], called == 1)
        yield picture(figures.reliability, truth == 1, chances[:, place])


def _drawing(outcome: Outcome, row: int, effects: np.ndarray | None = None) -> str | None:
    data: Any = outcome.spec.data
    if data.node_counts[row] > MOST_DRAWN_ATOMS:
        return None
    return figures.molecule(next(molecules_of(drivers.selected(data, row, [None]))), effects)


def _drivers(outcome: Outcome, table: pd.DataFrame) -> dict[str, Any]:
    """For the test rows with the best predictions of the first target, or the surest of many classes."""
    data: Any = outcome.spec.data
    fitted, values = outcome.finals[0].preprocessing, outcome.blend.values
    name = target_names(fitted)[0]
    # Of two classes the positive one, and otherwise the first target.
    columns = np.full(len(values), int(fitted.target_kind == "classes"))
    if fitted.target_kind == "classes" and fitted.schema.outputs > 2:
        columns = values.argmax(axis=1)
    order = (-values[np.arange(len(values)), columns]).argsort(kind="stable")
    if fitted.target_kind == "regression" and is_less_better(name):
        order = order[::-1]
    rows = outcome.spec.parts["test"].numpy()

    def caption(place: int) -> str:
        predicted, measured = (table[f"{name}_{end}"][place] for end in ("pred", "measured"))
        text = f"{predicted:.4g}" if fitted.target_kind == "regression" else predicted
        row = f"{table.columns[0]} {table.iloc[place, 0]}"
        return f"{row}: {name} is predicted as {text}, and measured as {measured}"

    found = []
    if outcome.compounds is not None:
        sizes = data.node_counts[rows[order]].numpy()
        for place in order[(sizes > 1) & (sizes <= MOST_DRAWN_ATOMS)][:EXPLAINED_ROWS]:
            effects = drivers.atom_effects(outcome, int(rows[place]), int(columns[place]))
            found.append(Driver(caption(place), _drawing(outcome, int(rows[place]), effects), []))
    elif isinstance(data, NodeDataset) and (network := drivers.explaining_network(outcome)):
        task: Any = network[1].task
        names = task.node_names
        for place in order[np.isin(rows[order], task.edges_seen_by("test")[1].numpy())][:EXPLAINED_ROWS]:
            effects = drivers.neighbour_effects(network[1], place, int(columns[place]))
            found.append(Driver(caption(place), None, [(names[node], effect) for node, effect in effects]))
        return {"drivers": found, "explainer": network[0]}
    return {"drivers": found}
