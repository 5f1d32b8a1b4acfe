"""Age from UCSF-PDGM's features: the default recipe against scikit-learn's tuned linear models.

    RADSTUDY_TEST_DATA=... python benchmarks/agreement_quantity.py

Every model meets the same five repeats of five folds. Some features have gross outliers, so
scikit-learn's linear models are also given normal scores of ranks, as the default recipe has.
"""

import os
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import ElasticNetCV, LassoCV, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler

import radstudy

RIDGE = RidgeCV(np.geomspace(1e-2, 1e5, 30))
RANKS = QuantileTransformer(n_quantiles=100, output_distribution="normal")
MODELS = {
    "radstudy, default": None,
    "RidgeCV, z-scores": make_pipeline(StandardScaler(), RIDGE),
    "RidgeCV, normal scores": make_pipeline(RANKS, RIDGE),
    "LassoCV, normal scores": make_pipeline(RANKS, LassoCV()),
    "ElasticNetCV, normal scores": make_pipeline(RANKS, ElasticNetCV()),
    "radstudy, forest": {"name": "forest", "trees": 200},
    "RandomForestRegressor": RandomForestRegressor(200, min_samples_leaf=5, max_features="sqrt"),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")  # scikit-learn's paths do not converge on collinear features
    folder = Path(os.environ["RADSTUDY_TEST_DATA"], "data/tables/ucsf-pdgm")
    sheet = pd.read_csv(folder / "joined_features_outcomes.csv")
    features = sheet.filter(like="original_").dropna()
    print("| Model | R² | Mean absolute error | CPU seconds |\n|---|---|---|---|")
    for name, model in MODELS.items():
        start = time.process_time()
        results = radstudy.evaluate(features, model=model, quantity=sheet["Age at MRI"], jobs=1)
        r2, mae = results.performance.set_index("metric")["estimate"][["r2", "mae"]]
        print(f"| {name} | {r2:.3f} | {mae:.2f} | {time.process_time() - start:.1f} |", flush=True)
