"""One picture of some runs: the graph, each model's embeddings, the learning curves, and attention."""

import io
import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...tasks import EnergyPrediction, NodeClassification, PathPrediction
from ...tasks.data import Dataset, GraphDataset, NodeDataset, StructureDataset
from ...tasks.data.datasets import Labelled
from ...tasks.features.columns import ROBUST_SCALING
from ...tasks.predictions import class_names
from ...tasks.task import Model, Task
from ..board.plots import STYLE
from ..errors import UsageError
from ..identity import THINNING
from ..outputs import write_output
from ..running.restoring import Restored
from ..running.spec import dataset_of
from ..training.neural import NeuralEstimator
from . import diagnostics, probes
from .layout import node_places

COLUMNS = 3
MOST_EDGES = 2000
MOST_NAMED = 10


def draw(runs: dict[str, Restored], path: Path) -> None:
    first = next(iter(runs.values())).record
    data = dataset_of(first.config["task"])
    is_older = data.checksum != first.data_checksum
    if is_older and isinstance(data, NodeDataset):
        # Such runs bring their own scaling, from before the robust one.
        data = replace(data, reading=tuple(each for each in data.reading if each != ROBUST_SCALING))
    if data.checksum != first.data_checksum:
        raise UsageError(f"{first.task}'s data has changed since these runs were trained")
    restored = {}
    for name, run in runs.items():
        has_other_rows = run.record.config.get("folds") or THINNING in run.record.config["task"]
        own_data = replace(data, fitted=run.preprocessing) if is_older or has_other_rows else data
        estimator = run.estimator_on(own_data, run.record.split)
        if not isinstance(estimator, NeuralEstimator):
            raise UsageError(f"{name} has no network to draw: choose others with --variant")
        restored[name] = estimator.task, estimator.model
    graphs = [probes.example_batch(task).layer_graphs[0].graph for task, _ in restored.values()]
    graph = max(graphs, key=lambda each: each.num_edges)
    edges = np.stack([graph.src.ids.numpy(), graph.dst.ids.numpy()])
    labels = probes.node_labels(data, next(iter(restored.values()))[0])
    places = node_places(edges, graph.src.size)
    extent = f"{(~np.isnan(places[:, 0])).sum():,} of {len(places):,} nodes"
    if isinstance(data, GraphDataset | StructureDataset):
        extent = "the first test graphs"
    panels: list[Callable[[Any], None]] = [
        partial(_graph, f"{first.task}\n{extent}", places, edges, None, labels, data)
    ]
    for name, run in runs.items():
        task, model = restored[name]
        title = f"{name}: test {first.metric} {run.record.test[first.metric]:.3f}"
        # On paths an entity has no state apart from a query.
        if not isinstance(task, PathPrediction):
            panels.append(partial(_scatter, title, probes.points(task, model, data), data))
    panels += [partial(_curves, runs), *_diagnostics(restored)]
    for name, (task, model) in restored.items():
        if (found := probes.attention(task, model)) is not None:
            title = f"{name}: attention as thickness\nfirst layer, mean of heads"
            panels.append(partial(_graph, title, places, *found, labels, data))
            if labels is not None and task.preprocessing.target_kind != "regression":
                panels.append(partial(_by_likeness, name, labels, *found))
    with mpl.rc_context(STYLE), warnings.catch_warnings():  # pyright: ignore[reportArgumentType]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        lines = math.ceil(len(panels) / COLUMNS)
        figure = Figure(figsize=(3.8 * COLUMNS, 3.5 * lines), dpi=110, layout="constrained")
        for place, panel in enumerate(panels, start=1):
            panel(figure.add_subplot(lines, COLUMNS, place))
        figure.savefig(content := io.BytesIO(), format=path.suffix[1:].lower())
    write_output(path, content.getvalue())


def _diagnostics(restored: dict[str, tuple[Task, Model]]) -> Iterator[Callable[[Any], None]]:
    energies = {}
    for name, (task, model) in restored.items():
        # Energies and paths make their graphs as they go, and a fingerprint has none.
        if (
            not isinstance(task, PathPrediction | EnergyPrediction)
            and "fingerprint" not in model.encoder.layer_inputs
        ):
            energies[name] = diagnostics.dirichlet_energies(model, probes.example_batch(task))
    if energies:
        yield partial(diagnostics.draw_energies, energies)
    scored = {
        name: diagnostics.node_scores(task, model)
        for name, (task, model) in restored.items()
        if isinstance(task, NodeClassification)
    }
    for score, kinds in list(scored.values())[:1]:
        for by in kinds:
            yield partial(
                diagnostics.draw_binned, score, by, {name: each[1][by] for name, each in scored.items()}
            )


