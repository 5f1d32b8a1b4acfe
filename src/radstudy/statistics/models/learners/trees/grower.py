"""The one tree grower, behind forests, boosting and single trees.

A tree grows best split first, and its k-th split makes nodes 2k - 1 and 2k. A tree limited to k
splits is therefore the first 2k + 1 nodes of a larger one from the same seed.

Nothing is sorted while growing: a node's rows are read off the table's sorted columns.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numba import boolean
from numba.extending import intrinsic
from scipy.special import xlogy

from radstudy.runtime.arrays import Array, Floats, Ints, kernel
from radstudy.statistics.models.learners.trees.inputs import ENTROPY, LOG_RANK, Rules, Table

NODE = np.dtype(
    [
        ("threshold", "<f8"),  # a value up to this goes left
        ("value", "<f8"),  # the node's prediction
        ("gain", "<f8"),  # what its split removed of the impurity, or the log-rank chi-squared
        ("column", "<u4"),
        ("left", "<u4"),  # counted from the tree's root, with the right child next; 0 at a leaf
    ]
)
# A node's rows are `Scratch.rows[begin:end]`.
_SPAN = np.dtype([("begin", "i8"), ("end", "i8"), ("depth", "i8")])
# What a row adds to the left side of a split. The last three serve the log-rank test.
_TERMS = np.dtype(
    [("weight", "f8"), ("residual", "f8"), ("linear", "f8"), ("shared", "f8"), ("slot", "i8")]
)
_ROUNDING = 1e-12


class Scratch(NamedTuple):
    """Working memory, made once for a whole ensemble."""

    rows: Ints  # the rows in the bag, node by node
    spans: Array
    waiting: Ints  # leaves that have a split to offer
    terms: Array  # by row
    inside: Ints  # by row, 1 in the node that is being searched
    marks: Ints  # a bit for each place in a sorted column
    lined_up: Ints  # the node's rows in the order of one column
    columns: Ints  # in order, but for the shuffle within one search
    sums: Floats  # two Fenwick trees over a node's event times
    x_log_x: Floats  # of whole numbers

    @classmethod
    def for_growing(cls, table: Table, rules: Rules, bags: Floats) -> Self:
        columns, rows = table.values.shape
        weights = np.arange(bags.sum(axis=1).max() + 1 if rules.criterion == ENTROPY else 0.0)
        return cls(
            rows=np.empty(rows + 1, np.uint32),
            spans=np.empty(2 * rows, _SPAN),
            waiting=np.empty(rows, np.uint32),
            terms=np.empty(rows, _TERMS),
            inside=np.zeros(rows, np.uint32),
            marks=np.zeros(rows // 64 + 1, np.uint64),
            lined_up=np.empty(rows + 1, np.uint32),
            columns=np.arange(columns, dtype=np.uint32),
            sums=np.empty((rows + 2, 2)),
            x_log_x=xlogy(weights, weights),
        )


def room_for(trees: int, table: Table, rules: Rules) -> tuple[Array, Ints]:
    """Nodes enough for the largest trees that the rules allow, and a place for each root."""
    leaves = min(len(table.target) // rules.leaf_size, rules.splits + 1, 2 ** min(rules.depth, 31))
    return np.empty(trees * (2 * max(leaves, 1) - 1), NODE), np.zeros(trees + 1, np.int64)


@kernel
def grow(
    table: Table,
    target: Floats,
    weight: Floats,
    rules: Rules,
    splits: int,
    seed: int,
    scratch: Scratch,
    nodes: Array,
) -> int:
    """Grow one tree on the rows that have weight, into `nodes`. Returns the number of nodes."""
    rows, spans, waiting = scratch.rows, scratch.spans, scratch.waiting
    in_bag, bag_weight = 0, 0.0
    for row in table.by_stage:
        rows[in_bag] = row
        in_bag += weight[row] > 0
        bag_weight += weight[row]
    spans[0]["begin"], spans[0]["end"], spans[0]["depth"] = 0, in_bag, 0
    made, searched, offers = 1, 0, 0
    while True:
        for index in range(searched, made):
            node, span = nodes[index], spans[index]
            members = rows[span["begin"] : span["end"]]
            node["threshold"], node["gain"], node["column"], node["left"] = 0.0, 0.0, 0, 0
            if rules.criterion == LOG_RANK:
                node["value"], total, ceiling = _log_rank_terms(
                    members, target, weight, table.stage, table.by_stage[-1], scratch.terms
                )
            else:
                node["value"], total, ceiling = _mean_terms(members, target, weight, scratch.terms)
            if (
                ceiling > 0
                and len(members) >= max(rules.split_size, 2 * rules.leaf_size)
                and span["depth"] < rules.depth
                and made // 2 < splits
            ):
                stream = _scramble(_scramble(seed) + index)
                _search(table, members, total, ceiling, rules, stream, scratch, node)
                if node["gain"] > rules.least_decrease * bag_weight:
                    waiting[offers] = index
                    offers += 1
        if offers == 0 or made // 2 == splits:
            return made
        best = 0
        for offer in range(1, offers):
            if nodes[waiting[offer]]["gain"] > nodes[waiting[best]]["gain"]:
                best = offer
        node, span = nodes[waiting[best]], spans[waiting[best]]
        offers -= 1
        waiting[best] = waiting[offers]
        members = rows[span["begin"] : span["end"]]
        gone_left = _partition(members, table.values, node, scratch.lined_up)
        left, right = spans[made], spans[made + 1]
        left["begin"], right["end"] = span["begin"], span["end"]
        left["end"] = right["begin"] = span["begin"] + gone_left
        left["depth"] = right["depth"] = span["depth"] + 1
        node["left"] = made
        searched, made = made, made + 2


@kernel
def _partition(members: Ints, values: Floats, node: Any, spare: Ints) -> int:
    """Move the rows that go left to the front, keeping the order on each side. Counts them."""
    column, threshold = node["column"], node["threshold"]
    left = right = 0
    for row in members:
        members[left] = spare[right] = row
        goes_left = values[column, row] <= threshold
        left += goes_left
        right += not goes_left
    for place in range(right):
        members[left + place] = spare[place]
    return left


@kernel
def _mean_terms(
    members: Ints, target: Floats, weight: Floats, terms: Array
) -> tuple[float, float, float]:
    """A node's mean, its weight, and its sum of squares, which no split can gain more than."""
    origin = target[members[0]]  # measured from here, equal targets leave no rounding error
    total = shift = squares = 0.0
    for row in members:
        total += weight[row]
        shift += weight[row] * (target[row] - origin)
    shift /= total
    for row in members:
        deviation = target[row] - origin - shift
        terms[row]["weight"], terms[row]["residual"] = weight[row], weight[row] * deviation
        squares += weight[row] * deviation * deviation
    return origin + shift, total, squares


