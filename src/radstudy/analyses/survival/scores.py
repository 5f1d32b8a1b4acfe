"""Judges held-out survival scores: over time, as probabilities, and as risk groups."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import chdtrc, chdtri

from radstudy.analyses.core.performance import COLUMNS
from radstudy.analyses.results import Results
from radstudy.analyses.survival import risk_groups
from radstudy.analyses.survival.hazards import clinical_hazards, hazards_alone
from radstudy.cohort.outcomes import Survival
from radstudy.cohort.table import Column
from radstudy.runtime.arrays import Bools, Floats, Ints
from radstudy.runtime.errors import listing
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.patients import first_of_each
from radstudy.statistics.models.prognosis import Prognosis
from radstudy.statistics.stats.censoring import auc_over_time, squared_errors, uno_c
from radstudy.statistics.stats.cox import fit_cox
from radstudy.statistics.stats.curves import kaplan_meier, step_values
from radstudy.statistics.stats.intervals import normal_interval
from radstudy.statistics.validation.engine import Evaluation
from radstudy.statistics.validation.summary import (
    HeldOut,
    concordance_count,
    side_by_side,
    summarise_means,
    summarise_shares,
    tested_rows,
)
from radstudy.statistics.validation.variance import most_overlap, overlap, overlap_in_group

_CURVE_QUANTILES = np.linspace(0.1, 0.9, 17)
_PATIENTS_IN_A_BIN, _MOST_BINS = 25, 5
_SCORE_TERM = "Model's score"

_OVERALL = {"uno_c": "Uno's C", "integrated_auc": "Integrated AUC"}
_AT_HORIZONS = {"auc_at": "AUC at", "integrated_auc_to": "Integrated AUC to"}
_BRIERS = {"brier_at": "Brier score at", "brier_without_model_at": "Brier score without a model at"}


def add_survival_results(
    results: Results,
    evaluations: Mapping[str, Evaluation],
    prognoses: Sequence[Prognosis],
    scheme: str,
    unit: str,
    volume: Floats | None = None,
) -> None:
    """Judge `main`, given the readout that each split fixed before it met its test cases."""
    _add_scores(results, evaluations, prognoses, scheme, unit)
    main = evaluations["main"]
    rows, means = _patient_means(main, prognoses)
    data, linear, high, survival = (
        main.data.rows(rows),
        means[:, 0],
        means[:, 1] > 0.5,
        means[:, 3:],
    )
    outcome = data.outcome
    assert isinstance(outcome, Survival)
    if len(np.unique(main.data.patient)) < len(main.data):
        results.notes.append(
            "Kaplan-Meier curves, calibration and the score's hazard ratios count each patient "
            "once, by their first row in the sheet."
        )
    for_tests, for_curves = most_overlap(main), overlap(main)[0]
    results.add("kaplan_meier", risk_groups.group_curves(outcome, high, data.site, for_tests))
    results.add("risk_groups", risk_groups.group_medians(outcome, high, for_tests))
    results.add("risk_group_tests", risk_groups.group_tests(outcome, high, data.site, for_tests))
    if high.all() or not high.any():
        results.warnings.append("Every test patient fell into one risk group.")
    for horizon, predicted in zip(prognoses[0].horizons, survival.T, strict=True):
        if horizon <= outcome.time.max():
            results.add(
                "survival_calibration", _calibration(outcome, predicted, horizon, for_curves)
            )
    fit = fit_cox(linear[:, None], outcome, data.site)
    slope = astuple(normal_interval(fit.coefficients[0], for_tests * fit.errors[0] ** 2))
    _add_rows(results, scheme, [("calibration_slope", "Calibration slope", *slope)])
    clinical = clinical_hazards(main.data, np.flatnonzero(tested_rows(main)), volume)
    _add_hazards(results, data, means[:, 2], high, clinical, for_tests)


def _add_scores(
    results: Results,
    evaluations: Mapping[str, Evaluation],
    prognoses: Sequence[Prognosis],
    scheme: str,
    unit: str,
) -> None:
    models = [name for name in evaluations if name != "site"]
    together, horizons = side_by_side([evaluations[name] for name in models]), prognoses[0].horizons
    outcome = together.data.outcome
    assert isinstance(outcome, Survival)
    times = np.unique(np.quantile(outcome.time[outcome.event], _CURVE_QUANTILES))
    counts = [concordance_count(together, time) for time in (None, None, *horizons, *horizons)]
    counts += [concordance_count(together, time) for time in times] * len(models)
    estimates = summarise_shares(together, partial(_measure, horizons, times), counts)
    titles = [*_OVERALL.items(), *_at_each(_AT_HORIZONS, horizons, unit)]
    briers = summarise_means(evaluations["main"], partial(_squared_errors, prognoses))
    named = [
        *zip(titles, estimates, strict=False),
        *zip(_at_each(_BRIERS, horizons, unit), briers, strict=True),
    ]
    _add_rows(results, scheme, [title + astuple(estimate) for title, estimate in named])
    if prognoses[0].overall is None:
        results.notes.append(
            "This model was locked without its training survival, so the Brier score without a "
            "model uses this cohort's own curve, which flatters that score a little."
        )
    points = [(model, time) for model in models for time in times]
    curves = [point + astuple(e) for point, e in zip(points, estimates[len(titles) :], strict=True)]
    columns = ["model", "time", "auc", "low", "high"]
    results.add("auc_over_time", pd.DataFrame(curves, columns=columns).dropna(subset="auc"))
    for horizon, estimate in zip(horizons, estimates[len(_OVERALL) :], strict=False):
        if np.isnan(estimate.value):
            results.warnings.append(
                f"There is no AUC at the horizon of {horizon:g} {unit}: no test set has both an "
                "event by then and a comparable patient whose follow-up goes beyond it."
            )


def _at_each(measures: Mapping[str, str], horizons: Floats, unit: str) -> list[tuple[str, str]]:
    return [
        (f"{name}_{horizon:g}", f"{title} {horizon:g} {unit}")
        for name, title in measures.items()
        for horizon in horizons
    ]


def _measure(horizons: Floats, times: Floats, test: HeldOut) -> Floats:
    """`_OVERALL`, `_AT_HORIZONS`, then each model's AUC at `times`."""
    assert isinstance(test.outcome, Survival)
    curve = auc_over_time(test.outcome, test.scores, test.site)
    measures = [
        uno_c(test.outcome, test.scores[:, :1], test.site),
        curve.integrated()[:1],
        curve.at(horizons)[:, 0],
        np.array([curve.integrated(horizon)[0] for horizon in horizons]),
        curve.at(times).T.ravel(),
    ]
    return np.concatenate(measures)


