"""Choosing between the fused kernels and the reference, which is DGL and ordinary torch alone."""

from typing import Any, Literal

import torch
from torch import nn

from ...kernels import plain_torch
from ..nn.arguments import check_choice

type Backend = Literal["fused", "dgl"]


class OnBackend(nn.Module):
    """A module that `set_backend` can switch. On "dgl", nothing inside it runs a compiled loop of ours."""

    backend: Backend = "fused"

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        call = super().__call__
        if self.backend == "dgl":
            call = plain_torch()(call)
        if torch.compiler.is_compiling():
            # torch.compile cannot trace the kernels, so it compiles only what lies around this module.
            call = torch.compiler.disable(call)
        return call(*inputs, **named)


def set_backend(model: nn.Module, backend: Backend) -> None:
    """Choose how all the layers in `model` run. The result is the same on either back end."""
    check_choice("backend", backend, Backend)
    for module in model.modules():
        if isinstance(module, OnBackend):
            module.backend = backend
