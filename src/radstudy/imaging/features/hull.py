"""The convex hull of a region's mesh vertices, by Quickhull in exact whole numbers.

Coordinates count half voxels. A hull keeps its structure when the axes are scaled, so the voxel
size is applied afterwards.
"""

from itertools import product

import numpy as np

from radstudy.runtime.arrays import Floats, Ints, kernel

_SIGHT = 3  # rows and slices, within which a voxel is tested for lying between two others
_LOOKS = np.array(
    sorted(
        (step for step in product(range(-_SIGHT, _SIGHT + 1), repeat=2) if step > (0, 0)),
        key=lambda step: step[0] ** 2 + step[1] ** 2,
    )
)


class Hull:
    """`rows` holds the (slice, row, first column, length) of each stretch of a region's voxels."""

    def __init__(self, rows: Ints, shape: tuple[int, ...], spacing: Floats) -> None:
        points, self.facets, self.neighbours, self.normals = _quickhull(
            _candidates(rows, shape[0], shape[1])
        )
        self.vertices: Floats = points * (spacing / 2)  # the first four span a tetrahedron
        cell = float(spacing.prod())
        self.normal_scale: Floats = cell / 8 / spacing  # from `normals` to area vectors in mm²
        areas = self.normals * self.normal_scale
        self.area = float(np.sqrt(np.vecdot(areas, areas)).sum())
        self.volume = float(np.vdot(self.normals, points[self.facets[:, 0]])) * cell / 48


@kernel
def _candidates(rows: Ints, slices: int, row_count: int) -> Ints:
    """The mesh vertices of the voxels that end a row and lie between no two other such ends."""
    absent = -(1 << 20)
    outmost = np.full(
        (2, slices + 2 * _SIGHT, row_count + 2 * _SIGHT), absent
    )  # -first column, and last column
    for stretch in range(len(rows)):
        z, y, x = rows[stretch, 0] + _SIGHT, rows[stretch, 1] + _SIGHT, rows[stretch, 2]
        outmost[0, z, y] = max(outmost[0, z, y], -x)
        outmost[1, z, y] = x + rows[stretch, 3] - 1
    points = np.empty((10 * len(rows), 3), np.int64)
    count = 0
    for side in range(2):
        ends, sign = outmost[side], 2 * side - 1
        for z in range(_SIGHT, slices + _SIGHT):
            for y in range(_SIGHT, row_count + _SIGHT):
                end = ends[z, y]
                extreme, look = end != absent, 0
                while extreme and look < len(_LOOKS):
                    dz, dy = _LOOKS[look, 0], _LOOKS[look, 1]
                    extreme = ends[z + dz, y + dy] + ends[z - dz, y - dy] < 2 * end
                    look += 1
                if not extreme:
                    continue
                for dz, dy in ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)):
                    outward = dz == 0 and dy == 0
                    if outward or ends[z + dz, y + dy] < end:
                        points[count, 0], points[count, 1] = 2 * z + dz, 2 * y + dy
                        points[count, 2] = sign * (2 * end + outward)
                        count += 1
    return points[:count]


@kernel
def _set_plane(planes: Ints, facet: int, points: Ints, a: int, b: int, c: int) -> None:
    """The normal of the triangle a, b, c, and its product with any point of the plane."""
    uz, uy = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1]
    vz, vy = points[c, 0] - points[a, 0], points[c, 1] - points[a, 1]
    ux, vx = points[b, 2] - points[a, 2], points[c, 2] - points[a, 2]
    z, y, x = uy * vx - ux * vy, ux * vz - uz * vx, uz * vy - uy * vz
    planes[facet, 0], planes[facet, 1], planes[facet, 2] = z, y, x
    planes[facet, 3] = z * points[a, 0] + y * points[a, 1] + x * points[a, 2]


@kernel
def _height(planes: Ints, facet: int, z: int, y: int, x: int) -> int:
    """Positive if the point lies outside the facet."""
    row = np.uint64(facet)
    return int(planes[row, 0] * z + planes[row, 1] * y + planes[row, 2] * x - planes[row, 3])


