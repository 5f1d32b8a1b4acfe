"""Scores for a model's own training rows that are as honest as those of new cases."""

import numpy as np

from radstudy.runtime.arrays import Floats
from radstudy.runtime.seeds import derive_seed
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Model
from radstudy.statistics.models.learners.trees.out_of_bag import has_bags, out_of_bag_scores
from radstudy.statistics.models.parts import Learner, Step
from radstudy.statistics.models.pipeline import Grid, Pipeline
from radstudy.statistics.validation.engine import evaluate
from radstudy.statistics.validation.plans import cross_validation, scarcest_count

_FOLDS = 5


def unseen_scores(model: Model, training: Dataset, seed: int) -> Floats:
    """Out of bag for a forest; otherwise by cross-validating the settings that were chosen."""
    if has_bags(model):
        return out_of_bag_scores(model, training)
    steps = (Step.known[step["name"]].model_validate(step) for step in model.settings["steps"])
    learner = model.settings["learner"]
    chosen = Pipeline(tuple(steps), Learner.known[learner["name"]].model_validate(learner))
    seed = derive_seed(seed, "unseen")
    plan = cross_validation(training, max(min(_FOLDS, scarcest_count(training)), 2), 1, seed)
    scores = np.empty(len(training))
    for result in evaluate(Grid([chosen]), training, plan, seed).results:
        scores[result.split.test] = result.scores[:, 0]
    return scores
