"""The second largest singular value of p(i, j) / sqrt(p(i) p(j)), for a stack of matrices."""

import numpy as np

from radstudy.imaging.features.cells import Joint, Marginal
from radstudy.runtime.arrays import Bools, Floats, Ints, kernel


def second_singular_values(joint: Joint, by_level: Marginal) -> Floats:
    """0 for a matrix with a single level. Those of one size are solved together."""
    starts, places, _ = joint.cells
    sizes = by_level.sizes
    compact, is_one = _compacted(starts, places, by_level.starts, by_level.values)
    found = is_one * 1.0
    for size in np.unique(sizes[~is_one & (sizes > 1)]).tolist():
        chosen = np.flatnonzero(~is_one & (sizes == size))
        matrices = _scaled(
            starts, compact, joint.shares, by_level.starts, by_level.shares, chosen, size
        )
        rising = np.linalg.eigvalsh(matrices)  # the last is 1
        found[chosen] = np.maximum(np.abs(rising[:, 0]), np.abs(rising[:, -2]))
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
    matrices = np.zeros((len(chosen), size, size))
    for number, matrix in enumerate(chosen):
        own = level_shares[level_starts[matrix] :]
        for cell in range(starts[matrix], starts[matrix + 1]):
            i, j = compact[0, cell], compact[1, cell]
            half = shares[cell] / 2 / (np.sqrt(own[i]) * np.sqrt(own[j]))
            matrices[number, i, j] += half
            matrices[number, j, i] += half
    return matrices
