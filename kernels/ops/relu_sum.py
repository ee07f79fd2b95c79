"""The sum of ReLU(neighbour + edge), the message of OGB's molecule models."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor

from ..cpu import relu_sums
from ..cpu.launch import is_on_host
from ..cpu.relu_sums import PARTS
from ..lazy.factors import Factors
from ..structure import Structure, require_rows, walk
from .first_order import Operation
from .segments import gather_src, segment_sum

# With more non-zero codes for each edge, or more codes, a dense product is faster.
MOST_NON_ZEROS, MOST_CODES = 4, 64


def relu_sum(structure: Structure, x: Tensor, e: Tensor | Factors, weight: Tensor | None = None) -> Tensor:
    """out[i] = Σ weight[k] · ReLU(x[j] + e[k]) over the edges k = j → i."""
    if isinstance(e, Tensor):
        return _ReluSum(structure)(x, e, None, weight)
    codes = e.narrow
    is_short = is_on_host(codes) and not codes.requires_grad and 0 < codes.shape[1] <= MOST_CODES
    if is_short and int(codes.count_nonzero()) <= MOST_NON_ZEROS * len(codes):
        return _ReluSum(structure)(x, *e, weight)
    return relu_sum(structure, x, e.to_dense(), weight)


@dataclass
class _ReluSum(Operation):
    structure: Structure

    def fits(self, *inputs: Any) -> bool:
        x, e, matrix, weight = inputs
        has_fixed_weights = weight is None or (weight.dim() == 1 and not weight.requires_grad)
        return x.shape[1:] == (e if matrix is None else matrix).shape[1:] and has_fixed_weights

    def plain(self, *inputs: Any) -> Tensor:
        x, e, matrix, weight = inputs
        messages = gather_src(self.structure, x).add_(e if matrix is None else e @ matrix)
        return segment_sum(self.structure, messages.relu_(), weight)

    def forward(self, *inputs: Any) -> tuple[Tensor, tuple[()]]:
        (x, e, matrix, weight), structure, width = inputs, self.structure, inputs[0].shape[1:].numel()
        require_rows(x, structure.src.size, x.shape[1:])
        require_rows(e, structure.num_edges, x.shape[1:] if matrix is None else matrix.shape[:1])
        require_rows(weight, structure.num_edges, ())
        out = x.new_empty(structure.dst.size, *x.shape[1:])
        relu_sums.forward(*walk(structure), *inputs, width, x.new_empty(PARTS, width), out)
        return out, ()

    def backward(self, grad: Tensor, *inputs_and_kept: Any) -> tuple[Tensor | None, ...]:
        x, e, matrix, _ = inputs_and_kept
        grad_x, width = x.new_empty(x.shape), x.shape[1:].numel()
        grad_e = x.new_empty(e.shape) if matrix is None else x.new_zeros(PARTS, *matrix.shape)
        edges, scratch = walk(self.structure.reverse()), x.new_empty(2, PARTS, width)
        relu_sums.backward(*edges, *inputs_and_kept, grad, width, scratch, grad_x, grad_e)
        return (grad_x, grad_e, None, None) if matrix is None else (grad_x, None, grad_e.sum(dim=0), None)
