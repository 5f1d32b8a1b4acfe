"""Tests of whether groups of patients differ."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from radstudy.cohort.outcomes import Survival
from radstudy.runtime.arrays import Array, Floats
from radstudy.statistics.stats.concordance import stratum_rows


@dataclass(frozen=True)
class Comparison:
    """A two-sided test. Its figures are NaN if there are not two groups to compare."""

    name: str
    statistic: float = np.nan
    p: float = np.nan


def mann_whitney(values: Floats, groups: Array) -> Comparison:
    """Compares the values that are known. With more than two groups it is Kruskal-Wallis."""
    from scipy.stats import kruskal, mannwhitneyu

    known = ~np.isnan(values)
    samples = [values[known & (groups == group)] for group in np.unique(groups[known])]
    name, test = ("Kruskal-Wallis", kruskal) if len(samples) > 2 else ("Mann-Whitney", mannwhitneyu)
    if len(samples) < 2 or np.ptp(values[known]) == 0:
        return Comparison(name)
    statistic, p = test(*samples)
    return Comparison(name, float(statistic), float(p))


def chi_squared(categories: Array, groups: Array) -> Comparison:
    """Pearson's test, with Yates' correction for two by two. NaN and "" are missing."""
    from scipy.stats.contingency import chi2_contingency, crosstab

    known = ~np.isnan(categories) if categories.dtype.kind == "f" else categories.astype(str) != ""
    counts = crosstab(categories[known], groups[known]).count
    if min(counts.shape) < 2:
        return Comparison("Chi-squared")
    result = chi2_contingency(counts)
    return Comparison("Chi-squared", float(result.statistic), float(result.pvalue))


def log_rank(outcome: Survival, groups: Array, strata: Array | None = None) -> Comparison:
    """Compares survival between groups; with `strata`, only within each stratum."""
    return _rank_test("Log-rank", outcome, groups, strata, by_at_risk=False)


def gehan_breslow(outcome: Survival, groups: Array, strata: Array | None = None) -> Comparison:
    """The log-rank test weighted by the number at risk, so that early events count more."""
    return _rank_test("Gehan-Breslow", outcome, groups, strata, by_at_risk=True)


def excess_events(
    outcome: Survival, members: Array, by_at_risk: bool = False
) -> tuple[Floats, Floats]:
    """Observed less expected events for each column of `members`, and their covariance."""
    times, position = np.unique(outcome.time, return_inverse=True)
    leaving, events = np.zeros((2, len(times), members.shape[1]))
    np.add.at(leaving, position, members)
    np.add.at(events, position, members * outcome.event[:, None])
    at_risk = leaving[::-1].cumsum(axis=0)[::-1]
    total, died = at_risk.sum(axis=1), events.sum(axis=1)
    share, weight = at_risk / total[:, None], total if by_at_risk else np.ones(len(times))
    spread = weight**2 * died * (total - died) / np.maximum(total - 1, 1)
    covariance = np.diag(spread @ share) - (share.T * spread) @ share
    return weight @ (events - died[:, None] * share), covariance


def _rank_test(
    name: str, outcome: Survival, groups: Array, strata: Array | None, by_at_risk: bool
) -> Comparison:
    members = groups[:, None] == np.unique(groups)
    if members.shape[1] < 2:
        return Comparison(name)
    parts = [
        excess_events(outcome[r], members[r], by_at_risk) for r in stratum_rows(strata, len(groups))
    ]
    excess, covariance = (np.sum(terms, axis=0) for terms in zip(*parts, strict=True))
    variances, axes = np.linalg.eigh(covariance)
    free = variances > 1e-9 * max(variances[-1], 1)
    if not free.any():
        return Comparison(name)
    statistic = float(((excess @ axes[:, free]) ** 2 / variances[free]).sum())
    return Comparison(name, statistic, float(chdtrc(free.sum(), statistic)))
