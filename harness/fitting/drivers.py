"""What drove a prediction: how it changes without one atom, or without the edges from one neighbour."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from ...kernels import Structure
from ...tasks.data import GraphDataset
from ...tasks.data.cache import without_cache
from ...tasks.own.unseen import unseen_fields
from ...variants.stack.inputs import LayerGraph, select_rows
from ..training.neural import NeuralEstimator
from .labels import values_for
from .stages import Outcome

MOST_NEIGHBOURS = 12


def selected(data: GraphDataset, graph: int, without: Sequence[int | None]) -> GraphDataset:
    """Copies of one graph. Each lacks the node that `without` names, and that node's edges."""
    assert data.edge_feat is not None
    nodes, edges = (
        slice(int(counts[:graph].sum()), int(counts[: graph + 1].sum()))
        for counts in (data.node_counts, data.edge_counts)
    )
    features, ends, edge_feat = data.features[nodes], data.edges[:, edges], data.edge_feat[edges]
    copies = []
    for node in without:
        stays = torch.arange(len(features)) != (-1 if node is None else node)
        is_whole = stays[ends].all(dim=0)
        copies.append((features[stays], (stays.cumsum(0) - 1)[ends[:, is_whole]].T, edge_feat[is_whole]))
    all_features, all_ends, all_edge_feat = zip(*copies, strict=True)
    return replace(
        data,
        node_counts=torch.tensor([*map(len, all_features)]),
        edge_counts=torch.tensor([*map(len, all_ends)]),
        features=torch.cat(all_features),
        edges=torch.cat(all_ends).T.contiguous(),
        edge_feat=torch.cat(all_edge_feat),
        descriptors=None if data.descriptors is None else data.descriptors[[graph] * len(without)],
    )


def atom_effects(outcome: Outcome, row: int, column: int) -> np.ndarray:
    """How much more each atom raises this output than those with as many bonds, in the first fold."""
    data: Any = outcome.spec.data
    pool = outcome.blend.pool
    runs = [outcome.members[place].runs[0] for place in pool.members]
    without = range(int(data.node_counts[row]))
    copies = replace(selected(data, row, without), **unseen_fields(runs[0].preprocessing, len(without)))
    with without_cache():
        values = values_for(pool, runs, copies)[:, column]
    # Each broken bond makes a molecule less like the training compounds, whichever atom it belonged to.
    by_bonds = pd.Series(values).groupby(copies.edge_counts.numpy())
    return by_bonds.transform("mean").to_numpy() - values


def explaining_network(outcome: Outcome) -> tuple[str, NeuralEstimator] | None:
    """The blend's network with the largest share, and its name."""
    shares = outcome.shares
    for member in sorted(outcome.members, key=lambda each: -shares[each.name]):
        if shares[member.name] and member.runs[0].record.parameters:
            estimator = member.estimator(0)
            assert isinstance(estimator, NeuralEstimator)
            return member.name, estimator
    return None


@torch.no_grad()
def neighbour_effects(estimator: NeuralEstimator, place: int, column: int) -> list[tuple[int, float]]:
    """Some neighbours of a test node, each with how much it raises this output, the strongest first."""
    task: Any = estimator.task
    whole, numbers = task.graph_seen_by("test")
    (layer_graph,) = whole.layer_graphs
    src, dst = layer_graph.graph.src.ids, layer_graph.graph.dst.ids
    node = whole.queries[place]

    def value(neighbour: int) -> float:
        kept = ((src != neighbour) | (dst != node)).nonzero().flatten()
        graph = Structure.from_edges(src[kept], dst[kept], len(numbers))
        batch = replace(whole, layer_graphs=(LayerGraph(graph, select_rows(layer_graph.inputs, edge=kept)),))
        outputs = estimator.model.head(estimator.model.encoder(batch).nodes[-1][node][None])
        if task.kind == "regression":
            return float(task.in_targets_units(outputs)[0, column])
        # Log odds, since a probability near 1 hardly moves.
        others = outputs[0].index_fill(0, torch.tensor(column), -torch.inf).logsumexp(dim=0)
        return float(outputs[0, column] - (others if task.kind == "classes" else 0))

    neighbours = src[(dst == node) & (src != node)].unique()[:MOST_NEIGHBOURS].tolist()
    with_all = value(-1)
    effects = [(int(numbers[each]), with_all - value(each)) for each in neighbours]
    return sorted(effects, key=lambda each: -abs(each[1]))
