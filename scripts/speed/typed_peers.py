"""Peers on graphs with types of nodes, labels on edges, and node labels over many graphs."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import dgl
import dgl.nn
import node_peers
import torch
import torch.nn.functional as F
import torch_geometric.nn as pyg
from common import DEVICE, Call, Config, Epoch, Stack, adam, in_form, step
from sklearn.metrics import f1_score, roc_auc_score
from torch import Tensor, nn

from gnngrid.tasks.data.typed import forward_titles, parts_of_title
from gnngrid.tasks.supervised.edge_head import HEADS, MIXED


class Typed:
    """A data set's graph in each library's form for several types."""

    def __init__(self, data: Any) -> None:
        self.counts = {each.name: len(each.ids) for each in data.node_types}
        starts = dict(zip(self.counts, torch.tensor([0, *self.counts.values()]).cumsum(0), strict=False))
        forwards = [parts_of_title(each) for each in forward_titles(data.type_names)]
        relations = forwards + [(b, f"rev_{name}", a) for a, name, b in forwards]
        self.edges = {
            (a, name, b): data.edges[:, data.edge_type == place]
            - torch.stack([starts[a], starts[b]])[:, None]
            for place, (a, name, b) in enumerate(relations)
        }

    def split(self, h: Tensor) -> dict[str, Tensor]:
        return dict(zip(self.counts, h.split([*self.counts.values()]), strict=True))

    def joined(self, states: dict[str, Tensor]) -> Tensor:
        return torch.cat([states[name] for name in self.counts])


class TypedInput(nn.Module):
    """A linear map for each type with features, and a table of embeddings for each other."""

    def __init__(self, data: Any, width: int, is_sparse: bool) -> None:
        super().__init__()
        self.features = [
            None if each.features is None else each.features.float().to(DEVICE) for each in data.node_types
        ]
        if is_sparse:
            self.features = [None if each is None else each.to_sparse_csr() for each in self.features]
        self.maps = nn.ModuleList(
            nn.Embedding(len(each.ids), width) if x is None else nn.Linear(x.shape[1], width)
            for each, x in zip(data.node_types, self.features, strict=True)
        )

    def forward(self, _: None) -> Tensor:
        pairs = zip(self.maps, self.features, strict=True)
        return torch.cat([each.weight if x is None else each(x) for each, x in pairs])


def _typed_layer(library: str, name: str, data: Any, config: Config, i: int, o: int, _: bool) -> nn.Module:
    typed = Typed(data)
    if name == "hgt":
        heads = config["variant"]["heads"]
        if library == "dgl":
            conv = dgl.nn.HGTConv(i, o // heads, heads, len(typed.counts), len(typed.edges), 0.0)
            types = data.inputs["node_type"], data.edge_type
            return Call(lambda graph, h, _, conv: conv(graph, h, *types, presorted=True), conv)
        conv = pyg.HGTConv(i, o, ([*typed.counts], [*typed.edges]), heads)
        return Call(lambda graph, h, _, conv: typed.joined(conv(typed.split(h), graph)), conv)
    # R-GCN: each relation's mean under a map of its own, and one map of the node itself.
    if library == "dgl":
        convs = {key[1]: dgl.nn.GraphConv(i, o, "right", bias=False) for key in typed.edges}
        conv = dgl.nn.HeteroGraphConv(convs)
        return Call(
            lambda graph, h, _, conv, own: own(h) + typed.joined(conv(graph, typed.split(h))),
            conv,
            nn.Linear(i, o),
        )
    conv = pyg.HeteroConv({key: pyg.SAGEConv(i, o, root_weight=False, bias=False) for key in typed.edges})
    return Call(
        lambda graph, h, _, conv, own: own(h) + typed.joined(conv(typed.split(h), graph)),
        conv,
        nn.Linear(i, o),
    )


class Head(nn.Module):
    """gnngrid's head for edges, with the products along edges by DGL's kernel where there is one."""

    def __init__(self, library: str, width: int, features: int) -> None:
        super().__init__()
        self.library = library
        self.ends, self.vectors = (
            nn.Linear(width, 4 * width),
            nn.Parameter(torch.randn(HEADS, width // HEADS) / 4),
        )
        self.scores = nn.Linear(2 * HEADS, 1)
        self.mlp = nn.Sequential(nn.Linear(2 * HEADS + features, MIXED), nn.ReLU(), nn.Linear(MIXED, 1))

    def forward(self, h: Tensor, pairs: Any, features: Tensor) -> Tensor:
        a, b, p, q = (each.contiguous() for each in self.ends(h).view(len(h), 4, HEADS, -1).unbind(1))
        if self.library == "dgl":
            sums, matches = dgl.ops.u_add_v(pairs, a, b), dgl.ops.u_dot_v(pairs, p, q).squeeze(2)
        else:
            sums = a.index_select(0, pairs[0]) + b.index_select(0, pairs[1])
            matches = (p.index_select(0, pairs[0]) * q.index_select(0, pairs[1])).sum(dim=2)
        both = torch.cat([(sums.relu() * self.vectors).sum(dim=2), matches / p.shape[2] ** 0.5], dim=1)
        return self.scores(both) + self.mlp(torch.cat([both, features], dim=1))


class Net(nn.Module):
    def __init__(
        self, library: str, name: str, data: Any, config: Config, head: nn.Module, form: str
    ) -> None:
        super().__init__()
        layer = partial(_typed_layer, library, name, data, config)
        self.stack = Stack(layer, config, 0, 0, TypedInput(data, config["model"]["hidden"], form == "sparse"))
        self.head = head

    def forward(self, graph: Any, *asked: Any) -> Tensor:
        h = self.stack(graph, None)
        return self.head(h, *asked) if isinstance(self.head, Head) else self.head(h[asked[0]])


def _graph(library: str, name: str, data: Any) -> Any:
    typed = Typed(data)
    if library == "pyg":
        return {key: each.to(DEVICE) for key, each in typed.edges.items()}
    if name == "hgt":
        return dgl.graph(tuple(data.edges), num_nodes=data.nodes)
    return dgl.heterograph({key: tuple(each) for key, each in typed.edges.items()}, typed.counts)


def typed_script(library: str, form: str, name: str, data: Any, config: Config) -> Epoch:
    """Labels on nodes, or on edges."""
    width, on_edges = config["model"]["hidden"], hasattr(data, "pairs")
    head = Head(library, width, data.features.shape[1]) if on_edges else nn.Linear(width, data.classes)
    model, graph = Net(library, name, data, config, head, form), _graph(library, name, data)
    optimizer, model = adam(model, config), in_form(model, form)

    def asked(rows: Tensor) -> tuple[Any, ...]:
        if not on_edges:
            return (rows.to(DEVICE),)
        ends = data.pairs[rows].T.contiguous().to(DEVICE)
        pairs = dgl.graph(tuple(ends), num_nodes=data.nodes) if library == "dgl" else ends
        return pairs, data.features[rows].float().to(DEVICE)

    (train, targets), (valid, truth) = (
        (asked(rows), data.targets[rows]) for rows in [*data.splits[0].values()][:2]
    )
    loss = F.binary_cross_entropy_with_logits if on_edges else F.cross_entropy

    def epoch() -> float:
        step(optimizer, loss(model.train()(graph, *train), targets.to(DEVICE)))
        with torch.no_grad():
            outputs = model.eval()(graph, *valid).cpu()
        return float(
            roc_auc_score(truth, outputs) if on_edges else f1_score(truth, outputs.argmax(1), average="macro")
        )

    return epoch


def many_graphs_script(library: str, form: str, name: str, data: Any, config: Config) -> Epoch:
    """The batches are made once, and are as many as gnngrid's."""
    whole = dgl.graph(tuple(data.edges), num_nodes=data.nodes)
    bounds = list(pairwise([0, *data.node_counts.cumsum(0).tolist()]))

    def batch(rows: Tensor) -> tuple[Any, Tensor, Tensor]:
        graph = dgl.node_subgraph(whole, rows)
        edges = torch.stack(graph.edges())
        if form == "csr":
            edges = node_peers.to_torch_csr_tensor(edges.flip(0), size=len(rows))
        return (
            graph if library == "dgl" else edges.to(DEVICE),
            data.features[rows].to(DEVICE),
            data.targets[rows].to(DEVICE),
        )

    parts = data.splits[0]
    trained = [torch.arange(*each) for each in bounds if each[0] in parts["train"]]
    batches, (graph, x, truth) = [*map(batch, trained)], batch(parts["valid"])
    model = node_peers.Net(library, name, data, config)
    optimizer, model = adam(model, config), in_form(model, form, dynamic=True)

    def epoch() -> float:
        for own, features, targets in batches:
            step(optimizer, F.cross_entropy(model.train()(own, features), targets))
        with torch.no_grad():
            return (model.eval()(graph, x).argmax(1) == truth).float().mean().item()

    return epoch


def _in_each_form(script: Callable[..., Epoch], **further: str) -> dict[str, Callable[..., Epoch]]:
    forms = {"PyG": "eager", "PyG compiled": "compiled", "PyG reduce-overhead": "reduce-overhead"} | further
    return {"DGL": partial(script, "dgl", "eager")} | {
        name: partial(script, "pyg", form) for name, form in forms.items()
    }


TYPED = _in_each_form(typed_script)
TYPED_SPARSE = _in_each_form(typed_script, **{"PyG, sparse features": "sparse"})
MANY_GRAPHS = _in_each_form(many_graphs_script, **{"PyG CSR": "csr"})
