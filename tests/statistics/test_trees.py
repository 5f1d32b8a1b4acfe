"""The tree learners against scikit-learn, statsmodels and their own definitions."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from builders import make_dataset
from sklearn import ensemble
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from statsmodels.duration.survfunc import survdiff

from radstudy.cohort.outcomes import Binary, Survival
from radstudy.cohort.table import Column
from radstudy.runtime.errors import RadstudyError
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.fitted import Model
from radstudy.statistics.models.learners.trees.bagging import grow_forest
from radstudy.statistics.models.learners.trees.boosting import AdaBoost, GradientBoosting
from radstudy.statistics.models.learners.trees.forest import Forest
from radstudy.statistics.models.learners.trees.inputs import (
    ENTROPY,
    LOG_RANK,
    VARIANCE,
    Rules,
    Table,
)
from radstudy.statistics.models.learners.trees.out_of_bag import (
    out_of_bag_importances,
    out_of_bag_scores,
)
from radstudy.statistics.models.learners.trees.regression import RegressionTree, extra_trees, pruned
from radstudy.statistics.models.patients import subsample_bags
from radstudy.statistics.models.pipeline import Pipeline, PipelineTree
from radstudy.statistics.stats.concordance import concordance
from radstudy.statistics.stats.metrics import PARTIAL_LOSS


def _dataset(values, outcome):
    columns = tuple(Column(f"f{n}", "image") for n in range(values.shape[1]))
    return Dataset(Cases(values), columns, outcome, np.arange(len(values)))


def _table(seed, rows=300, width=6):
    """Values with ties, exact in scikit-learn's single precision, and a noisy target."""
    rng = np.random.default_rng(seed)
    values = np.round(rng.normal(size=(rows, width)) * 32) / 32
    return values, values[:, 0] - values[:, 1] * (values[:, 2] > 0) + rng.normal(size=rows)


def _complete(kind, **settings):
    data = make_dataset(kind, **settings)
    return replace(data, cases=Cases(np.nan_to_num(data.values), data.site))


