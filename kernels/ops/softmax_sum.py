"""Attention from its scores' terms to its sums."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor

from ..gpu import is_triton_for
from ..structure import Structure, require_rows
from .attention import additive_softmax
from .epilogue import dropout
from .first_order import Operation
from .segments import segment_sum
from .weighted_sum import weighted_sum


def softmax_sum(structure: Structure, x: Tensor, scores: tuple[Any, ...], rate: float) -> Tensor:
    """The weighted sum of x, with dropout on the weights, which `additive_softmax` makes of `scores`."""
    *terms, slope, temperature = scores
    has_heads = x.dim() == 3 and all(each is None or each.shape[1:] == x.shape[1:2] for each in terms)
    if not (is_triton_for(x, *terms) and has_heads and structure.num_edges):
        return weighted_sum(structure, x, dropout(additive_softmax(structure, *scores), rate))
    kept = dropout(x.new_ones(structure.num_edges, x.shape[1]), rate) if rate else None
    return _InOnePass(structure, slope, temperature)(x, *terms, kept)


@dataclass
class _InOnePass(Operation):
    """Its inputs are x, the three terms, and dropout's factors."""

    structure: Structure
    slope: float
    temperature: float

    runs_on = staticmethod(is_triton_for)

    def plain(self, *inputs: Any) -> Tensor:
        x, src, dst, own, kept = inputs
        weights = additive_softmax(self.structure, src, dst, own, self.slope, self.temperature)
        return weighted_sum(self.structure, x, weights if kept is None else weights * kept)

    def _terms(self, *terms: Tensor | None) -> tuple[Any, ...]:
        return *terms, 1 / self.temperature, self.slope / self.temperature

    def forward(self, *inputs: Any) -> tuple[Tensor, tuple[Tensor, ...]]:
        from ..gpu import attention

        (x, *terms), src, dst = inputs, self.structure.src, self.structure.dst
        for values, count in zip(inputs, (src.size, src.size, dst.size, len(src.ids)), strict=False):
            require_rows(values, count, () if values is None else values.shape[1:])
        out, logs = attention.forward(self.structure, x, self._terms(*terms))
        # A copy for the backward pass, so that callers may change the result in place.
        return out, (
            out.clone() if any(each is not None and each.requires_grad for each in inputs) else out,
            logs,
        )

    def backward(self, grad: Tensor, *inputs_and_kept: Any) -> tuple[Tensor | None, ...]:
        from ..gpu import attention

        (x, src, dst, own, kept, out, logs), reverse = inputs_and_kept, self.structure.reverse()
        weights, slopes = attention.backward(
            self.structure, x, self._terms(src, dst, own, kept), grad, out, logs
        )
        of_nodes = [None if src is None else segment_sum(each, slopes) for each in (reverse, self.structure)]
        return weighted_sum(reverse, grad, weights), *of_nodes, None if own is None else slopes, None
