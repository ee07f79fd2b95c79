"""Sampling neighbours, into blocks and by random walks."""

from typing import Any

import numpy as np

from .launch import draw, serial


@serial
def sample_block(
    offsets: Any, edges: Any, ends: Any, targets: Any, most: int, key: int, local_ids: Any
) -> tuple[Any, Any, Any, Any]:
    """Up to `most` distinct in-edges of each target, all equally likely.

    Returns the edges' ids, their sources and destinations in the block's numbering, and the block's source
    nodes, targets first. `local_ids` is −1 for every node, before and after.
    """
    count = 0
    for index in range(len(targets)):
        count += min(most, offsets[targets[index] + 1] - offsets[targets[index]])
    chosen, src, dst = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count, np.int64)
    sources, found, filled = np.empty(len(targets) + min(count, len(local_ids)), np.int64), len(targets), 0
    for index in range(len(targets)):
        node, first = targets[index], filled
        sources[index], local_ids[node] = node, index
        start, degree = offsets[node], offsets[node + 1] - offsets[node]
        # Floyd's algorithm.
        for last in range(max(degree - most, 0), degree):
            place = start + last
            if degree > most:
                drawn, is_taken = start + (np.int64(draw(key, filled)) * (last + 1) >> 32), False
                for earlier in range(first, filled):
                    is_taken |= chosen[earlier] == drawn
                place = place if is_taken else drawn
            chosen[filled], dst[filled] = place, index
            filled += 1
    for index in range(count):
        src[index], chosen[index] = ends[chosen[index]], edges[chosen[index]]
    for index in range(count):
        if local_ids[src[index]] < 0:
            sources[found], local_ids[src[index]] = src[index], found
            found += 1
        src[index] = local_ids[src[index]]
    for index in range(found):
        local_ids[sources[index]] = -1
    return chosen, src, dst, sources[:found]


@serial
def count_visits(offsets: Any, ends: Any, draws: Any, walks: int, most: int) -> tuple[Any, Any, Any]:
    """For each node, the `most` others that its walks visit most, the lower first among equals.

    Returns those, the node, and their shares of its counted visits. `draws` is (steps, walks), flat.
    """
    size, filled = len(offsets) - 1, 0
    room = size * min(most, len(draws))
    src, dst, shares = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room, np.float32)
    counts = np.zeros(size, np.int64)
    visited = np.empty(len(draws), np.int64)
    places = np.empty(walks, np.int64)
    for origin in range(size):
        found = 0
        for index in range(len(draws)):
            before = origin if index < walks else places[index % walks]
            degree = offsets[before + 1] - offsets[before]
            here = (
                np.int64(ends[offsets[before] + int(np.float64(draws[index]) * degree)]) if degree else before
            )
            places[index % walks] = here
            if here != origin and here != before:
                visited[found] = here
                found += counts[here] == 0
                counts[here] += 1
        for index in range(found):
            node = visited[index]
            visited[index], counts[node] = counts[node] * size + size - 1 - node, 0
        first, whole = filled, 0
        for _ in range(min(most, found)):
            best = np.argmax(visited[:found])
            src[filled] = size - 1 - visited[best] % size
            dst[filled] = origin
            shares[filled] = visited[best] // size
            whole += visited[best] // size
            visited[best], filled = -1, filled + 1
        for index in range(first, filled):
            shares[index] /= whole
    return src[:filled], dst[:filled], shares[:filled]
