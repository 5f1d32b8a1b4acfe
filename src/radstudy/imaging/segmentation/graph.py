"""The closed surface of least cost round a point, as a minimum cut (Li, Wu, Chen and Sonka 2006).

Columns of nodes run outwards from the point, and the surface crosses each column once.
"""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from radstudy.runtime.arrays import Floats, Ints

_COLUMNS = 600
_RESOLUTION = 500  # SciPy's maximum flow takes whole numbers; this many make a cost of 1
_UNCUTTABLE = 10**8
_MAP_ROWS = 90


@cache
def columns() -> tuple[Floats, Ints]:
    """Evenly spread unit vectors, and the pairs of them that are neighbours."""
    from scipy.spatial import ConvexHull

    place = np.arange(_COLUMNS) + 0.5
    directions = _on_sphere(np.arccos(1 - 2 * place / _COLUMNS), np.pi * (1 + 5**0.5) * place)
    sides = ConvexHull(directions).simplices[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    return directions, np.unique(np.sort(sides), axis=0)


def optimal_surface(gain: Floats, crossing: Floats, bending: Floats) -> Ints:
    """How many nodes of each column lie inside the surface of least total cost.

    `gain[column, node]` is earned if the node is inside, `crossing[column, node]` is paid if it is
    the last one inside, and `bending[node]` for two neighbours on opposite sides of the surface.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import breadth_first_order, maximum_flow

    nodes = np.arange(gain.size).reshape(gain.shape)
    source, sink = gain.size, gain.size + 1
    left, right = nodes[columns()[1].T]
    arcs: list[tuple[ArrayLike, ...]] = [
        (source, nodes, gain),
        (nodes, sink, -gain),
        (nodes[:, :-1], nodes[:, 1:], crossing[:, :-1]),
        (nodes[:, 1:], nodes[:, :-1], np.inf),  # what is under an inside node is inside
        (left, right, bending),
        (right, left, bending),
    ]
    tails, heads, costs = (
        np.concatenate([part.ravel() for part in parts])
        for parts in zip(*(np.broadcast_arrays(*arc) for arc in arcs), strict=True)
    )
    capacities = np.rint(costs * _RESOLUTION).clip(0, _UNCUTTABLE).astype(np.int32)
    used = capacities > 0
    ends = (tails[used].astype(np.int32), heads[used].astype(np.int32))
    graph = csr_array((capacities[used], ends), shape=(sink + 1, sink + 1))
    unsaturated = (graph - maximum_flow(graph, source, sink).flow) > 0
    reached = breadth_first_order(unsaturated, source, return_predecessors=False)[1:]
    return np.bincount(reached // gain.shape[1], minlength=len(gain))


def between_columns(values: Floats, vectors: Floats) -> Floats:
    """One value for each column, interpolated in the direction of each vector (last axis)."""
    polar = np.arctan2(np.hypot(vectors[..., 1], vectors[..., 2]), vectors[..., 0])
    azimuth = np.arctan2(vectors[..., 2], vectors[..., 1])
    row, column = (np.rint(angle * _MAP_ROWS / np.pi).astype(int) for angle in (polar, azimuth))
    closest, weights = _map_of_sphere()
    on_map = (values[closest] * weights).sum(axis=-1)
    interpolated: Floats = on_map[row, column % (2 * _MAP_ROWS)]
    return interpolated


@cache
def _map_of_sphere() -> tuple[Ints, Floats]:
    """For each latitude and longitude, the closest columns and their weights."""
    from scipy.spatial import KDTree

    polar, azimuth = np.indices((_MAP_ROWS + 1, 2 * _MAP_ROWS)) * np.pi / _MAP_ROWS
    distances, closest = KDTree(columns()[0]).query(_on_sphere(polar, azimuth), 5)
    weights = distances[..., -1:] - distances + 1e-9
    return closest, weights / weights.sum(axis=-1, keepdims=True)


def _on_sphere(polar: Floats, azimuth: Floats) -> Floats:
    across = np.sin(polar)
    return np.stack([np.cos(polar), across * np.cos(azimuth), across * np.sin(azimuth)], axis=-1)
