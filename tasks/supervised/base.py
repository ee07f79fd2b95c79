"""What node and graph tasks share: classes, binary labels or numbers, and their head, loss and metric."""

import math
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...kernels import SparseRows
from ...variants.stack.encoder import Encoder
from ...variants.stack.inputs import Schema
from ..data.datasets import Labelled
from ..metrics import METRICS, Metric, hits, named_metric
from ..predictions import Predicted
from ..preprocessing import Preprocessing
from ..task import Task
from .heads import standard_head

MetricChoice: TypeAlias = Literal["accuracy", "rocauc", "ap", "rmse", "mae"] | Metric | None
Loss: TypeAlias = Callable[[Tensor, Tensor], Tensor] | None
Head: TypeAlias = Callable[[int, int], nn.Module] | None

# The first is the default.
FITTING_METRICS = {
    "classes": ["accuracy"],
    "binary": ["rocauc", "ap", "accuracy"],
    "regression": ["rmse", "mae"],
}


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
    ) -> None:
        super().__init__(data, split, device)
        self.kind, self.own_loss, self.new_head = data.target_kind, loss, head
        self.outputs = data.classes or data.targets.shape[1]
        fitting = FITTING_METRICS["binary" if data.classes == 2 and metric else self.kind]
        if isinstance(metric, str) and metric not in fitting:
            raise ValueError(
                f"task.metric={metric} does not fit these targets; choose from {', '.join(fitting)}"
            )
        self.metric = (
            metric if isinstance(metric, Metric) else named_metric(metric or data.metric or fitting[0])
        )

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
        is_regression, inputs = self.kind == "regression", edge_inputs(data, slice(1))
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

    def head(self, encoder: Encoder) -> nn.Module:
        if self.new_head is None:
            return standard_head(encoder, self.outputs)
        return self.new_head(encoder.graph_width, self.outputs)

    def accept(self, encoder: Encoder) -> None:
        is_asked_for = (
            self.new_head is not None or encoder.stack.head_layers > 1 or encoder.stack.head_dropout
        )
        if is_asked_for and not encoder.has_head:
            raise ValueError("task.head, or the head's settings, would go unused: set model.head=true")

    def _loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        if self.kind == "regression":
            targets = (targets - self.mean) / self.std
        if self.own_loss is not None:
            return self.own_loss(outputs, targets)
        if self.kind == "classes":
            return F.cross_entropy(outputs, targets, ignore_index=-1)
        labelled = ~targets.isnan()
        criterion = F.mse_loss if self.kind == "regression" else F.binary_cross_entropy_with_logits
        losses = criterion(outputs, targets.nan_to_num(), reduction="none")
        return (losses * labelled).sum() / labelled.sum().clamp(min=1)

    def _predicted(self, outputs: Tensor, states: Tensor | None) -> Predicted:
        if self.kind == "regression":
            values = (outputs * self.std + self.mean).double()
            values = 10**values if self.preprocessing.log_targets else values
        else:
            values = outputs.double().softmax(dim=1) if self.kind == "classes" else outputs.double().sigmoid()
        return Predicted(values.cpu().numpy(), None if states is None else states.cpu().numpy())

    def _measured(self, outputs: Tensor, targets: Tensor) -> dict[str, Tensor]:
        """The part of scoring that needs no wait for a GPU."""
        predictions = outputs * self.std + self.mean if self.kind == "regression" else outputs
        numbers = [self._loss(outputs, targets).reshape(()), predictions.isfinite().all()]
        if self.metric is METRICS["accuracy"] and targets.dim() == 1:
            # On a large graph, sending the host all logits would take as long as the epoch.
            return {"numbers": torch.stack([each.double() for each in (*numbers, hits(outputs, targets))])}
        return {"numbers": torch.stack([each.double() for each in numbers]), "predictions": predictions}

    def _scores(self, measured: dict[str, Tensor], targets: Tensor) -> dict[str, float]:
        assert self.metric.compute is not None
        # An epoch's one wait for a GPU.
        loss, is_finite, *counted = measured["numbers"].tolist()
        if not is_finite:
            return {self.metric.name: math.nan}
        if counted:
            return {self.metric.name: counted[0] / len(targets), "loss": loss}
        score = self.metric.compute(measured["predictions"].cpu(), targets.cpu())
        return {self.metric.name: float(score), "loss": loss}


def edge_inputs(data: Labelled, edges: Tensor | slice) -> dict[str, Tensor]:
    """The further inputs of these edge ids. The first column of categorical features is also the type."""
    columns = {name: getattr(data, name) for name in ("edge_feat", "edge_type", "edge_weight")}
    inputs = {
        name: values[edges] if isinstance(edges, slice) else values.index_select(0, edges)
        for name, values in columns.items()
        if values is not None
    }
    if data.edge_vocabulary:
        inputs.setdefault("edge_type", inputs["edge_feat"][:, 0].long())
        inputs["edge_feat"] = SparseRows.dense_one_hot(inputs["edge_feat"], data.edge_vocabulary)
    return inputs
