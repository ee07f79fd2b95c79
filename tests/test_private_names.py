"""The private names of torch and DGL are kept in one file each, and still mean what they did."""

import re
from pathlib import Path

import dgl
import dgl.function as fn
import pytest
import torch

from gnngrid.kernels import torch_internals
from gnngrid.variants.passing import dgl_internals
from support import ROOT

TORCH = f"torch {torch.__version__} has changed a private name: update kernels/torch_internals.py"
DGL = f"DGL {dgl.__version__} has changed a private name: update variants/passing/dgl_internals.py"
PRIVATE = re.compile(
    r"\b(torch|dgl|nn|aten)(\.\w+)*\._[A-Za-z]|dgl\.function\.\w+ import|_allow_zero_in_degree"
    r"|ward_(pre_)?hooks|(?<!self)\._(version|graph|edge_frames|node_frames|columns)\b"
)


def test_no_other_file_uses_them():
    folders = ("harness", "kernels", "tasks", "variants")
    files = [path for folder in folders for path in (ROOT / folder).rglob("*.py")]
    users = {path.name for path in files if PRIVATE.search(path.read_text())}
    assert users == {"torch_internals.py", "dgl_internals.py"}


def test_an_edit_in_place_raises_a_tensors_version():
    values = torch.zeros(2)
    assert torch_internals.version_of(values) < torch_internals.version_of(values.add_(1)), TORCH


@pytest.mark.parametrize("kind", ["forward_pre", "forward", "full_backward_pre", "full_backward"])
def test_every_kind_of_hook_is_seen(kind, monkeypatch):
    # torch remembers for good which kind of global backward hook was registered.
    monkeypatch.setattr(torch.nn.modules.module, "_global_is_full_backward_hook", None)
    module = torch.nn.Identity()
    for register in (
        getattr(module, f"register_{kind}_hook"),
        getattr(torch.nn.modules.module, f"register_module_{kind}_hook"),
    ):
        with register(print):
            assert torch_internals.has_hooks(module), TORCH
        assert not torch_internals.has_hooks(module), TORCH


def test_batch_norms_share_a_base_class():
    assert issubclass(torch.nn.BatchNorm1d, torch_internals.AnyBatchNorm), TORCH
    assert issubclass(torch.nn.SyncBatchNorm, torch_internals.AnyBatchNorm), TORCH


def test_a_dispatch_mode_sees_a_copy():
    seen, values = [], torch.zeros(2)

    class Noting(torch_internals.DispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            seen.append(func)
            return func(*args, **kwargs)

    with Noting():
        values.double()
    assert seen == [torch_internals.copy_to_device], TORCH
    assert hasattr(torch_internals.TorchDispatchMode, "_should_skip_dynamo"), TORCH


def test_a_capture_can_be_ended():
    """A build for CPUs lacks the function, but lists it among its type stubs."""
    stubs = Path(torch.__file__).with_name("_C") / "__init__.pyi"
    assert "def _cuda_endAllocateToPool(" in stubs.read_text(), TORCH


def test_an_edit_replaces_a_graphs_index():
    graph = dgl.graph(([0], [1]))
    index = dgl_internals.index_of(graph)
    assert dgl_internals.index_of(graph) is index, DGL
    graph.add_edges([1], [0])
    assert dgl_internals.index_of(graph) is not index, DGL


def test_a_blocks_field_tells_the_size_of_its_graph():
    graph = dgl.graph(([0, 1, 2], [1, 2, 0]))
    graph.edata["w"] = torch.tensor([10, 11, 12])
    *_, (block,) = dgl.dataloading.NeighborSampler([1]).sample(graph, torch.tensor([2]))
    for _ in range(2):
        values, edges = dgl_internals.peek_at_edge_field(block, "w")
        assert (values.tolist(), edges) == ([11], 3), DGL


def test_a_stock_layer_tells_whether_it_needs_in_edges():
    assert dgl_internals.needs_in_edges(dgl.nn.GraphConv(1, 1)), DGL
    assert not dgl_internals.needs_in_edges(dgl.nn.GraphConv(1, 1, allow_zero_in_degree=True)), DGL


def test_built_in_functions_describe_themselves():
    places = dgl_internals.TargetCode
    product, copy, total = fn.u_mul_e("h", "w", "m"), fn.copy_u("h", "m"), fn.sum("m", "h")
    assert isinstance(product, dgl_internals.BinaryMessageFunction), DGL
    assert (product.lhs, product.binary_op, product.rhs) == (places.SRC, "mul", places.EDGE), DGL
    assert isinstance(copy, dgl_internals.CopyMessageFunction) and copy.target == places.SRC, DGL
    assert type(total) is dgl_internals.SimpleReduceFunction and total.name == "sum", DGL