def _graph(
    title: str,
    places: np.ndarray,
    edges: np.ndarray,
    weights: np.ndarray | None,
    labels: np.ndarray | None,
    data: Dataset,
    axes: Any,
) -> None:
    has_place = ~np.isnan(places[:, 0])
    shown = np.random.default_rng(0).permutation(np.flatnonzero(has_place[edges].all(axis=0)))[:MOST_EDGES]
    width = min(0.8, 12 / np.sqrt(len(shown) + 1))
    widths = width if weights is None else width * weights[shown].clip(max=3) ** 2
    lines = list(places[edges[:, shown].T])
    axes.add_collection(LineCollection(lines, linewidths=widths, colors="0.35", alpha=0.4, zorder=0))
    size = min(16, 6000 / has_place.sum())
    _dots(axes, places[has_place], None if labels is None else labels[has_place], data, size)
    axes.set_title(title)
    axes.set_axis_off()


def _dots(axes: Any, positions: np.ndarray, labels: np.ndarray | None, data: Dataset, size: float) -> None:
    style = {"s": size, "linewidths": 0, "alpha": 0.85}
    if labels is None or not isinstance(data, Labelled):
        axes.scatter(*positions.T, **style)
    elif data.target_kind == "regression":
        axes.figure.colorbar(axes.scatter(*positions.T, c=labels, **style), shrink=0.7, label="label")
    else:
        names = class_names(data.class_names, data.classes or 2)
        codes = np.nan_to_num(labels, nan=-1).astype(int)
        axes.scatter(*positions.T, c=[f"C{code}" if code >= 0 else "0.8" for code in codes], **style)
        if len(names) <= MOST_NAMED:
            marks = [axes.scatter([], [], c=f"C{code}", s=16) for code in range(len(names))]
            axes.legend(
                marks,
                [f"class {name}" if name.isdecimal() else name[:20] for name in names],
                loc="upper center",
                bbox_to_anchor=(0.5, -0.18 if axes.get_xlabel() else -0.02),
                ncols=5,
                frameon=False,
                handletextpad=0,
                columnspacing=0.6,
            )


def _scatter(title: str, points: probes.Points, data: Dataset, axes: Any) -> None:
    axes.set(title=f"{title}\n{points.method}")
    if "logits" in points.method:
        axes.set(xlabel="first class", ylabel="second class")
    else:
        axes.set(xticks=[], yticks=[])
    _dots(axes, points.positions, points.labels, data, 9)


def _curves(runs: dict[str, Restored], axes: Any) -> None:
    lines = []
    for place, run in enumerate(runs.values()):
        color = mpl.colormaps["Dark2"](place)
        if not (scores := run.record.validation_curve(run.folder)):
            raise UsageError(f"{run.folder / 'curves.json'} is missing or damaged")
        lines += axes.plot(list(scores), list(scores.values()), color=color, linewidth=1.2)
        axes.plot(run.record.selected_epoch, run.record.valid[run.record.metric], "o", color=color)
        axes.set(
            title="Learning curves\na dot marks the tested epoch",
            xlabel="epoch",
            ylabel=f"validation {run.record.metric}",
        )
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    axes.legend(lines, [name[:40] for name in runs], frameon=False)


def _by_likeness(name: str, labels: np.ndarray, edges: np.ndarray, weights: np.ndarray, axes: Any) -> None:
    """Draw the attention weights of the edges within a class, and of those between classes."""
    src, dst = labels[edges]
    top = float(np.quantile(weights, 0.995)) if len(weights) else 1
    for what, chosen, color in (("within a class", src == dst, "C2"), ("between classes", src != dst, "C3")):
        if len(own := weights[chosen & (src >= 0) & (dst >= 0)]):
            label = f"{what}: mean {own.mean():.2f}"
            axes.hist(own, bins=40, range=(0, top), density=True, histtype="step", color=color, label=label)
    axes.set(title=f"{name}: attention on edges", xlabel="weight over that of a plain mean", ylabel="density")
    axes.set_ylim(top=1.3 * axes.get_ylim()[1])
    axes.legend(frameon=False)
