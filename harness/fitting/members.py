"""Which models `fit` tries. The lists are fixed, and depend on the kind of data alone."""

from ...tasks.data import Dataset, EdgeDataset, GraphDataset, NodeDataset, PairDataset
from ...tasks.data.datasets import ItemDataset, TripleDataset
from ...tasks.features.molecules import has_molecules
from ..errors import UsageError
from . import EFFORTS

DESCRIBED = "task.rdkit_descriptors=true"
SMALL = "model.hidden=64 model.layers=3 model.dropout=0.1 task.batch_size=64 train.epochs=30"

# Each effort adds a line to those before it. A member is a variant with its overrides.
MOLECULES = (
    ["gaussian_process", f"gaussian_process {DESCRIBED}", f"forest variant.trees=200 {DESCRIBED}"],
    [f"gin {SMALL}"],
    [f"dmpnn {DESCRIBED}", "gin", "svm"],
)
GRAPHS = (["forest", "gin"], ["gcn", "svm"], ["pna", "gps"])
NODES = (["gcn", "label_propagation", "forest"], ["sage", "appnp"], ["gat", "gcnii", "mlp"])
TYPED_NODES = ([*NODES[0], "rgcn"], *NODES[1:])
NODE_TYPES = (["rgcn", "label_propagation", "forest"], ["sage", "hgt"], ["gcn", "gat", "mlp"])
MANY_GRAPHS = (["gcn", "forest"], ["sage", "gat"], ["gin", "gcnii", "mlp"])
EDGES = (["sage", "forest"], ["rgcn", "gcn"], ["hgt", "gat", "mlp"])
TRIPLES = (["complex", "nbfnet"], ["compgcn"], ["rgcn"])
PAIRS = (["gcn", "common_neighbours"], ["sage"], ["gat", "mlp"])
TYPED_PAIRS = ([*PAIRS[0], "mlp"], ["sage", "rgcn"], ["gat", "hgt"])
ITEMS = (["pinsage"], ["sage", "gcn"], ["gat", "mlp"])


def members_for(data: Dataset, effort: str) -> dict[str, list[str]]:
    """Each member's name and overrides."""
    lines = _lines(data)[: EFFORTS.index(effort) + 1]
    return {_name(member): f"variant={member}".split() for line in lines for member in line}


def _name(member: str) -> str:
    return member.split()[0] + ", small" * (SMALL in member) + ", with descriptors" * (DESCRIBED in member)


def _lines(data: Dataset) -> tuple[list[str], ...]:
    match data:
        case GraphDataset():
            return MOLECULES if has_molecules(data) else GRAPHS
        case EdgeDataset():
            return EDGES
        case NodeDataset() if data.node_types:
            return NODE_TYPES
        case NodeDataset() if data.node_counts is not None:
            return MANY_GRAPHS
        case NodeDataset():
            return NODES if data.edge_type is None else TYPED_NODES
        case PairDataset() if data.node_types:
            return TYPED_PAIRS
        case PairDataset():
            return PAIRS
        case ItemDataset():
            return ITEMS
        case TripleDataset():
            return TRIPLES
    raise UsageError("fit takes tasks of nodes, edges, graphs or links; for structures, use `gnngrid run`")
