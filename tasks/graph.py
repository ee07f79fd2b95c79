"""Predicting properties of whole graphs: binary labels or numbers, one or many, some of them missing."""

import math
from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..variants import Batch, Schema
from ..variants.parts import Count
from .data import GraphDataset, Part
from .data.ogb_package import graph_evaluator
from .packed_graphs import PackedGraphs, in_batches
from .task import CPU, Metric, Model, Task

EVALUATION_BATCH = 64


class GraphPrediction(Task):
    def __init__(
        self,
        data: GraphDataset,
        split: int = 0,
        device: torch.device = CPU,
        batch_size: Count = 32,
        scale_targets: bool = True,
    ) -> None:
        super().__init__(data, split, device)
        self.graphs, self.batch_size = PackedGraphs(data), batch_size
        self.evaluator = None if data.ogb_name is None else graph_evaluator(data.ogb_name)
        metric = "rmse" if self.evaluator is None else self.evaluator.eval_metric
        self.is_regression = metric == "rmse"
        self.metric = Metric(metric, higher_is_better=not self.is_regression)

        mean, std = np.zeros(data.targets.shape[1]), np.ones(data.targets.shape[1])
        if self.is_regression and scale_targets:
            training = data.targets[self.parts["train"]].double().numpy()
            mean, std = np.nanmean(training, axis=0), np.nanstd(training, axis=0)
            std[std == 0] = 1
        self.mean, self.std = torch.tensor(np.stack([mean, std]), dtype=torch.float32, device=device)
        self.schema = Schema(
            node_feats=sum(data.node_vocabulary),
            outputs=data.targets.shape[1],
            node_vocabulary=data.node_vocabulary,
            edge_feats=sum(data.edge_vocabulary),
            edge_vocabulary=data.edge_vocabulary,
            num_relations=data.edge_vocabulary[0],
            inputs=("edge_feat", "edge_type"),
            target_mean=tuple(self.mean.tolist()) if self.is_regression else (),
            target_std=tuple(self.std.tolist()) if self.is_regression else (),
        )

    def batches(self, part: Part, rng: np.random.Generator) -> Iterator[Batch]:
        graphs = self.parts[part]
        return self._batches(graphs[rng.permutation(len(graphs))], self.batch_size)

    def _batches(self, graphs: Tensor, size: int) -> Iterator[Batch]:
        return (self.graphs.batch(each).to(self.device) for each in in_batches(graphs, size))

    def loss(self, model: Model, batch: Batch) -> Tensor:
        return self._loss(_outputs(model, batch), batch.targets)

    def _loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        labelled = ~targets.isnan()
        criterion = F.mse_loss if self.is_regression else F.binary_cross_entropy_with_logits
        losses = criterion(outputs, ((targets - self.mean) / self.std).nan_to_num(), reduction="none")
        return (losses * labelled).sum() / labelled.sum().clamp(min=1)

    @torch.no_grad()
    def evaluate(self, model: Model, part: Part) -> dict[str, float]:
        graphs = self.parts[part]
        outputs = torch.cat([_outputs(model, batch) for batch in self._batches(graphs, EVALUATION_BATCH)])
        targets = self.graphs.data.targets[graphs].to(self.device)
        loss = self._loss(outputs, targets).item()
        score = (
            self._score((outputs * self.std + self.mean).cpu(), targets.cpu())
            if math.isfinite(loss)
            else math.nan
        )
        return {self.metric.name: score, "loss": loss}

    def _score(self, predictions: Tensor, targets: Tensor) -> float:
        if self.evaluator is None:
            return (predictions - targets).square().nanmean(dim=0).sqrt().mean().item()
        return float(self.evaluator.eval({"y_true": targets, "y_pred": predictions})[self.metric.name])


def _outputs(model: Model, batch: Batch) -> Tensor:
    return model.head(model.encoder(batch).graphs)