def _fit(learner, data, seed=0):
    return learner.fit_grid([learner], data, seed).members[0]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"depth": 3}, {"max_depth": 3}),
        ({"splits": 7}, {"max_leaf_nodes": 8}),
        ({"leaf_size": 9, "split_size": 40}, {"min_samples_leaf": 9, "min_samples_split": 40}),
        ({"least_decrease": 0.02}, {"min_impurity_decrease": 0.02}),
    ],
)
def test_a_weighted_regression_tree_equals_scikit_learns(seed, ours, theirs):
    values, target = _table(seed)
    weight = np.random.default_rng(seed).exponential(size=len(target))
    tree = grow_forest(Table.of(values, target), Rules(**ours), weight[None], seed)
    oracle = DecisionTreeRegressor(random_state=0, **theirs).fit(values, target, weight)
    np.testing.assert_allclose(tree.score(values), oracle.predict(values), atol=1e-12)
    assert len(tree.nodes) == oracle.tree_.node_count


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("criterion", "name"), [(VARIANCE, "gini"), (ENTROPY, "entropy")])
def test_a_bagged_classification_tree_equals_scikit_learns(seed, criterion, name):
    values, target = _table(seed, rows=600)
    weight = np.random.default_rng(seed).poisson(size=len(target)) * 1.0
    rules = Rules(criterion, leaf_size=15, splits=6)
    tree = grow_forest(Table.of(values, Binary(target > 0)), rules, weight[None], seed)
    oracle = DecisionTreeClassifier(
        criterion=name, min_samples_leaf=15, max_leaf_nodes=7, random_state=0
    ).fit(values, target > 0, weight)
    unseen = _table(seed + 10)[0]
    np.testing.assert_allclose(tree.score(unseen), oracle.predict_proba(unseen)[:, 1], atol=1e-12)
    np.testing.assert_allclose(tree.importance(), oracle.feature_importances_, atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_a_survival_split_has_the_largest_log_rank_statistic(seed):
    values, risk = _table(seed, rows=40, width=3)
    rng = np.random.default_rng(seed)
    outcome, copies = (
        Survival(np.ceil(5 * np.exp(-risk / 2)), rng.random(40) < 0.7),
        rng.poisson(size=40),
    )
    rules = Rules(LOG_RANK, leaf_size=3, splits=1)
    root = grow_forest(Table.of(values, outcome), rules, copies[None] * 1.0, seed).nodes[0]
    bag = np.arange(40).repeat(copies)
    statistic = {
        (column, cut): survdiff(outcome.time[bag], outcome.event[bag], values[bag, column] <= cut)[
            0
        ]
        for column in range(3)
        for cut in np.unique(values[bag, column])
        if 3 <= (values[copies > 0, column] <= cut).sum() <= (copies > 0).sum() - 3
    }
    column, cut = max(statistic, key=statistic.get)
    assert root["gain"] == pytest.approx(statistic[column, cut])
    np.testing.assert_array_equal(
        values[bag, root["column"]] <= root["threshold"], values[bag, column] <= cut
    )


def test_a_survival_leaf_is_the_mean_nelson_aalen_hazard():
    outcome = Survival(np.array([1.0, 2, 2, 3, 4]), np.array([True, True, False, False, True]))
    stump = grow_forest(Table.of(np.zeros((5, 1)), outcome), Rules(LOG_RANK), np.ones((1, 5)), 0)
    assert stump.score(np.zeros((1, 1))) == pytest.approx(np.cumsum([1 / 5, 1 / 4, 1]).mean())


@pytest.mark.parametrize("depth", [1, 2])
def test_gradient_boosting_equals_scikit_learns(depth):
    values, target = _table(0)
    learner = GradientBoosting(trees=40, depth=depth, leaf_size=10, subsample=1)
    ours = _fit(learner, _dataset(values, Binary(target > 0.5)))
    oracle = ensemble.GradientBoostingClassifier(
        n_estimators=40, max_depth=depth, min_samples_leaf=10, random_state=0
    ).fit(values, target > 0.5)
    np.testing.assert_allclose(ours.score(values), oracle.predict_proba(values)[:, 1], atol=1e-9)
    np.testing.assert_allclose(ours.importance(), oracle.feature_importances_, atol=1e-9)


@pytest.mark.parametrize(("depth", "rate"), [(1, 1.0), (2, 0.5)])
def test_adaboost_equals_scikit_learns(depth, rate):
    values, target = _table(1)
    learner = AdaBoost(trees=40, depth=depth, leaf_size=10, learning_rate=rate)
    ours = _fit(learner, _dataset(values, Binary(target > 0)))
    tree = DecisionTreeClassifier(max_depth=depth, min_samples_leaf=10)
    oracle = ensemble.AdaBoostClassifier(tree, n_estimators=40, learning_rate=rate, random_state=0)
    oracle.fit(values, target > 0)
    # Its decision function runs from -2 to 2 as the share of votes runs from 0 to 1.
    np.testing.assert_allclose(ours.score(values), oracle.decision_function(values) / 4 + 0.5)
    np.testing.assert_allclose(ours.importance(), oracle.feature_importances_, atol=1e-9)


def test_cox_boosting_steps_along_the_gradient_of_the_partial_likelihood():
    values, risk = _table(2, rows=50)
    outcome = Survival(np.ceil(5 * np.exp(-risk / 2)), np.arange(50) % 4 > 0)
    learner = GradientBoosting(trees=[3, 4], depth="unlimited", leaf_size=1, subsample=1)
    fits = learner.fit_grid(learner.candidates(), _dataset(values, outcome), 0)
    before, after = fits.scores(values).T
    up, down = (
        PARTIAL_LOSS.compute(outcome, before[:, None] + step * np.eye(50), None)
        for step in (1e-5, -1e-5)
    )
    np.testing.assert_allclose(after - before, 0.1 * 50 * (down - up) / 2e-5, atol=1e-7)


@pytest.mark.parametrize(
    ("kind", "learner"),
    [
        ("binary", Forest(trees=[3, 9], splits=[1, 4, "unlimited"], criterion=["gini", "entropy"])),
        ("survival", Forest(trees=[9, 3], splits=[2, "unlimited"], features_per_split=[1, 0.5])),
        ("binary", GradientBoosting(trees=[8, 3], depth=[1, 2, 9], splits=[1, 2, 5], leaf_size=9)),
        ("survival", GradientBoosting(trees=[3, 8], depth=[2, 5, 9], learning_rate=[0.1, 0.5])),
        ("binary", AdaBoost(trees=[3, 8], depth=[1, 2, 3, 6, 9], leaf_size=[1, 15])),
    ],
)
def test_shared_work_gives_each_candidate_the_fit_it_would_get_alone(kind, learner):
    data, candidates = _complete(kind), learner.candidates()
    unseen = _complete(kind, seed=1).values
    together = learner.fit_grid(candidates, data, 0).scores(unseen)
    alone = np.column_stack([_fit(candidate, data).score(unseen) for candidate in candidates])
    np.testing.assert_array_equal(together, alone)


@pytest.mark.parametrize("kind", ["binary", "survival"])
def test_the_out_of_bag_search_keeps_the_best_of_its_candidates(kind):
    data = _complete(kind)
    learner = Forest(
        trees=[10, 30], leaf_size=[1, 4, 30], splits=[1, 3, 99], out_of_bag_evaluations=12
    )
    fits = [Model((), _fit(candidate, data)) for candidate in learner.drawn_candidates(0)]
    scores = np.column_stack([out_of_bag_scores(fit, data) for fit in fits])
    merits = concordance(data.outcome, scores, data.site)
    kept = out_of_bag_scores(Model((), _fit(learner, data)), data)
    assert len(set(learner.drawn_candidates(0))) == 12
    assert concordance(data.outcome, kept[:, None], data.site)[0] == merits.max()


def test_copies_of_a_patient_do_not_flatter_the_out_of_bag_score():
    aucs = []
    for seed in range(10):
        data = _complete("binary", signal=0, seed=seed)
        data = data.rows(np.arange(len(data)).repeat(4))
        scores = out_of_bag_scores(Model((), _fit(Forest(trees=100), data)), data)
        aucs.append(roc_auc_score(data.outcome.event, scores))
    assert 0.35 < np.mean(aucs) < 0.56


def test_a_subsample_holds_all_of_a_patients_rows_or_none():
    bags = subsample_bags(np.tile(np.arange(10) * 3, 2), 20, 0.5, 0)
    np.testing.assert_array_equal(bags[:, :10], bags[:, 10:])
    np.testing.assert_array_equal(bags.sum(axis=1), 10)


@pytest.mark.parametrize("kind", ["binary", "survival"])
def test_permutation_importance_finds_the_planted_columns(kind):
    data = _complete(kind, patients=200, signal=2.0)
    importances = out_of_bag_importances(Model((), _fit(Forest(trees=200), data)), data)
    assert set(np.argsort(importances)[-2:]) == {2, 3}
    assert importances[-1] == 0  # the constant column


def test_extra_trees_agree_with_scikit_learns_on_average():
    values, target = _table(0, rows=400)
    target *= 3
    ours = extra_trees(Table.of(values, target), np.arange(300), 0, trees=600)
    oracle = ensemble.ExtraTreesRegressor(
        600,
        max_depth=5,
        min_samples_leaf=20,
        min_samples_split=40,
        min_impurity_decrease=0.1,
        random_state=0,
    ).fit(values[:300], target[:300])
    np.testing.assert_allclose(ours.importance(), oracle.feature_importances_, atol=0.03)
    assert np.abs(ours.score(values[300:]) - oracle.predict(values[300:])).mean() < 0.1


def test_extra_trees_learn_nothing_from_the_other_rows():
    values, target = _table(0, rows=400)
    rows = np.arange(0, 400, 2)
    shared = extra_trees(Table.of(values, target), rows, 0)
    alone = extra_trees(Table.of(values[rows], target[rows]), np.arange(200), 0)
    np.testing.assert_allclose(shared.score(values), alone.score(values), atol=1e-12)


def test_pruning_keeps_only_the_splits_that_hold_on_other_rows():
    values = np.arange(8.0)[:, None]
    grown_on = np.array([0.0, 1, 2, 3, 20, 21, 30, 31])
    tree = grow_forest(Table.of(values, grown_on), Rules(), np.ones((1, 8)), 0)
    smaller = pruned(tree, values, np.array([3.0, 2, 1, 0, 21, 20, 30, 31]))
    np.testing.assert_array_equal(smaller.score(values), [1.5] * 4 + [20.5, 20.5, 30, 31])
    assert len(smaller.nodes) == 7


def test_the_regression_tree_scores_minus_the_time_and_ignores_the_censored():
    values = np.tile([[0.0], [1.0]], (30, 1))
    event = np.arange(60) < 40
    time = np.where(event, 100 + 200 * values[:, 0], 5)
    tree = _fit(RegressionTree(), _dataset(values, Survival(time, event)))
    np.testing.assert_array_equal(tree.score(values[:2]), [-100, -300])


@pytest.mark.parametrize("learner", [Forest(), GradientBoosting(), AdaBoost()])
def test_awkward_tables(learner):
    learner, outcome = learner.candidates()[0], Binary(np.arange(60) % 2 == 0)
    for nothing in (np.empty((60, 0)), np.ones((60, 2))):
        assert np.ptp(_fit(learner, _dataset(nothing, outcome)).score(nothing)) == 0
    neighbours = np.where(outcome.event, np.nextafter(1e300, np.inf), 1e300)[:, None]
    fitted = _fit(learner, _dataset(neighbours, outcome))
    assert roc_auc_score(outcome.event, fitted.score(neighbours)) == 1
    with pytest.raises(RadstudyError, match="impute"):
        fitted.score(np.array([[np.nan]]))
    with pytest.raises(RadstudyError, match="impute"):
        PipelineTree([Pipeline((), learner)]).fit(make_dataset("binary"), 0)


@pytest.mark.parametrize(
    ("learner", "oracle", "seeds"),
    [
        (Forest(trees=100), ensemble.RandomForestClassifier(), 2),
        (
            GradientBoosting(trees=50, depth=2),
            ensemble.GradientBoostingClassifier(
                n_estimators=50, max_depth=2, min_samples_leaf=5, subsample=0.5
            ),
            5,  # with one seed, chance alone moves the gap by 0.017
        ),
        (AdaBoost(trees=50, depth=1, leaf_size=1), ensemble.AdaBoostClassifier(), 1),
    ],
    ids=["forest", "gradient-boosting", "adaboost"],
)
def test_held_out_auc_agrees_with_scikit_learn_on_real_tables(shared, learner, oracle, seeds):
    gaps = []
    for path in sorted((shared / "data/tables/radmlbench").glob("*.csv.gz")):
        sheet = pd.read_csv(path).drop(columns="ID")
        label = sheet.pop("Target").to_numpy() == 1
        values = sheet.dropna(axis=1).to_numpy(np.float32)
        values = values[:, :: 1 + values.shape[1] // 100]
        folds = StratifiedKFold(4, shuffle=True, random_state=0).split(values, label)
        for (train, test), seed in product(folds, range(seeds)):
            ours = _fit(learner, _dataset(values[train], Binary(label[train])), seed)
            theirs = oracle.set_params(random_state=seed).fit(values[train], label[train])
            gaps.append(
                roc_auc_score(label[test], ours.score(values[test]))
                - roc_auc_score(label[test], theirs.predict_proba(values[test])[:, 1])
            )
    assert len(gaps) == 24 * seeds
    assert abs(np.mean(gaps)) < 0.02


@pytest.mark.parametrize("wrong", ["log2", 1.0, 0, True])
def test_a_wrong_setting_is_answered_with_all_its_forms(wrong):
    with pytest.raises(
        RadstudyError, match=r"features_per_split.*a share below 1, 'sqrt' or 'all'"
    ):
        Forest.parse({"features_per_split": wrong}, "study.toml")
