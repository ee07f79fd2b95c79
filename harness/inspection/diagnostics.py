"""Where a model fails: its states' smoothness by depth, and its test score by degree and by homophily."""

from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
import torch
import torch.nn.functional as F
from matplotlib.ticker import MaxNLocator
from torch import Tensor

from ...tasks import NodeClassification
from ...tasks.task import Model
from ...variants.stack.inputs import Batch
from ..board.plots import MARKERS

MOST_EDGES = 20_000
HOMOPHILY_BINS = 5


class Binned(NamedTuple):
    names: list[str]
    counts: list[int]
    means: list[float]


@torch.no_grad()
def dirichlet_energies(model: Model, batch: Batch) -> list[float]:
    """At each depth, the mean of |h_i − h_j|² over the edges between two nodes.

    States are scaled to length 1, so that neither a layer's scale nor GCN's √degree passes for a difference.
    """
    graph = batch.layer_graphs[0].graph
    edges = torch.stack([graph.src.ids, graph.dst.ids])
    edges = edges[:, edges[0] != edges[1]]
    src, dst = edges[:, np.random.default_rng(0).permutation(edges.shape[1])[:MOST_EDGES]]
    states = model.encoder(batch).nodes
    ends = ([F.normalize(h[rows].to_dense()) for rows in (src, dst)] for h in states)
    return [(first - second).square().sum(dim=1).mean().item() for first, second in ends]


def node_scores(task: NodeClassification, model: Model) -> tuple[str, dict[str, Binned]]:
    """The test nodes' accuracy or absolute error, by their degree and, for classes, their homophily."""
    rows = task.parts["test"]
    outputs, truth = task.in_targets_units(task.predict(model, "test").outputs), task.targets[rows]
    if task.kind == "classes":
        scores = (outputs.argmax(dim=1) == truth).double()
    else:
        errors = (
            (outputs - truth).abs()
            if task.kind == "regression"
            else 1 - ((outputs > 0).float() - truth).abs()
        )
        scores = errors.nanmean(dim=1)
    src, dst = task.edges_seen_by("test")
    src, dst = src[src != dst], dst[src != dst]
    degrees = dst.bincount(minlength=len(task.targets))[rows]
    # Degrees 0, 1, 2 to 3, 4 to 7, and so on.
    powers = torch.frexp(degrees.double()).exponent.long()
    names = [str(k) if k < 2 else f"{2 ** (k - 1)}–{2**k - 1}" for k in range(int(powers.max()) + 1)]
    found = {"degree": _binned(scores, powers, names)}
    if task.kind != "regression":
        labels = task.targets.view(len(task.targets), -1)[:, 0].nan_to_num(-1)
        alike, known = (
            dst[each].bincount(minlength=len(labels))[rows]
            for each in (labels[src] == labels[dst], labels[src] >= 0)
        )
        bins = (HOMOPHILY_BINS * alike // known.clamp(min=1)).clamp(max=HOMOPHILY_BINS - 1)
        names = [f"{k / HOMOPHILY_BINS:g}–{(k + 1) / HOMOPHILY_BINS:g}" for k in range(HOMOPHILY_BINS)]
        found["share of neighbours with the node's label"] = _binned(
            scores[known > 0], bins[known > 0], names
        )
    return "absolute error" if task.kind == "regression" else "accuracy", found


def _binned(scores: Tensor, bins: Tensor, names: list[str]) -> Binned:
    used, counts = (each.tolist() for each in bins.unique(return_counts=True))
    return Binned([names[k] for k in used], counts, [scores[bins == k].nanmean().item() for k in used])


def draw_energies(energies: dict[str, list[float]], axes: Any) -> None:
    lines = [axes.plot(values, **_style(place))[0] for place, values in enumerate(energies.values())]
    axes.set(
        title="Over-smoothing\nlower: neighbours are more alike", xlabel="depth", ylabel="Dirichlet energy"
    )
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    axes.legend(lines, [name[:40] for name in energies], frameon=False)


def draw_binned(score: str, by: str, runs: dict[str, Binned], axes: Any) -> None:
    """The counts are the first run's, as others may have other splits."""
    first = next(iter(runs.values()))
    lines = []
    for place, binned in enumerate(runs.values()):
        means = dict(zip(binned.names, binned.means, strict=True))
        lines += axes.plot([means.get(name, np.nan) for name in first.names], **_style(place))
    labels = [f"{name}\n({count:,})" for name, count in zip(first.names, first.counts, strict=True)]
    axes.set_xticks(range(len(labels)), labels, size=min(8, 48 / max(len(labels), 1)))
    kind = "degree" if by == "degree" else "local homophily"
    axes.set(title=f"Test {score} by {kind}", xlabel=f"{by} (nodes)", ylabel=score)
    axes.legend(lines, [name[:40] for name in runs], frameon=False)


def _style(place: int) -> dict[str, Any]:
    return {
        "color": mpl.colormaps["Dark2"](place),
        "marker": MARKERS[place],
        "markersize": 4,
        "linewidth": 1.2,
    }
