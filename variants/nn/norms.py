"""Batch norm and layer norm, fused with the elementwise steps that follow them."""

from typing import NamedTuple

import torch.nn.functional as F
from torch import Tensor, nn

from ...kernels import BatchNormFinish, LayerNormFinish, MaskedBatchNormFinish, finish, is_on_host


class Epilogue(NamedTuple):
    """The ReLU, dropout and residual that follow a norm. They are fused into its pass over the rows."""

    relu: bool = False
    dropout: float = 0.0
    residual: Tensor | None = None


NO_EPILOGUE = Epilogue()


class BatchNorm(nn.BatchNorm1d):
    """Batch norm that takes its statistics from the real rows alone, those where `mask` is true.

    A single row has no variance, so it is normalised by the running statistics and leaves them alone.
    """

    def forward(self, input: Tensor, mask: Tensor | None = None, epilogue: Epilogue = NO_EPILOGUE) -> Tensor:
        running = self.running_mean, self.running_var
        if mask is not None and self.training:
            if not is_on_host(input):
                masked = MaskedBatchNormFinish(
                    self.eps,
                    epilogue.relu,
                    epilogue.dropout,
                    mask=mask,
                    running=(*running, self.num_batches_tracked),
                    momentum=self.momentum or 0.0,
                )
                return masked(input, self.weight, self.bias, epilogue.residual)
            return finish(input.index_put((mask,), self.forward(input[mask])), *epilogue)
        if self.momentum is None or running[0] is None:
            return finish(super().forward(input), *epilogue)
        if self.training and len(input) > 1:
            self.num_batches_tracked.add_(1)  # pyright: ignore[reportOptionalMemberAccess]
            operation = BatchNormFinish(
                self.eps, epilogue.relu, epilogue.dropout, running=running, momentum=self.momentum
            )
            return operation(input, self.weight, self.bias, epilogue.residual)
        return finish(F.batch_norm(input, *running, self.weight, self.bias, eps=self.eps), *epilogue)


class LayerNorm(nn.LayerNorm):
    """Layer norm, callable like `BatchNorm`. Rows do not affect each other, so it needs no mask."""

    def forward(self, input: Tensor, mask: Tensor | None = None, epilogue: Epilogue = NO_EPILOGUE) -> Tensor:
        return LayerNormFinish(self.eps, epilogue.relu, epilogue.dropout)(
            input, self.weight, self.bias, epilogue.residual
        )


def relu_of_layer_norm(x: Tensor, residual: Tensor | None) -> Tensor:
    """ReLU(LayerNorm(x)) + residual, for a norm without parameters."""
    return LayerNormFinish(1e-5, True, 0.0)(x, x.new_ones(x.shape[1]), x.new_zeros(x.shape[1]), residual)
