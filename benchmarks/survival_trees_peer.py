"""scikit-survival's held-out scores for one split: `survival_trees_peer.py SPLIT.npz`."""

import json
import sys

import numpy as np
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.util import Surv

split = np.load(sys.argv[1])
outcome = Surv.from_arrays(split["event"], split["time"])
models = {
    "forest": RandomSurvivalForest(100, min_samples_leaf=10, low_memory=True, random_state=0),
    "gradient-boosting": GradientBoostingSurvivalAnalysis(max_depth=2, random_state=0),
}
scores = {
    name: model.fit(split["training"], outcome).predict(split["test"]).tolist()
    for name, model in models.items()
}
print(json.dumps(scores))
