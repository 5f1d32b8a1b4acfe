"""Grade from UCSF-PDGM's features: the default recipe against scikit-learn's tuned linear models.

    RADSTUDY_TEST_DATA=... python benchmarks/agreement_classes.py

Every model meets the same two repeats of five folds.
"""

import os
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import radstudy


def tuned(mixing: float, solver: str) -> Pipeline:
    """Multinomial logistic regression, tuned on the log-loss."""
    costs = np.geomspace(1e-3, 3, 8)
    regression = LogisticRegressionCV(
        Cs=costs, l1_ratios=[mixing], solver=solver, scoring="neg_log_loss", tol=1e-3
    )
    return make_pipeline(StandardScaler(), regression)


MODELS = {
    "radstudy, default": None,
    "LogisticRegressionCV, ridge": tuned(0, "lbfgs"),
    "LogisticRegressionCV, elastic net": tuned(0.5, "saga"),
    "LogisticRegressionCV, LASSO": tuned(1, "saga"),
    "radstudy, forest": {"name": "forest", "trees": 200},
    "RandomForestClassifier": RandomForestClassifier(200),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")  # scikit-learn's paths do not converge on collinear features
    folder = Path(os.environ["RADSTUDY_TEST_DATA"], "data/tables/ucsf-pdgm")
    sheet = pd.read_csv(folder / "joined_features_outcomes.csv")
    features, grade = sheet.filter(like="original_"), sheet["WHO CNS Grade"]
    print("| Model | AUC | Log-loss | Accuracy | CPU seconds |\n|---|---|---|---|---|")
    for name, model in MODELS.items():
        start = time.process_time()
        results = radstudy.evaluate(
            features, model=model, classes=grade, validation={"repeats": 2}, jobs=1
        )
        seconds, held_out = time.process_time() - start, results.predictions
        auc, accuracy = results.performance.set_index("metric")["estimate"][["auc", "accuracy"]]
        loss = log_loss(grade[held_out["id"]], held_out.filter(like="probability_"))
        print(f"| {name} | {auc:.3f} | {loss:.3f} | {accuracy:.3f} | {seconds:.1f} |", flush=True)
