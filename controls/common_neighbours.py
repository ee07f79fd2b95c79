from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

import torch
from torch import Tensor

from ..tasks import PlainLinkPrediction
from ..tasks.data import Part
from ..tasks.estimator import Checkpoints, Estimator, Report
from ..tasks.predictions import Predictions
from ..tasks.ranking.common_neighbours import common_neighbours
from ..tasks.ranking.plain_link import PAIRS_AT_ONCE
from ..tasks.task import Task
from ..variants.stack.settings import NotApplicableError


class CommonNeighbours(Estimator):
    """A pair's score is the number of nodes that training's edges join to both. Nothing is learned."""

    revision: ClassVar[int] = 1

    def __init__(self, task: Task, seed: int) -> None:
        super().__init__(task, seed)
        if not isinstance(task, PlainLinkPrediction):
            raise NotApplicableError("needs the links of a plain graph")
        if task.ends[0] != task.ends[1]:
            raise NotApplicableError("needs links among nodes of one type")
        self.links = task

    def fit(self, report: Report, checkpoints: Checkpoints) -> None:
        pass

    def pair_scorer(self) -> Callable[[Tensor], Tensor]:
        graph = self.links.whole_graph.layer_graphs[0].graph

        def score(pairs: Tensor) -> Tensor:
            found = (common_neighbours(graph, each) for each in pairs.split(PAIRS_AT_ONCE))
            return torch.cat([each.dst.degrees() for each in found]).float()

        return score

    def predict(self, part: Part, with_embeddings: bool = False) -> Predictions:
        return self.links.predicted_by(self.pair_scorer(), part)

    def save(self) -> dict[str, bytes]:
        return {}

    def load(self, folder: Path) -> None:
        pass
