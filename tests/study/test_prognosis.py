"""Survival studies from their files: readouts, the formula, the presets and awkward cohorts."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from builders import write_study
from numpy.testing import assert_allclose
from prognosis_studies import quick_preset

import radstudy
from radstudy.cohort.outcomes import Survival
from radstudy.cohort.table import Column
from radstudy.runtime.errors import RadstudyError
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.outcomes.survival import Prognosis
from radstudy.statistics.tuning.readouts import Workflow
from radstudy.statistics.tuning.settings import ModelSettings

SURVIVAL = {"time": "days", "event": {"column": "dead", "value": 1}, "horizons": [200]}


def _sheet(patients=150):
    """Survival is exponential, so that the true chances are known."""
    rng = np.random.default_rng(0)
    sheet = pd.DataFrame(rng.lognormal(size=(patients, 5)), columns=[f"f{n}" for n in range(5)])
    sheet = sheet.assign(
        id=[f"p{n}" for n in sheet.index], age=rng.normal(60, 10, patients).round()
    )
    sheet["sex"] = rng.choice(["female", "male"], patients)
    risk = (sheet["age"] - 60) / 15 + 0.8 * np.log(sheet["f0"]) + 0.5 * (sheet["sex"] == "male")
    death, lost = rng.exponential(300 * np.exp(-risk)), rng.uniform(100, 1500, patients)
    sheet["days"], sheet["dead"] = np.minimum(death, lost).round(1), (death < lost) * 1
    sheet.loc[:4, "f0"] = np.nan
    return sheet.assign(truth=np.exp(-200 / 300 * np.exp(risk)))


def _run(folder, sheet, clinical=("age", "sex"), **sections):
    sheet.to_csv(folder / "sheet.csv", index=False)
    cohort = {"table": "sheet.csv", "id": "id", "clinical": clinical, "feature_columns": "f?"}
    defaults = {"outcome": SURVIVAL, "validation": {"folds": 3, "repeats": 1}}
    study = write_study(folder / "study.toml", cohort=cohort, **defaults | sections)
    results = radstudy.run(study, folder / "out", jobs=1, cache=False)
    return results, radstudy.predict(results.model, study, jobs=1)


def _by_hand(formula, patient):
    """Follows the printed table as a reader would."""
    total = float(formula["points"].iloc[0])
    for term, rows in formula.iloc[1:-1].groupby("term"):
        points, value = dict(zip(rows["value"], rows["points"], strict=True)), patient[term]
        unknown = points.pop("unknown")
        if pd.isna(value) or value in points:
            total += float(points.get(value, unknown))
        elif "any" in points:
            total += float(points["any"].split()[0]) * value
        else:
            listed = [float(label.split()[0]) for label in points]
            total += np.interp(value, listed, np.array([*points.values()], dtype=float))
    return total


def _assert_formula_gives(scores, results, sheet):
    formula = results.tables["formula"]
    worked = [_by_hand(formula, patient) for _, patient in sheet.iterrows()]
    assert_allclose(worked, scores, atol=0.011 * (formula["term"].nunique() - 2))


def test_predict_gives_groups_and_chances_that_the_report_lets_a_reader_repeat(tmp_path):
    sheet = _sheet(400)
    results, predicted = _run(tmp_path, sheet, outcome=SURVIVAL | {"horizons": [200, 9000]})
    assert list(predicted)[:4] == ["id", "score", "risk_group", "survival_200"]
    assert (predicted["survival_200"] - sheet["truth"]).abs().mean() < 0.05
    _assert_formula_gives(predicted["score"], results, sheet)
    (threshold,) = results.tables["risk_threshold"]["threshold"]
    assert ((predicted["score"] > threshold) == (predicted["risk_group"] == "high")).all()
    assert (predicted["risk_group"] == "high").sum() == 200
    baseline = results.tables["baseline_survival"].iloc[0]
    power = np.exp(baseline["slope"] * (predicted["score"] - baseline["centre"]))
    assert_allclose(baseline["survival"] ** power, predicted["survival_200"])
    scores = results.performance.query("model == 'main'").set_index("metric")["estimate"]
    assert scores["brier_at_200"] < scores["brier_without_model_at_200"] - 0.04
    assert 0.8 < scores["calibration_slope"] < 1.25
    assert "(intercept)" not in set(results.tables["coefficients"]["term"])
    assert "survival_9000" not in predicted
    assert any("9000 days is beyond follow-up" in warning for warning in results.warnings)


def test_a_forest_gives_chances_that_are_not_overconfident(tmp_path):
    sheet = _sheet(300)
    results, predicted = _run(tmp_path, sheet, model={"learner": {"name": "forest", "trees": 60}})
    scores = results.performance.query("model == 'main'").set_index("metric")["estimate"]
    assert 0.7 < scores["calibration_slope"] < 1.4
    assert (predicted["survival_200"] - sheet["truth"]).abs().mean() < 0.13
    assert "formula" not in results.tables


def test_a_diagnosis_model_has_a_formula_too(tmp_path):
    sheet = _sheet().assign(early=lambda sheet: (sheet["days"] < 150) * 1)
    results, predicted = _run(
        tmp_path,
        sheet,
        outcome={"label": {"column": "early", "positive": 1}},
        model={"steps": ["impute", "yeo-johnson", "standardize"]},
    )
    assert "any" in set(results.tables["formula"].query("term == 'age'")["value"])
    _assert_formula_gives(np.log(predicted["score"] / (1 - predicted["score"])), results, sheet)


@pytest.mark.parametrize(
    ("name", "tables"),
    [
        ("duman-2024", ["signature_features", "signature_grid", "signature_scores"]),
        ("molina-garcia-2019", ["threshold_scan", "score_comparison", "survival_component"]),
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_preset_runs_on_a_table_with_separation_and_collinearity(
    tmp_path, name, tables, check_report
):
    sheet = _sheet().assign(
        months_old=lambda sheet: 12 * sheet["age"], f4=lambda sheet: sheet["f3"]
    )
    sheet["cured"] = ((sheet["dead"] == 0) & (sheet["days"] > 300)) * 1
    results, predicted = _run(
        tmp_path, sheet, ["age", "months_old", "cured"], preset=name, **quick_preset(name)
    )
    assert results.headline["estimate"] > 0.6
    assert np.isfinite(predicted["survival_200"]).all()
    assert all(len(results.tables[table]) for table in [*tables, "cohort_comparison"])
    assert "as_published" in set(results.performance["model"])
    assert "keep" not in " ".join(results.tables["pipeline"]["what"])  # it needs images
    if name == "duman-2024":  # the selectors, run again for their table, pick as the model did
        picked = results.tables["signature_features"].groupby("selector")["feature"].agg(set)
        terms = set(results.tables["signature_hazards"]["term"])
        assert {term for term in terms if term.startswith("f")} in list(picked)
    problems = results.tables["hazard_ratios"].query("analysis == 'adjusted'").set_index("term")
    assert "collinear" in problems.loc["months_old", "problem"]
    assert "separates" in problems.loc["cured", "problem"]
    check_report(results)


def test_no_events_is_named(tmp_path):
    with pytest.raises(RadstudyError, match="no events"):
        _run(tmp_path, _sheet().assign(dead=0), preset="duman-2024")


def test_a_forest_after_a_selector_is_not_made_sure_by_noise():
    rng, slopes = np.random.default_rng(0), []
    settings = ModelSettings(
        steps=[{"name": "top-k", "k": 8}], learner={"name": "forest", "trees": 50}
    )
    columns = tuple(Column(f"f{number}", "table") for number in range(400))
    for seed in range(6):
        outcome = Survival(rng.exponential(size=80), np.ones(80, dtype=bool))
        data = Dataset(Cases(rng.normal(size=(80, 400))), columns, outcome, np.arange(80))
        rule = partial(Prognosis.fit, np.array([1.0]))
        fit = Workflow(settings.recipe(data.kind), (rule,)).fit(data, seed)
        slopes.append(fit.readouts[0].slope * fit.model.score(data.cases).std())
    # The spread of the log hazard ratios that it gives, whose truth is 0.
    assert np.mean(slopes) < 0.25
