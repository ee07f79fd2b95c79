from functools import partial

import dgl.function as fn
import pytest
import torch
from torch import nn

from gnngrid.harness import UsageError, check
from gnngrid.harness.cli import main
from gnngrid.variants import MessagePassing, split_input, structure_of
from gnngrid.variants.contract import CHECKS, verdicts
from support import VARIANTS

SETTINGS = [
    "gcn variant.norm=mean,none variant.self_loops=true,false",
    "sage variant.aggregator=max,lstm",
    "transformer variant.attention=neighbours,full variant.edges=bias,gate",
    "compgcn variant.composition=subtract,correlate",
    "gps variant.local=gcn,sage,gat,gatedgcn,pna",
    "pna variant.simple=true",
    "grand variant.batch_norm=true variant.mixed_dropout=0.5",
    "rgcn variant.bases=2 variant.blocks=4",
]


@pytest.mark.parametrize("overrides", VARIANTS + SETTINGS)
def test_built_in_variants_pass(overrides):
    findings = check(*f"variant={overrides}".split())
    assert {finding.check for finding in findings} == set(CHECKS)
    order_matters = "lstm" in overrides or "pinsage" in overrides
    expected = [("permutation equivariance", "exempt")] if order_matters else []
    others = [each for each in findings if each.status != "ok" and each.reason != "it takes no blocks"]
    assert [(each.check, each.status) for each in others] == expected


class Sound(MessagePassing):
    message, reduce = fn.copy_u("h", "m"), fn.sum("m", "h")

    def __init__(self, in_feats, out_feats):
        super().__init__()
        self.linear = nn.Linear(in_feats, out_feats)

    def forward(self, graph, h):
        return self.spoil(graph, h, self.linear(self.propagate(graph, src={"h": h})))

    def spoil(self, graph, h, out):
        return out


class HearsTheFirstNeighbour(Sound):
    def reduce(self, nodes):
        return {"h": nodes.mailbox["m"][:, 0]}


class CentresTheBatch(Sound):
    takes_blocks = False

    def spoil(self, graph, h, out):
        return out - out.mean(dim=0)


class DividesByDegree(Sound):
    def spoil(self, graph, h, out):
        return out / structure_of(graph).dst.degrees()[:, None]


class LeavesData(Sound):
    takes_blocks = False

    def spoil(self, graph, h, out):
        graph.ndata["left"] = out.detach()
        return out


class DetachesItsBias(Sound):
    def forward(self, graph, h):
        return split_input(graph, h)[1] @ self.linear.weight + self.linear.bias.detach()


class KnowsItsBackEnd(Sound):
    def spoil(self, graph, h, out):
        return out + (self.backend == "dgl")


class TakesTwoHops(Sound):
    def spoil(self, graph, h, out):
        return self.propagate(graph, src={"h": out})


class ForgetsAConstant(Sound):
    def __init__(self, in_feats, out_feats):
        super().__init__(in_feats, out_feats)
        self.shift = torch.randn(out_feats)

    def spoil(self, graph, h, out):
        return out + self.shift


@pytest.mark.parametrize(
    ("layer", "failures"),
    [
        (Sound, {}),
        (TakesTwoHops, {"same on a block": 'receptive_field = "graph"'}),
        (
            HearsTheFirstNeighbour,
            {"permutation equivariance": "renumbering nodes and edges changes the output"},
        ),
        (CentresTheBatch, {"no leak between graphs": "changes when it shares a batch"}),
        (DividesByDegree, {"isolated nodes": "not finite where a node has no in-edges"}),
        (LeavesData, {"caller's graph unchanged": "leaves left on the caller's graph"}),
        (DetachesItsBias, {"every parameter reached": "no gradient reaches linear.bias"}),
        (KnowsItsBackEnd, {"back ends agree": "the outputs differ"}),
        (ForgetsAConstant, {"save and load": "a new layer with the saved weights differs"}),
    ],
)
def test_a_broken_variant_fails_the_one_check_with_the_reason(layer, failures):
    found = {
        name: str(verdict) for name, verdict in verdicts(partial(layer), 8) if isinstance(verdict, Exception)
    }
    assert found.keys() == failures.keys()
    assert all(failures[name] in reason for name, reason in found.items())


def test_the_command_prints_each_finding_and_fails_with_them(capsys, tmp_path):
    (tmp_path / "variant").mkdir()
    (tmp_path / "variant/linear.yaml").write_text("_target_: torch.nn.Linear\n")
    assert main(["check", "variant=gcn"]) == 0
    assert "ok     gcn: isolated nodes\n" in capsys.readouterr().out
    assert main(["check", "variant=linear", "-cd", "."]) == 1
    assert "FAILED linear: isolated nodes: TypeError" in capsys.readouterr().out
    with pytest.raises(UsageError, match="variant=NAME or task=NAME"):
        check("seed=1")
