"""Tables that compare the survival of low- and high-risk patients.

`overlap` multiplies the variance of the difference between the groups, where the patients trained
the models that grouped each other.
"""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from radstudy.cohort.outcomes import Survival
from radstudy.runtime.arrays import Array, Bools
from radstudy.statistics.models.prognosis import HIGH_RISK, LOW_RISK
from radstudy.statistics.stats.comparisons import gehan_breslow, log_rank
from radstudy.statistics.stats.curves import KaplanMeier, kaplan_meier
from radstudy.statistics.validation.variance import overlap_in_group


def group_curves(
    outcome: Survival, high: Bools, site: Array | None, overlap: float = 1.0
) -> pd.DataFrame:
    """Kaplan-Meier curves with 95% bounds. Each row carries the log-rank p, within sites."""
    frames = []
    for group, curve in _curves(outcome, high).items():
        bounds = curve.interval(overlap=overlap_in_group(overlap, curve.at_risk[0] / len(high)))
        counts = {"at_risk": curve.at_risk, "events": curve.events, "censored": curve.censored}
        survival = {"survival": curve.survival, "low": bounds[0], "high": bounds[1]}
        frames.append(pd.DataFrame({"group": group, "time": curve.times, **counts, **survival}))
    p = chdtrc(1, log_rank(outcome, high, site).statistic / overlap)
    return pd.concat(frames, ignore_index=True).assign(p=p)


def group_medians(outcome: Survival, high: Bools, overlap: float = 1.0) -> pd.DataFrame:
    rows = []
    for group, curve in _curves(outcome, high).items():
        median = curve.median(overlap=overlap_in_group(overlap, curve.at_risk[0] / len(high)))
        rows.append((group, curve.at_risk[0], curve.events.sum(), *median))
    return pd.DataFrame(rows, columns=["group", "patients", "events", "median", "low", "high"])


def group_tests(
    outcome: Survival, high: Bools, site: Array | None, overlap: float = 1.0
) -> pd.DataFrame:
    """Always within sites: across them, a score that only knows the scanner parts the groups."""
    how = ", within sites" if site is not None and len(np.unique(site)) > 1 else ""
    tests = (log_rank(outcome, high, site), gehan_breslow(outcome, high, site))
    rows = [
        (test.name + how, test.statistic / overlap, chdtrc(1, test.statistic / overlap))
        for test in tests
        if test.p >= 0
    ]
    return pd.DataFrame(rows, columns=["test", "statistic", "p"])


def _curves(outcome: Survival, high: Bools) -> dict[str, KaplanMeier]:
    groups = ((LOW_RISK, ~high), (HIGH_RISK, high))
    return {group: kaplan_meier(outcome[rows]) for group, rows in groups if rows.any()}
