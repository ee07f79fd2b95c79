"""Helpers that several test files share."""

import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import dgl
import numpy as np
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from gnngrid.harness.config.request import Request
from gnngrid.harness.running.spec import RunSpec
from gnngrid.harness.training.loop import Training, fit

ROOT = Path(__file__).parents[1]
COMMAND = [str(Path(sys.executable).with_name("gnngrid"))]
GPU = "cuda" if torch.cuda.is_available() else "cpu"
"""Or the CPU in its place."""
OWN_CONFIGS = Path(__file__).with_name("conf")
VARIANTS = sorted(path.stem for path in (ROOT / "conf" / "variant").glob("*.yaml"))
CONTROLS = ["constant", "forest", "label_propagation", "svm"]
# These take only one kind of task, and have tests of their own.
OF_ONE_KIND = ["common_neighbours", "complex", "fingerprint", "gaussian_process", "nbfnet"]
VARIANTS = [each for each in VARIANTS if each not in (*OF_ONE_KIND, *CONTROLS)]

# A repeated edge 0 → 1, a loop on 1, two loops on 2, no in-edge at 3, and nothing at all at 5.
AWKWARD = (6, [(0, 1), (0, 1), (1, 1), (2, 2), (3, 2), (2, 2), (1, 0), (3, 4), (2, 4), (4, 0)])


@st.composite
def edge_lists(draw):
    nodes = draw(st.integers(1, 7))
    node = st.integers(0, nodes - 1)
    return nodes, draw(st.lists(st.tuples(node, node), max_size=16))


def on_many_graphs(test):
    """Call the test with `drawn`, a node count and an edge list: awkward, empty and random ones."""
    return example(drawn=AWKWARD)(example(drawn=(3, []))(given(drawn=edge_lists())(test)))


def make_graph(drawn):
    nodes, edges = drawn
    torch.manual_seed(len(edges))
    return dgl.graph(
        tuple(torch.tensor(edges, dtype=torch.int64).view(-1, 2).T.contiguous()), num_nodes=nodes
    )


def rand(*shape):
    return torch.randn(*shape, dtype=torch.float64, requires_grad=True)


def assert_same(actual, expected, inputs, **tolerances):
    """The outputs agree, and so do their gradients with respect to `inputs`."""
    assert actual.isfinite().all()
    torch.testing.assert_close(actual, expected, **tolerances)
    direction = torch.randn_like(actual)
    gradients = (
        torch.autograd.grad(output, inputs, direction, retain_graph=True, materialize_grads=True)
        for output in (actual, expected)
    )
    torch.testing.assert_close(*gradients, **tolerances)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def make_cell(*overrides, folder=OWN_CONFIGS):
    return RunSpec(Request(["device=cpu", *overrides], config_dir=folder).configs[0])


def noiseless(variant):
    """The variant with its settings, but without any dropout of its own."""
    layer = make_cell(f"variant={variant}").variant
    return partial(
        layer.func, **{key: 0.0 if "dropout" in key else each for key, each in layer.keywords.items()}
    )


def batches(task, model=None, epoch=1):
    """An epoch's training batches. Only tasks of many graphs look at the model."""
    return (step.batch(*step.inputs) for step in task.steps(model, np.random.default_rng(0), epoch))


def fitted(cell):
    """The cell's estimator after its fit."""
    estimator = cell.new_estimator()
    estimator.fit(lambda row: None, SimpleNamespace(state=None, save_if_due=lambda state: None))
    return estimator


def train(cell, task=None):
    """The cell's model after training, and its learning curves."""
    model, curves = cell.new_model(), []
    fit(model, task or cell.task, Training(**cell.config["train"]), cell.seed, curves.append)
    return model, curves
