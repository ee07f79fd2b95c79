"""What every variant must do, as checks that raise `AssertionError` with the reason."""

import copy
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, get_args

import safetensors.torch
import torch
from torch import Tensor

from ..kernels import Endpoints
from .nn.extras import collect_extras
from .nn.serialization import weights_bytes
from .passing.backends import set_backend
from .passing.degrees import Norm, degree_norm, parent_degrees
from .passing.dgl_setup import dgl
from .passing.edits import Snapshot, remade
from .passing.graphs import Block, structure_of
from .passing.message_passing import MessagePassing
from .stack.inputs import Schema
from .stack.settings import Variant, declarations, new_layer

RICH = Schema(
    node_feats=0,
    outputs=0,
    edge_feats=3,
    num_relations=4,
    inverse_edges=True,
    cutoff=5.0,
    inputs=("edge_feat", "edge_type", "edge_weight", "pos", "fingerprint"),
)
# A repeated edge, a loop, a node that only sends and one that is alone.
EDGES = [(0, 1), (0, 1), (1, 0), (1, 1), (3, 2), (2, 1), (1, 2), (3, 4), (2, 4), (4, 0), (0, 4), (4, 2)]
NODES = 6
ON_BLOCKS = "same on a block"


@dataclass(frozen=True)
class Sample:
    graph: Any
    nodes: dict[str, Tensor]
    edges: dict[str, Tensor]


class Subject:
    """A variant's layer with all the inputs that it can take, or only those that it needs."""

    def __init__(self, variant: Variant, width: int, all_inputs: bool, dtype: torch.dtype) -> None:
        declared = declarations(variant)
        self.inputs = (*declared.needs, *(declared.uses if all_inputs else ()))
        self.schema = replace(
            RICH,
            edge_feats=RICH.edge_feats if "edge_feat" in self.inputs else 0,
            num_relations=RICH.num_relations if "edge_type" in self.inputs else 1,
            inverse_edges="edge_type" in self.inputs,
        )
        self.variant, self.width, self.dtype = variant, width, dtype
        self.relations = torch.randn(self.schema.num_relations, width, dtype=dtype)
        self.layer = self.new_layer()

    def new_layer(self) -> MessagePassing:
        depth = {"layers": 2} if declarations(self.variant).whole_stack else {}
        return new_layer(self.variant, self.schema, self.width, self.width, **depth).to(self.dtype).eval()

    def sample(self, nodes: int = NODES, edges: list[tuple[int, int]] = EDGES) -> Sample:
        src, dst = torch.tensor(edges, dtype=torch.int64).view(-1, 2).T.contiguous()
        return Sample(
            dgl.graph((src, dst), num_nodes=nodes),
            {
                "h": torch.randn(nodes, self.width).to(self.dtype).requires_grad_(),
                "pos": torch.randn(nodes, 3).to(self.dtype),
            },
            {
                "edge_feat": torch.randn(len(src), RICH.edge_feats).to(self.dtype),
                "edge_type": torch.arange(len(src)) % RICH.num_relations,
                "edge_weight": torch.rand(len(src)).to(self.dtype) + 0.5,
            },
        )

    def outputs(self, sample: Sample, layer: MessagePassing | None = None) -> list[Tensor]:
        """The node states, and then whatever the layer hands on."""
        inputs = {**sample.nodes, **sample.edges, "relations": self.relations}
        given = {name: inputs[name] for name in self.inputs if name in inputs}
        out = (layer or self.layer)(sample.graph, inputs["h"], **given)
        states, handed_on = out if isinstance(out, tuple) else (out, {})
        expected = (structure_of(sample.graph).dst.size, self.width)
        _require(
            tuple(states.shape) == expected, f"the output's shape is {tuple(states.shape)}, not {expected}"
        )
        return [states, *handed_on.values()]

    def gradients(self, sample: Sample) -> dict[str, Tensor | None]:
        with collect_extras() as extras:
            loss: Any = sum(output.sin().sum() for output in self.outputs(sample))
        inputs = {"h": sample.nodes["h"]} | {
            name: p for name, p in self.layer.named_parameters() if p.requires_grad
        }
        gradients = torch.autograd.grad(sum(extras.losses, loss), list(inputs.values()), allow_unused=True)
        return dict(zip(inputs, gradients, strict=True))


