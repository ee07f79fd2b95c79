"""What node, edge and graph tasks share: classes or numbers, and their head, loss and metric."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...variants.stack.encoder import Encoder
from ...variants.stack.inputs import Schema
from ..batching.further_inputs import further_inputs
from ..data.datasets import GraphDataset, Labelled, OneGraph, Part, TargetKind
from ..features.columns import fit_columns, model_inputs
from ..metrics import FITTING_METRICS, METRICS, Metric, hits, named_metric, usual_scores
from ..predictions import Postprocessed, Predictions, target_names
from ..preprocessing import Column, Preprocessing
from ..task import Task
from .heads import standard_head

type MetricChoice = (
    Literal["accuracy", "balanced_accuracy", "macro_f1", "rocauc", "ap", "rmse", "mae", "r2", "spearman"]
    | Metric
    | None
)
type Loss = Callable[[Tensor, Tensor], Tensor] | None
type Head = Callable[[int, int], nn.Module] | None
type ClassWeights = Literal["balanced"] | None


class Supervised(Task):
    def __init__(
        self,
        data: Labelled,
        split: int,
        device: torch.device,
        scale_targets: bool,
        metric: MetricChoice,
        loss: Loss,
        head: Head,
        class_weights: ClassWeights,
    ) -> None:
        super().__init__(data, split, device)
        self.kind: TargetKind = data.target_kind
        self.targets = data.targets
        self.own_loss = loss
        self.new_head = head
        self.outputs = data.classes or data.targets.shape[1]
        fitting = FITTING_METRICS[self.kind]
        if isinstance(metric, str) and metric not in fitting:
            raise ValueError(
                f"task.metric={metric} does not fit these targets; choose from {', '.join(fitting)}"
            )
        if not isinstance(metric, Metric):
            metric = named_metric(metric or data.metric or fitting[0])
        self.metric = metric
        self.class_weights = None
        if class_weights and (self.kind == "regression" or loss is not None):
            raise ValueError("task.class_weights is for classes, with the built-in loss")
        if class_weights:
            self.class_weights = _balanced(data.targets[self.parts["train"]], data.classes).to(device)

        mean, std = np.zeros(self.outputs), np.ones(self.outputs)
        if self.kind == "regression" and data.fitted:
            mean, std = np.array(data.fitted.target_mean), np.array(data.fitted.target_std)
        elif self.kind == "regression" and scale_targets:
            training = data.targets[self.parts["train"]].double().numpy()
            mean, std = np.nanmean(training, axis=0), np.nanstd(training, axis=0)
            std[std == 0] = 1
        self._scaling = torch.tensor(np.stack([mean, std]), dtype=torch.float32)
        self.mean, self.std = self._scaling.to(device)

    def _preprocessing(self, data: Labelled, **node_shape: Any) -> Preprocessing:
        if data.fitted:
            return data.fitted
        is_regression = self.kind == "regression"
        inputs = further_inputs(data, edge=torch.arange(0))
        relations = data.edge_vocabulary[0] if data.edge_vocabulary else 1
        if data.edge_type is not None:
            relations = len(data.edge_type.bincount(minlength=max(1, len(data.type_names))))
        schema = Schema(
            outputs=self.outputs,
            edge_feats=inputs["edge_feat"].shape[1] if "edge_feat" in inputs else 0,
            edge_vocabulary=data.edge_vocabulary or (),
            num_relations=relations,
            inverse_edges=data.inverse_edges,
            inputs=tuple(inputs),
            **node_shape,
        )
        return Preprocessing(
            schema,
            target_mean=tuple(self._scaling[0].tolist()) if is_regression else (),
            target_std=tuple(self._scaling[1].tolist()) if is_regression else (),
            relations=data.type_names,
            target_kind=self.kind,
            target_names=data.target_names,
            class_names=data.class_names,
            log_targets=data.log_targets,
        )

    @property
    def has_features(self) -> bool:
        return True

    @abstractmethod
    def flat_features(self, part: Part) -> Any:
        """A dense or sparse matrix with a row for each of the part's, for a model that ignores the edges."""

    def head(self, encoder: Encoder) -> nn.Module:
        if self.new_head is None:
            return standard_head(encoder, self.outputs, self.schema.descriptors)
        return self.new_head(encoder.graph_width + self.schema.descriptors, self.outputs)

    def accept(self, encoder: Encoder) -> None:
        stack = encoder.stack
        is_asked_for = self.new_head is not None or stack.head_layers > 1 or stack.head_dropout
        if is_asked_for and not encoder.has_head:
            raise ValueError("task.head, or the head's settings, would go unused: set model.head=true")

    def _loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        if self.kind == "regression":
            targets = (targets - self.mean) / self.std
        if self.own_loss is not None:
            return self.own_loss(outputs, targets)
        if self.kind == "classes":
            return F.cross_entropy(outputs, targets, self.class_weights, ignore_index=-1)
        weights = ~targets.isnan()
        if self.class_weights is not None:
            weights = weights * self.class_weights[1].where(targets == 1, self.class_weights[0])
        criterion = F.mse_loss if self.kind == "regression" else F.binary_cross_entropy_with_logits
        losses = criterion(outputs, targets.nan_to_num(), reduction="none")
        return (losses * weights).sum() / weights.sum().clamp(min=1)

    def postprocess(self, predictions: Predictions, part: Part) -> Postprocessed:
        outputs, _, embeddings = predictions
        if self.kind == "regression":
            values = self.in_users_units(outputs.to(self.device)).double()
        else:
            values = outputs.double().softmax(dim=1) if self.kind == "classes" else outputs.double().sigmoid()
        return Postprocessed(values.cpu().numpy(), None if embeddings is None else embeddings.cpu().numpy())

    def score(self, predictions: Predictions, part: Part) -> dict[str, float]:
        # A user's metric or loss gets copies, which it may edit.
        outputs = predictions.outputs.to(self.device, copy=True)
        targets = self.targets[self.parts[part]]
        return self._score_on_host(self._score_on_device(outputs, targets.to(self.device)), targets)

    def all_scores(self, predictions: Predictions, part: Part) -> dict[str, float]:
        scores = self.score(predictions, part)
        if not math.isfinite(scores[self.metric.name]):
            return scores
        values = self.in_targets_units(predictions.outputs.to(self.device)).cpu()
        names = target_names(self.preprocessing)
        usual = usual_scores(self.kind, values, self.targets[self.parts[part]], names, self.metric.name)
        return scores | usual | scores

    def in_targets_units(self, outputs: Tensor) -> Tensor:
        """Logits stay as they are."""
        return outputs * self.std + self.mean if self.kind == "regression" else outputs

    def in_users_units(self, outputs: Tensor) -> Tensor:
        values = self.in_targets_units(outputs)
        return 10 ** values.double() if self.preprocessing.log_targets else values

    def _score_on_device(self, outputs: Tensor, targets: Tensor) -> dict[str, Tensor]:
        """The first half of scoring, which never waits for a GPU and so can be captured."""
        predictions = self.in_targets_units(outputs)
        numbers = [self._loss(outputs, targets).reshape(()), predictions.isfinite().all()]
        if self.metric is METRICS["accuracy"] and targets.dim() == 1:
            # On a large graph, sending the host all logits would take as long as the epoch.
            return {"numbers": torch.stack([each.double() for each in (*numbers, hits(outputs, targets))])}
        return {"numbers": torch.stack([each.double() for each in numbers]), "predictions": predictions}

    def _score_on_host(self, measured: dict[str, Tensor], targets: Tensor) -> dict[str, float]:
        """The second half, which has an epoch's one wait for a GPU."""
        assert self.metric.compute is not None
        loss, is_finite, *correct = measured["numbers"].tolist()
        if not is_finite:
            return {self.metric.name: math.nan}
        if correct:
            return {self.metric.name: correct[0] / len(targets), "loss": loss}
        score = self.metric.compute(measured["predictions"].cpu(), targets.cpu())
        return {self.metric.name: float(score), "loss": loss}


def _balanced(targets: Tensor, classes: int) -> Tensor:
    """Weights by which all classes count alike: (classes,), or for yes/no targets (2, targets)."""
    counts = torch.stack([(targets == each).sum(dim=0) for each in range(classes or 2)]).clamp(min=1)
    return counts.float().mean(dim=0) / counts


def scaled_features(
    data: OneGraph | GraphDataset, training_nodes: Tensor
) -> tuple[Tensor | None, tuple[Column, ...]]:
    """The nodes' features as a model gets them, and the fitted columns by which raw ones were scaled."""
    if data.features is None or not data.columns:
        return data.features, ()
    columns = data.fitted.columns if data.fitted else fit_columns(data.columns, data.features[training_nodes])
    if columns:
        return model_inputs(data.features, data.columns, columns), columns
    if not data.fitted:
        raise ValueError(
            "the training part has no number, and no category twice: list such columns in task.ignore"
        )
    return data.features.float(), ()
