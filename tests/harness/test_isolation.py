"""Layers and losses that edit, in place, what runs share."""

from pathlib import Path

import pytest

from gnngrid.harness import check, run
from support import OWN_CONFIGS, write

QUICK = ("train.epochs=3", "wandb.mode=disabled", "model.embed=false", "model.input_dropout=0")
LAYERS = """
import dgl.function as fn
import torch
from gnngrid.variants import *

class Editor(MessagePassing):
    message, reduce = fn.u_mul_e("h", "w", "m"), fn.sum("m", "h")
    uses = ("edge_type",)

    def __init__(self, a, b, edit="pass", num_relations=1):
        super().__init__()
        self.linear, self.edit = Projection(a, b), edit

    def forward(self, graph, h, edge_type=None):
        names = dict(graph=graph, h=h, edge_type=edge_type, w=degree_norm(graph, "symmetric", True, h.dtype))
        if (self.training or "edge_type" in self.edit) and not (h.requires_grad and self.edit[0] == "h"):
            exec(self.edit, globals(), names)
        return self.propagate(with_self_loops(graph), {"h": h}, edge={"w": names["w"]}, linear=self.linear)

def flipping_loss():
    def loss(outputs, targets):
        return torch.nn.functional.cross_entropy(outputs, targets.copy_(targets.flip(0)).clone().roll(1))
    return loss
"""


@pytest.fixture(autouse=True)
def own():
    write("own/editors.py", LAYERS)
    for path in (OWN_CONFIGS / "tiny.py", *OWN_CONFIGS.glob("task/*")):
        write(Path("own") / path.relative_to(OWN_CONFIGS), path.read_text())


def editor(name, edit):
    write(f"own/variant/{name}.yaml", f'_target_: editors.Editor\nedit: "{edit}"')


def failures(name):
    return [
        each.reason
        for each in check(f"variant={name}", "model.hidden=4", config_dir="own")
        if each.status == "FAILED"
    ]


SPOILERS = {
    "h += torch.randn_like(h)": "the node features",
    "h.data.mul_(0)": "the node features",
    "h.numpy()[:] = h.numpy()[::-1].copy() + 1": "the node features",
    "w.data.mul_(0.5)": "the result of degree_norm",
    "structure_of(graph).src.ids.zero_()": "the graph's edges",
    "with_self_loops(graph).origin.add_(1)": "origin",
}


def test_a_layer_that_spoils_shared_tensors_fails_alone_and_check_finds_it():
    names = [f"edit{index}" for index in range(len(SPOILERS))]
    for name, edit in zip(names, SPOILERS, strict=True):
        editor(name, edit)
    *spoiled, gcn = run(f"variant={','.join(names)},gcn", *QUICK, config_dir="own")
    (alone,) = run("variant=gcn", *QUICK, "results=alone")
    assert gcn.curves(Path("results")) == alone.curves(Path("alone"))
    for record, what in zip(spoiled, SPOILERS.values(), strict=True):
        assert (record.status, f"changes {what} in place" in record.reason) == ("failed", True), record.reason
        assert any("the layer changes" in reason for reason in failures(record.variant))


def test_edge_inputs_and_labels_are_watched_too():
    editor("types", "edge_type.zero_()")
    (record,) = run("variant=types", "task=family_tree", *QUICK, config_dir="own")
    assert "in place" in record.reason
    (record,) = run("task.loss={_target_:editors.flipping_loss}", *QUICK, config_dir="own")
    assert "changes the labels in place" in record.reason


def test_a_layer_that_edits_the_norm_learns_as_one_that_edits_a_copy():
    editor("bold", "w[torch.rand(len(w)) < 0.3] = 0")
    editor("careful", "w = w.clone(); w[torch.rand(len(w)) < 0.3] = 0")
    bold, careful = (
        each.curves(Path("results")) for each in run("variant=bold,careful", *QUICK, config_dir="own")
    )
    assert bold == [pytest.approx(row, rel=1e-4) for row in careful]
    assert (failures("careful"), failures("bold")) == (
        [],
        ["the layer changes the result of degree_norm in place; edit a clone() instead"],
    )


@pytest.mark.parametrize(
    "task",
    ["communities task.sampling=true", "counting", "family_tree", "tiny_items", "tiny_atoms"],
)
def test_what_a_task_itself_keeps_is_not_taken_for_an_edit(task):
    write("own/plain.py", "from gnngrid.variants import GCN\nclass Plain(GCN):\n    takes_blocks = True")
    write("own/variant/harmless.yaml", "_target_: plain.Plain")
    (record,) = run(
        "variant=harmless",
        *f"task={task}".split(),
        "train.epochs=2",
        QUICK[1],
        "model.hidden=4",
        config_dir="own",
    )
    assert (record.status, record.reason) == ("ok", None)
