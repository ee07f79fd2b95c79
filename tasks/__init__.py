"""Node, graph and link tasks: data, splits, batches, head, loss and metric."""

from .graph import GraphPrediction
from .link import LinkPrediction
from .node import NodeClassification
from .task import Metric, Model, Task

__all__ = ["GraphPrediction", "LinkPrediction", "Metric", "Model", "NodeClassification", "Task"]