@kernel
def _log_rank_terms(
    members: Ints, event: Floats, weight: Floats, stage: Ints, last_row: int, terms: Array
) -> tuple[float, float, float]:
    """A node's cumulative hazard averaged over all event times, its weight, and a bound on gain.

    With d events among Y at risk, of whom L are on the left, the log-rank variance is the sum over
    times of c L (Y - L), where c = d (Y - d) / (Y^2 (Y - 1)). Each row on the left adds the sum of
    c Y up to its time (`linear`), and each pair takes away the sum of c up to the earlier of their
    times (`shared`). Observed less expected events is the sum of the rows' martingale residuals.
    """
    total = 0.0
    for row in members:
        total += weight[row]
    at_risk, stages = total, stage[last_row]
    hazard = mean_hazard = linear = shared = 0.0
    begin, slot = 0, 1
    while begin < len(members):
        now = stage[members[begin]]
        end, events, leaving = begin, 0.0, 0.0
        while end < len(members) and stage[members[end]] == now:
            events += weight[members[end]] * event[members[end]]
            leaving += weight[members[end]]
            end += 1
        hazard += events / at_risk
        mean_hazard += events / at_risk * (stages - now + 1) / stages
        if 0 < events < at_risk:
            step = events * (at_risk - events) / (at_risk * (at_risk - 1))
            linear, shared, slot = linear + step, shared + step / at_risk, slot + 1
        for row in members[begin:end]:
            term = terms[row]
            term["weight"], term["residual"] = weight[row], weight[row] * (event[row] - hazard)
            term["linear"], term["shared"], term["slot"] = linear, shared, slot
        begin, at_risk = end, at_risk - leaving
    return mean_hazard, total, np.inf if linear > 0 else 0.0


