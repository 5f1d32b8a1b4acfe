"""Each figure that a report prints with an interval or a p, beside its truth.

The truth of a figure is what the locked model gives on many new patients from the same source.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from validity_cohorts import HORIZON, Design

from radstudy.cohort.outcomes import Binary, Classes, CompetingRisks, Survival
from radstudy.statistics.stats.calibration import calibration_line
from radstudy.statistics.stats.censoring import auc_over_time, uno_c
from radstudy.statistics.stats.concordance import concordance
from radstudy.statistics.stats.cox import fit_cox
from radstudy.statistics.stats.multiclass import pairwise_auc

COLUMNS = ["figure", "estimate", "low", "high", "truth", "p"]
BASELINE = "clinical+volume"
_WITHIN_SITES = "headline|one site|subgroup|baseline|gain|imaging|tested|uno|.*auc|hazard|p: "
Tables = Mapping[str, pd.DataFrame]


@dataclass(frozen=True)
class Future:
    """New patients, with a column of scores for each model, and the locked model's readouts."""

    cases: pd.DataFrame
    threshold: float
    prognosis: object = None

    @property
    def outcome(self) -> Binary | Survival:
        event = self.cases["event"].to_numpy(bool)
        if "incidence" in self.cases:
            time, cause = self.cases["time"].to_numpy(float), self.cases["event"].to_numpy()
            return CompetingRisks(time, cause == 1, cause == 2)
        if "time" in self.cases:
            return Survival(self.cases["time"].to_numpy(float), event)
        return Binary(event)

    @property
    def site(self) -> np.ndarray:
        return pd.factorize(self.cases["site"])[0]

    def concordance(self, model: str, within_site: bool = True, where: str = "") -> float:
        part = Future(self.cases.query(where), self.threshold) if where else self
        scores = part.cases[[model]].to_numpy(float)
        return concordance(part.outcome, scores, part.site if within_site else None)[0]


class NumberFuture(Future):
    """Its `prognosis` is the prediction interval, and R² takes the place of the concordance."""

    def concordance(self, model: str, within_site: bool = True, where: str = "") -> float:
        cases = self.cases.query(where) if where else self.cases
        both = pd.DataFrame({"value": cases["value"], "error": cases["value"] - cases[model]})
        spread = (both - both.groupby(cases["site"]).transform("mean") * within_site).var(ddof=0)
        return 1 - (spread["error"] + both["error"].mean() ** 2) / spread["value"]


class ClassesFuture(Future):
    """Each model has a column for each class, such as `main 0`."""

    def concordance(self, model: str, within_site: bool = True, where: str = "") -> float:
        part = Future(self.cases.query(where), np.nan) if where else self
        outputs = part.cases.filter(like=f"{model} ").to_numpy(float)[:, None]
        outcome = Classes(part.cases["event"].to_numpy(), ("0", "1", "2"))
        return pairwise_auc(outcome, outputs, part.site if within_site else None)[0]


def figures(design: Design, tables: Tables, future: Future) -> pd.DataFrame:
    """A row for each interval with its truth, and for each p whose null hypothesis holds."""
    own = {"binary": _diagnosis, "survival": _survival, "continuous": _number}
    own = (own | {"competing": _competing, "multiclass": _classes})[design.outcome]
    rows = [*_discrimination(tables, future), *own(design, tables, future), *_cohort(tables)]
    table = pd.DataFrame([row for row in rows if row], columns=COLUMNS)
    if design.scheme in ("site-out", "both-ways") and design.sites == 2:
        # Each model was fitted on one site and tested on the other. The locked model knows both,
        # so only its order of patients within a site can be held against theirs.
        table = table[table["figure"].str.match(_WITHIN_SITES)]
        if design.outcome == "continuous":  # a site's own R² counts its bias
            table = table[table["figure"] != "one site"]
    return table


def _row(table: pd.DataFrame | None, **wanted: object) -> pd.Series | None:
    if table is None:
        return None
    found = table[np.all([table[key] == value for key, value in wanted.items()], axis=0)]
    return found.iloc[0] if len(found) else None


def _interval(figure: str, row: pd.Series | None, truth: float, value: str = "estimate") -> dict:
    if row is None:
        return {}
    bounds = {"low": row["low"], "high": row["high"]}
    return {"figure": figure, "estimate": row[value], "truth": truth, **bounds}


def _null_test(figure: str, row: pd.Series | None, column: str = "p") -> dict:
    return {} if row is None else {"figure": figure, "p": row[column]}


def _scores(tables: Tables, truths: Mapping[str, float]) -> Iterator[dict]:
    for metric, truth in truths.items():
        row = _row(tables["performance"], model="main", subset="all", metric=metric)
        yield _interval(metric.removesuffix(f"_{HORIZON}"), row, truth)


