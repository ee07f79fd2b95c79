import numpy as np
import torch

from ..kernels import weighted_sum
from ..tasks import NodeClassification
from ..tasks.data import DataError, Part
from ..tasks.data.same_graph import is_same_graph, sample_of_edges
from ..tasks.estimator import Checkpoints, Report
from ..tasks.own.table import places_of
from ..tasks.task import Task
from ..variants import degree_norm
from ..variants.nn.arguments import Count, Rate
from ..variants.stack.settings import NotApplicableError
from .base import Control

# The weight of the training labels' mean. It decides only for a node that no label reaches.
PRIOR = 1e-30


class LabelPropagation(Control):
    """The training labels Y spread along the edges, and features are not used (Zhou et al. 2003):

        F ← α Â F + (1 − α) Y, `hops` times from F = Y

    Â is the symmetrically normalised adjacency. A node's answer is its row of F over the weight of all labels
    that have reached it.
    """

    def __init__(self, task: Task, seed: int, *, hops: Count = 50, alpha: Rate = 0.9) -> None:
        super().__init__(task, seed)
        if not isinstance(task, NodeClassification) or task.whole_graph.membership is not None:
            raise NotApplicableError("needs one graph, with labels on its nodes")
        self.nodes = task
        self.hops = hops
        self.alpha = alpha

    def fit(self, report: Report, checkpoints: Checkpoints) -> None:
        self.arrays = {
            "names": np.array(self.nodes.node_names),
            "edges": sample_of_edges(self.nodes.edges_seen_by("train")).numpy(),
            "labelled": self.task.parts["train"].numpy(),
            "labels": self.labels().astype(np.float32),
            "means": self.mean_labels(),
        }

    def outputs(self, part: Part) -> np.ndarray:
        whole, shown = self.nodes.graph_seen_by(part)
        (layer_graph,) = whole.layer_graphs
        graph = layer_graph.graph
        labels = self._known_labels(part)[shown].to(graph.device)
        weight = degree_norm(graph, "symmetric", False, labels.dtype, layer_graph.inputs.get("edge_weight"))
        spread = start = torch.cat([labels.nan_to_num(), (~labels.isnan()).to(labels.dtype)], dim=1)
        for _ in range(self.hops):
            spread = start.lerp(weighted_sum(graph, spread, weight), self.alpha)
        sums, weights = np.split(spread[whole.queries].double().cpu().numpy(), 2, axis=1)
        return self.as_outputs((sums + PRIOR * self.arrays["means"]) / (weights + PRIOR))

    def _known_labels(self, part: Part) -> torch.Tensor:
        """A row for each node of the task, which after `load` may have other nodes than in training."""
        names, edges, labelled, labels = (
            self.arrays[key] for key in ("names", "edges", "labelled", "labels")
        )
        places = torch.from_numpy(places_of(self.nodes.node_names, names.tolist()))
        if not is_same_graph(self.nodes.edges_seen_by(part), places, len(names), torch.from_numpy(edges)):
            raise DataError("label propagation has only the labels of its own graph, and this is another one")
        # The last row serves the new nodes, whose place is −1.
        table = torch.full((len(names) + 1, labels.shape[1]), torch.nan)
        table[labelled] = torch.from_numpy(labels)
        return table[places]
