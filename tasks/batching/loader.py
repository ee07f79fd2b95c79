"""Steps over many graphs. Only this package knows whether they are padded for a GPU to replay."""

from collections.abc import Callable, Iterator
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from ...kernels import weighted_sum
from ...variants.stack.inputs import Batch
from ..predictions import Predictions
from ..task import Model
from .packed_graphs import EVALUATION_BATCH, PackedGraphs, in_batches
from .packed_structures import PackedStructures
from .padding import PaddedGraphs
from .replay import Results, Step, as_they_come


class Loader:
    def __init__(self, source: PackedGraphs | PackedStructures, device: torch.device) -> None:
        self.source = source
        self.device = device

    def steps(self, model: Model, rows: Tensor, size: int) -> Iterator[Step]:
        if model.runner.wants_fixed_shapes and model.encoder.ignores_padding and self._padded is not None:
            return self._padded.steps(rows, size)
        return as_they_come(batch.to(self.device) for batch in self.source.batches(rows, size))

    @cached_property
    def _padded(self) -> PaddedGraphs | None:
        graphs = self.source if isinstance(self.source, PackedGraphs) else self.source.as_graphs()
        src, dst = graphs.data.edges
        return PaddedGraphs(graphs, self.device) if len(src) and (src != dst).all() else None

    def predict(
        self, model: Model, rows: Tensor, forward: Callable[[Batch], Predictions], with_embeddings: bool
    ) -> Predictions:
        """What `forward` gives for each batch of these graphs, joined in their order."""
        names = Predictions._fields if with_embeddings else ("outputs", "forces")

        def work(batch: Batch) -> Results:
            found = forward(batch)._asdict()
            return {name: found[name].detach() for name in names if found[name] is not None}

        purpose = "embed" if with_embeddings else "evaluate"
        results = [
            model.runner.run(purpose, step, work) for step in self.steps(model, rows, EVALUATION_BATCH)
        ]
        if "forces" in results[0]:
            for result, graphs in zip(results, in_batches(rows, EVALUATION_BATCH), strict=True):
                # The real nodes come before the padding.
                result["forces"] = result["forces"][: int(self.source.data.node_counts[graphs].sum())]
        return Predictions(**{name: torch.cat([each[name] for each in results]) for name in results[0]})


def sum_by_graph(batch: Batch, values: Tensor) -> Tensor:
    """The sum of each graph's nodes' values."""
    assert batch.membership is not None
    return weighted_sum(batch.membership, values, batch.layer_graphs[0].inputs.get("mask"))


def mean_node_error(batch: Batch, outputs: Tensor) -> Tensor:
    """The mean absolute error against `node_targets`. On padding, both those and the outputs are zero."""
    assert batch.node_targets is not None
    error = F.l1_loss(outputs, batch.node_targets)
    mask = batch.layer_graphs[0].inputs.get("mask")
    return error if mask is None else error / mask.float().mean()
