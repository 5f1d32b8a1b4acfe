"""Tests that describe a cohort: whether one column goes with a grouping, or with survival.

They leave out missing values, and keep their level where the textbook tests do not: with sparse
cells, with many small groups, and with several rows for a patient.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, chdtri

from radstudy.cohort.outcomes import Survival
from radstudy.runtime.arrays import Array, Floats, Ints
from radstudy.statistics.stats.comparisons import Comparison, chi_squared, log_rank, mann_whitney
from radstudy.statistics.stats.concordance import placements
from radstudy.statistics.stats.cox import baseline_hazard, fit_cox
from radstudy.statistics.stats.curves import step_values

_FEWEST_EXPECTED = 5  # Cochran's rule for trusting the chi-squared distribution
_FEWEST_EVENTS = 10  # expected in the smaller of two groups; more groups need more
_SHUFFLES = 1999


def compare_groups(groups: Array, values: Array, patient: Ints, categorical: bool) -> Comparison:
    """Categories by the chi-squared test or, if sparse, Fisher's; measurements by their ranks."""
    known = _known(values)
    groups, values, patient = groups[known], values[known], patient[known]
    categorical = categorical or len(np.unique(values)) == 2
    test = _of_counts if categorical else mann_whitney
    return _allowing_for_patients(
        lambda rows: test(values[rows], groups[rows]),
        patient,
        (groups, values),
        lambda: (_indicators(groups), _as_columns(values, categorical)),
    )


def compare_survival(
    outcome: Survival, values: Array, patient: Ints, categorical: bool
) -> Comparison:
    """Categories by the log-rank test, and measurements by a Cox model of their ranks."""
    known = _known(values)
    outcome, values, patient = outcome[known], values[known], patient[known]
    categorical = categorical or len(np.unique(values)) <= 2
    test = _log_rank_of_any_size if categorical else _cox_on_ranks
    return _allowing_for_patients(
        lambda rows: test(outcome[rows], values[rows]),
        patient,
        (outcome.time, outcome.event, values),
        lambda: (log_rank_scores(outcome)[:, None], _as_columns(values, categorical)),
    )


def compare_quantity(
    quantity: Floats, values: Array, patient: Ints, categorical: bool
) -> Comparison:
    """Categories by rank-sum tests of the `quantity`, and measurements by Spearman's test."""
    known = _known(values)
    quantity, values, patient = quantity[known], values[known], patient[known]
    categorical = categorical or len(np.unique(values)) <= 2
    test = mann_whitney if categorical else _spearman
    return _allowing_for_patients(
        lambda rows: test(quantity[rows], values[rows]),
        patient,
        (quantity, values),
        lambda: (_as_columns(quantity, False), _as_columns(values, categorical)),
    )


def _spearman(first: Floats, second: Floats) -> Comparison:
    from scipy.stats import spearmanr

    if len(first) < 4 or not (np.ptp(first) and np.ptp(second)):
        return Comparison("Spearman")
    return Comparison("Spearman", *map(float, spearmanr(first, second)))


def f_statistics(target: Floats, z_scores: Floats) -> Floats:
    """For each standardised column, the F statistic of its regression on the `target`."""
    spread = float(target.std()) or 1.0
    explained = ((target - target.mean()) / spread @ z_scores / len(target)) ** 2
    return np.asarray((len(target) - 2) * explained / np.maximum(1 - explained, 1e-16))


def _known(values: Array) -> Array:
    return ~np.isnan(values) if values.dtype.kind == "f" else np.ones(len(values), dtype=bool)


def _of_counts(categories: Array, groups: Array) -> Comparison:
    from scipy.stats import fisher_exact, random_table
    from scipy.stats.contingency import crosstab, expected_freq

    counts = crosstab(categories, groups).count
    if min(counts.shape) < 2 or expected_freq(counts).min() >= _FEWEST_EXPECTED:
        return chi_squared(categories, groups)
    if counts.shape == (2, 2):
        return Comparison("Fisher's exact", p=float(fisher_exact(counts).pvalue))
    tables = random_table(counts.sum(axis=1), counts.sum(axis=0), seed=0)
    rarity = -tables.logpmf(tables.rvs(_SHUFFLES))
    return Comparison("Fisher's, simulated", p=_share_reaching(rarity, -tables.logpmf(counts)))