def _discrimination(tables: Tables, future: Future) -> Iterator[dict]:
    performance, truth = tables["performance"], future.concordance("main")
    metric = performance["metric"].iloc[0]
    yield _interval("headline", performance.iloc[0], truth)
    yield _interval("0.632+", _row(performance, model="main", metric=f"{metric}_632plus"), truth)
    if (row := _row(performance, model="main", subset="pooled")) is not None:
        yield _interval("pooled", row, future.concordance("main", within_site=False))
    if (row := _row(performance, model="main", subset="site=S0")) is not None:
        # A concordance is the same at every site. R² at one site also counts that site's bias.
        own = future.concordance("main", where="site == 'S0'") if metric == "r2" else truth
        yield _interval("one site", row, own)
    row = _row(performance, model="main", subset="marker=1")
    yield _interval("subgroup", row, future.concordance("main", where="marker == 1"))
    if "added_value" in tables:
        simple = future.concordance(BASELINE)
        yield _interval("baseline", _row(performance, model=BASELINE, subset="all"), simple)
        gains = tables["differences"]
        yield _interval("gain", _row(gains, model=BASELINE, subset="all"), truth - simple)
        for name in ("clinical", "volume"):
            yield _interval(f"gain over {name}", _row(gains, model=name, subset="all"), np.nan)
        answer = tables["added_value"].iloc[0]
        yield {
            "figure": "imaging adds",
            "estimate": float(answer["answer"] == "Yes"),
            "p": answer["p"],
        }
    if "tested" in future.cases:
        yield {"figure": "tested models", "truth": future.concordance("tested")}


def _diagnosis(design: Design, tables: Tables, future: Future) -> Iterator[dict]:
    event, chance = future.outcome.event, future.cases["main"].to_numpy(float)
    right = (chance >= future.threshold) == event
    slope, intercept = calibration_line(future.outcome, chance)
    rates = {"accuracy": right, "sensitivity": right[event], "specificity": right[~event]}
    rates |= {"mcr": ~right, "fnr": ~right[event], "fpr": ~right[~event]}
    truths = {name: values.mean() for name, values in rates.items()}
    truths |= {"calibration_slope": slope.value, "calibration_intercept": intercept.value}
    if design.effects == "noise" and design.sites == 1:
        truths["calibration_slope"] = 0.0
    yield from _scores(tables, truths | {"brier": np.mean((chance - event) ** 2)})
    for rate in (0.1, 0.3):
        curve = tables["roc"].round({"false_positive_rate": 2})
        truth = np.mean(chance[event] > np.quantile(chance[~event], 1 - rate))
        row = _row(curve, model="main", false_positive_rate=rate)
        yield _interval(f"roc at {rate}", row, truth, "sensitivity")
    yield _top_bin(tables["calibration"], chance, event)


def _classes(design: Design, tables: Tables, future: Future) -> Iterator[dict]:
    code, chances = future.cases["event"].to_numpy(), future.cases.filter(like="main ").to_numpy()
    called, brier = chances.argmax(axis=1), ((chances - np.eye(3)[code]) ** 2).sum(axis=1).mean()
    yield from _scores(tables, {"accuracy": np.mean(called == code), "brier": brier})
    row = _row(tables["class_pairs"], **{"class": "0", "other": "1"})
    yield _interval("auc of a pair", row, future.concordance("main", where="event < 2"))
    own, chance = code == 2, chances[:, 2]
    slope, intercept = calibration_line(Binary(own), chance)
    truths = {
        "AUC": concordance(Binary(own), chance[:, None], future.site)[0],
        "Sensitivity": np.mean(called[own] == 2),
        "Specificity": np.mean(called[~own] != 2),
        "Predictive value": own[called == 2].mean() if (called == 2).any() else np.nan,
        "Calibration slope": slope.value,
        "Calibration intercept": intercept.value,
    }
    for measure, truth in truths.items():
        row = _row(tables["by_class"], **{"class": "2", "measure": measure})
        yield _interval(f"a class's {measure.lower()}", row, truth)


def _number(design: Design, tables: Tables, future: Future) -> Iterator[dict]:
    value, predicted = (future.cases[name].to_numpy(float) for name in ("value", "main"))
    errors, ends = predicted - value, future.prognosis.columns(predicted)
    slope = 0.0 if design.effects == "noise" else np.polyfit(predicted, value, 1)[0]
    truths = {
        "mae": np.abs(errors).mean(),
        "mae_without_model": np.abs(future.prognosis.mean - value).mean(),
        "rmse": np.sqrt(np.mean(errors**2)),
        "mean_error": errors.mean(),
        "calibration_slope": slope,
        "interval_coverage": np.mean((ends["low"] <= value) & (value <= ends["high"])),
    }
    yield from _scores(tables, truths)


def _top_bin(bins: pd.DataFrame | None, predicted: np.ndarray, happened: np.ndarray) -> dict:
    if bins is None or not len(bins):
        return {}
    share = min(bins["patients"].iloc[-1] / bins["patients"].sum(), 1)
    truth = happened[predicted >= np.quantile(predicted, 1 - share)].mean()
    return _interval("calibration bin", bins.iloc[-1], truth, "observed")


