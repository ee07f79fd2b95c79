"""What a trained model holds inside: its states, and its attention."""

from dataclasses import dataclass

import numpy as np
import torch

from ...tasks import EnergyPrediction, GraphPrediction, PlainLinkPrediction
from ...tasks.data import Dataset, NodeDataset
from ...tasks.data.datasets import Labelled
from ...tasks.ranking.base import Retrieval
from ...tasks.supervised.one_graph import OnOneGraph
from ...tasks.task import Model, Task
from ...variants import MessagePassing, SoftmaxSum
from ...variants.passing.attention import attention_weights
from ...variants.stack.inputs import Batch

MOST_POINTS = 2000
MOST_GRAPHS = 6


@dataclass(frozen=True)
class Points:
    positions: np.ndarray
    labels: np.ndarray | None
    method: str


def points(task: Task, model: Model, data: Dataset) -> Points:
    """The test rows, or the entities. Two scores are shown as they are, and wider states through t-SNE."""
    labels = None
    with torch.no_grad():
        if isinstance(task, PlainLinkPrediction):
            states = model.encoder(task.whole_graph).nodes[-1].numpy()
        elif isinstance(task, Retrieval):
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


def example_batch(task: Task) -> Batch:
    """The whole graph, or a few test graphs."""
    if isinstance(task, Retrieval | OnOneGraph):
        return task.whole_graph
    assert isinstance(task, GraphPrediction | EnergyPrediction)
    rows = task.parts["test"][:MOST_GRAPHS]
    return task.graphs.batch(rows)


@torch.no_grad()
def attention(task: Task, model: Model) -> tuple[np.ndarray, np.ndarray] | None:
    """The first attention layer's edges, without loops, and their weights relative to a plain mean's."""
    layers = [each for each in model.modules() if isinstance(each, MessagePassing)]
    layer = next((each for each in layers if isinstance(getattr(each, "reduce", None), SoftmaxSum)), None)
    if layer is None:
        return None
    batch = example_batch(task)
    if isinstance(task, EnergyPrediction):
        found = attention_weights(layer, lambda: task.energies(model, batch, with_forces=False))
    else:
        found = attention_weights(layer, lambda: model.encoder(batch))
    if not found:
        return None
    structure, weights = found[0]
    ends = torch.stack([structure.src.ids, structure.dst.ids])
    relative = weights.view(structure.num_edges, -1).mean(dim=1) * structure.dst.degrees()[ends[1]]
    is_no_loop = ends[0] != ends[1]
    return ends[:, is_no_loop].numpy(), relative[is_no_loop].numpy()


def node_labels(data: Dataset, task: Task) -> np.ndarray | None:
    """The labels of the nodes in the test part's graph."""
    if not (isinstance(data, NodeDataset) and isinstance(task, OnOneGraph)):
        return None
    labels = data.targets.view(len(data.targets), -1)[:, 0]
    return labels[task.graph_seen_by("test")[1]].numpy()
