"""Dense products, on the library that is fastest for this processor and shape."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal

import llvmlite.binding
import torch
import torch.nn.functional as F
from torch import Tensor

from ..cpu.launch import is_compiled_for
from ..torch_internals import onednn_linear

type Precision = Literal["float32", "bf16"]

# torch's default, MKL, leaves the AVX-512 of AMD's processors unused. On others oneDNN is no faster.
PREFERS_ONEDNN = (
    torch.backends.mkldnn.is_available()
    and torch.backends.cpu.get_cpu_capability() == "AVX512"
    and llvmlite.binding.get_host_cpu_name().startswith("znver")
)
# A smaller product would not repay the Python in its backward pass.
LEAST_MULTIPLICATIONS = 2**24
LEAST_WIDTH = 64
# oneDNN takes milliseconds to generate the code for a new shape, so batches are padded to a few shapes.
ROW_STEP = 64
MOST_PADDED = 2**14

_precision: ContextVar[Precision] = ContextVar("precision", default="float32")


@contextmanager
def in_precision(precision: Precision) -> Iterator[None]:
    """Meanwhile `linear` multiplies in this precision. All that it takes and returns stays in float32."""
    token = _precision.set(precision)
    try:
        yield
    finally:
        _precision.reset(token)


def is_left_to_torch(x: Tensor, outputs: int) -> bool:
    """Whether `linear` would do for this input just what torch's own layers do."""
    return _precision.get() == "float32" and not _suits_onednn(x, outputs)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x @ weight + bias, as every linear map of a model computes it."""
    if _precision.get() == "float32":
        return product(x, weight, bias)
    out = (x.bfloat16() @ weight.bfloat16()).to(x.dtype)
    return out if bias is None else out + bias


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """The same, in the precision of its inputs."""
    if _suits_onednn(x, weight.shape[-1]) and weight.dim() == 2 and is_compiled_for(weight, bias):
        spare = -len(x) % ROW_STEP if len(x) < MOST_PADDED else 0
        out: Any = _OneDnnProduct.apply(F.pad(x, (0, 0, 0, spare)) if spare else x, weight, bias)
        return out[: len(x)] if spare else out
    if bias is None:
        return x @ weight
    return torch.addmm(bias, x, weight) if x.dim() == 2 else x @ weight + bias


def _suits_onednn(x: Tensor, outputs: int) -> bool:
    """The choice follows from the shapes alone and never from a timing, so that a seed repeats."""
    if not PREFERS_ONEDNN or x.dim() != 2 or torch.is_autocast_enabled("cpu"):
        return False
    is_large = x.numel() * outputs >= LEAST_MULTIPLICATIONS and min(*x.shape, outputs) >= LEAST_WIDTH
    return is_large and is_compiled_for(x)


class _OneDnnProduct(torch.autograd.Function):
    """Its gradients are products again, so it has derivatives of every order."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return onednn_linear(x, weight.T, bias)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        grad = grads[0].contiguous()
        x, weight = ctx.saved_tensors
        needs_x, needs_weight, needs_bias = ctx.needs_input_grad
        return (
            _OneDnnProduct.apply(grad, weight.T, None) if needs_x else None,
            _OneDnnProduct.apply(x.T, grad, None) if needs_weight else None,
            grad.sum(dim=0) if needs_bias else None,
        )
