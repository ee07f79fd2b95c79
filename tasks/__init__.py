"""Node, graph and link tasks: data, splits, batches, head, loss and metric."""

from .energy import EnergyPrediction
from .graph import GraphPrediction
from .link import LinkPrediction
from .metrics import Metric
from .node import NodeClassification
from .recommend import Recommendation

__all__ = [
    "EnergyPrediction",
    "GraphPrediction",
    "LinkPrediction",
    "Metric",
    "NodeClassification",
    "Recommendation",
]
