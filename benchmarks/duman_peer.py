"""The modelling of the preset duman-2024 on scikit-survival. Prints its CPU seconds.

A few selection runs and bootstrap draws are timed, and scaled to the preset's numbers. Work is
shared wherever the library allows: one LASSO path, and one boosting run for all its lengths.
"""

import sys
import time
import tomllib
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import PowerTransformer, scale
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv

RUNS, DRAWS = 3, 3


def harrell(outcome, score):
    return concordance_index_censored(outcome["event"], outcome["time"], score)[0]


def prepared(features):
    alike = np.triu(np.abs(np.corrcoef(pd.DataFrame(features).rank().T)) > 0.95, 1)
    return PowerTransformer().fit_transform(features[:, ~alike.any(axis=0)])


def picks(features, outcome):
    lasso = CoxnetSurvivalAnalysis(l1_ratio=1, n_alphas=5, alpha_min_ratio=0.5)
    weights = np.abs(lasso.fit(features, outcome).coef_[:, -1])
    above_chance = np.array([harrell(outcome, column) for column in features.T]) - 0.5
    relevance = -np.log1p(-(np.sin(np.pi * above_chance) ** 2)) / 2
    first = relevance.argmax()
    correlation = scale(features).T @ scale(features[:, first]) / len(features)
    second = (relevance + np.log1p(-np.minimum(correlation**2, 1 - 1e-12)) / 2).argmax()
    return np.argsort(-weights)[:2], np.argsort(-relevance)[:2], [first, second]


def tuning_scores(values, outcome, drawn, learners):
    lasso, boosting, forest = learners
    left = np.setdiff1d(np.arange(len(values)), drawn)
    training, test = (values[drawn], outcome[drawn]), values[left]
    path = CoxnetSurvivalAnalysis(
        l1_ratio=1, n_alphas=len(lasso["penalty"]), alpha_min_ratio=min(lasso["penalty"])
    )
    scores = list((test @ path.fit(*training).coef_).T)
    for depth in boosting["depth"]:
        model = GradientBoostingSurvivalAnalysis(
            n_estimators=max(boosting["trees"]),
            max_depth=depth,
            learning_rate=boosting["learning_rate"],
            min_samples_leaf=boosting["leaf_size"],
        )
        stages = list(model.fit(*training).staged_predict(test))
        scores += [stages[trees - 1] for trees in boosting["trees"]]
    for leaf_size in forest["leaf_size"]:
        model = RandomSurvivalForest(
            forest["trees"], max_depth=forest["depth"], min_samples_leaf=leaf_size, low_memory=True
        )
        scores.append(model.fit(*training).predict(test))
    return [harrell(outcome[left], score) for score in scores]


def main():
    warnings.simplefilter("ignore")
    table, model = (
        np.load(sys.argv[1]),
        tomllib.loads(Path(sys.argv[2]).read_text("utf-8"))["model"],
    )
    outcome, random = Surv.from_arrays(table["event"], table["time"]), np.random.default_rng(0)
    selection = model["reducers"][0]["steps"]
    marks = [time.process_time()]
    age, features = scale(table["values"][:, 0]), prepared(table["values"][:, 1:])
    marks.append(time.process_time())
    for train, _ in StratifiedKFold(RUNS).split(features, outcome["event"]):
        chosen = picks(features[train], outcome[train])
    marks.append(time.process_time())
    for _ in range(DRAWS):
        drawn = random.integers(len(age), size=len(age))
        for pair in chosen:
            values = np.column_stack([age, features[:, pair]])
            tuning_scores(values, outcome, drawn, model["learner"])
    marks.append(time.process_time())
    runs, draws = selection["folds"] * selection["repeats"], model["tuning_bootstraps"]
    print(np.diff(marks) @ [1, runs / RUNS, draws / DRAWS])


if __name__ == "__main__":
    main()
