"""Tables of hazard ratios against statsmodels and R, with gaps, categories, sites and lesions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.duration.api import PHReg

from radstudy.analyses.base import Design
from radstudy.analyses.core.standard import analyse
from radstudy.analyses.papers.duman.signature import Signature
from radstudy.analyses.survival import hazards
from radstudy.analyses.survival.hazards import clinical_hazards, hazards_alone, hazards_together
from radstudy.cohort.outcomes import Survival
from radstudy.cohort.predictors import categorical_column
from radstudy.cohort.settings import OutcomeSettings
from radstudy.cohort.table import Column
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.stats.cox import fit_cox
from radstudy.statistics.tuning.settings import ModelSettings
from radstudy.statistics.validation.settings import ValidationSettings


def cohort(patients=150, lesions=False, seed=0, effect=1.0):
    """Sites differ in age and in hazard, times are tied, and two predictors have gaps."""
    rng = np.random.default_rng(seed)
    site = rng.integers(3, size=patients)
    table = pd.DataFrame({"patient": range(patients), "site": site}).assign(
        age=rng.normal(55 + 5 * site, 10),
        surgery=rng.choice(["biopsy", "partial", "total"], patients, p=[0.2, 0.3, 0.5]),
        luck=rng.exponential(size=patients),
        end=rng.integers(5, 90, patients),
    )
    if lesions:
        table = table.loc[table.index.repeat(rng.geometric(0.5, patients))].reset_index(drop=True)
    table["size"] = rng.normal(size=len(table))
    risk = 0.03 * (table["age"] - 60) + (table["surgery"] == "biopsy") + 0.3 * table["size"]
    time = np.ceil(40 * table["luck"] * np.exp(-effect * risk - 0.4 * table["site"]))
    table = table.assign(time=np.minimum(time, table["end"]), event=time <= table["end"])
    table.loc[table["patient"] % 5 == 0, "surgery"] = np.nan
    table.loc[table["patient"] % 7 == 0, "age"] = np.nan
    return table


def dataset(table, names=("age", "surgery", "size")):
    columns = dict(
        (Column(name, "clinical"), table[name].to_numpy(float))
        if pd.api.types.is_numeric_dtype(table[name])
        else categorical_column(name, table[name].fillna("").tolist())
        for name in names
    )
    site = table["site"].to_numpy().astype(str) if "site" in table else None
    outcome = Survival(table["time"].to_numpy(float), table["event"].to_numpy(bool))
    patient = table["patient"].to_numpy() if "patient" in table else np.arange(len(table))
    cases = Cases(np.column_stack([*columns.values()]), site)
    return Dataset(cases, tuple(columns), outcome, patient)


def _design(table):
    return pd.DataFrame(
        {
            "age": table["age"],
            "surgery = partial": (table["surgery"] == "partial") * 1.0,
            "surgery = biopsy": (table["surgery"] == "biopsy") * 1.0,
            "size": table["size"],
        }
    )


@pytest.mark.parametrize("names", [["age"], ["surgery"], ["age", "surgery", "size"]])
def test_gaps_categories_and_sites_agree_with_statsmodels(names):
    table = cohort()
    routine = hazards_alone if len(names) == 1 else hazards_together
    ours = routine(dataset(table, names)).set_index("term")
    known = table.dropna(subset=names)
    values = _design(known)[ours.index] / ours["per"]
    theirs = PHReg(known["time"], values, known["event"], strata=known["site"], ties="efron").fit()
    assert_allclose(ours["hazard_ratio"], np.exp(theirs.params), rtol=1e-6)
    assert_allclose(ours[["low", "high"]], np.exp(theirs.conf_int()), rtol=1e-6)
    assert_allclose(ours["p"], theirs.pvalues, rtol=1e-5)
    assert (ours[["patients", "events"]] == [len(known), known["event"].sum()]).all(axis=None)
    assert ours["reference"].tolist() == ["total" if " = " in term else "" for term in ours.index]


def test_several_lesions_agree_with_r():
    # R's survival 3.8: coxph(... ~ age + surgery + size + strata(site), cluster = patient)
    table = cohort(lesions=True)
    known = table.dropna()
    data = dataset(known)
    fit = fit_cox(_design(known).to_numpy(), data.outcome, data.site, patient=data.patient)
    assert_allclose(
        fit.coefficients, [0.004956326159, -0.335057803, 1.186511862, 0.3981545894], rtol=1e-6
    )
    assert_allclose(fit.errors, [0.01149729431, 0.370423117, 0.2801457963, 0.09148666], rtol=1e-6)
    ours = hazards_together(dataset(table)).set_index("term").loc[_design(known).columns]
    assert_allclose(ours["low"], fit.hazard_ratios()[:, 1] ** ours["per"])
    assert (ours[["patients", "cases"]] == [known["patient"].nunique(), len(known)]).all(axis=None)


def test_several_lesions_keep_the_false_positive_rate():
    tables = [
        hazards_together(dataset(cohort(90, True, seed, effect=0), ["age", "surgery"]))
        for seed in range(200)
    ]
    p = pd.concat(tables)[["p", "model_p", "proportional_p"]].dropna()
    # 5%, give or take three Monte Carlo errors. Taking lesions for patients gives over 20%.
    assert len(p) > 550 and (p["p"] < 0.05).mean() > 0.02 and ((p < 0.05).mean() < 0.08).all()


def test_cohorts_share_one_reference_level():
    table = cohort()
    rows = np.flatnonzero((table["surgery"] != "total") | (table.index < 40))
    assert table["surgery"][rows].mode()[0] != "total"
    assert set(hazards_alone(dataset(table, ["surgery"]), rows)["reference"]) == {"total"}
    without = np.flatnonzero(table["surgery"] != "total")
    assert set(hazards_alone(dataset(table, ["surgery"]), without)["reference"]) == {"partial"}


def test_each_missing_figure_has_its_reason():
    table = cohort().assign(
        blank=np.nan,
        rare=lambda t: t.index.isin([3, 4, 8]) * 1.0,
        ward=lambda t: (t.index % 11).astype(str),
        other_half=lambda t: np.where(t["age"].isna(), t["size"], np.nan),
    )
    ours = hazards_together(dataset(table, ["size", "blank", "rare", "ward"])).set_index("term")
    assert ours["problem"].to_dict() == {
        "size": "",
        "rare": hazards.SMALL_GROUP,
        "blank": hazards.NO_CASES,
        "ward": hazards.MANY_CATEGORIES,
    }
    assert ours["p"].notna().tolist() == [True, False, False, False]
    assert set(hazards_together(dataset(table, ["age", "other_half"]))["problem"]) == {
        hazards.NO_CASES
    }
    assert set(hazards_together(dataset(table[:32]))["problem"]) == {hazards.FEW_EVENTS}


def test_upenn_mgmt_is_judged_among_the_tested(shared):
    path = shared / "data/tables/upenn-gbm/outcomes_baseline.csv"
    table = pd.read_csv(path, na_values=["Not Available"]).rename(columns={"time_days": "time"})
    data = dataset(table, ["age", "sex", "mgmt"])
    ours = clinical_hazards(data, np.arange(len(data))).set_index(["analysis", "term"])
    row = ours.loc["adjusted", "mgmt = Methylated"]
    assert (row["reference"], row["patients"]) == ("Unmethylated", 289)
    tested = table.dropna(subset="mgmt")
    levels = [tested["mgmt"] == level for level in ("Methylated", "Indeterminate")]
    values = np.column_stack([*levels, tested["age"], tested["sex"] == "F"])
    theirs = PHReg(tested["time"], values, tested["event"], ties="efron").fit()
    assert_allclose(row["hazard_ratio"], np.exp(theirs.params[0]), rtol=1e-6)


def test_ucsf_biopsy_has_one_ratio_in_every_table(shared):
    table = pd.read_csv(shared / "data/tables/ucsf-pdgm/UCSF-PDGM-metadata_v2.csv")
    table = table.rename(columns={"OS": "time", "1-dead 0-alive": "event", "Age at MRI": "age"})
    table = table[table["WHO CNS Grade"] == 4].dropna(subset="time").reset_index()
    table.loc[::9, "EOR"] = np.nan
    data = dataset(table, ["age", "EOR"])
    settings = (
        OutcomeSettings(time="time", event="all"),
        ModelSettings(steps=["impute", "standardize"]),
        ValidationSettings(scheme="holdout"),
    )
    design = Design(data, list(map(str, table.index)), None, {}, *settings, 0)
    analysis = analyse(design, [Signature()], Workers(1))
    signature = analysis.results.tables["signature_hazards"].query("term == 'EOR = biopsy'")
    signature = signature.set_index(["cohort", "analysis"])
    usual = analysis.results.tables["hazard_ratios"].query("term == 'EOR = biopsy'")
    figures = ["hazard_ratio", "low", "high", "patients", "events"]
    assert_allclose(signature.loc["validation", figures], usual[figures])
    known = table.iloc[analysis.plan[0].train].dropna(subset="EOR")
    values = np.column_stack([known["EOR"] == "biopsy", known["EOR"] == "STR", known["age"]])
    theirs = PHReg(known["time"], values, known["event"], ties="efron").fit()
    row = signature.loc["training", "multivariate"]
    assert_allclose(row["hazard_ratio"], np.exp(theirs.params[0]), rtol=1e-6)
    assert (row["reference"], row["patients"]) == ("GTR", len(known))