@kernel
def _quickhull(points: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """The vertices, and each facet's corners, neighbours and outward normal.

    Neighbour k lies across the side from corner k to the next.
    """
    room = 4 * len(points) + 8
    corners, neighbours = np.empty((room, 3), np.int64), np.empty((room, 3), np.int64)
    planes = np.empty((room, 4), np.int64)
    alive = np.zeros(room, np.bool_)
    # The points outside a facet form a chain, with the farthest at its head.
    head, head_height = np.empty(room, np.int64), np.empty(room, np.int64)
    following = np.empty(len(points), np.int64)
    seen, made, spare = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room, np.int64)
    starting_at = np.empty(len(points), np.int64)

    # Start with the two sides of one triangle: the widest on the first and last points.
    loose = np.arange(len(points))  # points that wait for a facet
    a, b, c, scratch, widest = loose[0], loose[-1], loose[0], loose[2], 0
    for point in range(len(points)):
        _set_plane(planes, scratch, points, a, b, point)
        width = abs(planes[2, 0]) + abs(planes[2, 1]) + abs(planes[2, 2])
        if width > widest:
            c, widest = point, width
    corners[0, 0], corners[0, 1], corners[0, 2] = a, b, c
    corners[1, 0], corners[1, 1], corners[1, 2] = a, c, b
    for facet in range(2):
        _set_plane(planes, facet, points, a, corners[facet, 1], corners[facet, 2])
        neighbours[facet].fill(1 - facet)
        alive[facet], made[facet], head[facet] = True, facet, -1
    number = np.full(len(points), -1)
    used, made_count, spare_count, loose_count, scan = 2, 2, 0, len(points), 0
    while True:
        for waiting in range(loose_count):
            point = loose[waiting]
            z, y, x = points[point, 0], points[point, 1], points[point, 2]
            for offered in range(made_count):
                facet = made[offered]
                height = _height(planes, facet, z, y, x)
                if height > 0:
                    if head[facet] < 0 or height > head_height[facet]:
                        following[point], head[facet] = head[facet], point
                        head_height[facet] = height
                    else:
                        following[point] = following[head[facet]]
                        following[head[facet]] = point
                    break
        passed = 0
        while passed < used and not (alive[scan] and head[scan] >= 0):
            scan, passed = (scan + 1) * (scan + 1 < used), passed + 1
        if passed == used:
            break
        apex = head[scan]
        z, y, x = points[apex, 0], points[apex, 1], points[apex, 2]

        # Remove the facets that the apex sees, and join it to the rim of the hole.
        alive[scan], seen[0] = False, scan
        seen_count, visited, made_count, loose_count = 1, 0, 0, 0
        while visited < seen_count:
            facet = seen[visited]
            visited += 1
            point = head[facet]
            while point >= 0:
                loose[loose_count], point = point, following[point]
                loose_count += 1
            for side in range(3):
                beyond = neighbours[facet, side]
                if not alive[beyond]:
                    continue
                if _height(planes, beyond, z, y, x) > 0:
                    alive[beyond], seen[seen_count] = False, beyond
                    seen_count += 1
                    continue
                if spare_count:
                    spare_count -= 1
                    new = spare[spare_count]
                else:
                    new, used = used, used + 1
                start, end = corners[facet, side], corners[facet, (side + 1) % 3]
                corners[new, 0], corners[new, 1], corners[new, 2] = start, end, apex
                _set_plane(planes, new, points, start, end, apex)
                neighbours[new, 0], starting_at[start], head[new] = beyond, new, -1
                for corner in range(3):
                    if corners[beyond, corner] == end:
                        neighbours[beyond, corner] = new
                made[made_count] = new
                made_count += 1
        for new in made[:made_count]:
            after = starting_at[corners[new, 1]]
            alive[new], neighbours[new, 1], neighbours[after, 2] = True, after, new
        for facet in seen[:seen_count]:
            spare[spare_count] = facet
            spare_count += 1
        if number[a] < 0:  # now a tetrahedron: share out all points anew, those in its base too
            number[a], number[b], number[c], number[apex] = 0, 1, 2, 3
            made[3], head[1 - scan] = 1 - scan, -1
            loose, loose_count, made_count = np.arange(len(points)), len(points), 4

    # Number what is left without gaps.
    facet_count, vertex_count = 0, 4
    for facet in range(used):
        made[facet] = facet_count
        facet_count += alive[facet]
    kept = np.empty((3, facet_count, 3), np.int64)
    for facet in range(used):
        if alive[facet]:
            for corner in range(3):
                point = corners[facet, corner]
                if number[point] < 0:
                    number[point], vertex_count = vertex_count, vertex_count + 1
                kept[0, made[facet], corner] = number[point]
                kept[1, made[facet], corner] = made[neighbours[facet, corner]]
                kept[2, made[facet], corner] = planes[facet, corner]
    vertices = np.empty((vertex_count, 3), np.int64)
    for point in range(len(points)):
        if number[point] >= 0:
            for axis in range(3):
                vertices[number[point], axis] = points[point, axis]
    return vertices, kept[0], kept[1], kept[2]
