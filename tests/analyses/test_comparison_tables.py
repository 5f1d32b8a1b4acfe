"""The values in the tables of the leaderboard, the permutation test and the split lottery."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from paper_tables import analysed, logistic, logistic_auc, planted
from scipy.stats import false_discovery_control, t, ttest_ind

from radstudy.analyses.comparison.permutation import PermutationTest, with_shuffled_outcomes
from radstudy.analyses.comparison.split_variability.analysis import SplitVariability
from radstudy.runtime.seeds import derive_seed
from radstudy.statistics.validation.plans import cross_validation

DATA = planted("binary")
MODEL = {"steps": [], "learner": "logistic", "calibrate": False, "tuning_folds": 2}
SETS = {"strong": [0, 1], "weak": [1, 2]}


@pytest.fixture(scope="module")
def board():
    sets = [{"label": name, "columns": [f"f{n}" for n in own]} for name, own in SETS.items()]
    return analysed(DATA, MODEL | {"feature_sets": sets}, [], folds=3, repeats=1)


@pytest.fixture(scope="module")
def holdouts():
    analysis = SplitVariability(
        feature_counts=[1, 5], method_repeats=2, audit_selectors="univariate", audit_splits=2
    )
    return analysed(DATA, MODEL, [analysis], scheme="holdout", test_fraction=0.3, repeats=6)


@pytest.mark.checks_table(
    "leaderboard", "leaderboard_top", "leaderboard_splits", "feature_sets", "feature_set_tests"
)
def test_leaderboard_entries_score_as_scikit_learn_does(board):
    tables = board.results.tables
    aucs = np.array([[logistic_auc(DATA, s, own) for s in board.plan] for own in SETS.values()])
    assert_allclose(tables["leaderboard_splits"].value, aucs.ravel())
    for name in ("leaderboard", "leaderboard_top", "feature_sets"):
        assert list(tables[name].feature_set) == list(SETS)
        assert_allclose(tables[name].estimate, aucs.mean(axis=1))
    assert_allclose(tables["leaderboard"].sd, aucs.std(axis=1, ddof=1))
    assert_allclose(tables["feature_set_tests"].difference, np.mean(aucs[0] - aucs[1]))


@pytest.mark.checks_table("leaderboard_by_set")
def test_each_metric_of_the_leaders_has_its_sd(board):
    briers, aucs, columns = [], [], SETS["weak"]
    for split in board.plan:
        risk = logistic(DATA, split.train, columns).predict_proba(DATA.values[:, columns])[:, 1]
        briers.append(np.mean((risk - DATA.outcome.event)[split.test] ** 2))
        aucs.append(logistic_auc(DATA, split, columns))
    row = board.results.tables["leaderboard_by_set"].set_index("feature_set").loc["weak"]
    printed = [f"{np.mean(values):.3f} ({np.std(values, ddof=1):.3f})" for values in (aucs, briers)]
    assert [row.auc, row.brier] == printed
    spreads = board.results.tables["leaderboard"].set_index("feature_set").brier_sd
    assert spreads["weak"] == pytest.approx(np.std(briers, ddof=1), rel=1e-3)


def test_importance_covers_the_two_best_of_a_set_that_trails():
    sets = [{"label": f"good{n}", "columns": ["f0", f"f{n}"]} for n in (1, 2, 3, 4)]
    sets.append({"label": "noise", "columns": ["f3", "f4"]})
    learners = ["logistic", "linear", {"name": "ridge", "penalty": 0.1}]
    study = analysed(DATA, MODEL | {"feature_sets": sets, "learner": learners}, [], repeats=1)
    tables = study.results.tables
    leaders = tables["leaderboard"].query("feature_set == 'noise'").learner[:2]
    shown = {entry for entry in tables["leaderboard_importance"].entry if entry.endswith("noise")}
    assert shown == {f"{learner}, none, noise" for learner in leaders}


@pytest.mark.checks_table("leaderboard_importance")
def test_importance_on_the_leaderboard_is_the_standardised_coefficient(board):
    weights = np.abs(logistic(DATA, slice(None), [0, 1])[-1].coef_[0])
    table = board.results.tables["leaderboard_importance"]
    strong = table[table.entry.str.endswith("strong")].set_index("feature").importance
    assert_allclose(strong[["f0", "f1"]], 100 * weights / weights.max(), rtol=1e-4)


@pytest.mark.checks_table("permutation_test", "permutation_scores")
def test_each_permutation_is_a_whole_validation():
    study = analysed(DATA, MODEL, [PermutationTest(permutations=3)], folds=3, repeats=1)
    null = []
    for seed in (derive_seed(0, "permutation-test", n) for n in range(3)):
        data = with_shuffled_outcomes(DATA, seed)
        null.append(np.mean([logistic_auc(data, s) for s in cross_validation(data, 3, 1, seed)]))
    observed = np.mean([logistic_auc(DATA, split) for split in study.plan])
    assert_allclose(study.results.tables["permutation_scores"].value, null)
    assert_allclose(study.results.tables["permutation_test"], [[observed, np.mean(null), 1 / 4, 3]])


@pytest.mark.checks_table("lottery", "lottery_splits", "lottery_sweep", "pooled_ranking")
def test_test_scores_of_many_holdouts_match_scikit_learn(holdouts):
    tables = holdouts.results.tables
    aucs = np.array([logistic_auc(DATA, split) for split in holdouts.plan])
    splits = tables["lottery_splits"].query("condition == 'All patients'")
    assert_allclose(splits.test, aucs)
    whole = tables["lottery"].loc[0, ["test", "test_sd", "lowest", "highest", "gap"]].astype(float)
    gap = np.abs(splits.cv - aucs).mean()
    assert_allclose(whole, [aucs.mean(), aucs.std(ddof=1), aucs.min(), aucs.max(), gap])
    best_alone = np.mean([logistic_auc(DATA, split, [0]) for split in holdouts.plan])
    assert_allclose(tables["lottery_sweep"].test, [best_alone, aucs.mean()])
    assert list(tables["pooled_ranking"].iloc[0]) == ["f0", 1]


@pytest.mark.checks_table("lottery_tests")
def test_conditions_are_compared_by_welchs_statistic(holdouts):
    tables, p = holdouts.results.tables, []
    by_condition = tables["lottery_splits"].set_index("condition")
    for row in tables["lottery_tests"].itertuples():
        values = by_condition.test if row.measure == "test score" else by_condition.gap.abs()
        one, other = values[row.first], values[row.second]
        assert row.difference == pytest.approx(one.mean() - other.mean())
        statistic = ttest_ind(one, other, equal_var=False).statistic
        p.append(2 * t.sf(abs(statistic), min(len(one), len(other)) - 1))
    assert_allclose(tables["lottery_tests"].adjusted_plain_p, false_discovery_control(p))


@pytest.mark.checks_table("validation_methods")
def test_without_tuning_nesting_changes_nothing(holdouts):
    folds = cross_validation(DATA, 5, 2, derive_seed(0, "methods"))
    aucs = [logistic_auc(DATA, split) for split in folds]
    estimates = holdouts.results.tables["validation_methods"].estimate
    assert_allclose(estimates[:4], [np.mean(aucs[:5]), np.mean(aucs)] * 2)


@pytest.mark.checks_table("lottery_methods")
def test_each_method_runs_inside_a_training_set_and_meets_its_test_score(holdouts):
    tables, by_name = holdouts.results.tables, {split.name: split for split in holdouts.plan}
    gaps = tables["lottery_splits"].query("condition == 'All patients'").set_index("split").gap
    chosen = tables["lottery_methods"].split.unique()
    assert (len(chosen), chosen[0], chosen[-1]) == (3, gaps.idxmax(), gaps.idxmin())
    for name, rows in tables["lottery_methods"].groupby("split"):
        training, test = DATA.rows(by_name[name].train), logistic_auc(DATA, by_name[name])
        folds = cross_validation(training, 5, 2, derive_seed(derive_seed(0, name), "methods"))
        aucs = [logistic_auc(training, split) for split in folds]
        assert_allclose(rows.test, test)
        assert_allclose(rows.gap[:4], np.array([np.mean(aucs[:5]), np.mean(aucs)] * 2) - test)


@pytest.mark.checks_table("lottery_examples", "lottery_points", "lottery_surface")
def test_the_picture_shows_a_splits_own_model_of_two_features(holdouts):
    tables = holdouts.results.tables
    example = tables["lottery_examples"].iloc[0]
    (split,) = (split for split in holdouts.plan if split.name == example.split)
    assert (example.x, example.y) == ("f0", "f1")
    assert example.test == pytest.approx(logistic_auc(DATA, split, [0, 1]))
    points, surface = (
        tables[name][tables[name].example == example.example]
        for name in ("lottery_points", "lottery_surface")
    )
    cases = np.column_stack([DATA.values[:, :2], DATA.outcome.event])
    assert_allclose(points.query("set == 'test'")[["x", "y", "event"]], cases[split.test])
    theirs = logistic(DATA, split.train, [0, 1]).predict_proba(surface[["x", "y"]].to_numpy())
    assert_allclose(surface.side, theirs[:, 1] - 0.5, atol=1e-5)
