"""With backend=dgl no compiled loop of ours runs, so that it is an independent reference for them."""

import pytest
import torch

from gnngrid import kernels
from gnngrid.harness import leaderboard, run
from gnngrid.kernels.cpu import launch
from gnngrid.variants import GAT, GatedGCN, PinSAGE, set_backend, triton_kernels
from support import AWKWARD, OWN_CONFIGS, VARIANTS, batches, make_cell, make_graph

SPARSE_NODES = "task=tiny_words model.norm=layer model.input_dropout=0.3 model.dropout=0.3"
GRAPHS = "task=chembl model.norm=batch model.dropout=0.3 model.virtual_node=true model.readout=set2set"
ATOMS = "task=tiny_atoms model.norm=layer model.layers=1"


class CompiledLoopError(Exception):
    pass


@pytest.fixture
def forbid_loops(monkeypatch):
    """Gives a function after whose call any loop fails. Each of Numba's first converts its tensors."""

    def refuse(*arguments):
        raise CompiledLoopError

    def forbid():
        monkeypatch.setattr(launch, "_as_array", refuse)
        monkeypatch.setattr("triton.runtime.KernelInterface.__getitem__", refuse)

    pytest.importorskip("triton")
    # Small norms and gathers are otherwise left to torch on either back end.
    monkeypatch.setattr("gnngrid.kernels.ops.epilogue.SMALL", 0)
    monkeypatch.setattr("gnngrid.kernels.ops.segments.SMALL", 0)
    return forbid


def training_step(variant, words, backend):
    """A function that gives the encoder's output and its gradients, with the same dropout each time."""
    spec = make_cell(f"variant={variant}", "model.hidden=8", *words.split(), f"backend={backend}")
    model = spec.new_model()
    encoder = model.encoder
    batch = next(batches(spec.task, model))

    def step():
        torch.manual_seed(0)
        encoded = encoder(batch)
        out = encoded.nodes[-1] if encoded.graphs is None else encoded.graphs
        return out, torch.autograd.grad(out.sin().mean(), list(encoder.parameters()), materialize_grads=True)

    return step


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_model_runs_no_loop_forward_or_backward_and_gives_the_same(variant, forbid_loops):
    cases = [ATOMS] if variant in ("schnet", "dimenet") else [SPARSE_NODES, GRAPHS]
    fused = [training_step(variant, words, "fused") for words in cases]
    reference = [training_step(variant, words, "dgl") for words in cases]
    expected = [step() for step in fused]
    forbid_loops()
    with triton_kernels():
        found = [step() for step in reference]
    torch.testing.assert_close(found, expected, atol=2e-3, rtol=2e-3)
    for step in fused:
        with pytest.raises(CompiledLoopError):
            step()


@pytest.mark.parametrize("variant", [GAT, GatedGCN, PinSAGE])
@pytest.mark.parametrize("kind", ["numba", "triton"])
def test_a_layer_in_a_script_runs_no_loop(variant, kind, forbid_loops, as_on_a_gpu):
    layer, h = variant(4, 4), torch.randn(6, 4, requires_grad=True)
    forbid_loops()
    if kind == "triton":
        as_on_a_gpu()
    with triton_kernels(kind == "triton"):
        with pytest.raises(CompiledLoopError):
            layer(make_graph(AWKWARD), h)
        set_backend(layer, "dgl")
        out = layer(make_graph(AWKWARD), h)
        (out[0] if isinstance(out, tuple) else out).sum().backward()
    assert h.grad.any()


@pytest.mark.parametrize(
    "words",
    [
        f"variant=gcn {SPARSE_NODES} task.random_walk=2",
        "variant=sage task=tiny_words task.sampling=true",
        f"variant=gin {GRAPHS}",
        "variant=rgcn task=family_tree",
        "variant=pinsage task=tiny_items",
        f"variant=schnet {ATOMS}",
    ],
)
def test_a_whole_run_runs_no_loop(words, forbid_loops):
    forbid_loops()
    run(
        *words.split(),
        "backend=dgl",
        "device=cpu",
        "model.hidden=8",
        "train.epochs=1",
        config_dir=OWN_CONFIGS,
    )
    assert [row.status for row in leaderboard()] == ["ok"]


def random_graph():
    src, dst = torch.randint(60, (2, 400))
    return kernels.Structure.from_edges(src, dst // 2, 61)


@pytest.mark.parametrize("most", [1, 12, 2**31])
def test_both_back_ends_sample_the_same_block(most):
    graph, targets, found = random_graph(), torch.randperm(61)[:40], []
    for is_plain in (False, True):
        torch.manual_seed(1)
        with kernels.plain_torch(is_plain):
            found.append(kernels.sample_neighbours(graph, targets, most, torch.full((61,), -1)))
    torch.testing.assert_close(*found)


@pytest.mark.parametrize(("length", "most"), [(1, 3), (3, 5), (2, 100)])
def test_both_back_ends_take_the_same_walks(length, most):
    graph, found = random_graph(), []
    for is_plain in (False, True):
        with kernels.plain_torch(is_plain):
            visited, shares = kernels.most_visited(kernels.Structure(graph.src, graph.dst), 16, length, most)
        found.append((visited.src.ids, visited.dst.ids, shares))
    torch.testing.assert_close(*found)
