"""Volume and area of the marching-cubes surface, from counts of the 256 cube configurations.

The table is derived here. On each face of a cube, the surface cuts off each run of inside
corners, so neighbouring cubes agree and the surface is closed. The cuts join into loops. A loop
that is not flat can be spanned in several ways. The one of greatest area is taken, which gives
IBSI's reference values. Ties are averaged, so that no flip or swap of the axes changes a result.

PyRadiomics keeps half a table, and reads the other half from the complement of the cube. Where a
face is ambiguous its surface then has gaps, so that its volume depends on the axes. With
`closed=False` the table here is folded in the same way.
"""

from collections.abc import Iterator
from functools import cache, lru_cache

import numpy as np

from radstudy.runtime.arrays import Bools, Floats, Ints, kernel

_Edge = tuple[int, int]  # an inside corner and an outside one; bit k of a corner is its axis k
_Triangle = tuple[_Edge, _Edge, _Edge]

# The corners of each face, anticlockwise as seen from outside the cube.
_FACES = ((0, 4, 6, 2), (1, 3, 7, 5), (0, 1, 5, 4), (2, 6, 7, 3), (0, 2, 3, 1), (4, 5, 7, 6))
_FOLDING_CORNER = 3  # PyRadiomics takes the complement of a cube in which this one is inside


def mesh_volume_and_area(padded: Bools, spacing: Floats, closed: bool) -> tuple[float, float]:
    """`padded` is the region with a border of outside voxels."""
    _, rows, columns = padded.shape
    sums = _count_cubes(padded.view(np.uint8).ravel(), columns, rows * columns)
    volumes, areas = _cube_measures(closed, *spacing.tolist())
    return float(np.vdot(sums, volumes)), float(sums[:, 3] @ areas)


@kernel
def _count_cubes(flat: Ints, row: int, plane: int) -> Floats:
    """For each configuration, the sum of its cubes' (slice, row, column, 1).

    A cube that wraps round a side of the array is all outside.
    """
    sums = np.zeros((256, 4))
    words = np.empty(128, np.uint64)
    codes = words.view(np.uint8)
    cubes = len(flat) - plane - row - 1
    for start in range(0, cubes, len(codes)):
        codes.fill(0)
        for corner in range(8):
            corners = flat[start + (corner & 1) * plane + (corner >> 1 & 1) * row + (corner >> 2) :]
            bit = np.uint8(1 << corner)
            for at in range(min(len(codes), cubes - start)):
                codes[at] |= bit * (corners[at] != 0)
        for word in range(len(words)):  # eight at a time, for most are all outside or all inside
            if words[word] and ~words[word]:
                z, rest = divmod(start + 8 * word, plane)
                y, x = divmod(rest, row)
                for at in range(8 * word, 8 * word + 8):
                    code = codes[at]
                    sums[code, 0] += z
                    sums[code, 1] += y
                    sums[code, 2] += x
                    sums[code, 3] += 1
                    x += 1
                    if x == row:
                        z, y, x = z + ((y + 1) * row == plane), (y + 1) % (plane // row), 0
    return sums


@lru_cache(maxsize=16)
def _cube_measures(closed: bool, *spacing: float) -> tuple[Floats, Floats]:
    """For each configuration: the volume for each of (slice, row, column, 1), and the area.

    The volume is that of the tetrahedra between the triangles and the array's origin.
    """
    codes, weights, corners = _triangles()
    corners = corners * spacing
    normals = _area_vectors(corners) * weights[:, None]
    areas = np.bincount(codes, np.linalg.norm(normals, axis=1), 256).astype(float)
    terms = (*(normals * spacing).T, np.vecdot(normals, corners[:, 0]))
    volumes = np.column_stack([np.bincount(codes, term, 256) for term in terms]) / 3
    if not closed:
        folded = np.flatnonzero(np.arange(256) >> _FOLDING_CORNER & 1)
        volumes[folded], areas[folded] = -volumes[255 - folded], areas[255 - folded]
    return volumes, areas


@cache
def _triangles() -> tuple[Floats, Floats, Floats]:
    """Each triangle's configuration, its weight, and its corners in the unit cube."""
    codes, weights, triangles = [], [], []
    for code in range(256):
        for loop in _loops(code):
            ends = np.array(list(_spannings(loop)))[..., None] >> np.arange(3) & 1
            spannings = ends.mean(axis=-2)
            areas = np.linalg.norm(_area_vectors(spannings), axis=-1).sum(axis=1)
            greatest = spannings[areas > areas.max() - 1e-9]
            triangles.append(greatest.reshape(-1, 3, 3))
            codes += [code] * len(triangles[-1])
            weights += [1 / len(greatest)] * len(triangles[-1])
    return np.array(codes), np.array(weights), np.concatenate(triangles)


def _area_vectors(triangles: Floats) -> Floats:
    sides = np.diff(triangles, axis=-2)
    return np.cross(sides[..., 0, :], sides[..., 1, :]) / 2


def _loops(code: int) -> Iterator[list[_Edge]]:
    """The closed loops of cut edges, anticlockwise as seen from outside the region."""
    following: dict[_Edge, _Edge] = {}
    for face in _FACES:
        for first in range(4):
            if code >> face[first] & 1 and not code >> face[first - 1] & 1:
                last = first
                while code >> face[(last + 1) % 4] & 1:
                    last += 1
                following[face[first], face[first - 1]] = (face[last % 4], face[(last + 1) % 4])
    while following:
        loop = [next(iter(following))]
        while (edge := following.pop(loop[-1])) != loop[0]:
            loop.append(edge)
        yield loop


def _spannings(loop: list[_Edge]) -> Iterator[list[_Triangle]]:
    """Every way to cut a loop into triangles, with no new side in a face of the cube."""
    if len(loop) < 3:
        yield []
        return
    for apex in range(1, len(loop) - 1):
        sides = [loop[: apex + 1], loop[apex:]]
        if any(len(side) > 2 and _share_a_face(side[0], side[-1]) for side in sides):
            continue
        for before in _spannings(sides[0]):
            for after in _spannings(sides[1]):
                yield [*before, (loop[0], loop[apex], loop[-1]), *after]


def _share_a_face(first: _Edge, second: _Edge) -> bool:
    return any({*first, *second} <= set(face) for face in _FACES)