def _require(holds: Any, reason: str) -> None:
    if not holds:
        raise AssertionError(reason)


def _require_same(actual: Tensor, expected: Tensor, reason: str) -> None:
    rtol, atol = (1e-5, 1e-7) if actual.dtype == torch.float64 else (1e-3, 1e-4)
    is_close = torch.allclose(actual, expected, rtol, atol, equal_nan=True)
    _require(is_close, f"{reason}, by up to {(actual - expected).abs().max().item():.2g}")


def _permutation_equivariance(subject: Subject) -> None:
    sample = subject.sample()
    nodes, edges = torch.arange(NODES).roll(2), torch.arange(len(EDGES)).flip(0)
    renumbered = Sample(
        dgl.graph(tuple(nodes.argsort()[ends[edges]] for ends in sample.graph.edges()), num_nodes=NODES),
        {name: values[nodes] for name, values in sample.nodes.items()},
        {name: values[edges] for name, values in sample.edges.items()},
    )
    expected = subject.outputs(sample)[0][nodes]
    _require_same(subject.outputs(renumbered)[0], expected, "renumbering nodes and edges changes the output")


def _no_leak(subject: Subject) -> None:
    first, second = subject.sample(3, [(0, 1), (1, 2), (2, 1)]), subject.sample()
    both = Sample(
        dgl.batch([first.graph, second.graph]),
        {name: torch.cat([values, second.nodes[name]]) for name, values in first.nodes.items()},
        {name: torch.cat([values, second.edges[name]]) for name, values in first.edges.items()},
    )
    alone = torch.cat([subject.outputs(first)[0], subject.outputs(second)[0]])
    _require_same(subject.outputs(both)[0], alone, "a graph's output changes when it shares a batch")


def _isolated_nodes(subject: Subject) -> None:
    for where, sample in (
        ("a node has no in-edges", subject.sample()),
        ("there are no edges", subject.sample(3, [])),
    ):
        _require(subject.outputs(sample)[0].isfinite().all(), f"the output is not finite where {where}")
        for name, gradient in subject.gradients(sample).items():
            _require(
                gradient is None or gradient.isfinite().all(),
                f"{name}'s gradient is not finite where {where}",
            )


def _graph_unchanged(subject: Subject) -> None:
    sample = subject.sample()
    structure, inputs = structure_of(sample.graph), sample.nodes | sample.edges
    # All that is kept for a graph must be there before the layer can edit it.
    for norm, has_loops, dtype in product(get_args(Norm), (True, False), (torch.float32, torch.float64)):
        degree_norm(structure, norm, has_loops, dtype)
    snapshot = Snapshot([inputs, structure])
    # A first layer's input has no gradient, and an edit may be made only in training or only by chance.
    for is_training, has_gradient, _ in product((False, True), (True, False), range(4)):
        sample.nodes["h"].requires_grad_(has_gradient)
        with torch.no_grad():
            subject.outputs(sample, subject.layer.train(is_training))
    left = [*sample.graph.ndata, *sample.graph.edata]
    _require(not left, f"the layer leaves {', '.join(left)} on the caller's graph")
    same_edges = torch.stack(sample.graph.edges(), dim=1).tolist() == [list(edge) for edge in EDGES]
    _require(
        same_edges and sample.graph.num_nodes() == NODES, "the layer changes the caller's nodes or edges"
    )
    edited = snapshot.edited() + remade(structure)
    _require(not edited, f"the layer changes {' and '.join(edited)} in place; edit a clone() instead")


