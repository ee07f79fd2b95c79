"""What a trained model holds inside: its states, and its attention."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ...kernels import edge_softmax
from ...tasks import EnergyPrediction, GraphPrediction, NodeClassification
from ...tasks.data import Dataset, NodeDataset
from ...tasks.data.datasets import Labelled
from ...tasks.ranking.base import Retrieval
from ...tasks.task import Model, Task
from ...variants import MessagePassing, SoftmaxSum
from ...variants.passing.fused import compute_messages
from ...variants.passing.message_passing import edges_with_fields
from ...variants.stack.inputs import Batch

MOST_POINTS, FEW_GRAPHS = 2000, 6


@dataclass(frozen=True)
class Points:
    positions: np.ndarray
    labels: np.ndarray | None
    method: str


def points(task: Task, model: Model, data: Dataset) -> Points:
    """The test rows, or the entities. Two scores are shown as they are, and wider states through t-SNE."""
    labels = None
    with torch.no_grad():
        if isinstance(task, Retrieval):
            states = task.scorer(model)[1].numpy()
        else:
            states = task.postprocess(task.predict(model, "test", with_embeddings=True), "test").embeddings
            assert states is not None
        if isinstance(data, Labelled):
            labels = data.targets.view(len(data.targets), -1)[task.parts["test"], 0].numpy()
            if task.schema.outputs == 2 and data.target_kind == "classes":
                return Points(
                    model.head(torch.from_numpy(states)).numpy(), labels, "the test rows' two logits"
                )
    rows = np.sort(np.random.default_rng(0).permutation(len(states))[:MOST_POINTS])
    positions = np.pad(states[rows], ((0, 0), (0, 1)))[:, :2]
    if states.shape[1] > 2 and len(rows) > 3 and np.ptp(states[rows], axis=0).any():
        from sklearn.manifold import TSNE

        positions = TSNE(perplexity=min(30, (len(rows) - 1) / 3), max_iter=500, random_state=0).fit_transform(
            states[rows]
        )
    what = "entities" if isinstance(task, Retrieval) else "test rows"
    return Points(
        positions,
        None if labels is None else labels[rows],
        f"the {what}' embeddings" + ", by t-SNE" * (states.shape[1] > 2),
    )


def some_batch(task: Task) -> Batch:
    """The whole graph, or a few test graphs."""
    if isinstance(task, Retrieval | NodeClassification):
        return task.whole_graph
    assert isinstance(task, GraphPrediction | EnergyPrediction)
    rows = task.parts["test"][:FEW_GRAPHS]
    return task.graphs.batch(rows)


@torch.no_grad()
def attention(task: Task, model: Model) -> tuple[np.ndarray, np.ndarray] | None:
    """The first attending layer's edges, without loops, and their weights over those of a plain mean."""
    layers = [
        each
        for each in model.modules()
        if isinstance(each, MessagePassing) and isinstance(getattr(each, "reduce", None), SoftmaxSum)
    ]
    if not layers:
        return None
    layer, found, propagate = layers[0], [], layers[0].propagate

    def noting(graph: Any, src: Any = None, dst: Any = None, edge: Any = None, linear: Any = None) -> Any:
        edges = edges_with_fields(graph, src or {}, dst or {}, edge or {})
        structure = edges.structure
        weights = (
            edge_softmax(structure, compute_messages(edges, layer.message)["score"])
            .view(len(edges), -1)
            .mean(dim=1)
        )
        ends = torch.stack([structure.src.ids, structure.dst.ids])
        found.append(
            (
                ends[:, ends[0] != ends[1]].numpy(),
                (weights * structure.dst.degrees()[ends[1]])[ends[0] != ends[1]].numpy(),
            )
        )
        return propagate(graph, src, dst, edge, linear)

    vars(layer)["propagate"] = noting
    try:
        if isinstance(task, EnergyPrediction):
            task.energies(model, some_batch(task), with_forces=False)
        else:
            model.encoder(some_batch(task))
    finally:
        del vars(layer)["propagate"]
    return found[0] if found else None


def node_labels(data: Dataset) -> np.ndarray | None:
    """Of the nodes in the test part's graph."""
    if not isinstance(data, NodeDataset):
        return None
    labels = data.targets.view(len(data.targets), -1)[:, 0]
    return (labels[data.snapshots[-1]["nodes"]] if data.snapshots else labels).numpy()
