import pytest
import torch
from torch import nn

from gnngrid.harness import leaderboard, run
from gnngrid.kernels import in_precision, linear
from gnngrid.kernels.ops import dense
from gnngrid.variants.nn.linear import GRUCell, Linear
from support import assert_same


@pytest.fixture
def shapes(monkeypatch):
    """Takes oneDNN on any processor, and lists the shapes of the inputs that it gets."""
    found, onednn_linear = [], dense.onednn_linear
    monkeypatch.setattr(dense, "PREFERS_ONEDNN", True)
    monkeypatch.setattr(dense, "LEAST_MULTIPLICATIONS", 2**18)
    monkeypatch.setattr(
        dense, "onednn_linear", lambda x, *rest: found.append(x.shape) or onednn_linear(x, *rest)
    )
    return found


@pytest.mark.parametrize("rows", [64, 100, 127])
@pytest.mark.parametrize("has_bias", [True, False])
def test_onednn_gives_the_product_and_two_derivatives(rows, has_bias, shapes):
    x, weight, bias = (torch.randn(shape, requires_grad=True) for shape in ((rows, 70), (70, 90), (90,)))
    inputs = [x, weight, bias] if has_bias else [x, weight]
    results = linear(*inputs).tanh_(), (x @ weight + bias * has_bias).tanh()
    assert_same(*results, inputs, rtol=1e-3, atol=1e-3)
    forces = (torch.autograd.grad(each.sum(), x, create_graph=True)[0] for each in results)
    assert_same(*forces, inputs, rtol=1e-2, atol=1e-2)
    assert {size for shape in shapes for size in shape} <= {64, 128, 70, 90}
    assert len(shapes) > 3


def test_small_products_stay_with_torch(shapes):
    linear(torch.randn(10_000, 16), torch.randn(16, 128))
    linear(torch.randn(8, 128), torch.randn(128, 128))
    assert shapes == []


@pytest.mark.parametrize(("own", "stock", "count"), [(Linear, nn.Linear, 1), (GRUCell, nn.GRUCell, 2)])
def test_the_layers_are_torchs(own, stock, count, shapes):
    layer, reference = own(64, 64), stock(64, 64)
    reference.load_state_dict(layer.state_dict())
    inputs = [torch.randn(100, 64, requires_grad=True) for _ in range(count)]
    assert_same(layer(*inputs), reference(*inputs), inputs, rtol=1e-4, atol=1e-4)
    assert shapes


def test_bf16_rounds_the_factors_and_returns_float32():
    x, weight = torch.randn(50, 40), torch.randn(40, 30)
    with in_precision("bf16"):
        out = linear(x, weight)
    expected = (x.bfloat16().float() @ weight.bfloat16().float()).bfloat16().float()
    torch.testing.assert_close(out, expected, rtol=0.01, atol=0.01)
    assert not torch.allclose(out, x @ weight, atol=1e-3)


def test_bf16_makes_a_row_of_its_own_that_learns_alike():
    words = "variant=gin", "train.epochs=30", "wandb.mode=disabled"
    (plain,) = run(*words)
    same, rounded = run(*words, "precision=float32,bf16")
    assert same.id == plain.id and rounded.row != plain.row
    assert rounded.valid["loss"] != plain.valid["loss"]
    assert rounded.test["accuracy"] == pytest.approx(plain.test["accuracy"], abs=0.05)
    assert any("precision=bf16" in row.name for row in leaderboard())
