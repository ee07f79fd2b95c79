import pytest
import torch
import torch.nn.functional as F

from gnngrid.kernels import SparseRows, dropout
from support import assert_same, rand


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_drops_its_share_independently_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    out = dropout(torch.ones(200_001, 4), rate)
    dropped = (out == 0).float()
    assert dropped.mean(dim=0).tolist() == pytest.approx([rate] * 4, abs=0.005)
    assert out.max().item() == pytest.approx(1 / (1 - rate), rel=1e-3)
    assert (torch.corrcoef(dropped.T) - torch.eye(4)).abs().max() < 0.01


def test_dropout_at_its_limits():
    x = torch.ones(5)
    assert dropout(x, 0).tolist() == [1] * 5
    assert dropout(x, 1).tolist() == [0] * 5


def test_sparse_product_equals_the_dense_one():
    torch.manual_seed(0)
    dense = torch.randn(9, 7, dtype=torch.float64) * (torch.rand(9, 7) < 0.3)
    dense[2] = 0
    weight, sparse = rand(7, 3), SparseRows.from_dense(dense)
    assert sparse.to_dense().equal(dense)
    assert_same(sparse @ weight, dense @ weight, [weight])


def test_one_hot_puts_each_column_in_its_own_range():
    categories = torch.tensor([[0, 250], [199, 0], [1, 2]], dtype=torch.uint8)
    expected = torch.cat(
        [F.one_hot(categories[:, 0].long(), 200), F.one_hot(categories[:, 1].long(), 251)], 1
    )
    assert SparseRows.one_hot(categories, (200, 251)).to_dense().equal(expected.float())
