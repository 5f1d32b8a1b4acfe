"""The presets of An and Priya, and their analyses, from study files."""

import numpy as np
import pytest
from builders import make_dataset, study_sections, write_study

import radstudy
from radstudy.analyses.base import Design
from radstudy.analyses.comparison.leaderboard import Leaderboard
from radstudy.analyses.comparison.permutation import PermutationTest
from radstudy.analyses.comparison.split_variability.analysis import SplitVariability
from radstudy.analyses.core.standard import analyse
from radstudy.cohort.settings import OutcomeSettings
from radstudy.runtime.workers import Workers
from radstudy.statistics.contracts.checks import CONTRACTS, shuffled
from radstudy.statistics.outcomes.base import kinds
from radstudy.statistics.tuning.settings import ModelSettings
from radstudy.statistics.validation.plans import cross_validation
from radstudy.statistics.validation.settings import ValidationSettings
from radstudy.study.file.preset import with_preset

FEW_LEARNERS = [
    {"name": "lasso", "penalty": [0.5, 0.1]},
    "linear",
    {"name": "svm-radial", "cost": 1, "scale": 1},
]
SMALL_LOTTERY = {"feature_counts": [], "sample_fractions": [], "method_repeats": 0}


def _model(preset):
    """The preset's model, with fewer candidates."""
    keys = with_preset({"preset": preset})[0]["model"] | {"tuning_folds": 2}
    if preset == "priya-2021":
        return ModelSettings(**keys | {"learner": FEW_LEARNERS, "feature_sets": []})
    return ModelSettings(**keys)


def _tables(data, model, protocol, seed=0, **validation):
    binary = {"label": {"column": "label", "positive": 1}}
    outcome = (
        binary
        if data.outcome.kind == "binary"
        else {"time": "days", "unit": "days", "event": "all"}
    )
    ids, scheme = [str(row) for row in range(len(data))], ValidationSettings(**validation)
    design = Design(data, ids, None, {}, OutcomeSettings(**outcome), model, scheme, seed)
    return analyse(design, [protocol], Workers(1)).results.tables


def _auc(tables, model):
    rows = tables["performance"].query("metric == 'auc' and subset == 'all'")
    return rows.set_index("model")["estimate"][model]


@pytest.mark.parametrize("contract", CONTRACTS)
@pytest.mark.parametrize("preset", ["an-2021", "priya-2021"])
def test_presets_keep_the_contracts(contract, preset):
    recipe, data = _model(preset).recipe(kinds()["binary"]), make_dataset("binary")
    contract(lambda _: recipe, lambda data, seed: cross_validation(data, 3, 1, seed), data)


@pytest.mark.parametrize(
    ("preset", "protocol", "validation"),
    [
        ("priya-2021", Leaderboard(audit=True), {"folds": 3, "repeats": 1}),
        (
            "an-2021",
            SplitVariability(audit_selectors="lasso", audit_splits=2, **SMALL_LOTTERY),
            {"scheme": "holdout", "test_fraction": 0.3, "repeats": 6},
        ),
    ],
)
def test_on_noise_only_the_published_protocol_beats_chance(preset, protocol, validation):
    data, runs = make_dataset("binary", features=150), []
    for seed in range(8):
        tables = _tables(shuffled(data, seed), _model(preset), protocol, seed, **validation)
        runs.append([_auc(tables, "main"), _auc(tables, "as_published")])
    excess, error = np.mean(runs, axis=0) - 0.5, np.std(runs, axis=0, ddof=1) / np.sqrt(len(runs))
    assert abs(excess[0]) < 3 * error[0]
    assert excess[1] > 3 * error[1]


@pytest.mark.parametrize("kind", ["binary", "survival"])
def test_a_leaderboard_entry_scores_as_it_would_alone(kind):
    data, sets = make_dataset(kind), [{}, {"sequences": "each"}]
    board = ModelSettings(learner=["lasso", "ridge"], reducers=["none", "pca"], feature_sets=sets)
    tables = _tables(data, board, Leaderboard(), folds=3, repeats=1)
    steps = [{"name": "keep", "sequences": "flair"}, "impute", "rank", "pca"]
    alone = _tables(
        data, ModelSettings(steps=steps, learner="ridge"), Leaderboard(), folds=3, repeats=1
    )
    entries = tables["leaderboard"].set_index(["feature_set", "reducer", "learner"])
    assert entries.estimate["flair", "pca", "ridge"] == pytest.approx(
        alone["performance"].estimate[0]
    )
    assert (len(entries), len(tables["feature_set_tests"])) == (12, 3)
    assert entries.chosen.sum() == pytest.approx(1)
    assert "the leaderboard" in list(alone["went_without"].what)


def test_a_survival_study_can_ask_for_the_lottery():
    lottery = SplitVariability(
        splits=4, feature_counts=[1, 3], audit_selectors=["lasso", "adaboost"]
    )
    tables = _tables(make_dataset("survival", signal=3), ModelSettings(), lottery, repeats=1)
    assert list(tables["lottery"].splits) == [4] * 4
    assert tables["lottery_sweep"].test.is_monotonic_increasing
    assert set(tables["pooled_ranking"].feature[:2]) == {"f0", "f1"}
    assert list(tables["validation_methods"].splits) == [5, 20, 5, 20, 4]
    assert "the selector 'adaboost'" in list(tables["went_without"].what)


def test_the_permutation_test_tells_signal_from_noise():
    model, test = (
        ModelSettings(learner={"name": "lasso", "penalty": 0.2}),
        PermutationTest(permutations=19, repeats=1),
    )
    signal = make_dataset("binary", signal=3)
    real, null = (
        _tables(data, model, test, repeats=2)["permutation_test"]
        for data in (signal, shuffled(signal, 0))
    )
    assert real.p[0] == 0.05 < null.p[0]


def test_an_2021_runs_on_its_own_table(shared, tmp_path, check_report):
    study = write_study(
        tmp_path / "study.toml",
        preset="an-2021",
        cohort={
            "table": str(shared / "data/tables/an-2021/MEN_cohort_undersampled.csv"),
            "feature_columns": "*",
        },
        outcome={"label": {"column": "Label", "positive": 1}},
        validation={"repeats": 3},
    )
    results = radstudy.run(study, tmp_path / "out", jobs=1)
    assert list(results.tables["lottery_sweep"].features) == list(range(1, 51))
    splits = results.tables["lottery_splits"].query("condition == 'All patients'")
    assert splits.test.mean() == pytest.approx(results.headline.estimate)
    assert ((splits.low < splits.test) & (splits.test < splits.high)).all()
    assert "Three splits of the same patients" in results.report.read_text("utf-8")
    check_report(results)


def test_priya_2021_runs_from_images_and_locks(demo_cohort, tmp_path, check_report):
    sections = study_sections(demo_cohort)
    study = write_study(
        tmp_path / "study.toml",
        preset="priya-2021",
        **{key: sections[key] for key in ("cohort", "images", "mask", "outcome")},
        model={"learner": FEW_LEARNERS, "tuning_folds": 2},
        validation={"folds": 2, "repeats": 1},
    )
    results = radstudy.run(study, tmp_path / "out", jobs=1)
    assert set(results.tables["leaderboard"].feature_set) == {"all features", "t1ce", "flair"}
    assert "the sequence adc" in list(results.tables["went_without"].what)
    assert "The leaderboard" in results.report.read_text("utf-8")
    assert radstudy.predict(results.model, study, jobs=1).score.between(0, 1).all()
    check_report(results)
