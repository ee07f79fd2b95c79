"""The stack around a variant: an input stage, a list of blocks and a readout."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from torch import Tensor, nn

from ...kernels import dropout, weighted_sum
from ...kernels.torch_internals import AnyBatchNorm
from ..nn.linear import glorot
from ..passing.backends import OnBackend
from ..passing.reordering import Embedded
from ..passing.shared import one_pass
from .block import Inputs, LayerBlock, new_blocks
from .edge_dropout import without_some_edges
from .input_stage import InputStage
from .inputs import Batch, LayerGraph, Schema
from .padding import BatchedGraphs, ignores_padding
from .readout import Readout
from .settings import Stack, Variant, declarations, takes_blocks, takes_initial
from .virtual_node import VirtualNode


class Encoded(NamedTuple):
    nodes: list[Any]
    """The node states at each depth, from the input on. The last is the one to predict from."""
    graphs: Tensor | None
    relations: Tensor | None


class Encoder(OnBackend):
    """Turns a batch into states of its nodes, graphs and relations."""

    def __init__(self, schema: Schema, variant: Variant, stack: Stack) -> None:
        super().__init__()
        declared = declarations(variant)
        self.stack = stack
        self.per_graph = schema.per_graph
        self.layer_inputs = (*declared.needs, *declared.uses)
        self.takes_initial = takes_initial(declared)
        self.depth = min(stack.layers, 1) if declared.whole_stack else stack.layers
        # A layer that is repeated, or that mixes in the initial state, needs all states equally wide.
        keeps_width = declared.tied or self.takes_initial
        self.has_head = keeps_width or _needs_head(schema, stack)

        # A seed's weights depend on the order in which the parts are built.
        self.input_stage = InputStage(schema, stack, must_embed=keeps_width or stack.virtual_node)
        is_embedded = self.input_stage.embedding is not None
        widths = [self.input_stage.width, *[stack.hidden] * self.depth]
        if not self.has_head:
            widths[-1] = schema.outputs
        self.blocks = new_blocks(schema, variant, stack, list(pairwise(widths)), is_embedded, self.has_head)
        self.relations = glorot(schema.num_relations, widths[0]) if "relations" in self.layer_inputs else None
        virtual_node = None
        if stack.virtual_node and self.depth:
            virtual_node = VirtualNode(stack.hidden, self.depth, stack.dropout, schema.per_graph)
        self.readout = Readout(stack, widths, is_embedded, schema.per_graph)
        self.width = self.readout.width
        self.graph_width = self.readout.graph_width
        self._register_modules(virtual_node)

        joins_nodes = virtual_node is not None or stack.norm == "pair"
        self.ignores_padding = all(map(ignores_padding, self.layers))
        self.takes_blocks = not joins_nodes and all(map(takes_blocks, self.layers))
        """Whether it can run on sampled neighbours."""
        looks_further = joins_nodes or stack.jumping_knowledge != "none"
        self._is_local = not looks_further and all(
            each.receptive_field == "neighbours" for each in self.layers
        )
        has_batch_norm = any(isinstance(each, AnyBatchNorm) for each in self.modules())
        self._trains_on_all = has_batch_norm or stack.edge_dropout > 0

    def _register_modules(self, virtual_node: VirtualNode | None) -> None:
        """Make the parts' modules known to torch, grouped by their role, as in `layers.0` and `norms.0`.

        Stored weights and `train.decay_only` rely on these names, and checkpoints on their order.
        """
        self.input_dropout = self.input_stage.dropout
        self.embedding = self.input_stage.embedding
        self.encoding_linear = self.input_stage.encoding_linear
        self.layers = _distinct(block.layer for block in self.blocks)
        self.skips = _distinct(block.skip for block in self.blocks)
        self.norms = _distinct(block.norm for block in self.blocks)
        self.feed_forwards = _distinct(block.feed_forward for block in self.blocks)
        self.virtual_node = virtual_node
        self.set2set = self.readout.set2set

    @property
    def is_local(self) -> bool:
        """Whether, in this mode, a node's last state follows from its neighbourhood alone."""
        return self._is_local and not (self.training and self._trains_on_all)

    @one_pass()
    def forward(self, batch: Batch) -> Encoded:
        layer_graphs = batch.layer_graphs
        if self.training and self.stack.edge_dropout:
            layer_graphs = [without_some_edges(each, self.stack.edge_dropout) for each in layer_graphs]
        if len(layer_graphs) == 1:
            layer_graphs = layer_graphs * self.depth
        graphs = None
        if batch.membership is not None:
            graphs = BatchedGraphs(batch.membership, batch.layer_graphs[0].graph)
        h = self.input_stage(batch, self.blocks[0].layer if self.blocks else None)
        states, handed_on = self.run_blocks(h, layer_graphs, graphs)
        if isinstance(h, Embedded):
            states[0] = h.to_dense()
        states = self.readout.node_states(states)
        graph_states = self.readout.graph_states(graphs, states[-1]) if graphs and self.per_graph else None
        return Encoded(states, graph_states, handed_on.get("relations"))

    def run_blocks(
        self,
        h: Any,
        layer_graphs: Sequence[LayerGraph],
        graphs: BatchedGraphs | None = None,
        run: Callable[..., tuple[Tensor, Inputs]] = LayerBlock.__call__,
    ) -> tuple[list[Any], Inputs]:
        """Return the states at each depth, from `h` on, and the inputs that the last block hands on.

        Inference on a large graph gives its own `run`, which calls a block on one piece at a time.
        """
        states = [h]
        initial = h.to_dense() if self.takes_initial else None
        if self.input_stage.activation is not None and self.training:
            h = dropout(h, self.stack.dropout)
        virtual_state = None
        handed_on: Inputs = {}
        if self.relations is not None:
            handed_on["relations"] = self.relations
        if graphs is not None:
            handed_on["graph_ids"] = graphs.membership.dst.ids
            handed_on["membership"] = graphs.membership
        for depth, (block, layer_graph) in enumerate(zip(self.blocks, layer_graphs, strict=True)):
            if layer_graph.sources is not None:
                # From here on, only the nodes that the queries depend on are computed.
                h = weighted_sum(layer_graph.sources, h)
                initial = None if initial is None else weighted_sum(layer_graph.sources, initial)
            if self.virtual_node is not None:
                h, virtual_state = self.virtual_node(depth, graphs, h.to_dense(), virtual_state)
            h, handed_on = run(block, layer_graph, h, initial, handed_on)
            if graphs is not None:
                h = graphs.clear_padding(h)
            states.append(h)
        return states, handed_on


def _needs_head(schema: Schema, stack: Stack) -> bool:
    """The last layer can give the scores itself only if there is one, and nothing follows it."""
    is_followed = stack.jumping_knowledge != "none" or (schema.per_graph and stack.readout == "set2set")
    return stack.head or is_followed or schema.descriptors > 0 or not schema.outputs or not stack.layers


def _distinct(modules: Iterable[nn.Module | None]) -> Any:
    """The modules that exist, each once. An empty list stays plain, as `train()` visits every module."""
    found = [each for each in dict.fromkeys(modules) if each is not None]
    return nn.ModuleList(found) if found else found
