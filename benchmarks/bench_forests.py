"""DeVries' 250 bootstrap draws, each with 50 forests tuned out of bag, on 240 rows x 40 columns.

Both sides fit the same 50 candidates on the same draws, and score the undrawn rows with the best.
The times are of a sample of the draws, scaled to 250. The peers bag by row and radstudy by patient;
either way a tree sees 63% of the rows.
"""

import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from harness import ask_peer, cpu_seconds, print_ratio, r_peer
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from tree_tables import diagnosis_tables

from radstudy.statistics.models.learners.trees.forest import Forest
from radstudy.statistics.models.learners.trees.inputs import NO_LIMIT

DRAWS = 250
SEARCH = {
    "out_of_bag_evaluations": 50,
    "trees": [10, 20, 50, 100, 200, 500, 1000],
    "features_per_split": [1, "sqrt", 0.33, 0.67, "all"],
    "leaf_size": [1, 3, 10, 30],
}
AS_DEVRIES = Forest(**SEARCH, splits=[1, 3, 10, 30, "unlimited"], criterion=["gini", "entropy"])
# ranger has neither entropy nor a limit on splits, so against it both sides limit the depth.
AS_RANGER_CAN = Forest(**SEARCH, depth=[1, 2, 4, 6, "unlimited"])
# ranger's leaf size counts a row as often as the bag holds it, which is this often on average.
COPIES_IN_BAG = 1 / (1 - np.exp(-1))


def draw(data, seed):
    rows = np.random.default_rng(seed).integers(len(data), size=len(data))
    return data.rows(rows), np.delete(data.values, rows, axis=0), seed


def radstudy_seconds(learner, training, test, seed):
    return cpu_seconds(lambda: learner.fit_grid([learner], training, seed).scores(test))


def scikit_learn_seconds(learner, training, test, seed):
    def fitted(candidate):
        rules = candidate.rules(training)
        return RandomForestClassifier(
            candidate.trees[0],
            criterion=candidate.criterion[0],
            max_features=rules.features,
            min_samples_leaf=rules.leaf_size,
            max_leaf_nodes=None if rules.splits == NO_LIMIT else rules.splits + 1,
            oob_score=True,
            random_state=seed,
        ).fit(training.values, training.outcome.event)

    def search():
        auc = partial(roc_auc_score, training.outcome.event)
        forests = map(fitted, learner.drawn_candidates(seed))
        max(forests, key=lambda f: auc(f.oob_decision_function_[:, 1])).predict_proba(test)

    return cpu_seconds(search, repeats=1, warm_up=False)


def ranger_seconds(learner, training, test, seed):
    candidates = [
        {
            "trees": candidate.trees[0],
            "features": rules.features,
            "leaf_size": 1 if rules.leaf_size == 1 else round(rules.leaf_size * COPIES_IN_BAG),
            "depth": 0 if rules.depth == NO_LIMIT else rules.depth,
        }
        for candidate in learner.drawn_candidates(seed)
        for rules in [candidate.rules(training)]
    ]
    sheets = {
        "candidates": pd.DataFrame(candidates),
        "training": pd.DataFrame(training.values).assign(label=training.outcome.event * 1),
        "test": pd.DataFrame(test),
    }
    with TemporaryDirectory() as folder:
        for name, sheet in sheets.items():
            sheet.to_csv(Path(folder, f"{name}.csv"), index=False)
        return ask_peer(r_peer(), Path(__file__).with_name("forests_peer.R"), folder)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Some inputs do not have OOB scores")  # with 10 trees
    data = diagnosis_tables()["MEN_cohort"]
    data = data.rows(np.random.default_rng(0).permutation(len(data))[:240])
    data = data.select(np.linspace(0, len(data.columns) - 1, 40).astype(int))
    for peer, peer_seconds, learner, sample, target in (
        ("scikit-learn", scikit_learn_seconds, AS_DEVRIES, 2, 20),
        ("ranger", ranger_seconds, AS_RANGER_CAN, 4, 3),
    ):
        draws = [draw(data, seed) for seed in range(sample)]
        theirs, ours = (
            DRAWS * np.mean([seconds(learner, *one) for one in draws])
            for seconds in (peer_seconds, radstudy_seconds)
        )
        job = f"{DRAWS} draws of 50 forests tuned out of bag (timed on {sample})"
        print_ratio(job, peer, theirs, ours, target)
