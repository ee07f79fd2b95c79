"""Node, edge, graph and link tasks: data, splits, batches, head, loss and metric."""

from .metrics import Metric
from .ranking.decoders import Decoder
from .ranking.link import LinkPrediction
from .ranking.path import PathPrediction
from .ranking.plain_link import PlainLinkPrediction
from .ranking.recommend import Recommendation
from .supervised.edge import EdgePrediction
from .supervised.energy import EnergyPrediction
from .supervised.graph import GraphPrediction
from .supervised.node import NodeClassification

__all__ = [
    "Decoder",
    "EdgePrediction",
    "EnergyPrediction",
    "GraphPrediction",
    "LinkPrediction",
    "Metric",
    "NodeClassification",
    "PathPrediction",
    "PlainLinkPrediction",
    "Recommendation",
]
