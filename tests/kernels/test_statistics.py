import pytest
import torch

from gnngrid.kernels import Structure, neighbour_statistics
from support import assert_same, on_many_graphs


@pytest.mark.parametrize("width", [1, 37])
@on_many_graphs
def test_the_compiled_statistics_are_torchs(width, drawn):
    (nodes, edges), x = drawn, torch.randn(drawn[0], width, requires_grad=True)
    src, dst = torch.tensor(edges, dtype=torch.int64).view(-1, 2).T.contiguous()

    def of(rows):
        spread = (rows.var(dim=0, correction=0) + 0.01).sqrt()
        return torch.cat([rows.mean(dim=0), rows.amax(dim=0), rows.amin(dim=0), spread])

    expected = [of(x[src[dst == i]]) if i in dst else 0 * x[0].repeat(4) for i in range(nodes)]
    found = neighbour_statistics(Structure.from_edges(src, dst, nodes), x, 0.01)
    assert_same(found, torch.stack(expected), [x], atol=1e-4, rtol=1e-4)