@kernel
def _search(
    table: Table,
    members: Ints,
    total: float,
    ceiling: float,
    rules: Rules,
    stream: int,
    scratch: Scratch,
    node: Any,
) -> None:
    """Write the best split into `node`. Columns come in random order, which settles ties."""
    values, order, place = table.values, table.order, table.place
    terms, inside, marks, columns = scratch.terms, scratch.inside, scratch.marks, scratch.columns
    lined_up, sums, x_log_x = scratch.lined_up, scratch.sums, scratch.x_log_x
    size, mean = len(members), node["value"]
    is_crowded = len(inside) < 2 * size + 32
    for row in members:
        inside[row] = 1
    if rules.criterion == ENTROPY:
        ceiling = _entropy(x_log_x, total, total * mean)
    best = 0.0 if rules.criterion == LOG_RANK else _ROUNDING * ceiling
    drawn, any_varies = 0, False
    for draw in range(len(columns)):
        if (draw >= rules.features and any_varies) or best >= ceiling * (1 - _ROUNDING):
            break
        pick = draw + int(_uniform(stream + 2 * draw) * (len(columns) - draw))
        column = columns[pick]
        columns[pick], columns[draw] = columns[draw], column
        drawn += 1
        if is_crowded:
            _line_up_by_filter(order, column, inside, lined_up)
        else:
            _line_up_by_marks(order, place, column, members, marks, lined_up)
        lowest, highest = values[column, lined_up[0]], values[column, lined_up[size - 1]]
        if lowest == highest:
            continue
        any_varies = True

        # The left side may end at any place from `first` up to, but not including, `stop`.
        first, stop, threshold = rules.leaf_size - 1, size - rules.leaf_size, 0.0
        if rules.random_splits:
            threshold = lowest + _uniform(stream + 2 * draw + 1) * (highest - lowest)
            below = 0
            for row in members:
                below += values[column, row] <= threshold
            first, stop = max(first, below - 1), min(stop, below)

        slots = terms[members[size - 1]]["slot"] if rules.criterion == LOG_RANK else 0
        for slot in range(slots + 1):
            sums[slot, 0] = sums[slot, 1] = 0.0
        left = residual = variance = 0.0
        for end in range(stop):
            term = terms[lined_up[end]]
            if rules.criterion == LOG_RANK:
                variance += _added_variance(term, left, sums, slots)
            left += term["weight"]
            residual += term["residual"]
            if end < first:
                continue
            # The gain is a ratio, and is divided out only when it wins.
            if rules.criterion == LOG_RANK:
                above, under = residual * residual, variance
            elif rules.criterion == ENTROPY:
                positive = residual + left * mean
                above, under = ceiling - _entropy(x_log_x, left, positive), 1.0
                above -= _entropy(x_log_x, total - left, total * mean - positive)
            else:
                above, under = residual * residual * total, left * (total - left)
            if above > best * under and under > _ROUNDING * left * total:
                low, high = values[column, lined_up[end]], values[column, lined_up[end + 1]]
                if low < high:
                    if not rules.random_splits:
                        threshold = low / 2 + high / 2
                    best = above / under
                    node["gain"], node["column"] = best, column
                    node["threshold"] = threshold if threshold < high else low
    for row in members:
        inside[row] = 0
    for draw in range(drawn):
        moved = np.int64(columns[draw]) if columns[draw] >= drawn else draw
        columns[moved], columns[draw] = moved, draw


@kernel
def _line_up_by_filter(order: Ints, column: int, inside: Ints, lined_up: Ints) -> None:
    """For a node with many of the rows: walk the sorted column and keep the node's own."""
    kept = np.uint64(0)
    for place in range(len(inside)):
        row = order[column, place]
        lined_up[kept] = row
        kept += inside[row]


@kernel
def _line_up_by_marks(
    order: Ints, place: Ints, column: int, members: Ints, marks: Ints, lined_up: Ints
) -> None:
    """For a node with few: mark their places in the sorted column, and visit the marks."""
    one, word_size, kept = np.uint64(1), np.uint64(64), np.uint64(0)
    for row in members:
        marks[place[column, row] // word_size] |= one << (place[column, row] % word_size)
    for word in range(len(marks)):
        bits, marks[word] = marks[word], 0
        while bits:
            lined_up[kept] = order[column, np.uint64(64 * word) + _trailing_zeros(bits)]
            kept += one
            bits &= bits - one


@kernel
def _entropy(x_log_x: Floats, weight: float, positive: float) -> float:
    """Weight times entropy, from a table, since both weights are whole but for rounding."""
    cases, positives = np.uint32(weight + 0.5), np.uint32(positive + 0.5)
    return float(x_log_x[cases] - x_log_x[positives] - x_log_x[np.uint32(cases - positives)])


@kernel
def _added_variance(term: Any, left: float, sums: Floats, slots: int) -> float:
    """Move a row to the left side, and return the change in the log-rank variance.

    `sums` holds the left side's weight, and its weight times `shared`, by time.
    """
    weight, shared = term["weight"], term["shared"]
    earlier_weight = earlier_shared = 0.0
    slot = term["slot"]
    while slot > 0:
        earlier_weight += sums[slot, 0]
        earlier_shared += sums[slot, 1]
        slot &= slot - 1
    slot = term["slot"]
    while slot <= slots:
        sums[slot, 0] += weight
        sums[slot, 1] += weight * shared
        slot += slot & -slot
    pairs = 2 * (earlier_shared + (left - earlier_weight) * shared) + weight * shared
    return float(weight * (term["linear"] - pairs))


@kernel
def _scramble(number: int) -> int:
    """SplitMix64 (Steele, Lea and Flood 2014): 62 random bits that depend only on `number`."""
    bits = np.uint64(number) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64(bits >> np.uint64(2)))


@kernel
def _uniform(number: int) -> float:
    return (_scramble(number) >> 9) / 2.0**53


@intrinsic  # type: ignore[untyped-decorator]
def _trailing_zeros(typing_context: Any, bits: Any = None) -> tuple[Any, Callable[..., Any]]:
    """The processor's own instruction, for which numba has no public name."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(boolean, True))

    return bits(bits), emit
