"""A plain cohort for checking the papers' tables, and figures made without radstudy."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from radstudy.analyses.base import Design
from radstudy.analyses.core.standard import analyse
from radstudy.cohort.outcomes import Binary, Survival
from radstudy.cohort.settings import OutcomeSettings
from radstudy.cohort.table import Column
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.tuning.settings import ModelSettings
from radstudy.statistics.validation.settings import ValidationSettings

OUTCOMES = {
    "binary": OutcomeSettings(label={"column": "y", "positive": 1}),
    "survival": OutcomeSettings(time="t", event="all"),
}


def planted(kind, patients=150, sites=0, age=False):
    """f0 decides the outcome most, then f1. f2 to f4 are noise, and age follows f3."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(patients, 5))
    risk = 1.6 * values[:, 0] + 0.9 * values[:, 1]
    outcome = Binary(risk + rng.logistic(size=patients) > 0)
    if kind == "survival":
        time = 400 * np.sqrt(rng.exponential(np.exp(-risk)))
        outcome = Survival(time, rng.random(patients) < 0.85)
    columns = [Column(f"f{n}", "table") for n in range(5)]
    if age:
        values = np.column_stack([values, 60 + 6 * values[:, 3] + rng.normal(0, 8, patients)])
        columns.append(Column("age", "clinical"))
    site = None
    if sites:
        site = np.array([*"ABC"])[np.arange(patients) % sites]
        values += np.arange(patients)[:, None] % sites
    return Dataset(Cases(values, site), tuple(columns), outcome, np.arange(patients))


def analysed(data, model, analyses, **validation):
    ids = [str(row) for row in range(len(data))]
    settings = ModelSettings(**model), ValidationSettings(**validation)
    design = Design(data, ids, None, {}, OUTCOMES[data.outcome.kind], *settings, 0)
    return analyse(design, analyses, Workers(1))


def logistic(data, rows, columns=slice(None)):
    """scikit-learn's fit, with the minute ridge of the learner 'logistic'."""
    values = data.values[rows][:, columns]
    model = make_pipeline(StandardScaler(), LogisticRegression(C=1e5 / len(values), tol=1e-10))
    return model.fit(values, data.outcome.event[rows])


def logistic_auc(data, split, columns=slice(None)):
    scores = logistic(data, split.train, columns).decision_function(data.values[:, columns])
    return roc_auc_score(data.outcome.event[split.test], scores[split.test])


def harrell(outcome, scores):
    """By counting every pair."""
    comparable = outcome.event[:, None] & (outcome.time[:, None] < outcome.time)
    return (np.sign(scores[:, None] - scores)[comparable].mean() + 1) / 2
