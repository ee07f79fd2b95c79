"""What a user's variant declares, and layers that were written for DGL alone."""

from functools import partial

import dgl
import pytest
import torch

from gnngrid.harness import UsageError, check, run
from gnngrid.variants.stack.inputs import Schema
from gnngrid.variants.stack.settings import new_layer, takes_widths
from support import AWKWARD, make_cell, make_graph, write

QUICK = ("train.epochs=1", "wandb.mode=disabled")
LAYERS = """
import torch
from gnngrid.variants import GCN, MLP, MessagePassing

class Typo(MLP):
    uses = ("edge_feats",)

class NoComma(MLP):
    needs = "pos"

class Whole(MessagePassing):
    whole_stack = True

    def __init__(self, in_feats, out_feats, layers):
        super().__init__()
        self.steps = torch.nn.ModuleList(GCN(out_feats if n else in_feats, out_feats) for n in range(layers))

    def forward(self, graph, h):
        for step in self.steps:
            h = step(graph, h).tanh()
        return h

class OwnReduceAtTheEnd(GCN):
    def __init__(self, in_feats, out_feats):
        super().__init__(in_feats, out_feats)
        if out_feats != in_feats:
            self.reduce = lambda nodes: {"h": nodes.mailbox["m"].sum(1)}

class TiedByIndex(MLP):
    tied = True

    def __init__(self, in_feats, out_feats, layer_index):
        super().__init__(in_feats, out_feats)

class Misspelt(MLP):
    receptive_field = "neighbors"

class ReadsFingerprints(MessagePassing):
    needs = ("fingerprint",)
    uses = ("graph_ids",)
    receptive_field = "graph"

    def __init__(self, in_feats, out_feats):
        super().__init__()
        self.linear = torch.nn.Linear(in_feats + 2048, out_feats)

    def forward(self, graph, h, fingerprint, graph_ids):
        return self.linear(torch.cat([h, fingerprint[graph_ids]], dim=1))

class Picky(MLP):
    def __init__(self, in_feats, out_feats):
        assert in_feats != out_feats
        super().__init__(in_feats, out_feats)
"""


@pytest.fixture(autouse=True)
def own():
    write("own/declared.py", LAYERS)
    for name in (
        "Typo",
        "NoComma",
        "Whole",
        "OwnReduceAtTheEnd",
        "Picky",
        "TiedByIndex",
        "Misspelt",
        "ReadsFingerprints",
    ):
        write(f"own/variant/{name.lower()}.yaml", f"_target_: declared.{name}")
    write("own/variant/appnp.yaml", "_target_: dgl.nn.APPNPConv\nk: 3\nalpha: 0.2")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("variant=typo", "uses edge_feats, but there is no such input. Did you mean edge_feat"),
        ("variant=nocomma", "must be a tuple"),
        ("variant=ggnn +model.last_layer.blocks=2", "would change every step.*give variant.blocks"),
        ("variant=whole +variant.layers=3", "variant.layers is set by gnngrid"),
        ("variant=appnp ~variant.k", "give variant.k"),
        ("variant=tiedbyindex", "one module for all layers, so it cannot take a layer_index"),
        ("variant=misspelt", "receptive_field must be one of neighbours, graph, batch"),
    ],
)
def test_what_cannot_work_is_refused(overrides, message):
    with pytest.raises(UsageError, match=message):
        run(*overrides.split(), *QUICK, config_dir="own")


def test_a_whole_stack_is_checked_and_keeps_its_width():
    findings = check("variant=whole", "model.hidden=4", config_dir="own")
    assert [(each.check, each.status) for each in findings if each.status != "ok"] == [
        ("same on a block", "exempt")
    ]
    cell = make_cell("variant=whole", "model.head=false", "model.hidden=12", folder="own")
    assert [step.linear.weight.shape[1] for step in cell.new_model().encoder.layers[0].steps] == [12, 12]


def test_a_layer_is_checked_with_an_input_for_each_graph():
    findings = check("variant=readsfingerprints", config_dir="own")
    assert [each.check for each in findings if each.status != "ok"] == ["same on a block"]


def test_a_stock_layer_without_widths_gets_its_own_settings_and_a_linear_map():
    layer = new_layer(partial(dgl.nn.APPNPConv, k=3, alpha=0.2), Schema(4, 0), 4, 5)
    graph, h = make_graph(AWKWARD), torch.randn(6, 4)
    torch.testing.assert_close(layer(graph, h), dgl.nn.APPNPConv(3, 0.2)(graph, layer.linear(h)))
    assert run("variant=appnp", *QUICK, config_dir="own")[0].status == "ok"
    assert "FAILED" not in {each.status for each in check("variant=appnp", config_dir="own")}


def test_which_layers_take_widths():
    for name in ("GraphConv", "SAGEConv", "EdgeConv", "PNAConv", "TWIRLSConv", "GatedGraphConv"):
        assert takes_widths(getattr(dgl.nn, name), ())
    for name in ("APPNPConv", "AGNNConv", "GINConv", "GCN2Conv", "EGATConv", "HGTConv"):
        assert not takes_widths(getattr(dgl.nn, name), ())
    assert takes_widths(lambda a, b, k=2: None, ["k"])
    assert not takes_widths(lambda k, alpha: None, ["k", "alpha"])
    assert not takes_widths(lambda k=10, alpha=0.1: None, ())
    assert not takes_widths(lambda: None, ())


@pytest.mark.parametrize(
    ("overrides", "device"),
    [
        ("variant=gcn", "cuda"),
        ("variant=whole", "cuda"),
        ("variant=picky model.layers=1 model.hidden=7 model.embed=false", "cuda"),
        ("variant=gat variant.heads=3 model.params=5000 model.head=true", "cuda"),
        ("variant=gcn backend=dgl", "cpu"),
        ("variant=appnp", "cpu"),
        ("variant=sage +model.last_layer.aggregator=lstm", "cpu"),
        ("variant=ownreduceattheend model.head=false", "cpu"),
    ],
)
def test_auto_takes_a_gpu_if_the_real_model_needs_none_of_dgls_kernels(overrides, device):
    cell = make_cell(*overrides.split(), folder="own")
    assert cell._runs_without_dgl() == (device == "cuda")