def _squared_errors(prognoses: Sequence[Prognosis], test: HeldOut) -> Floats:
    """For `_BRIERS`. Without a model, everyone gets the training patients' chance."""
    outcome, prognosis = test.outcome, prognoses[test.split]
    assert isinstance(outcome, Survival)
    horizons, overall = prognosis.horizons, prognosis.overall
    overall = kaplan_meier(outcome).at(horizons) if overall is None else overall
    chances = prognosis.survival(test.scores[:, 0]), overall
    return np.hstack([squared_errors(outcome, chance, horizons) for chance in chances])


def _add_rows(results: Results, scheme: str, rows: Sequence[tuple[object, ...]]) -> None:
    table = pd.DataFrame(rows, columns=["metric", "measure", "estimate", "low", "high"])
    table = table.dropna(subset="estimate")
    results.add("survival_scores", table.drop(columns="metric"))
    results.add("performance", table.assign(model="main", scheme=scheme, subset="all")[COLUMNS])


def _patient_means(main: Evaluation, prognoses: Sequence[Prognosis]) -> tuple[Ints, Floats]:
    """A row for each tested patient, and means over the splits that held it out.

    They are of: the log hazard ratio, being high risk, the score above the split's centre, and
    the survival at each horizon.
    """
    totals = np.zeros((len(main.data), 3 + len(prognoses[0].horizons)))
    tested = np.zeros(len(main.data))
    for result, prognosis in zip(main.results, prognoses, strict=True):
        scores = result.scores[:, 0]
        above, high = scores - prognosis.centre, scores > prognosis.threshold
        parts = [prognosis.slope * above, high, above, prognosis.survival(scores)]
        totals[result.split.test] += np.column_stack(parts)
        tested[result.split.test] += 1
    rows = np.flatnonzero(tested)
    rows = rows[first_of_each(main.data.patient[rows])]
    return rows, totals[rows] / tested[rows, None]


def _calibration(
    outcome: Survival, predicted: Floats, horizon: float, factor: float
) -> pd.DataFrame:
    """Mean predicted against Kaplan-Meier survival, in bins of about equal size."""
    bins = np.clip(len(predicted) // _PATIENTS_IN_A_BIN, 2, _MOST_BINS)
    bin_of = np.quantile(predicted, np.arange(1, bins) / bins).searchsorted(predicted)
    rows = []
    for members in (bin_of == each for each in np.unique(bin_of)):
        curve = kaplan_meier(outcome[members])
        if horizon <= curve.times[-1] or curve.survival[-1] == 0:
            bounds = curve.interval(overlap=overlap_in_group(factor, members.mean()))
            observed = [
                step_values(curve.times, values, np.array([horizon]), 1.0)[0]
                for values in (curve.survival, *bounds)
            ]
            rows.append((horizon, members.sum(), predicted[members].mean(), *observed))
    columns = ["horizon", "patients", "predicted", "observed", "low", "high"]
    return pd.DataFrame(rows, columns=columns)


def _add_hazards(
    results: Results,
    data: Dataset,
    score: Floats,
    high: Bools,
    clinical: pd.DataFrame,
    factor: float,
) -> None:
    """The score holds the clinical predictors already, so it stays out of their joint model."""
    own = {
        Column("High risk against low", "table"): high * 1.0,
        Column(_SCORE_TERM, "table"): score,
    }
    scored = hazards_alone(data.with_columns(own)).assign(analysis="alone")
    for bound in ("low", "high"):  # `factor` multiplies the variance of the log ratio
        scored[bound] *= (scored[bound] / scored["hazard_ratio"]) ** (np.sqrt(factor) - 1)
    scored["p"] = chdtrc(1, chdtri(1, scored["p"].astype(float)) / factor)
    tables = [scored, clinical]
    table = pd.concat(tables, ignore_index=True).drop(columns="model_p")
    results.add("hazard_ratios", table[["analysis", *table.columns.drop("analysis")]])
    for problem, terms in table[table["problem"] != ""].groupby("problem")["term"]:
        results.notes.append(
            f"A hazard ratio, or its interval, is missing for {listing(terms.unique())}: {problem}."
        )
    drift = tables[0].loc[tables[0]["term"] == _SCORE_TERM, "proportional_p"].iloc[0]
    if drift < 0.05:
        results.notes.append(
            f"The score's hazard ratio changes over time (p = {drift:.2g}), so it is an average "
            "over follow-up. See the AUC over time, and the calibration at each horizon."
        )