def _parameters_reached(subject: Subject) -> None:
    subject.layer.train()
    unreached = [name for name, gradient in subject.gradients(subject.sample()).items() if gradient is None]
    _require(not unreached, f"no gradient reaches {', '.join(unreached)}")


def _backends_agree(subject: Subject) -> None:
    sample = subject.sample()
    output, gradients = subject.outputs(sample)[0], subject.gradients(sample)
    set_backend(subject.layer, "dgl")
    _require_same(output, subject.outputs(sample)[0], "the outputs differ")
    for name, expected in subject.gradients(sample).items():
        if expected is not None and (actual := gradients[name]) is not None:
            _require_same(actual, expected, f"the gradients of {name} differ")


def _one_hop(subject: Subject) -> None:
    sample, targets = subject.sample(), NODES // 2
    whole = structure_of(sample.graph)
    kept, weights = (
        whole.dst.ids < targets,
        sample.edges["edge_weight"] if "edge_weight" in subject.inputs else None,
    )
    block = Block(
        Endpoints(whole.src.ids[kept], NODES),
        Endpoints(whole.dst.ids[kept], targets),
        parent_degrees(whole, weights),
    )
    part = Sample(block, sample.nodes, {name: values[kept] for name, values in sample.edges.items()})
    expected = subject.outputs(sample)[0][:targets]
    try:
        _require_same(subject.outputs(part)[0], expected, "the output differs from the whole graph's")
    except Exception as error:
        raise AssertionError(
            f"{error}. A layer that looks beyond its in-neighbours sets takes_blocks = False"
        ) from error


def _save_and_load(subject: Subject) -> None:
    sample, fresh = subject.sample(), subject.new_layer()
    expected = subject.outputs(sample)[0]
    fresh.load_state_dict(safetensors.torch.load(weights_bytes(subject.layer)))
    _require_same(subject.outputs(sample, fresh)[0], expected, "a new layer with the saved weights differs")
    for twin in (copy.deepcopy(subject.layer), pickle.loads(pickle.dumps(subject.layer))):
        _require_same(subject.outputs(sample, twin)[0], expected, "a copy of the layer differs")


CHECKS: dict[str, Callable[[Subject], None]] = {
    "permutation equivariance": _permutation_equivariance,
    "no leak between graphs": _no_leak,
    "isolated nodes": _isolated_nodes,
    "caller's graph unchanged": _graph_unchanged,
    "every parameter reached": _parameters_reached,
    "back ends agree": _backends_agree,
    ON_BLOCKS: _one_hop,
    "save and load": _save_and_load,
}


def _failure(check: Callable[[Subject], Any], subjects: list[Subject]) -> Exception | None:
    try:
        for subject in subjects:
            check(subject)
    except Exception as error:
        return error
    return None


def _precision(variant: Variant, width: int) -> torch.dtype:
    """Double, unless the layer cannot run in it. Some of DGL's, such as APPNPConv, make float32 weights."""
    with torch.random.fork_rng(devices=[]):
        subject = Subject(variant, width, True, torch.float64)
        fails = _failure(lambda each: each.outputs(each.sample()), [subject])
    return torch.float32 if fails else torch.float64


def verdicts(variant: Variant, width: int) -> Iterator[tuple[str, str | Exception | None]]:
    """Each check's name, and None if it passed, the reason if exempt, or else the error."""
    dtype = _precision(variant, width)
    for name, check in CHECKS.items():
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            subjects = [Subject(variant, width, all_inputs, dtype) for all_inputs in (True, False)]
            layer = subjects[0].layer
            exempt = {
                **layer.exempt,
                **(
                    {} if layer.receptive_field in ("neighbours", None) else {ON_BLOCKS: "it takes no blocks"}
                ),
            }
            verdict = exempt.get(name) or _failure(check, subjects)
        yield name, verdict
