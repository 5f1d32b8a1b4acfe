"""A stack of matrices, held as the cells that are filled, and the distributions that they give.

A region makes a few full matrices, and a map makes many that are nearly empty. In this form one
formula serves both, at a cost that follows the filled cells and not the number of grey levels.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from radstudy.runtime.arrays import Array, Floats, Ints, kernel


class Cells(NamedTuple):
    """Matrix m has the cells from `starts[m]` to `starts[m + 1]`, and at least one."""

    starts: Ints
    places: Ints  # (2, cell): its row and column, from 1
    counts: Floats

    @classmethod
    def of(cls, stack: Ints, symmetric: bool = False) -> "Cells":
        """Without the empty matrices. If `symmetric`, one cell stands for (i, j) and (j, i)."""
        room = np.count_nonzero(stack) + 1
        starts, places = np.empty(len(stack) + 1, np.int64), np.empty((2, room), np.uint32)
        kept = _fill(stack, symmetric, starts, places, counts := np.empty(room))
        return cls(starts[: kept + 1], places[:, : starts[kept]].copy(), counts[: starts[kept]])


@kernel
def _fill(stack: Ints, symmetric: bool, starts: Ints, places: Ints, counts: Floats) -> int:
    """Gives the number of matrices that are not empty."""
    matrices, height, width = stack.shape
    starts[0], kept, found = 0, 0, uint64(0)
    for matrix in range(matrices):
        for row in range(height):
            for column in range(row + 1 if symmetric else width):
                count = stack[matrix, row, column]
                if symmetric and column < row:
                    count += stack[matrix, column, row]
                places[0, found], places[1, found], counts[found] = row + 1, column + 1, count
                found += uint64(count != 0)  # else it is overwritten: a branch would stall
        if found > starts[kept]:
            kept += 1
            starts[kept] = found
    return kept


class Joint:
    """Each cell's share of its matrix, and what each matrix gives as a whole."""

    def __init__(self, cells: Cells, symmetric: bool = False) -> None:
        self.cells = cells
        self.shares, whole = _joint(*cells, symmetric)
        self.total: Floats = whole[0]
        self.largest_share: Floats = whole[1]
        self.energy: Floats = whole[2]
        self.entropy: Floats = whole[3]


@kernel
def _joint(starts: Ints, places: Ints, counts: Floats, symmetric: bool) -> tuple[Floats, Floats]:
    shares, whole = np.empty(len(counts)), np.empty((4, len(starts) - 1))
    for matrix in range(len(starts) - 1):
        cells = range(uint64(starts[matrix]), uint64(starts[matrix + 1]))
        total, largest, energy, bits = 0.0, 0.0, 0.0, 0.0
        for cell in cells:
            total += counts[cell]
        for cell in cells:
            both = shares[cell] = counts[cell] / total
            share = both * (0.5 if symmetric and places[0, cell] != places[1, cell] else 1.0)
            largest = max(largest, share)
            energy += both * share
            bits -= both * np.log2(share)
        whole[0, matrix], whole[1, matrix] = total, largest
        whole[2, matrix], whole[3, matrix] = energy, bits
    return shares, whole


class Marginal:
    """For each matrix, the distribution of a whole number that each of its cells has.

    `keys` holds that number by (way, cell). With several ways, a cell is split between them.
    """

    def __init__(self, joint: Joint, keys: Ints) -> None:
        self.starts, self.values, self.shares, whole = _marginal(
            joint.cells.starts, keys, joint.shares
        )
        self.mean: Floats = whole[0]
        self.variance: Floats = whole[1]
        self.uniformity: Floats = whole[2]
        self.entropy: Floats = whole[3]

    @property
    def sizes(self) -> Ints:
        """How many values each distribution has."""
        return self.starts[1:] - self.starts[:-1]

    def expected(self, quantity: Array) -> Floats:
        """The mean under each distribution of a quantity that is given for each of `values`."""
        return np.add.reduceat(self.shares * quantity, self.starts[:-1])


@kernel
def _marginal(starts: Ints, keys: Ints, cell_shares: Floats) -> tuple[Ints, Floats, Floats, Floats]:
    highest = 0
    for way in range(len(keys)):
        for cell in range(len(cell_shares)):
            highest = max(highest, keys[way, cell])
    matrices, part = len(starts) - 1, 1 / len(keys)
    room = min(keys.size, matrices * (highest + 1))
    values, shares, whole = np.empty(room), np.empty(room), np.empty((4, matrices))
    own_starts, tally = np.empty(matrices + 1, np.int64), np.zeros(highest + 1)
    seen = np.empty(highest + 2, np.uint32)
    own_starts[0], first = 0, 0
    for matrix in range(matrices):
        count = 0
        for way in range(len(keys)):
            for cell in range(uint64(starts[matrix]), uint64(starts[matrix + 1])):
                key = seen[uint64(count)] = keys[way, cell]
                count += tally[key] == 0
                tally[key] += cell_shares[cell] * part
        mean, variance, uniformity, bits = 0.0, 0.0, 0.0, 0.0
        for number in range(count):
            key = seen[number]
            share = tally[key] if count > 1 else 1.0  # exactly, so that nothing seems to vary
            values[first + number], shares[first + number], tally[key] = key, share, 0.0
            mean += share * key
            uniformity += share * share
            bits -= share * np.log2(share)
        for place in range(first, first + count):
            variance += shares[place] * (values[place] - mean) * (values[place] - mean)
        first += count
        own_starts[matrix + 1], whole[0, matrix], whole[1, matrix] = first, mean, variance
        whole[2, matrix], whole[3, matrix] = uniformity, bits
    return own_starts, values[:first], shares[:first], whole