def _share_reaching(null: Floats, observed: float) -> float:
    """A simulated p. Beyond the draws' reach, Pearson's type III curve with their moments."""
    from scipy.stats import pearson3, skew

    if reaching := np.count_nonzero(null >= observed - 1e-9 * abs(observed)):
        return float((1 + reaching) / (1 + len(null)))
    fitted = pearson3.sf(observed, skew(null), null.mean(), null.std()) if np.ptp(null) else 1
    return float(min(fitted, 1 / (1 + len(null))))


def _cox_on_ranks(outcome: Survival, values: Floats) -> Comparison:
    fit = fit_cox(placements(values, values)[:, None], outcome)
    return Comparison("Cox, on ranks", p=fit.overall_p())


def _log_rank_of_any_size(outcome: Survival, groups: Array) -> Comparison:
    """With small groups, the larger of the usual p and one from shuffling the groups.

    The usual p is then too small, the more so the more groups there are. The shuffled one is too
    small only if the groups were followed for different times.
    """
    usual = log_rank(outcome, groups)
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if np.isnan(usual.p):
        return usual
    if sizes.min() * outcome.event.mean() >= _FEWEST_EVENTS * np.sqrt(len(sizes) - 1):
        return usual
    scores, random = log_rank_scores(outcome), np.random.default_rng(0)

    def statistic(scores: Floats) -> float:
        return float(np.bincount(codes, scores) ** 2 @ (1 / sizes))

    null = np.array([statistic(random.permutation(scores)) for _ in range(_SHUFFLES)])
    shuffled = _share_reaching(null, statistic(scores))
    return usual if usual.p >= shuffled else Comparison("Log-rank, simulated", p=shuffled)


def log_rank_scores(outcome: Survival) -> Floats:
    """Each row's event, less the Nelson-Aalen hazard that it lived through."""
    times, hazard = baseline_hazard(np.zeros(len(outcome.time)), outcome)
    return np.asarray(outcome.event - step_values(times, hazard, outcome.time, 0.0))


def _allowing_for_patients(
    test: Callable[[Ints], Comparison],
    patient: Ints,
    compared: tuple[Array, ...],
    as_columns: Callable[[], tuple[Floats, Floats]],
) -> Comparison:
    """Run a `test` of independent rows on rows that may share a patient.

    If all that is `compared` is a fact of the patient, each patient counts once. Otherwise the
    test's chi-squared is divided by the design effect, as in Rao and Scott (1981). That is 1 plus
    the pairs of rows within patients, per row, times the correlation within patients of each side.
    """
    _, first, number = np.unique(patient, return_index=True, return_inverse=True)
    if len(first) == len(patient):
        return test(np.arange(len(patient)))
    if all((values == values[first][number]).all() for values in compared):
        once = test(first)
        return replace(once, name=f"{once.name}, of patients")
    if np.isnan((naive := test(np.arange(len(patient)))).p):
        return naive
    sizes, sides = np.bincount(number), as_columns()
    pairs = sizes @ (sizes - 1)
    alike = np.prod([_products_within(side, number) / pairs for side in sides])
    degrees = sides[0].shape[1] * sides[1].shape[1]
    statistic = chdtri(degrees, max(naive.p, 1e-300)) / max(1 + alike * pairs / len(patient), 1)
    return Comparison(f"{naive.name}, clustered", statistic, float(chdtrc(degrees, statistic)))


def _products_within(columns: Floats, patient: Ints) -> float:
    """The sum, over ordered pairs of one patient's rows, of the product of their z-scores.

    Several columns are first made uncorrelated, and their sums are averaged.
    """
    scores = np.linalg.qr(columns - columns.mean(axis=0)).Q * np.sqrt(len(columns))
    totals = [np.bincount(patient, column) for column in scores.T]
    return float(np.mean(np.square(totals).sum(axis=1)) - len(columns))


def _as_columns(values: Array, categorical: bool) -> Floats:
    return _indicators(values) if categorical else placements(values, values)[:, None]


def _indicators(categories: Array) -> Floats:
    return np.asarray(categories[:, None] == np.unique(categories)[1:], dtype=float)
