"""Which points of a plane lie within a structure's outlines on that plane."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from radstudy.runtime.arrays import Bools, Floats, Ints

_TOUCHING = 0.02  # mm: outlines this close run together, however their numbers were rounded
_STEP_ASIDE = 0.1  # mm, from an outline into what it encloses
_POINTS_AT_ONCE = 64


class Section:
    """The area that some polygons mark on one plane.

    Polygons that overlap are united, and one that lies wholly within another is a hole in it, in
    which islands may lie in turn. With `xor`, each polygon inverts what it covers instead.
    """

    def __init__(self, polygons: Sequence[Floats], xor: bool, traced: bool) -> None:
        """`traced` polygons run through the outermost voxels of a mask, and round its holes."""
        self._pieces: list[tuple[Sequence[Floats], Sequence[Floats]]] = [(polygons, ())]
        if len(polygons) > 1 and not xor:
            self._pieces = _nested(polygons, traced)

    def holds(self, points: Floats) -> Bools:
        inside = np.zeros(len(points), dtype=bool)
        for outer, holes in self._pieces:
            piece = _within(points, outer)
            for hole in holes:
                piece &= ~_within(points, [hole])
            inside |= piece
        return inside


def _nested(
    polygons: Sequence[Floats], traced: bool
) -> list[tuple[Sequence[Floats], Sequence[Floats]]]:
    """Each polygon that adds to the area, with its holes."""
    lows = np.array([polygon.min(axis=0) for polygon in polygons])
    highs = np.array([polygon.max(axis=0) for polygon in polygons])
    lies_in = ((lows[:, None] >= lows - _TOUCHING) & (highs[:, None] <= highs + _TOUCHING)).all(2)
    np.fill_diagonal(lies_in, False)
    for inner, outer in np.argwhere(lies_in):  # only these fit by their boxes
        lies_in[inner, outer] = _lies_in(polygons[inner], polygons[outer])
    same = lies_in & lies_in.T
    lies_in &= ~same  # so a doubled outline is no hole in itself
    if traced:  # but a ring one voxel wide is traced twice, once in each direction
        turns = np.array([_turn(polygon) for polygon in polygons])
        lies_in |= same & (turns[:, None] > 0) & (turns < 0)
    depths = np.zeros(len(polygons), dtype=int)
    for inner in np.argsort(lies_in.sum(axis=1)):  # after all that it lies in
        depths[inner] = depths[lies_in[inner]].max(initial=-1) + 1
    is_hole = depths % 2 == 1
    return [
        ([polygons[outer]], list(compress(polygons, lies_in[:, outer] & is_hole)))
        for outer in np.flatnonzero(~is_hole).tolist()
    ]


def _turn(polygon: Floats) -> float:
    """Twice the area, with the sign of the direction in which the polygon runs."""
    x, y = polygon.T
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1))


def _lies_in(inner: Floats, outer: Floats) -> bool:
    """Whether no part of `inner` is outside `outer`. Their outlines may touch."""
    edges = np.roll(inner, -1, axis=0) - inner
    along = np.concatenate([inner + share * edges for share in (0, 0.25, 0.5, 0.75)])
    # An outline may run along that of a bay in `outer`, so what it encloses is tried too.
    aside = edges[:, ::-1] * (_STEP_ASIDE, -_STEP_ASIDE)
    aside /= np.maximum(np.linalg.norm(edges, axis=1, keepdims=True), 1e-9)
    beside = np.concatenate([inner + edges / 2 + aside, inner + edges / 2 - aside])
    probes = np.concatenate([along, beside[_within(beside, [inner])]])
    strays = probes[~_within(probes, [outer])]
    return all(
        _distances(strays[start : start + _POINTS_AT_ONCE], outer).max() <= _TOUCHING
        for start in range(0, len(strays), _POINTS_AT_ONCE)
    )


def _distances(points: Floats, polygon: Floats) -> Floats:
    """From each point to the polygon's outline."""
    edges = np.roll(polygon, -1, axis=0) - polygon
    offsets = points[:, None] - polygon
    shares = (offsets * edges).sum(axis=2) / np.maximum((edges**2).sum(axis=1), 1e-18)
    apart = offsets - shares.clip(0, 1)[..., None] * edges
    return np.asarray(np.sqrt((apart**2).sum(axis=2).min(axis=1)))


def _within(points: Floats, polygons: Sequence[Floats]) -> Bools:
    """Whether a ray from each point crosses the outlines an odd number of times."""
    starts = np.concatenate(polygons)
    ends = np.concatenate([np.roll(polygon, -1, axis=0) for polygon in polygons])
    rising = np.argsort(points[:, 1])
    # An edge can be crossed only by the run of sorted points that are level with it.
    first, last = np.searchsorted(points[rising, 1], np.sort([starts[:, 1], ends[:, 1]], axis=0))
    edge, place = _counted(last - first)
    point = rising[first[edge] + place]
    run, rise = (ends - starts)[edge].T
    crossing = starts[edge, 0] + (points[point, 1] - starts[edge, 1]) * run / rise
    return np.asarray(
        np.bincount(point[crossing > points[point, 0]], minlength=len(points)) % 2 == 1
    )


def voxels_along(corners: Ints) -> Ints:
    """The indices of all voxels whose centres lie on a polygon, whose corners are voxels too."""
    edges = np.roll(corners, -1, axis=0) - corners
    steps = np.maximum(np.gcd.reduce(edges, axis=1), 1)
    edge, place = _counted(steps)
    return np.asarray(corners[edge] + (edges // steps[:, None])[edge] * place[:, None])


def _counted(counts: Ints) -> tuple[Ints, Ints]:
    """For groups of these sizes: the group of each member, and its place in that group."""
    group = np.repeat(np.arange(len(counts)), counts)
    return group, np.arange(len(group)) - (counts.cumsum() - counts)[group]
