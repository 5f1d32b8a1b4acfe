"""The second largest singular value of p(i, j) / sqrt(p(i) p(j)), for a stack of matrices."""

import numpy as np

from radstudy.imaging.features.cells import Joint, Marginal
from radstudy.runtime.arrays import Bools, Floats, Ints, kernel

_MANY = 32  # matrices, from which solving them side by side is quicker than LAPACK's one by one
_SIDE_BY_SIDE = 248  # not a power of two, whose rows would crowd the same lines of the cache
_HALVINGS = 46  # of the range from 0 to 1, which leaves 1e-14


def second_singular_values(joint: Joint, by_level: Marginal) -> Floats:
    """0 for a matrix with a single level. Those of one size are solved together."""
    starts, places, _ = joint.cells
    sizes = by_level.sizes
    compact, is_one = _compacted(starts, places, by_level.starts, by_level.values)
    found = is_one * 1.0
    for size in np.unique(sizes[~is_one & (sizes > 1)]).tolist():
        of_size = np.flatnonzero(~is_one & (sizes == size))
        for chosen in np.split(of_size, range(_SIDE_BY_SIDE, len(of_size), _SIDE_BY_SIDE)):
            matrices = _scaled(
                starts, compact, joint.shares, by_level.starts, by_level.shares, chosen, size
            )
            if len(chosen) < _MANY:
                found[chosen] = np.abs(np.linalg.eigvalsh(matrices.T)).max(axis=1)
            else:
                _make_tridiagonal(matrices)
                found[chosen] = _spectral_radii(matrices)
    return found


@kernel
def _compacted(
    starts: Ints, places: Ints, level_starts: Ints, levels: Floats
) -> tuple[Ints, Bools]:
    """Each cell's place among its matrix's own levels, and the matrices whose answer is 1.

    Take the levels as a graph, joined by the cells. If it falls apart, 1 is an eigenvalue twice.
    If two colours can tell all neighbours apart, -1 is one. Most matrices of a map are like that.
    """
    compact, is_one = np.empty_like(places), np.empty(len(starts) - 1, np.bool_)
    number_of = np.empty(int(levels.max()) + 1, np.uint32)
    parent = np.empty(2 * len(number_of), np.uint32)  # union-find over (level, colour)
    for matrix in range(len(is_one)):
        own = levels[level_starts[matrix] : level_starts[matrix + 1]]
        for number in range(len(own)):
            number_of[int(own[number])] = number
            parent[2 * number], parent[2 * number + 1] = 2 * number, 2 * number + 1
        groups = 2 * len(own)
        for cell in range(starts[matrix], starts[matrix + 1]):
            i, j = number_of[places[0, cell]], number_of[places[1, cell]]
            compact[0, cell], compact[1, cell] = i, j
            for colour in range(2 if groups > 1 else 0):
                first, second = 2 * i + colour, 2 * j + 1 - colour
                while parent[first] != first:
                    first = parent[first]
                while parent[second] != second:
                    second = parent[second]
                parent[max(first, second)] = min(first, second)
                groups -= first != second
        is_one[matrix] = groups > 1
    return compact, is_one


@kernel
def _scaled(
    starts: Ints,
    compact: Ints,
    shares: Floats,
    level_starts: Ints,
    level_shares: Floats,
    chosen: Ints,
    size: int,
) -> Floats:
    """By (i, j, matrix), and without the eigenvalue 1, whose vector is sqrt(p(i))."""
    matrices, roots = np.empty((size, size, len(chosen))), np.empty(size)
    for number, matrix in enumerate(chosen):
        for i in range(size):
            roots[i] = np.sqrt(level_shares[level_starts[matrix] + i])
            for j in range(i + 1):
                matrices[i, j, number] = matrices[j, i, number] = -roots[i] * roots[j]
        for cell in range(starts[matrix], starts[matrix + 1]):
            i, j = compact[0, cell], compact[1, cell]
            half = shares[cell] / 2 / (roots[i] * roots[j])
            matrices[i, j, number] += half
            matrices[j, i, number] += half
    return matrices


@kernel
def _make_tridiagonal(matrices: Floats) -> None:
    """Householder's reflections, on the lower triangles. Inner loops run across the matrices."""
    size, _, count = matrices.shape
    normal, image = np.empty((size, count)), np.empty((size, count))
    scale, along = np.empty(count), np.empty(count)
    for column in range(size - 2):
        first = column + 1
        scale[:], along[:], image[:] = 0.0, 0.0, 0.0
        for i in range(first, size):
            for m in range(count):
                normal[i, m] = matrices[i, column, m]
                scale[m] += normal[i, m] * normal[i, m]
        for m in range(count):
            length = np.copysign(np.sqrt(scale[m]), normal[first, m])
            normal[first, m] += length
            scale[m] = 1 / (length * normal[first, m]) if scale[m] > 1e-60 else 0.0
            matrices[first, column, m] = length
        for i in range(first, size):
            for j in range(first, size):
                entries = matrices[max(i, j), min(i, j)]
                for m in range(count):
                    image[i, m] += entries[m] * normal[j, m] * scale[m]
            for m in range(count):
                along[m] += image[i, m] * normal[i, m] * scale[m] / 2
        for i in range(first, size):
            for m in range(count):
                image[i, m] -= along[m] * normal[i, m]
            for j in range(first, i + 1):
                entries = matrices[i, j]
                for m in range(count):
                    entries[m] -= normal[i, m] * image[j, m] + image[i, m] * normal[j, m]


@kernel
def _spectral_radii(tridiagonal: Floats) -> Floats:
    """By bisection: the least x for which x - T and x + T both have only positive pivots."""
    size, _, count = tridiagonal.shape
    found, above, below = np.zeros(count), np.empty(count), np.empty(count)
    definite = np.empty(count)
    for halving in range(1, _HALVINGS + 1):
        step = 0.5**halving
        above[:], below[:], definite[:] = np.inf, np.inf, 1.0
        for i in range(size):
            diagonal, beside = tridiagonal[i, i], tridiagonal[i, max(i - 1, 0)]
            for m in range(count):
                x, square = found[m] + step, beside[m] * beside[m]
                one, other = (
                    x - diagonal[m] - square / above[m],
                    x + diagonal[m] - square / below[m],
                )
                above[m], below[m] = one, other
                definite[m] = definite[m] if (one > 0) & (other > 0) else 0.0
        for m in range(count):
            found[m] += step * (1 - definite[m])
    return found
