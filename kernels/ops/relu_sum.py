"""The sum of ReLU(neighbour + edge), the message of OGB's molecule models."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..cpu import relu_sums
from ..cpu.launch import is_compiled_for
from ..cpu.relu_sums import PARTS
from ..lazy.factors import Factors
from ..structure import Structure, require_rows, walk
from ..torch_internals import version_of
from .first_order import Operation
from .segments import gather_src, segment_sum

NO_KINDS = np.empty(0, np.int64)


def relu_sum(structure: Structure, x: Tensor, e: Tensor | Factors, weight: Tensor | None = None) -> Tensor:
    """out[i] = Σ weight[k] · ReLU(x[j] + e[k]) over the edges k = j → i."""
    if isinstance(e, Factors):
        codes, matrix = e
        if is_compiled_for(codes) and not codes.requires_grad:
            kinds, distinct = _kinds_of(structure, codes)
            if len(kinds):
                # Bonds are of a dozen kinds, so only those are mapped.
                return _ReluSum(structure, kinds)(x, distinct @ matrix, weight)
        e = e.to_dense()
    return _ReluSum(structure, NO_KINDS)(x, e, weight)


def _kinds_of(structure: Structure, codes: Tensor) -> tuple[Any, Tensor]:
    """Return each edge's kind and each kind's codes. All layers of a stack ask for the same."""
    given, version, found = structure.memo.get(_kinds_of, (None, None, None))
    if given is not codes or version != version_of(codes):
        require_rows(codes, structure.num_edges, codes.shape[1:])
        kinds, firsts = relu_sums.distinct_rows(codes, *codes.shape)
        found = kinds, codes.index_select(0, torch.from_numpy(firsts))
        if not torch.is_inference_mode_enabled() and not codes.is_inference():
            structure.memo[_kinds_of] = codes, version_of(codes), found
    return found  # pyright: ignore[reportReturnType]


@dataclass
class _ReluSum(Operation):
    structure: Structure
    kinds: Any

    def fits(self, *inputs: Any) -> bool:
        x, e, weight = inputs
        has_fixed_weights = weight is None or (weight.dim() == 1 and not weight.requires_grad)
        return x.shape[1:] == e.shape[1:] and has_fixed_weights

    def plain(self, *inputs: Any) -> Tensor:
        x, e, weight = inputs
        messages = gather_src(self.structure, x).add_(e[self.kinds] if len(self.kinds) else e)
        return segment_sum(self.structure, messages.relu_(), weight)

    def forward(self, *inputs: Any) -> tuple[Tensor, tuple[()]]:
        x, e, weight = inputs
        structure = self.structure
        row = x.shape[1:]
        require_rows(x, structure.src.size, row)
        require_rows(None if len(self.kinds) else e, structure.num_edges, row)
        require_rows(weight, structure.num_edges, ())
        out = x.new_empty(structure.dst.size, *row)
        relu_sums.forward(*walk(structure), self.kinds, *inputs, row.numel(), out)
        return out, ()

    def backward(self, grad: Tensor, *inputs_and_kept: Any) -> tuple[Tensor | None, ...]:
        x, e, _ = inputs_and_kept
        grad_x = x.new_empty(x.shape)
        grad_e = x.new_zeros(PARTS, *e.shape) if len(self.kinds) else x.new_empty(e.shape)
        edges = walk(self.structure.reverse())
        relu_sums.backward(*edges, self.kinds, *inputs_and_kept, grad, x.shape[1:].numel(), grad_x, grad_e)
        return grad_x, grad_e.sum(dim=0) if len(self.kinds) else grad_e, None
