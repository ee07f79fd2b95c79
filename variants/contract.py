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
from .stack.inputs import INPUTS, Schema, select_rows
from .stack.settings import Variant, declarations, new_layer, takes_blocks, takes_initial

FULL_SCHEMA = Schema(
    node_feats=0,
    outputs=0,
    edge_feats=3,
    num_relations=4,
    num_node_types=3,
    inverse_edges=True,
    cutoff=5.0,
    inputs=tuple(name for name, declared in INPUTS.items() if not declared.is_derived),
)
# This graph has a repeated edge, a loop, a node that only sends and one that is alone.
EDGES = [(0, 1), (0, 1), (1, 0), (1, 1), (3, 2), (2, 1), (1, 2), (3, 4), (2, 4), (4, 0), (0, 4), (4, 2)]
NODES = 6
ON_BLOCKS = "same on a block"


@dataclass(frozen=True)
class Sample:
    graph: Any
    h: Tensor
    initial: Tensor
    inputs: dict[str, Tensor]


class Subject:
    """A variant's layer with all the inputs that it can take, or only those that it needs."""

    def __init__(self, variant: Variant, width: int, all_inputs: bool, dtype: torch.dtype) -> None:
        self.variant = variant
        self.width = width
        self.dtype = dtype
        self.declared = declarations(variant)
        self.names = {*self.declared.needs, *(self.declared.uses if all_inputs else ())}
        # An input that takes the place of the node features arrives as `h`.
        self.names.discard(getattr(self.declared, "node_input", ""))
        self.schema = replace(
            FULL_SCHEMA,
            edge_feats=FULL_SCHEMA.edge_feats if "edge_feat" in self.names else 0,
            num_relations=FULL_SCHEMA.num_relations if "edge_type" in self.names else 1,
            num_node_types=FULL_SCHEMA.num_node_types if "node_type" in self.names else 1,
            inverse_edges="edge_type" in self.names,
        )
        self.relations = torch.randn(self.schema.num_relations, width, dtype=dtype)
        self.layer = self.new_layer()

    def new_layer(self) -> MessagePassing:
        settings: dict[str, Any] = {"layers": 2} if self.declared.whole_stack else {}
        layer = new_layer(self.variant, self.schema, self.width, self.width, **settings)
        return layer.to(self.dtype).eval()

    def sample(self, nodes: int = NODES, edges: list[tuple[int, int]] = EDGES) -> Sample:
        src, dst = torch.tensor(edges, dtype=torch.int64).view(-1, 2).T.contiguous()
        rows = {"node": nodes, "edge": len(edges), "graph": 1}
        names = [name for name in self.schema.inputs if name in self.names]
        inputs = {name: self._random_input(name, rows[INPUTS[name].level]) for name in names}
        if "graph_ids" in self.declared.uses and any(INPUTS[name].level == "graph" for name in names):
            inputs["graph_ids"] = torch.zeros(nodes, dtype=torch.int64)
        h = torch.randn(nodes, self.width, dtype=self.dtype, requires_grad=True)
        return Sample(dgl.graph((src, dst), num_nodes=nodes), h, torch.randn_like(h), inputs)

    def _random_input(self, name: str, rows: int) -> Tensor:
        if name in ("edge_type", "query_type"):
            return torch.arange(rows) % self.schema.num_relations
        if name == "node_type":
            return torch.arange(rows) % self.schema.num_node_types
        if name == "edge_weight":
            return torch.rand(rows, dtype=self.dtype) + 0.5
        return torch.randn(INPUTS[name].shape(rows, self.schema), dtype=self.dtype)

    def outputs(self, sample: Sample, layer: MessagePassing | None = None) -> list[Tensor]:
        """Return the node states, and then whatever the layer hands on."""
        inputs = dict(sample.inputs)
        if "relations" in self.names:
            inputs["relations"] = self.relations
        if "initial" in self.names and takes_initial(self.declared):
            inputs["initial"] = sample.initial
        out = (layer or self.layer)(sample.graph, sample.h, **inputs)
        states, handed_on = out if isinstance(out, tuple) else (out, {})
        shape = tuple(states.shape)
        expected = (structure_of(sample.graph).dst.size, self.width)
        _require(shape == expected, f"the output's shape is {shape}, not {expected}")
        return [states, *handed_on.values()]

    def gradients(self, sample: Sample) -> dict[str, Tensor | None]:
        with collect_extras() as extras:
            loss: Any = sum(output.sin().sum() for output in self.outputs(sample))
        trained = {name: each for name, each in self.layer.named_parameters() if each.requires_grad}
        inputs = {"h": sample.h, **trained}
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
    nodes = torch.arange(NODES).roll(2)
    edges = torch.arange(len(EDGES)).flip(0)
    graph = dgl.graph(tuple(nodes.argsort()[ends[edges]] for ends in sample.graph.edges()), num_nodes=NODES)
    inputs = select_rows(sample.inputs, node=nodes, edge=edges)
    renumbered = Sample(graph, sample.h[nodes], sample.initial[nodes], inputs)
    expected = subject.outputs(sample)[0][nodes]
    _require_same(subject.outputs(renumbered)[0], expected, "renumbering nodes and edges changes the output")