def _survival(design: Design, tables: Tables, future: Future) -> Iterator[dict]:
    outcome, site, prognosis = future.outcome, future.site, future.prognosis
    score, death = (future.cases[name].to_numpy(float) for name in ("main", "death"))
    alive, high = death > HORIZON, score > prognosis.threshold
    chance = prognosis.survival(score)[:, 0]
    curve = auc_over_time(outcome, score[:, None], site)
    per_unit, high_against_low = (
        fit_cox(values[:, None] * 1.0, outcome, site).coefficients[0] for values in (score, high)
    )
    if design.effects == "noise":
        per_unit = high_against_low = 0.0
    truths = {
        "uno_c": uno_c(outcome, score[:, None], site)[0],
        "integrated_auc": curve.integrated()[0],
        f"auc_at_{HORIZON}": concordance(Binary(~alive), score[:, None], site)[0],
        f"integrated_auc_to_{HORIZON}": curve.integrated(HORIZON)[0],
        f"brier_at_{HORIZON}": np.mean((chance - alive) ** 2),
        f"brier_without_model_at_{HORIZON}": np.mean((prognosis.overall[0] - alive) ** 2),
        "calibration_slope": per_unit / (prognosis.slope or np.nan),
    }
    yield from _scores(tables, truths)
    if (early := _row(tables["auc_over_time"], model="main")) is not None:
        truth = concordance(Binary(death <= early["time"]), score[:, None], site)[0]
        yield _interval("earliest auc over time", early, truth, "auc")
    yield _top_bin(tables.get("survival_calibration"), chance, alive)
    steps = tables["kaplan_meier"].query(f"group == 'high' and time <= {HORIZON}")
    if len(steps) and high.any():
        yield _interval("kaplan-meier", steps.iloc[-1], alive[high].mean(), "survival")
        median = _row(tables["risk_groups"], group="high")
        if not np.isnan(median["median"]):  # a missing upper bound is an open one
            median = median.fillna(np.inf)
            yield _interval("median survival", median, np.median(death[high]), "median")
    ratios = tables["hazard_ratios"]
    own = {"Model's score": per_unit * score.std(), "High risk against low": high_against_low}
    for term, truth in own.items():
        yield _log_ratio(f"hazard ratio: {term}", _row(ratios, term=term), truth)
    for analysis, per_year in _age_effects(design).items():
        if (row := _row(ratios, term="age", analysis=analysis)) is not None:
            yield _log_ratio(f"hazard ratio: age, {analysis}", row, per_year * row["per"])
        row = _row(ratios, term="marker", analysis=analysis)
        yield _null_test(f"p: hazard ratio, {analysis}", row)
        yield _null_test(f"p: proportional hazards, {analysis}", row, "proportional_p")
    if design.effects == "noise":
        for _, row in tables["risk_group_tests"].iterrows():
            yield _null_test(f"p: risk groups, {row['test'].split(',')[0]}", row)
        yield _null_test("p: Kaplan-Meier figure", tables["kaplan_meier"].iloc[0])
        for term in own:
            yield _null_test(f"p: {term}", _row(ratios, term=term))
        row = _row(ratios, term="Model's score")
        yield _null_test("p: proportional hazards, score", row, "proportional_p")


def _competing(design: Design, tables: Tables, future: Future) -> Iterator[dict]:
    score, chance = (future.cases[name].to_numpy(float) for name in ("main", "incidence"))
    happened, high = future.cases["death"].to_numpy() <= HORIZON, score > future.threshold
    truths = {
        f"auc_at_{HORIZON}": concordance(Binary(happened), chance[:, None], future.site)[0],
        f"brier_at_{HORIZON}": np.mean((chance - happened) ** 2),
    }
    yield from _scores(tables, truths)
    if np.ptp(chance):
        yield _top_bin(tables.get("incidence_calibration"), chance, happened)
    curves = tables["cumulative_incidence"]
    if len(steps := curves.query(f"group == 'high' and time <= {HORIZON}")) and high.any():
        yield _interval("aalen-johansen", steps.iloc[-1], happened[high].mean(), "incidence")
    for cause in ("event", "competing event"):
        row = _row(tables["cause_hazard_ratios"], cause=cause, term="marker", analysis="alone")
        yield _null_test("p: cause-specific hazard ratio", row)
    if design.effects == "noise":
        yield _null_test("p: Gray's test", curves.iloc[0])


def _log_ratio(figure: str, row: pd.Series | None, truth: float) -> dict:
    logs = None if row is None else np.log(row[["hazard_ratio", "low", "high"]].astype(float))
    return _interval(figure, logs, truth, "hazard_ratio")


@cache
def _age_effects(design: Design) -> dict[str, float]:
    """The log hazard ratio of a year, to which each Cox model tends with endless patients."""
    many = Future(design.cohort(np.random.default_rng(0), 50_000), np.nan)
    return {
        analysis: fit_cox(many.cases[names].to_numpy(), many.outcome, many.site).coefficients[0]
        for analysis, names in {"alone": ["age"], "adjusted": ["age", "volume"]}.items()
    }


def _cohort(tables: Tables) -> Iterator[dict]:
    by_outcome, by_site = tables.get("cohort_by_outcome"), tables.get("cohort_by_site")
    yield _null_test("p: cohort by outcome", _row(by_outcome, variable="marker"))
    yield _null_test("p: cohort by site", _row(by_site, variable="age"))
