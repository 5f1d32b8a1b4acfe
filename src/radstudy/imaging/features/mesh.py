"""Volume and area of the marching-cubes surface, from counts of the 256 cube configurations.

The table is derived here. On each face of a cube, the surface cuts off each run of inside
corners, so neighbouring cubes agree and the surface is closed. The cuts join into loops. A loop
that is not flat can be spanned in several ways. The one of greatest area is taken, which gives
IBSI's reference values. Ties are averaged, so that no flip or swap of the axes changes a result.
"""

from collections.abc import Iterator
from functools import cache, lru_cache

import numpy as np

from radstudy.runtime.arrays import Bools, Floats, Ints, kernel

_Edge = tuple[int, int]  # an inside corner and an outside one; bit k of a corner is its axis k
_Triangle = tuple[_Edge, _Edge, _Edge]

# The corners of each face, anticlockwise as seen from outside the cube.
_FACES = ((0, 4, 6, 2), (1, 3, 7, 5), (0, 1, 5, 4), (2, 6, 7, 3), (0, 2, 3, 1), (4, 5, 7, 6))


def mesh_volume_and_area(padded: Bools, spacing: Floats) -> tuple[float, float]:
    """`padded` is the region with a border of outside voxels."""
    _, rows, columns = padded.shape
    counts = _count_cubes(padded.view(np.uint8).ravel(), columns, rows * columns)
    volumes, areas = _cube_measures(*spacing.tolist())
    return float(counts @ volumes), float(counts @ areas)


@kernel
def _count_cubes(flat: Ints, row: int, plane: int) -> Floats:
    """How often each configuration occurs. A cube that wraps round a side is all outside."""
    counts = np.zeros(256, np.int64)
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
            if ~words[word] == 0:
                counts[255] += 8
            elif words[word]:
                for at in range(8):
                    counts[codes[8 * word + at]] += 1
    return counts.astype(np.float64)


@lru_cache(maxsize=16)
def _cube_measures(*spacing: float) -> tuple[Floats, Floats]:
    """The inside volume and the surface area of each configuration."""
    codes, weights, corners = _triangles()
    corners = corners * spacing
    normals = _area_vectors(corners)
    areas = np.bincount(codes, weights * np.linalg.norm(normals, axis=1), 256)
    # By the divergence theorem along axis 0: the flux through the triangles and the far face.
    flux = np.bincount(codes, weights * corners[:, :, 0].mean(axis=1) * normals[:, 0], 256)
    far_face = np.array([_inside_share(code, _FACES[1]) for code in range(256)])
    return flux + far_face * np.prod(spacing), areas.astype(float)


def _inside_share(code: int, face: tuple[int, ...]) -> float:
    inside = [code >> corner & 1 for corner in face]
    if sum(inside) == 2:
        return 1 / 4 if inside[0] == inside[2] else 1 / 2
    return {0: 0.0, 1: 1 / 8, 3: 7 / 8, 4: 1.0}[sum(inside)]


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
