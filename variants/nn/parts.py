"""Small modules that the variants and the stack share."""

from typing import Annotated, Any, NamedTuple, TypeAlias, get_args

import safetensors.torch
import torch
import torch.nn.functional as F
from annotated_types import Ge, Gt, Lt
from torch import Tensor, nn

from ...kernels import (
    BatchNormFinish,
    Factors,
    LayerNormFinish,
    Lookup,
    MaskedBatchNormFinish,
    SparseRows,
    dropout,
    finish,
    is_on_host,
)

Features: TypeAlias = Tensor | SparseRows | Lookup
Count: TypeAlias = Annotated[int, Ge(1)]
Positive: TypeAlias = Annotated[float, Gt(0)]
Rate: TypeAlias = Annotated[float, Ge(0), Lt(1)]


def check_choice(name: str, value: str, choices: Any) -> None:
    """`choices` is a `Literal` type."""
    if value not in get_args(choices):
        raise ValueError(f"{name} must be one of {', '.join(get_args(choices))}, not {value!r}")


def check_same_width(in_feats: int, out_feats: int) -> None:
    if in_feats != out_feats:
        raise ValueError(f"a GRU keeps its width, so in_feats={in_feats} must equal out_feats={out_feats}")


def weights_bytes(model: nn.Module) -> bytes:
    """The model's state as a safetensors file, which needs copies of tensors that share memory."""
    return safetensors.torch.save(
        {key: value.cpu().contiguous().clone() for key, value in model.state_dict().items()}
    )


def head_shape(out_feats: int, heads: int, concat: bool = True) -> tuple[int, int]:
    """(heads, width): heads that are concatenated share the layer's width, averaged ones have it each."""
    if concat and out_feats % heads:
        raise ValueError(f"heads={heads} must divide the layer's width, {out_feats}")
    return heads, out_feats // heads if concat else out_feats


def glorot(*shape: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(shape)))


class Projection(nn.Module):
    """A linear map with Glorot's initialisation that also takes sparse rows."""

    def __init__(self, in_feats: int, out_feats: int, bias: bool = False) -> None:
        super().__init__()
        # Inputs by outputs, so that a sparse row sums whole rows of the weight.
        self.weight = glorot(in_feats, out_feats)
        self.bias = nn.Parameter(torch.zeros(out_feats)) if bias else None

    def forward(self, h: Features) -> Tensor:
        weight, bias = self.weight, self.bias
        if bias is None:
            return h @ weight
        return torch.addmm(bias, h, weight) if isinstance(h, Tensor) and h.dim() == 2 else h @ weight + bias

    @property
    def is_plain(self) -> bool:
        """Whether its weights say all that a call does, so that a fast path may use them in its place."""
        kinds = ("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks")
        has_hooks = any(getattr(self, kind) or getattr(nn.modules.module, f"_global{kind}") for kind in kinds)
        return type(self) is Projection and not has_hooks

    def deferred(self, edge_feat: Tensor) -> Tensor | Factors:
        """The result as an edge field for `propagate`, which may then never spell it out."""
        can_wait = self.is_plain and self.bias is None and edge_feat.dim() == 2
        return Factors(edge_feat, self.weight) if can_wait else self(edge_feat)


class Dropout(nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        if not 0 <= rate <= 1:
            raise ValueError(f"a dropout rate lies between 0 and 1, not at {rate}")
        self.rate = rate

    def forward(self, h: Features) -> Features:
        if not (self.training and self.rate):
            return h
        return dropout(h, self.rate) if isinstance(h, Tensor) else h.dropout(self.rate)


class Finish(NamedTuple):
    """What follows a norm, and shares its pass over the rows."""

    relu: bool = False
    rate: float = 0.0
    """Of dropout."""
    residual: Tensor | None = None


NOTHING = Finish()


class BatchNorm(nn.BatchNorm1d):
    """Batch norm that takes its statistics from the real rows alone, those where `mask` is true.

    A single row has no variance, so it is normalised by the running statistics and leaves them alone.
    """

    def forward(self, input: Tensor, mask: Tensor | None = None, then: Finish = NOTHING) -> Tensor:
        running = self.running_mean, self.running_var
        if mask is not None and self.training:
            if not is_on_host(input):
                masked = MaskedBatchNormFinish(
                    self.eps,
                    then.relu,
                    then.rate,
                    mask=mask,
                    running=(*running, self.num_batches_tracked),
                    momentum=self.momentum or 0.0,
                )
                return masked(input, self.weight, self.bias, then.residual)
            return finish(input.index_put((mask,), self.forward(input[mask])), *then)
        if self.momentum is None or running[0] is None:
            return finish(super().forward(input), *then)
        if self.training and len(input) > 1:
            self.num_batches_tracked.add_(1)  # pyright: ignore[reportOptionalMemberAccess]
            operation = BatchNormFinish(
                self.eps, then.relu, then.rate, running=running, momentum=self.momentum
            )
            return operation(input, self.weight, self.bias, then.residual)
        return finish(F.batch_norm(input, *running, self.weight, self.bias, eps=self.eps), *then)


class LayerNorm(nn.LayerNorm):
    """Layer norm, callable like `BatchNorm`. Rows do not affect each other, so it needs no mask."""

    def forward(self, input: Tensor, mask: Tensor | None = None, then: Finish = NOTHING) -> Tensor:
        return LayerNormFinish(self.eps, then.relu, then.rate)(input, self.weight, self.bias, then.residual)


def relu_of_layer_norm(x: Tensor, residual: Tensor | None) -> Tensor:
    """ReLU(LayerNorm(x)) + residual, for a norm without parameters."""
    return LayerNormFinish(1e-5, True, 0.0)(x, x.new_ones(x.shape[1]), x.new_zeros(x.shape[1]), residual)
