"""What encloses a region's hull: its diameter, and the smallest box and ellipsoid."""

from math import gcd

import numpy as np

from radstudy.imaging.features.hull import Hull
from radstudy.runtime.arrays import Floats, Ints, kernel

BOX_FACES = 48  # of the hull's faces, this many of the largest are tried as a side of the box
_ELLIPSOID_TOLERANCE = 1e-8
_MOST_ELLIPSOID_STEPS = 5000
_MOST_SUPPORT = 64  # ten points settle an ellipsoid, but a symmetric shape may offer more


@kernel
def diameter(points: Floats) -> float:
    """The greatest distance between two points, given as (axis, point)."""
    z, y, x = points[0], points[1], points[2]
    farthest = np.zeros(len(z))
    for one in range(len(z)):
        for other in range(one):
            dz, dy, dx = z[other] - z[one], y[other] - y[one], x[other] - x[one]
            farthest[other] = max(farthest[other], dz * dz + dy * dy + dx * dx)
    longest = 0.0
    for squared in farthest:
        longest = max(longest, squared)
    return float(np.sqrt(longest))


@kernel
def planar_diameter(points: Ints, row_step: float, column_step: float) -> float:
    """The greatest distance within a plane, among points given as (plane, row, column)."""
    planes, rows = points[:, 0].max() + 1, points[:, 1].max() + 1
    first, last = np.full((planes, rows), np.inf), np.full((planes, rows), -np.inf)
    for point in range(len(points)):
        plane, row, x = points[point, 0], points[point, 1], points[point, 2] * column_step
        first[plane, row], last[plane, row] = min(first[plane, row], x), max(last[plane, row], x)
    farthest = np.zeros(rows)
    for plane in range(planes):
        for row in range(rows):
            start = first[plane, row]
            if start < np.inf:
                for other in range(rows):
                    across, along = (other - row) * row_step, last[plane, other] - start
                    squared = across * across + along * along if along >= 0 else 0.0
                    farthest[other] = max(farthest[other], squared)
    return float(np.sqrt(farthest.max()))


def smallest_box(hull: Hull) -> tuple[float, float, float]:
    """The sides of the smallest box that is flush with one of the hull's largest faces."""
    areas = _face_areas(hull.normals, hull.normal_scale)
    least = np.sort(areas)[-min(BOX_FACES, len(areas))] * (1 - 1e-9)
    bases = np.flatnonzero(areas > least)
    normals = hull.normals * hull.normal_scale
    return _smallest_box(hull.vertices, hull.facets, hull.neighbours, normals, bases)


