"""Node, graph and link tasks: data, splits, batches, head, loss and metric."""

from .energy import EnergyPrediction
from .graph import GraphPrediction
from .link import LinkPrediction
from .metrics import Metric
from .node import NodeClassification
from .recommend import Recommendation
from .task import Model, Task

__all__ = [
    "EnergyPrediction",
    "GraphPrediction",
    "LinkPrediction",
    "Metric",
    "Model",
    "NodeClassification",
    "Recommendation",
    "Task",
]
