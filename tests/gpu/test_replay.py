"""Padding, and replayed steps. Without a GPU, a record of torch's operations stands in for a CUDA graph."""

import copy
import random
from functools import partial

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from gnngrid.harness.training.loop import Training, fit
from gnngrid.tasks import GraphPrediction
from gnngrid.tasks.batching.padding import PaddedGraphs
from gnngrid.tasks.batching.replay import Direct, Replayed
from gnngrid.tasks.data import long_range, read_chembl
from gnngrid.tasks.task import Model
from gnngrid.variants import GCN, GIN, log_diagnostic, triton_kernels
from gnngrid.variants.stack.settings import Stack
from support import GPU, VARIANTS, make_cell, noiseless

ON_GRAPHS = [each for each in VARIANTS if each not in ("schnet", "dimenet")]
# One walks on the host, and the others ask for the sizes of types or of the largest graph.
NOT_IN_BATCHES = ("hgt", "pinsage", "gps")


class Tape(TorchDispatchMode):
    """Like a CUDA graph, it repeats the operations on the same memory, and none of the Python around them."""

    def __init__(self):
        super().__init__()
        self.calls, self.is_done = [], True

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        results = func(*args, **(kwargs or {}))
        if not func.is_view:
            self.calls.append((func, args, kwargs or {}, results))
        return results

    @torch.no_grad()
    def replay(self):
        for func, args, kwargs, results in () if self.is_done else self.calls:
            for old, new in zip(tree_leaves(results), tree_leaves(func(*args, **kwargs)), strict=True):
                if isinstance(old, torch.Tensor) and old is not new:
                    old.data.copy_(new)
        self.is_done = False


class Taped(Replayed):
    def _capture(self, work):
        with Tape() as tape:
            results = work()
        return tape.replay, results


def curves_of(model, task, replays, **settings):
    model.runner = Direct()
    model, curves = copy.deepcopy(model).to(GPU), []
    if replays:
        model.runner = (Taped if GPU == "cpu" else Replayed)(task.device)
    with triton_kernels(GPU == "cuda"):
        fit(model, task, Training(**{"epochs": 6, "schedule": "cosine"} | settings), 0, curves.append)
    captured = {purpose for (purpose, _), kind in getattr(model.runner, "kinds", {}).items() if kind.replay}
    return torch.tensor([list(row.values()) for row in curves]), captured


def assert_replays_alike(model, task, captured, **settings):
    direct, replayed = (curves_of(model, task, replays, **settings) for replays in (False, True))
    torch.testing.assert_close(replayed[0], direct[0], rtol=2e-3, atol=2e-3)
    assert replayed[1] == ({"train", "evaluate"} if captured is True else set(captured or ()))


@pytest.fixture(scope="module")
def molecules():
    return read_chembl()


@pytest.mark.parametrize("variant", ON_GRAPHS)
@pytest.mark.parametrize("readout", ["mean", "set2set"])
def test_padding_changes_no_loss_gradient_or_statistic(variant, readout, molecules, as_on_a_gpu):
    task, graphs = GraphPrediction(molecules, random_walk=2), torch.tensor([5, 900, 17])
    stack = Stack(hidden=8, norm="batch", readout=readout, virtual_node=readout == "mean", residual=True)
    model = Model(task, noiseless(variant), stack)
    twin = copy.deepcopy(model).to(GPU)
    expected = task.loss(model, task.graphs.batch(graphs))
    expected.backward()
    as_on_a_gpu()
    task = GraphPrediction(molecules, device=torch.device(GPU), random_walk=2)
    found = task.loss(twin, PaddedGraphs(task.graphs, task.device).batch(130, 400, graphs.to(GPU)))
    found.backward()
    torch.testing.assert_close(
        *(
            (loss, each.state_dict(), [weight.grad for weight in each.parameters()])
            for loss, each in ((found, twin), (expected, model))
        ),
        rtol=5e-3,
        atol=1e-3,
        check_device=False,
    )


def test_batches_come_in_few_shapes_that_hold_them(molecules):
    padded = PaddedGraphs(GraphPrediction(molecules).graphs, torch.device("cpu"))
    rng = np.random.default_rng(0)
    for size, most in ((32, 3), (1, 6)):
        steps = list(padded.steps(torch.from_numpy(rng.permutation(1017)[: 30 * size]), size))
        assert len({step.shape for step in steps}) <= most
        for step in steps:
            (layer_graph,), (graphs,) = step.batch(*step.inputs).layer_graphs, step.inputs
            mask = layer_graph.inputs["mask"]
            assert mask.sum() == molecules.node_counts[graphs].sum() < len(mask)
            assert mask[layer_graph.graph.src.ids].equal(mask[layer_graph.graph.dst.ids])
            assert mask[layer_graph.graph.src.ids].sum() == molecules.edge_counts[graphs].sum()


def test_a_deep_stack_does_not_overflow_in_its_padding(molecules):
    task, graphs = GraphPrediction(molecules), torch.tensor([0])
    model = Model(task, partial(GIN, batch_norm=False), Stack(hidden=8, layers=30))
    nodes = int(molecules.node_counts[0]) + 1
    task.loss(model, PaddedGraphs(task.graphs, task.device).batch(nodes, 5000, graphs)).backward()
    assert all(each.grad.isfinite().all() for each in model.parameters())


