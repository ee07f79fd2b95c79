"""Where a picture puts a graph's nodes."""

import networkx as nx
import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import breadth_first_order

# A graph of up to so many nodes is drawn whole, and of a larger one a piece.
WHOLE, PIECE = 1000, 150


def node_places(edges: np.ndarray, count: int) -> np.ndarray:
    """(count, 2), with NaN for the nodes that are left out. Components stand side by side."""
    adjacency = scipy.sparse.csr_array((np.ones(edges.shape[1]), edges), (count, count))
    nodes, places = np.arange(count), np.full((count, 2), np.nan)
    if count > WHOLE:
        well_connected = np.bincount(edges[1], minlength=count).argsort(kind="stable")[count * 9 // 10]
        nodes = breadth_first_order(adjacency, well_connected, False, False)[:PIECE]
    graph = nx.from_scipy_sparse_array(adjacency[nodes][:, nodes])
    x = y = height = 0.0
    for members in sorted(nx.connected_components(graph), key=len, reverse=True):
        side = np.sqrt(len(members))
        if x + side > 1.4 * np.sqrt(len(nodes)):
            x, y, height = 0.0, y - height, 0.0
        for node, position in _within_unit_square(graph.subgraph(members).copy()).items():
            places[nodes[node]] = (x + side / 2, y - side / 2) + 0.42 * side * position
        x, height = x + side, max(height, side)
    return places


def _within_unit_square(component: nx.Graph) -> dict[int, np.ndarray]:
    if len(component) <= PIECE:
        return nx.kamada_kawai_layout(component, weight=None)  # pyright: ignore[reportArgumentType]
    start = nx.spectral_layout(component, weight=None)  # pyright: ignore[reportArgumentType]
    return nx.spring_layout(component, pos=start, weight=None, seed=0, iterations=30)
