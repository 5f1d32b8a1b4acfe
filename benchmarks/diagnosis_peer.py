"""An's and Priya's fits as a careful scikit-learn user would write them.

Reducers are fitted once for all candidates, boosting is scored by stages, paths start warm, and
each SVM kernel is computed once.
"""

import warnings
from itertools import groupby

import numpy as np
from scipy.linalg import qr
from scipy.stats import rankdata
from sklearn import ensemble, linear_model, svm
from sklearn.decomposition import PCA
from sklearn.feature_selection import f_classif
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

warnings.simplefilter("ignore")  # of fits that stop at their limit, and of constant columns


def auc(label, scores):
    """Of each row of `scores`."""
    ranks = rankdata(scores, axis=-1)[..., label].mean(axis=-1)
    return (ranks - (label.sum() + 1) / 2) / (~label).sum()


def an_split(values, label, folds, train, test, costs):
    """The test AUC for each k from 1 to 50, with its cost tuned on `folds` of the training rows."""

    def scores(fitted, scored, costs_by_k):
        scaler = StandardScaler().fit(values[fitted])
        known, new = scaler.transform(values[fitted]), scaler.transform(values[scored])
        order = np.argsort(-np.nan_to_num(f_classif(known, label[fitted])[0]))
        return [
            [
                linear_model.LogisticRegression(C=cost, l1_ratio=1, solver="liblinear")
                .fit(known[:, order[:k]], label[fitted])
                .decision_function(new[:, order[:k]])
                for cost in own
            ]
            for k, own in enumerate(costs_by_k, start=1)
        ]

    tuning = sum(auc(label[b], np.array(scores(a, b, [costs] * 50))) for a, b in folds)
    return auc(label[test], np.array(scores(train, test, np.array(costs)[tuning.argmax(1), None])))


def counterpart(candidate, values, label):
    """The estimator that matches one of radstudy's candidates, on standardised `values`."""
    name, (cases, columns) = candidate.name, values.shape
    one = {key: value[0] if isinstance(value, tuple) else value for key, value in candidate}
    if name in ("lasso", "elastic-net", "ridge"):
        mixing = one.get("mixing", float(name == "lasso"))
        largest = np.abs((label - label.mean()) @ values).max() / max(mixing, 0.01)
        solver = {0: "lbfgs", 1: "liblinear"}.get(mixing, "saga")
        return linear_model.LogisticRegression(
            C=1 / (one["penalty"] * largest),
            l1_ratio=mixing,
            solver=solver,
            max_iter=200,
            intercept_scaling=10,
        )
    if name == "linear":
        return linear_model.LinearRegression()
    if name == "logistic":
        return linear_model.LogisticRegression(C=1e5 / cases, max_iter=1000, tol=1e-7)
    if name.startswith("svm"):
        kernel = {"kernel": "poly", "degree": one["degree"], "coef0": 1} if "degree" in one else {}
        return svm.SVC(C=one["cost"], gamma=one["scale"] / columns, **kernel)
    net = {"hidden_layer_sizes": (one["size"],), "activation": "logistic", "random_state": 0}
    if name == "neural-net":
        return MLPClassifier(solver="lbfgs", alpha=2 * one["decay"], max_iter=100, **net)
    return MLPClassifier(
        solver="sgd",
        alpha=0,
        batch_size=32,
        learning_rate_init=one["learning_rate"],
        nesterovs_momentum=False,
        max_iter=one["epochs"],
        n_iter_no_change=one["epochs"],
        **net,
    )


def decisions(estimator, values):
    if hasattr(estimator, "decision_function"):
        return estimator.decision_function(values)
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(values)[:, 1]
    return estimator.predict(values)


def priya_fold(known, label, new, new_label, learners):
    """The AUC of every candidate of the 45 combinations, in one tuning fold."""
    prepare = make_pipeline(SimpleImputer(), StandardScaler()).fit(known)
    known, new = prepare.transform(known), prepare.transform(new)
    strength = np.abs(np.nan_to_num(np.corrcoef(known.T)))
    order = strength.mean(axis=0).argsort()
    unlike = order[~np.triu(strength[np.ix_(order, order)] > 0.4, 1).any(axis=0)]
    independent = qr(known, mode="r", pivoting=True)[1][: len(known) - 1]
    pca = make_pipeline(PCA(0.8), StandardScaler()).fit(known)
    reduced = [(known[:, kept], new[:, kept]) for kept in (slice(None), unlike, independent)]
    scores = []
    for place, tables in enumerate([*reduced, (pca.transform(known), pca.transform(new))]):
        for learner in learners:
            if place or learner.name not in ("linear", "logistic", "neural-net"):
                scores += _grid(learner, *tables, label)
    return auc(new_label, np.array(scores))


def _grid(learner, known, new, label):
    if learner.name == "forest":
        return [
            ensemble.RandomForestClassifier(learner.trees[0], max_features=count)
            .fit(known, label)
            .predict_proba(new)[:, 1]
            for count in learner.features_per_split
        ]
    if learner.name in ("gradient-boosting", "adaboost"):
        return [
            np.ravel(stage)
            for booster in _boosters(learner)
            for count, stage in enumerate(booster.fit(known, label).staged_decision_function(new))
            if count + 1 in learner.trees
        ]
    if learner.name.startswith("svm"):
        return list(_svms(learner, known, new, label))
    scores = []
    if learner.name == "mlp":  # the longest run passes through the shorter ones
        learner = learner.model_copy(update={"epochs": (max(learner.epochs),)})
    for _, path in groupby(learner.candidates(), lambda one: getattr(one, "mixing", one)):
        warm = None
        for candidate in path:
            estimator = counterpart(candidate, known, label)
            if warm is not None:
                estimator = warm.set_params(C=estimator.C, warm_start=True)
            warm = estimator.fit(known, label)
            scores.append(decisions(warm, new))
    return scores


def _boosters(learner):
    trees, leaf = max(learner.trees), learner.leaf_size[0]
    if learner.name == "adaboost":
        stumps = (DecisionTreeClassifier(max_depth=d, min_samples_leaf=leaf) for d in learner.depth)
        return [ensemble.AdaBoostClassifier(tree, n_estimators=trees) for tree in stumps]
    shared = {"n_estimators": trees, "min_samples_leaf": leaf, "subsample": 0.5, "max_depth": None}
    return [
        ensemble.GradientBoostingClassifier(max_leaf_nodes=splits + 1, **shared)
        for splits in learner.splits
    ]


def _svms(learner, known, new, label):
    rows = np.vstack([known, new])
    products, lengths = rows @ known.T, (rows**2).sum(axis=1)
    distances = lengths[:, None] + lengths[: len(known)] - 2 * products
    for gamma in np.array(learner.scale) / known.shape[1]:
        for degree in getattr(learner, "degree", [0]):
            kernel = (gamma * products + 1) ** degree if degree else np.exp(-gamma * distances)
            for cost in learner.cost:
                machine = svm.SVC(C=cost, kernel="precomputed")
                yield machine.fit(kernel[: len(known)], label).decision_function(
                    kernel[len(known) :]
                )
