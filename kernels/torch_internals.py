# pyright: reportPrivateImportUsage=false, reportAttributeAccessIssue=false
"""Every private name of torch that the project uses. An upgrade may move them, which a test reports."""

from operator import attrgetter
from typing import Any

import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves as tree_leaves

AnyBatchNorm = nn.modules.batchnorm._BatchNorm
fused_adam: Any = torch._fused_adam_
fused_adamw: Any = torch._fused_adamw_
add_to_each = torch._foreach_add_
copy_to_each = torch._foreach_copy_
copy_to_device = torch.ops.aten._to_copy.default
# torch counts the in-place edits of each tensor, except of one that was made in inference mode.
version_of = attrgetter("_version")

HOOKS = ("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks")
_own_hooks = attrgetter(*HOOKS)
_global_hooks = attrgetter(*(f"_global{name}" for name in HOOKS))


def has_hooks(module: nn.Module) -> bool:
    """Whether a call of the module runs any hook, be it its own or a global one."""
    return any(_own_hooks(module)) or any(_global_hooks(nn.modules.module))


def onednn_linear(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    """`F.linear` by oneDNN, on ordinary tensors."""
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")  # pyright: ignore


def end_allocation_to_pool(pool: Any) -> None:
    """Tell the current GPU's allocator that the capture of a CUDA graph is over."""
    torch._C._cuda_endAllocateToPool(torch.cuda.current_device(), pool)


class DispatchMode(TorchDispatchMode):
    """Inside this context, every operation of torch goes through `__torch_dispatch__`."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        # torch would otherwise import its compiler, which takes seconds.
        return False