@kernel
def _face_areas(normals: Ints, scale: Floats) -> Floats:
    """Facets in one plane form a face. The first of them is given its area, and the others 0."""
    areas = np.zeros(len(normals))
    slots = 4 * len(normals) + 1  # of a hash table from a direction to its first facet
    directions, first = np.zeros(slots, np.int64), np.empty(slots, np.int64)
    for facet in range(len(normals)):
        z, y, x = normals[facet, 0], normals[facet, 1], normals[facet, 2]
        divisor = gcd(gcd(z, y), x)
        direction = ((z // divisor << 21) + y // divisor << 21) + x // divisor
        slot = direction % slots
        while directions[slot] != 0 and directions[slot] != direction:
            slot = (slot + 1) % slots
        if directions[slot] == 0:
            directions[slot], first[slot] = direction, facet
        areas[first[slot]] += np.sqrt(
            (z * scale[0]) ** 2 + (y * scale[1]) ** 2 + (x * scale[2]) ** 2
        )
    return areas


@kernel
def _smallest_box(
    points: Floats, facets: Ints, neighbours: Ints, normals: Floats, bases: Ints
) -> tuple[float, float, float]:
    best, best_volume, best_area = (0.0, 0.0, 0.0), np.inf, np.inf
    lit = np.empty(len(facets), np.bool_)
    table = np.empty((10, len(points)))
    flat_v, flat_w, rim_v, rim_w, cos, sin = (
        table[0],
        table[1],
        table[2],
        table[3],
        table[4],
        table[5],
    )
    left, right, low, high = table[6], table[7], table[8], table[9]
    for base in bases:
        # Unit vectors: u out of the base, v and w within it.
        uz, uy, ux = normals[base, 0], normals[base, 1], normals[base, 2]
        norm = np.sqrt(uz * uz + uy * uy + ux * ux)
        uz, uy, ux = uz / norm, uy / norm, ux / norm
        a, b = facets[base, 0], facets[base, 1]
        vz, vy = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1]
        vx = points[b, 2] - points[a, 2]
        norm = np.sqrt(vz * vz + vy * vy + vx * vx)
        vz, vy, vx = vz / norm, vy / norm, vx / norm
        wz, wy, wx = uy * vx - ux * vy, ux * vz - uz * vx, uz * vy - uy * vz
        height = 0.0
        for point in range(len(points)):
            z, y = points[point, 0] - points[a, 0], points[point, 1] - points[a, 1]
            x = points[point, 2] - points[a, 2]
            height = max(height, -(z * uz + y * uy + x * ux))
            flat_v[point], flat_w[point] = z * vz + y * vy + x * vx, z * wz + y * wy + x * wx
        # Seen along u, the hull's outline is where lit facets meet unlit ones.
        for facet in range(len(facets)):
            facing = normals[facet, 0] * uz + normals[facet, 1] * uy + normals[facet, 2] * ux
            lit[facet] = facing > 1e-9
        edges = 0
        for facet in range(len(facets)):
            for side in range(3):
                if lit[facet] > lit[np.uint64(neighbours[facet, side])]:
                    start, end = facets[facet, side], facets[facet, (side + 1) % 3]
                    rim_v[edges], rim_w[edges] = flat_v[start], flat_w[start]
                    dv, dw = flat_v[end] - flat_v[start], flat_w[end] - flat_w[start]
                    norm = np.sqrt(dv * dv + dw * dw)
                    cos[edges], sin[edges] = dv / norm, dw / norm
                    left[edges], right[edges] = np.inf, -np.inf
                    low[edges], high[edges] = np.inf, -np.inf
                    edges += 1
        # The smallest rectangle round the outline has a side along one of its edges.
        for point in range(edges):
            v, w = rim_v[point], rim_w[point]
            for edge in range(edges):
                along, across = v * cos[edge] + w * sin[edge], w * cos[edge] - v * sin[edge]
                left[edge], right[edge] = min(left[edge], along), max(right[edge], along)
                low[edge], high[edge] = min(low[edge], across), max(high[edge], across)
        for edge in range(edges):
            length, width = right[edge] - left[edge], high[edge] - low[edge]
            volume, area = height * width * length, height * width + (height + width) * length
            tied = volume < best_volume * (1 + 1e-9)
            if volume < best_volume * (1 - 1e-9) or (tied and area < best_area):
                best, best_volume, best_area = (height, width, length), volume, area
    return best


def smallest_ellipsoid(hull: Hull) -> tuple[float, ...]:
    """The semi-axes of the ellipsoid of least volume that holds the hull."""
    lifted = np.ones((len(hull.vertices), 4))
    lifted[:, :3] = hull.vertices - hull.vertices[0]
    # This corner of the inverse of the second moments is the inverse of the covariance, over 4.
    return tuple(np.sqrt(0.75 / np.linalg.eigvalsh(_ellipsoid(lifted)[:3, :3])).tolist())


@kernel
def _ellipsoid(lifted: Floats) -> Floats:
    """The inverse of the points' second moments M, weighted so that no reach q' M⁻¹ q exceeds 1.

    The weights maximise log det M less their sum. Newton's method works on the few points that
    have weight; once their reaches are all near 1, the farthest point joins them.
    """
    support, weights = np.arange(_MOST_SUPPORT), np.ones(_MOST_SUPPORT)
    inverse, curvature = np.empty((4, 4)), np.empty((_MOST_SUPPORT, _MOST_SUPPORT))
    slope, step = np.empty(_MOST_SUPPORT), np.empty(_MOST_SUPPORT)
    count, excess, dropped = lifted.shape[1], 1.0, False
    for _ in range(_MOST_ELLIPSOID_STEPS):
        inverse.fill(0.0)
        for member in range(count):
            point = support[member]
            for i in range(4):
                for j in range(4):
                    inverse[i, j] += weights[member] * lifted[point, i] * lifted[point, j]
        _invert(inverse, len(inverse))
        gap = 0.0
        for member in range(count):
            gap = max(gap, abs(_product(lifted, inverse, support[member], support[member]) - 1))
        if gap < max(excess / 10, _ELLIPSOID_TOLERANCE) and not dropped:
            farthest, reach = _farthest(lifted, inverse)
            excess = reach - 1
            if max(gap, excess) < 2 * _ELLIPSOID_TOLERANCE:
                break
            if excess > 1.5 * gap and count < _MOST_SUPPORT:
                support[count], weights[count] = farthest, 0.0
                count += 1
        for one in range(count):
            for other in range(one + 1):
                overlap = _product(lifted, inverse, support[one], support[other])
                curvature[one, other] = curvature[other, one] = overlap * overlap
            slope[one] = _product(lifted, inverse, support[one], support[one]) - 1
            curvature[one, one] += 1e-7  # more than ten points would make it singular
        _invert(curvature, count)
        decrement = 0.0
        for one in range(count):
            step[one] = 0.0
            for other in range(count):
                step[one] += curvature[one, other] * slope[other]
            decrement += step[one] * slope[one]
        length, emptied = 1 / (1 + np.sqrt(abs(decrement))), -1
        for member in range(count):
            if weights[member] + length * step[member] < 0:
                length, emptied = -weights[member] / step[member], member
        for member in range(count):
            weights[member] += length * step[member]
        dropped = emptied >= 0
        if dropped:
            count -= 1
            support[emptied], weights[emptied] = support[count], weights[count]
    return inverse


@kernel
def _farthest(lifted: Floats, inverse: Floats) -> tuple[int, float]:
    farthest, most = 0, 0.0
    for point in range(len(lifted)):
        reach = _product(lifted, inverse, point, point)
        if reach > most:
            farthest, most = point, reach
    return farthest, most


@kernel
def _product(lifted: Floats, matrix: Floats, one: int, other: int) -> float:
    total = 0.0
    for i in range(4):
        row = 0.0
        for j in range(4):
            row += matrix[i, j] * lifted[other, j]
        total += row * lifted[one, i]
    return total


@kernel
def _invert(matrix: Floats, size: int) -> None:
    """The leading block of a positive definite matrix, in place, by Gauss-Jordan elimination."""
    for pivot in range(size):
        scale, matrix[pivot, pivot] = 1 / matrix[pivot, pivot], 1.0
        for column in range(size):
            matrix[pivot, column] *= scale
        for row in range(size):
            if row != pivot:
                factor, matrix[row, pivot] = matrix[row, pivot], 0.0
                for column in range(size):
                    matrix[row, column] -= factor * matrix[pivot, column]
