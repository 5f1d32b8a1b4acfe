from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from builders import make_dataset

from radstudy.analyses.base import Design
from radstudy.analyses.core.standard import analyse
from radstudy.analyses.core.univariate import Univariate
from radstudy.analyses.papers.devries import add_pooled_draws
from radstudy.analyses.results import Results
from radstudy.analyses.sites.multi_centre import MultiCentre
from radstudy.analyses.sites.trials import Label, at_operating_point
from radstudy.cohort.outcomes import Binary
from radstudy.cohort.settings import OutcomeSettings
from radstudy.cohort.table import Column
from radstudy.runtime.workers import Workers
from radstudy.statistics.contracts.checks import CONTRACTS
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.fitted import Fit
from radstudy.statistics.models.steps.clusters import ClusterFilter
from radstudy.statistics.models.steps.merge_rare import MergeRare
from radstudy.statistics.outcomes.base import kinds
from radstudy.statistics.selection.consolidation import Consolidate
from radstudy.statistics.stats.metrics import AUC
from radstudy.statistics.tuning.settings import ModelSettings
from radstudy.statistics.validation.engine import Evaluation, SplitResult, evaluate
from radstudy.statistics.validation.plans import Split
from radstudy.statistics.validation.settings import ValidationSettings
from radstudy.statistics.validation.summary import mean_of, metric_of
from radstudy.study.file.preset import with_preset

QUICK = {"name": "elastic-net", "penalty": 0.3}
OUTCOMES = {
    "binary": OutcomeSettings(label={"column": "y", "positive": 1}),
    "survival": OutcomeSettings(time="t", event="all"),
}


def _dataset(values, event, site=None, patient=None):
    columns = tuple(Column(f"f{n}", "table") for n in range(values.shape[1]))
    patient = np.arange(len(values)) if patient is None else patient
    return Dataset(Cases(values, site), columns, Binary(event), patient)


def _released(folder, name, single):
    """The authors' predictions as an evaluation of ours, and their apparent scores."""
    labels = pd.read_csv(folder / "labels.csv").reset_index(names="row")
    unseen, tested = (
        pd.read_csv(folder / f"{name}_{part}.csv{'' if single else '.gz'}", dtype={"run": str})
        .merge(labels)
        .groupby("run")
        for part in ("oob", "test")
    )
    rows = labels["row"].to_numpy()
    if not single:
        rows = tested.get_group("apparent")["row"].to_numpy()
    place = np.zeros(len(labels), int)
    place[rows] = np.arange(len(rows))
    results = [
        SplitResult(
            Split(
                run,
                place[own["row"]],
                place[test["row"]],
                "by site" if single else "with replacement",
            ),
            test[["probability"]].to_numpy(),
            Fit(None, unseen=own["probability"].to_numpy()),
        )
        for run, own in unseen
        for test in [tested.get_group(run)]
    ]
    cohort = labels.iloc[rows]
    event, patient = cohort["progressed"].to_numpy(bool), cohort["patient_id"].to_numpy()
    data = _dataset(np.empty((len(rows), 0)), event, None, patient)
    apparent = None if single else tested.get_group("apparent")["probability"].to_numpy()
    return Evaluation(data, results), apparent


def table_2_gaps(shared):
    """Ours less theirs: AUC, 0.632+, and the three error rates in points."""
    folder, gaps = shared / "data/tables/devries-2023", []
    table = pd.read_csv(folder / "recomputed_table2.csv")
    for row in table[table["run"].isin(["single", "bootstrap pooled"])].itertuples():
        evaluation, apparent = _released(folder, row.experiment, row.run == "single")
        if row.run == "single":
            rates = [
                100 * rate.value
                for rate in at_operating_point(evaluation, np.nan, intervals=False)[:3]
            ]
            ours = [mean_of(evaluation, metric_of(AUC))[0], 0, *rates]
        else:
            add_pooled_draws(results := Results(), Label(*"abcd"), evaluation, apparent)
            ours = results.tables["multi_centre_pooled_draws"].iloc[0, 4:].to_numpy(float)
        theirs = [row.auc, np.nan_to_num(row.auc_632plus), row.mcr_pct, row.fnr_pct, row.fpr_pct]
        gaps.append(np.subtract(ours, theirs))
    return np.abs(gaps)


@pytest.mark.checks_table("multi_centre_pooled_draws")
def test_the_released_predictions_give_table_2(shared):
    gaps = table_2_gaps(shared)
    assert len(gaps) == 17
    assert (gaps <= [0.005, 0.005, 0.5, 0.5, 0.5]).all()


