"""Batch norm and layer norm, fused with the elementwise steps that follow them."""

from typing import NamedTuple

import torch.nn.functional as F
from torch import Tensor, nn

from ...kernels import FusedBatchNorm, FusedLayerNorm, MaskedBatchNorm, apply_epilogue, is_on_host
from ..passing.graphs import Graph, Padded


class Epilogue(NamedTuple):
    """The ReLU, dropout and residual that follow a norm. They are fused into its pass over the rows."""

    relu: bool = False
    dropout: float = 0.0
    residual: Tensor | None = None


NO_EPILOGUE = Epilogue()


class BatchNorm(nn.BatchNorm1d):
    """Batch norm over the nodes of `graph`, or over the rows where `mask` is true.

    A single row has no variance, so it is normalised by the running statistics and leaves them alone.
    """

    def forward(
        self,
        input: Tensor,
        graph: Graph | None = None,
        epilogue: Epilogue = NO_EPILOGUE,
        mask: Tensor | None = None,
    ) -> Tensor:
        if isinstance(graph, Padded):
            mask = graph.mask
        if mask is not None and self.training:
            return self._masked(input, mask, epilogue)
        running = self.running_mean, self.running_var
        if self.momentum is None or running[0] is None:
            return apply_epilogue(super().forward(input), *epilogue)
        if not self.training or len(input) <= 1:
            return apply_epilogue(
                F.batch_norm(input, *running, self.weight, self.bias, eps=self.eps), *epilogue
            )
        self.num_batches_tracked.add_(1)  # pyright: ignore[reportOptionalMemberAccess]
        relu, dropout, residual = epilogue
        norm = FusedBatchNorm(self.eps, relu, dropout, running=running, momentum=self.momentum)
        return norm(input, self.weight, self.bias, residual)

    def _masked(self, input: Tensor, mask: Tensor, epilogue: Epilogue) -> Tensor:
        if is_on_host(input):
            return apply_epilogue(input.index_put((mask,), self.forward(input[mask])), *epilogue)
        # On a GPU, selecting the rows would make the host wait for their count.
        relu, dropout, residual = epilogue
        running = self.running_mean, self.running_var, self.num_batches_tracked
        norm = MaskedBatchNorm(
            self.eps, relu, dropout, mask=mask, running=running, momentum=self.momentum or 0.0
        )
        return norm(input, self.weight, self.bias, residual)


class LayerNorm(nn.LayerNorm):
    """Layer norm, callable like `BatchNorm`. Rows do not affect each other, so it ignores which count."""

    def forward(
        self,
        input: Tensor,
        graph: Graph | None = None,
        epilogue: Epilogue = NO_EPILOGUE,
        mask: Tensor | None = None,
    ) -> Tensor:
        relu, dropout, residual = epilogue
        return FusedLayerNorm(self.eps, relu, dropout)(input, self.weight, self.bias, residual)


def relu_of_layer_norm(x: Tensor, residual: Tensor | None) -> Tensor:
    """ReLU(LayerNorm(x)) + residual, for a norm without parameters."""
    return FusedLayerNorm(1e-5, True, 0.0)(x, x.new_ones(x.shape[1]), x.new_zeros(x.shape[1]), residual)
