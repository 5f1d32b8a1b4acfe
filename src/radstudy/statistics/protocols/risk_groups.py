"""Tables that compare the survival of low- and high-risk patients."""

import pandas as pd

from radstudy.cohort.outcomes import Survival
from radstudy.runtime.arrays import Array, Bools
from radstudy.statistics.models.prognosis import HIGH_RISK, LOW_RISK
from radstudy.statistics.stats.comparisons import gehan_breslow, log_rank
from radstudy.statistics.stats.curves import KaplanMeier, kaplan_meier


def group_curves(outcome: Survival, high: Bools) -> pd.DataFrame:
    """Kaplan-Meier curves with 95% bounds. Each row carries the log-rank p of the two groups."""
    frames = [
        pd.DataFrame({"group": group, "time": curve.times}).assign(
            at_risk=curve.at_risk,
            events=curve.events,
            censored=curve.censored,
            survival=curve.survival,
            low=curve.interval()[0],
            high=curve.interval()[1],
        )
        for group, curve in _curves(outcome, high).items()
    ]
    return pd.concat(frames, ignore_index=True).assign(p=log_rank(outcome, high).p)


def group_medians(outcome: Survival, high: Bools) -> pd.DataFrame:
    rows = [
        (group, curve.at_risk[0], curve.events.sum(), *curve.median())
        for group, curve in _curves(outcome, high).items()
    ]
    return pd.DataFrame(rows, columns=["group", "patients", "events", "median", "low", "high"])


def group_tests(outcome: Survival, high: Bools, site: Array | None) -> pd.DataFrame:
    tests = [("", log_rank(outcome, high)), ("", gehan_breslow(outcome, high))]
    if site is not None:
        tests.append((", within sites", log_rank(outcome, high, site)))
    rows = [(test.name + how, test.statistic, test.p) for how, test in tests if test.p >= 0]
    return pd.DataFrame(rows, columns=["test", "statistic", "p"])


def _curves(outcome: Survival, high: Bools) -> dict[str, KaplanMeier]:
    groups = ((LOW_RISK, ~high), (HIGH_RISK, high))
    return {group: kaplan_meier(outcome[rows]) for group, rows in groups if rows.any()}