def _no_leak(subject: Subject) -> None:
    first = subject.sample(3, [(0, 1), (1, 2), (2, 1)])
    second = subject.sample()
    inputs = {name: torch.cat([values, second.inputs[name]]) for name, values in first.inputs.items()}
    if "graph_ids" in inputs:
        inputs["graph_ids"][len(first.h) :] = 1
    graph = dgl.batch([first.graph, second.graph])
    both = Sample(graph, torch.cat([first.h, second.h]), torch.cat([first.initial, second.initial]), inputs)
    alone = torch.cat([subject.outputs(first)[0], subject.outputs(second)[0]])
    _require_same(subject.outputs(both)[0], alone, "a graph's output changes when it shares a batch")


def _isolated_nodes(subject: Subject) -> None:
    samples = {"a node has no in-edges": subject.sample(), "there are no edges": subject.sample(3, [])}
    for where, sample in samples.items():
        _require(subject.outputs(sample)[0].isfinite().all(), f"the output is not finite where {where}")
        for name, gradient in subject.gradients(sample).items():
            is_finite = gradient is None or gradient.isfinite().all()
            _require(is_finite, f"{name}'s gradient is not finite where {where}")


def _graph_unchanged(subject: Subject) -> None:
    sample = subject.sample()
    structure = structure_of(sample.graph)
    # All that is kept for a graph must be there before the layer can edit it.
    for norm, has_loops, dtype in product(
        get_args(Norm.__value__), (True, False), (torch.float32, torch.float64)
    ):
        degree_norm(structure, norm, has_loops, dtype)
    snapshot = Snapshot([{"h": sample.h, "initial": sample.initial, **sample.inputs}, structure])
    # A first layer's input has no gradient, and an edit may be made only in training or only by chance.
    for is_training, has_gradient, _ in product((False, True), (True, False), range(4)):
        sample.h.requires_grad_(has_gradient)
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
    output = subject.outputs(sample)[0]
    gradients = subject.gradients(sample)
    set_backend(subject.layer, "dgl")
    _require_same(output, subject.outputs(sample)[0], "the outputs differ")
    for name, expected in subject.gradients(sample).items():
        if expected is not None and (actual := gradients[name]) is not None:
            _require_same(actual, expected, f"the gradients of {name} differ")


def _one_hop(subject: Subject) -> None:
    sample = subject.sample()
    targets = NODES // 2
    whole = structure_of(sample.graph)
    (edges,) = torch.nonzero(whole.dst.ids < targets, as_tuple=True)
    block = Block(
        Endpoints(whole.src.ids[edges], NODES),
        Endpoints(whole.dst.ids[edges], targets),
        parent_degrees(whole, sample.inputs.get("edge_weight")),
    )
    part = Sample(block, sample.h, sample.initial[:targets], select_rows(sample.inputs, edge=edges))
    expected = subject.outputs(sample)[0][:targets]
    try:
        _require_same(subject.outputs(part)[0], expected, "the output differs from the whole graph's")
    except Exception as error:
        advice = 'A layer that looks beyond its in-neighbours sets receptive_field = "graph"'
        raise AssertionError(f"{error}. {advice}") from error


def _save_and_load(subject: Subject) -> None:
    sample = subject.sample()
    fresh = subject.new_layer()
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
    """Use float64 if the layer runs in it. Some of DGL's, such as APPNPConv, make float32 weights."""
    with torch.random.fork_rng(devices=[]):
        subject = Subject(variant, width, True, torch.float64)
        fails = _failure(lambda each: each.outputs(each.sample()), [subject])
    return torch.float32 if fails else torch.float64


def verdicts(variant: Variant, width: int) -> Iterator[tuple[str, str | Exception | None]]:
    """Yield each check's name with None if it passed, the reason if it is exempt, or else the error."""
    dtype = _precision(variant, width)
    for name, check in CHECKS.items():
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            subjects = [Subject(variant, width, all_inputs, dtype) for all_inputs in (True, False)]
            layer = subjects[0].layer
            exempt = dict(layer.exempt)
            if not takes_blocks(layer):
                exempt[ON_BLOCKS] = "it takes no blocks"
            verdict = exempt.get(name) or _failure(check, subjects)
        yield name, verdict