@pytest.mark.parametrize("variant", [each for each in ON_GRAPHS if each not in NOT_IN_BATCHES])
def test_a_padded_step_never_looks_at_its_data(variant, molecules):
    """torch's meta device has shapes and no values."""
    meta, stack = torch.device("meta"), Stack(hidden=8, norm="batch", virtual_node=True, dropout=0.5)
    task = GraphPrediction(molecules, device=meta)
    model = Model(task, noiseless(variant), stack).to(meta)
    task.loss(model, PaddedGraphs(task.graphs, meta).batch(130, 400, torch.arange(3, device=meta))).backward()
    assert model.encoder.embedding.weight.grad.shape == (sum(molecules.node_vocabulary), 8)


@pytest.mark.parametrize("variant", ON_GRAPHS)
def test_replayed_epochs_on_one_graph_are_the_plain_ones(variant, as_on_a_gpu):
    as_on_a_gpu()
    cell = make_cell(f"variant={variant}", "task.data.nodes=100", "model.hidden=8", f"device={GPU}")
    assert_replays_alike(cell.new_model(), cell.task, variant != "gps", lr=0.03, clip=0.5)


@pytest.mark.parametrize("variant", ["gin", "gcn", "gat", "rgcn", "pinsage"])
def test_replayed_epochs_on_batches_are_the_plain_ones(variant, as_on_a_gpu):
    as_on_a_gpu()
    task = GraphPrediction(long_range(100), device=torch.device(GPU), batch_size=16)
    model = Model(task, noiseless(variant), Stack(hidden=8, residual=True))
    assert_replays_alike(model, task, variant not in NOT_IN_BATCHES, lr=0.0003)


@pytest.mark.parametrize(
    ("words", "captured"),
    [
        ("task=family_tree variant=compgcn task.decoder_dropout=0", {"train"}),
        ("task=tiny_items variant=sage", {"train"}),
        ("task=tiny_atoms variant=schnet task.batch_size=4", True),
        ("task=tiny_atoms variant=gin task.batch_size=4 model.readout=mean", True),
        ("task=tiny_atoms variant=dimenet model.layers=1 task.batch_size=4 task.cutoff=2", True),
    ],
)
def test_replayed_epochs_on_links_and_energies_are_the_plain_ones(words, captured, as_on_a_gpu):
    as_on_a_gpu()
    cell = make_cell(*words.split(), "model.hidden=8", "model.dropout=0", f"device={GPU}")
    assert_replays_alike(cell.new_model(), cell.task, captured, lr=0.0003, epochs=4)


class Own(GCN):
    calls = 0

    def __init__(self, in_feats, out_feats, factor):
        super().__init__(in_feats, out_feats)
        self.factor = factor

    def forward(self, graph, h):
        self.calls += 1
        log_diagnostic("size", h.abs().mean())
        return super().forward(graph, h) * self.factor(self, h)


@pytest.mark.parametrize(
    ("factor", "captured"),
    [
        (lambda layer, h: h.mean().sigmoid(), True),
        (lambda layer, h: 2 if h.sum() > 0 else 1, False),
        (lambda layer, h: h[h > 0].mean(), False),
        (lambda layer, h: 1 / layer.calls, False),
        (lambda layer, h: 1 + (random.random() < 0.1), False),
        (lambda layer, h: 1 + (np.random.rand() < 0.1), False),
    ],
)
def test_a_users_layer_is_replayed_only_if_that_gives_the_same(factor, captured, as_on_a_gpu):
    as_on_a_gpu()
    task = make_cell("task.data.nodes=100", f"device={GPU}").task
    assert_replays_alike(Model(task, partial(Own, factor=factor), Stack(hidden=8)), task, captured, lr=0.03)


@pytest.mark.skipif(GPU == "cpu", reason="needs a GPU")
def test_a_capture_that_cuda_refuses_leaves_torch_in_order():
    task, stack = make_cell("task.data.nodes=100", "device=cuda").task, Stack(hidden=8, dropout=0.5)
    waits = partial(Own, factor=lambda layer, h: torch.cuda.current_stream().synchronize() or 1)
    assert_replays_alike(Model(task, waits, stack), task, False)
    assert torch.cuda.current_stream() == torch.cuda.default_stream()
    assert_replays_alike(Model(task, partial(GCN), stack), task, True)


def test_a_users_layer_that_takes_no_mask_gets_no_padding(as_on_a_gpu):
    as_on_a_gpu()
    task = GraphPrediction(long_range(100), device=torch.device(GPU), batch_size=16)
    model = Model(task, partial(Own, factor=lambda layer, h: h.std()), Stack(hidden=8))
    assert_replays_alike(model, task, False)


def test_dropout_differs_at_each_replay(as_on_a_gpu):
    as_on_a_gpu()
    cell = make_cell("task.data.nodes=100", f"device={GPU}")
    curves, captured = curves_of(cell.new_model(), cell.task, True, lr=1e-12, epochs=8)
    assert "train" in captured
    assert curves[3:, 1].sort().values.diff().min() > 1e-6
