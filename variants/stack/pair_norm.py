from torch import Tensor, nn

from ...kernels import Structure, divide_by_degree, gather_dst, weighted_sum

EPSILON = 1e-5


class PairNorm(nn.Module):
    """Zhao & Akoglu 2020: centre each graph's node states, and scale them to a mean squared length of 1.

    This keeps the mean distance between two nodes the same at every depth.
    """

    def forward(self, h: Tensor, membership: Structure | None = None) -> Tensor:
        """`membership` has an edge from each node to its graph. Without it, all nodes are one graph."""

        def mean(values: Tensor) -> Tensor:
            if membership is None:
                return values.mean(dim=0)
            return gather_dst(membership, divide_by_degree(membership, weighted_sum(membership, values)))

        centred = h - mean(h)
        return centred * (mean(centred.square().sum(dim=1, keepdim=True)) + EPSILON).rsqrt()
