"""Shapes that enclose a region: its convex hull, and the smallest box and ellipsoid round that."""

from typing import Any

import numpy as np

from radstudy.runtime.arrays import Bools, Floats, Ints, kernel

_ELLIPSOID_TOLERANCE = 1e-9


def convex_hull(padded: Bools, spacing: Floats) -> Any:
    """SciPy's hull of the mesh vertices, which lie half a voxel out from the surface voxels."""
    from scipy.spatial import ConvexHull

    return ConvexHull(_hull_candidates(padded) * spacing)


def _hull_candidates(padded: Bools) -> Floats:
    """Only a voxel that ends its row along all three axes can carry a vertex of the hull."""
    ends = []
    for axis in range(3):
        first = padded.argmax(axis=axis)
        last = padded.shape[axis] - 1 - np.flip(padded, axis).argmax(axis=axis)
        ends.append((first, last))
    rows = np.argwhere(ends[2][0] > 0)
    voxels = np.vstack([np.column_stack([rows, end[tuple(rows.T)]]) for end in ends[2]])
    outward = {
        (axis, side): voxels[:, axis] == ends[axis][side][tuple(np.delete(voxels, axis, 1).T)]
        for axis in range(3)
        for side in range(2)
    }
    extreme = np.all([outward[axis, 0] | outward[axis, 1] for axis in range(3)], axis=0)
    return np.vstack(
        [
            voxels[extreme & faces_out] + np.eye(3)[axis] * (side - 0.5)
            for (axis, side), faces_out in outward.items()
        ]
    )


def smallest_box(hull: Any) -> Floats:
    """The sides of the smallest box that has a face flush with a facet of the hull."""
    normals = np.ascontiguousarray(hull.equations[:, :3])
    return _smallest_box(hull.points, hull.vertices, hull.simplices, hull.neighbors, normals)


@kernel
def _smallest_box(
    points: Floats, vertices: Ints, facets: Ints, neighbours: Ints, normals: Floats
) -> Floats:
    best, best_volume, best_area = np.zeros(3), np.inf, np.inf
    outline = np.empty((3 * len(facets), 2), np.int64)
    lit = np.empty(len(facets), np.bool_)
    for base in range(len(facets)):
        ux, uy, uz = normals[base]
        height = _extent(points, vertices, ux, uy, uz)
        # Seen along the normal, the hull's outline is where lit facets meet unlit ones.
        for facet in range(len(facets)):
            lit[facet] = (
                normals[facet, 0] * ux + normals[facet, 1] * uy + normals[facet, 2] * uz > 1e-9
            )
        edges = 0
        for facet in range(len(facets)):
            for corner in range(3):
                if lit[facet] and not lit[neighbours[facet, corner]]:
                    outline[edges, 0] = facets[facet, (corner + 1) % 3]
                    outline[edges, 1] = facets[facet, (corner + 2) % 3]
                    edges += 1
        rim = outline[:edges].ravel()
        # The smallest rectangle round the outline has a side along one of its edges.
        for edge in range(edges):
            start, end = points[outline[edge, 0]], points[outline[edge, 1]]
            ex, ey, ez = end[0] - start[0], end[1] - start[1], end[2] - start[2]
            vx, vy, vz = uy * ez - uz * ey, uz * ex - ux * ez, ux * ey - uy * ex
            norm = np.sqrt(vx * vx + vy * vy + vz * vz)
            if norm < 1e-9:
                continue
            vx, vy, vz = vx / norm, vy / norm, vz / norm
            width = _extent(points, rim, vx, vy, vz)
            length = _extent(points, rim, uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx)
            volume, area = height * width * length, height * width + (height + width) * length
            tied = volume < best_volume * (1 + 1e-9)
            if volume < best_volume * (1 - 1e-9) or (tied and area < best_area):
                best[0], best[1], best[2] = height, width, length
                best_volume, best_area = volume, area
    return best


@kernel
def _extent(points: Floats, chosen: Ints, x: float, y: float, z: float) -> float:
    low, high = np.inf, -np.inf
    for point in chosen:
        along = points[point, 0] * x + points[point, 1] * y + points[point, 2] * z
        low, high = min(low, along), max(high, along)
    return high - low


def smallest_ellipsoid(vertices: Floats) -> Floats:
    """The semi-axes of the ellipsoid of least volume that holds the vertices."""
    centred = vertices - vertices.mean(axis=0)
    lifted = np.vstack([centred.T, np.ones(len(vertices))])
    inverse = np.linalg.inv(lifted @ lifted.T / len(vertices))
    weights = _ellipsoid_weights(lifted, inverse, (lifted * (inverse @ lifted)).sum(axis=0))
    semi_axes: Floats = np.sqrt(3 * np.linalg.eigvalsh(np.cov(centred.T, aweights=weights, ddof=0)))
    return semi_axes


@kernel
def _ellipsoid_weights(lifted: Floats, inverse: Floats, reach: Floats) -> Floats:
    """Khachiyan's method with away steps: move weight until no point reaches beyond 4."""
    count = len(reach)
    weights = np.full(count, 1 / count)
    pull = np.empty(4)
    for _ in range(200_000):
        farthest, nearest = 0, -1
        for point in range(count):
            if reach[point] > reach[farthest]:
                farthest = point
            if weights[point] > 0 and (nearest < 0 or reach[point] < reach[nearest]):
                nearest = point
        moved = farthest if reach[farthest] - 4 > 4 - reach[nearest] else nearest
        if abs(reach[moved] - 4) < _ELLIPSOID_TOLERANCE:
            break
        emptying = -weights[moved] / (1 - weights[moved])
        step = max((reach[moved] - 4) / (4 * (reach[moved] - 1)), emptying)
        # The Sherman-Morrison formula updates the inverse, and with it every reach.
        gain, shrink = step / (1 - step + step * reach[moved]), 1 / (1 - step)
        for i in range(4):
            pull[i] = 0.0
            for j in range(4):
                pull[i] += inverse[i, j] * lifted[j, moved]
        for i in range(4):
            for j in range(4):
                inverse[i, j] = (inverse[i, j] - gain * pull[i] * pull[j]) * shrink
        for point in range(count):
            overlap = 0.0
            for i in range(4):
                overlap += pull[i] * lifted[i, point]
            reach[point] = (reach[point] - gain * overlap * overlap) * shrink
            weights[point] *= 1 - step
        weights[moved] = 0.0 if step == emptying else weights[moved] + step
    return weights
