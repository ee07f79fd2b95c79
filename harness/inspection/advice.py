"""Rules of thumb: which variants suit data with these statistics."""

from typing import Any

from ...tasks.data import (
    Dataset,
    EdgeDataset,
    GraphDataset,
    ItemDataset,
    NodeDataset,
    PairDataset,
    StructureDataset,
    TripleDataset,
)
from ...tasks.data.chemistry import vocabularies

LARGE_NODES, HOMOPHILOUS, UNEVEN_DEGREES, FAR = 100_000, 0.3, 2.0, 10


def advice_for(data: Dataset, facts: dict[str, Any]) -> dict[str, str]:
    """The keys are variants, each perhaps with an override."""
    advice = {}
    if isinstance(data, StructureDataset):
        advice = {
            "schnet": "there are coordinates, and it reads distances",
            "dimenet": "it reads angles too, at several times the cost",
        }
        if data.forces is not None:
            return advice | {
                "gcn": "the control, which sees distances as edge features: the mlp predicts no forces"
            }
    elif isinstance(data, PairDataset):
        advice = {"gcn": "the usual encoder", "common_neighbours": "the control that learns nothing"}
    elif isinstance(data, ItemDataset):
        advice = {"pinsage": "it is made for related items", "sage": "it keeps an item's own features apart"}
    elif isinstance(data, TripleDataset):
        if data.test_graph is not None:
            return {"nbfnet": "it has no table of entities, and so answers for new ones"}
        advice = {
            "nbfnet": "it learns from paths, and answers for new entities too",
            "complex": "the strongest control without message passing",
            "rgcn": "the edges are typed, and it has a map for each type",
            "compgcn": "it shares its maps among many types",
        }
    elif isinstance(data, GraphDataset):
        advice = {
            "gin": "the labels are of whole graphs, and its sums can count substructures",
            "gcn": "the usual baseline",
        }
        if data.node_vocabulary == vocabularies()["node_vocabulary"]:
            advice["fingerprint"] = "the chemist's control, which is hard to beat on small assays"
    elif isinstance(data, EdgeDataset):
        advice = {"sage": "it keeps a node's own state apart", "rgcn": "it has a map for each relation"}
    elif isinstance(data, NodeDataset) and data.node_types:
        advice = {"hgt": "there are several types of nodes, and it has maps for each"}
    elif isinstance(data, NodeDataset):
        advice = _for_nodes(facts)
    if isinstance(data, NodeDataset | GraphDataset):
        if data.edge_type is not None and facts.get("edge types", 1) > 1:
            advice["rgcn"] = "the edges are typed, and it has a map for each type"
        if facts["longest distance"] >= FAR and ("graphs" in facts or facts["nodes"] < LARGE_NODES):
            why = f"nodes lie up to {facts['longest distance']:.0f} steps apart"
            advice[f"{'gin' if 'graphs' in facts else 'sage'} model.virtual_node=true"] = (
                f"{why}, and a virtual node joins them"
            )
            if "graphs" in facts:
                advice["transformer variant.attention=full"] = "or let all of a graph's nodes hear each other"
    return advice | {"mlp": "the control that ignores edges"}


def _for_nodes(facts: dict[str, Any]) -> dict[str, str]:
    advice, homophily = {}, facts.get("homophily beyond chance", 0)
    if facts["nodes"] >= LARGE_NODES:
        return {"sage task.sampling=true": "the graph is large, so it trains on sampled neighbours"}
    if homophily >= HOMOPHILOUS:
        advice["gcn"] = "the graph is small, and neighbours have like labels"
    if homophily < HOMOPHILOUS or facts["spread of degrees over their mean"] > UNEVEN_DEGREES:
        why = (
            "neighbours' labels are little alike"
            if homophily < HOMOPHILOUS
            else "the degrees are very uneven"
        )
        advice |= {
            "gat": f"{why}, and it learns which edges count",
            "sage": "it keeps a node's own state apart",
        }
    if "features" in facts:
        advice.setdefault("sage", "for nodes that come later; task.inductive=true scores that case")
    return advice