def noise_at_two_sites(seed, patients=200):
    """Features that know only the site, and outcome rates of 90% and 10%."""
    rng = np.random.default_rng(seed)
    second = np.arange(patients) % 2 == 1
    values = rng.normal(size=(patients, 10)) + second[:, None]
    return _dataset(
        values, (np.arange(patients) // 2 % 10 == 0) ^ second, np.where(second, "B", "A")
    )


@pytest.mark.parametrize("steps", [["rank"], ["combat", "rank"]])
@pytest.mark.parametrize(
    "validation",
    [
        {"repeats": 1},
        {"scheme": "holdout", "test_fraction": 0.3},
        {"scheme": "bootstrap", "repeats": 3},
        {"scheme": "external", "test_sites": "B"},
        {"scheme": "leave-one-site-out"},
    ],
    ids=lambda given: given.get("scheme", "default"),
)
def test_noise_with_a_site_linked_outcome_scores_chance(validation, steps):
    recipe, scores = ModelSettings(steps=steps, learner=QUICK).recipe(kinds()["binary"]), []
    for seed in range(20):
        data = noise_at_two_sites(seed)
        evaluation = evaluate(recipe, data, ValidationSettings(**validation).plan(data, seed), seed)
        scores.append(mean_of(evaluation, metric_of(AUC, within_site=True))[0])
    assert abs(np.mean(scores) - 0.5) <= 3 * np.std(scores, ddof=1) / np.sqrt(len(scores))


def test_the_cluster_filter_cuts_on_r_squared_and_keeps_the_best_member():
    rng = np.random.default_rng(0)
    signal, other, third = rng.normal(size=(3, 2000))
    near, far = signal + 0.3 * other, signal + 0.62 * third  # r² of 0.92 and 0.72, though r > 0.8
    data = _dataset(np.column_stack([near, -signal, far]), signal > 0)
    assert ClusterFilter().fit(data, 0).kept.tolist() == [1, 2]


def test_rare_and_unseen_categories_become_other():
    column = Column("primary", "clinical", categories=("breast", "colon", "lung", "skin"))
    codes = np.array([0] * 5 + [1] + [2] * 6, float)[:, None]
    data = replace(_dataset(codes, codes[:, 0] > 0), columns=(column,))
    merging = MergeRare().fit(data, 0)
    assert merging.columns_from(data.columns)[0].categories == ("breast", "lung", "Other")
    new = merging.apply(Cases(np.array([[0], [1], [2], [3], [np.nan]])))
    np.testing.assert_array_equal(new[:, 0], [0, 2, 1, 2, np.nan])


def _one_shared_signal(sites, seed=0):
    """Feature 0 matters everywhere; each site has a stronger feature of its own too."""
    rng = np.random.default_rng(seed)
    site = np.arange(100 * sites) % sites
    values = rng.normal(size=(len(site), 8))
    risk = 1.5 * values[:, 0] + 2 * values[np.arange(len(site)), site + 1]
    event = risk + rng.logistic(size=len(site)) > 0
    return _dataset(values + 2 * site[:, None], event, np.array([*"ABCD"])[site])


def test_consolidation_keeps_what_matters_at_every_site():
    step = Consolidate(k=1, draws=5, learner={"name": "forest", "trees": 50})
    assert step.fit(_one_shared_signal(2), 0).kept.tolist() == [0]


def _analysed(data, protocols, **validation):
    design = Design(
        data,
        [str(row) for row in range(len(data))],
        None,
        {},
        OUTCOMES[data.outcome.kind],
        ModelSettings(learner=QUICK),
        ValidationSettings(**validation),
        0,
    )
    return analyse(design, protocols, Workers(1)).results


def test_three_sites_validate_combat_and_consolidation():
    protocols = [MultiCentre(consolidate=2), Univariate()]
    results = _analysed(_one_shared_signal(3), protocols, scheme="bootstrap", repeats=5)
    lines = results.tables["multi_centre"].set_index(["part", "test", "features"])
    assert lines.loc[("A: model", "A", "radiomic"), "fnr"] > 70
    assert lines.loc[("D: harmonised", "A", "radiomic"), ["fnr", "fpr"]].max() < 50
    assert lines.loc[("E: consolidated", "each site in turn", "top 1"), "low"] > 0.6
    assert results.tables["consolidated"]["feature"][0] == "f0"
    assert results.tables["univariate_families"]["between sites"].tolist() == [8]


@pytest.mark.parametrize("kind", OUTCOMES)
def test_tiny_sites_and_patients_seen_twice_are_told_of(kind):
    data = make_dataset(kind, patients=100)
    site = data.site.astype("U8")
    site[np.isin(data.patient, np.flatnonzero(data.outcome.event[:100])[-2:])] = "tiny"
    site[100:103] = "south"  # second lesions of patients 0 to 2, of whom two are from the north
    data = replace(data, cases=Cases(data.values, site))
    protocols = [MultiCentre(draws=3, consolidate=1), Univariate()]
    results = _analysed(data, protocols, scheme="leave-one-site-out")
    notes = " ".join(results.notes)
    assert "test on south, 2 of its patients were also seen at another site" in notes
    assert "site tiny (" in notes
    assert "a model of its own for tiny" in set(results.tables["went_without"]["what"])
    assert np.isfinite(results.tables["multi_centre"][["estimate", "mcr"]]).all(axis=None)


@pytest.mark.parametrize("contract", CONTRACTS)
@pytest.mark.parametrize("kind", OUTCOMES)
def test_the_preset_keeps_the_contracts(kind, contract):
    preset = with_preset({"preset": "devries-2023"})[0]
    preset["model"]["learner"] |= {"trees": [10, 30], "out_of_bag_evaluations": 4}
    recipe = ModelSettings(**preset["model"]).recipe(kinds()[kind])
    validation = ValidationSettings(**preset["validation"] | {"repeats": 2})
    contract(lambda _: recipe, validation.plan, make_dataset(kind))
