"""Grade from UCSF-PDGM's features: the default recipe against scikit-learn's tuned linear models.

    RADSTUDY_TEST_DATA=... python benchmarks/agreement_classes.py

Every model meets the same five repeats of five folds.
"""

import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler

import radstudy
from radstudy.statistics.stats.intervals import corrected_mean

RANKS = QuantileTransformer(n_quantiles=100, output_distribution="normal")


def tuned(scaler: object, mixing: float) -> Pipeline:
    """Multinomial logistic regression, tuned on the log-loss."""
    costs, solver = np.geomspace(1e-3, 3, 8), "saga" if mixing else "lbfgs"
    regression = LogisticRegressionCV(
        Cs=costs, l1_ratios=[mixing], solver=solver, scoring="neg_log_loss", tol=1e-3
    )
    return make_pipeline(scaler, regression)


MODELS = {
    "radstudy, default": None,
    "radstudy, ridge": "ridge",
    "Multinomial ridge, z-scores": tuned(StandardScaler(), 0),
    "Multinomial ridge, normal scores": tuned(RANKS, 0),
    "Multinomial elastic net, normal scores": tuned(RANKS, 0.5),
    "Multinomial LASSO, normal scores": tuned(RANKS, 1),
    "radstudy, forest": {"name": "forest", "trees": 200},
    "RandomForestClassifier": RandomForestClassifier(200),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")  # scikit-learn's paths do not converge on collinear features
    folder = Path(os.environ["RADSTUDY_TEST_DATA"], "data/tables/ucsf-pdgm")
    sheet = pd.read_csv(folder / "joined_features_outcomes.csv")
    features, grade = sheet.filter(like="original_"), sheet["WHO CNS Grade"]
    print("| Model | AUC | Less the default's | Log-loss |\n|---|---|---|---|")
    aucs = {}
    for name, model in MODELS.items():
        results = radstudy.evaluate(features, model=model, classes=grade, jobs=1)
        aucs[name], held_out = results.tables["split_scores"]["value"], results.predictions
        gain = corrected_mean((aucs[name] - aucs["radstudy, default"]).to_numpy(), 1 / 4)
        gap = (
            f"{gain.value:+.3f} ({gain.low:+.3f} to {gain.high:+.3f})" if model is not None else ""
        )
        loss = log_loss(grade[held_out["id"]], held_out.filter(like="probability_"))
        print(f"| {name} | {aucs[name].mean():.3f} | {gap} | {loss:.3f} |", flush=True)
