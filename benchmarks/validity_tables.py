"""From the figures of many simulated cohorts to the tables of the manual."""

import numpy as np
import pandas as pd
from scipy.stats import binom
from validity_figures import BASELINE

MOST_ERRORS = 0.07  # the share of intervals that may miss, and of true nulls that may be rejected
_SURE = 0.01  # a design has missed a target if chance would do so badly this seldom


def intervals(figures: pd.DataFrame) -> pd.DataFrame:
    """The intervals that were printed; whether each holds its truth; and the stretch that would."""
    shown = figures.dropna(subset=["estimate", "low", "high", "truth"])
    error = shown["truth"] - shown["estimate"]
    margin = shown["high"].where(error > 0, shown["low"]) - shown["estimate"]
    stretch = (error / margin).abs().fillna(0).clip(upper=1e6)
    return shown.assign(held=shown["truth"].between(shown["low"], shown["high"]), stretch=stretch)


def null_tests(figures: pd.DataFrame) -> pd.DataFrame:
    tests = figures[figures["figure"].str.startswith("p: ")].dropna(subset="p")
    return tests.assign(rejected=tests["p"] < 0.05)


def report(figures: pd.DataFrame) -> str:
    tables = (_headlines, _gains, _coverage, _rejections)
    return "\n\n".join(_markdown(table(figures)) for table in tables)


def _headlines(figures: pd.DataFrame) -> list[dict]:
    rows = []
    for design, own in figures.groupby("design", sort=False):
        headline = intervals(own).query("figure == 'headline'").set_index("cohort")
        tested = own.query("figure == 'tested models'").set_index("cohort")["truth"]
        if "validate" in design:
            tested = headline["truth"]
        rows.append(
            {
                "Design": design,
                "Cohorts": len(headline),
                "Truth": f"{headline['truth'].mean():.3f}",
                "Bias": _mean(headline["estimate"] - headline["truth"]),
                "Bias, tested models": _mean(headline["estimate"] - tested),
                "Coverage, %": _percent(headline["held"]),
                "Width": f"{(headline['high'] - headline['low']).mean():.2f}",
                "Width / needed": _excess(headline),
            }
        )
    return rows


def _gains(figures: pd.DataFrame) -> list[dict]:
    rows = []
    for design, own in figures.groupby("design", sort=False):
        of = dict(list(own.groupby("figure")))
        if "imaging adds" not in of:
            continue
        gain = intervals(of["gain"])
        rows.append(
            {
                "Design": design,
                "True gain": _mean(gain["truth"]),
                f"Over {BASELINE}": _mean(of["gain"]["estimate"]),
                "Over clinical": _mean(of["gain over clinical"]["estimate"]),
                "Over volume": _mean(of["gain over volume"]["estimate"]),
                "Coverage, %": _percent(gain["held"]),
                '"Yes", %': _percent(of["imaging adds"]["estimate"]),
                "Interval above 0, %": f"{100 * (of['gain']['low'] > 0).mean():.1f}",
            }
        )
    return rows


def _coverage(figures: pd.DataFrame) -> list[dict]:
    rows, shown = [], intervals(figures)
    outcome = shown["design"].str.split().str[0]
    for (kind, figure), own in shown.groupby([outcome, "figure"], sort=False):
        rows.append(
            {
                "Interval": f"{kind}: {figure}",
                "Coverage, %": _percent(own["held"]),
                "Width / needed": _excess(own),
                **_by_design(own.assign(wrong=~own["held"]), MOST_ERRORS, "Lowest, %"),
            }
        )
    return rows


def _rejections(figures: pd.DataFrame) -> list[dict]:
    return [
        {
            "Test of a true null": figure.removeprefix("p: "),
            "Rejected, %": _percent(own["rejected"]),
            **_by_design(own.assign(wrong=own["rejected"]), MOST_ERRORS, "Highest, %"),
        }
        for figure, own in null_tests(figures).groupby("figure", sort=False)
    ]


def _by_design(own: pd.DataFrame, allowed: float, title: str) -> dict:
    """The worst design, and how many miss the target: at all, and by more than chance."""
    wrong = own.groupby("design", sort=False)["wrong"]
    rates, worst = wrong.mean(), wrong.get_group(wrong.mean().idxmax())
    surely = binom.sf(wrong.sum() - 1, wrong.size(), allowed) < _SURE
    missed = (rates.round(9) > allowed).sum()
    return {
        title: _percent(worst if title.startswith("Highest") else ~worst),
        "In": rates.idxmax().split(maxsplit=1)[1],
        "Designs that miss (surely)": f"{missed} ({surely.sum()}) of {len(rates)}",
    }


def _mean(values: pd.Series) -> str:
    return f"{values.mean():+.3f} ± {values.sem():.3f}"


def _percent(flags: pd.Series) -> str:
    share = flags.mean()
    return f"{100 * share:.1f} ± {100 * np.sqrt(share * (1 - share) / len(flags)):.1f}"


def _excess(shown: pd.DataFrame) -> str:
    """The intervals' width over that at which, all stretched alike, they would cover 95%."""
    return f"{1 / max(shown['stretch'].quantile(0.95), 0.01):.2f}"


def _markdown(rows: list[dict]) -> str:
    if not rows:
        return ""
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in lines)
