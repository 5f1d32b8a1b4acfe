"""Simulated competing risks with constant hazards, whose incidence is known exactly."""

import numpy as np
import pandas as pd

COHORT = {"table": "t.csv", "id": "id", "feature_columns": "f*", "clinical": "age"}
STATUS = {"column": "status", "value": "progressed", "competing": ["dead"]}
OUTCOME = {"time": "months", "event": STATUS, "unit": "months", "horizons": [6, 18]}


def rates(sheet):
    """f0 drives progression, f1 only death, and age both."""
    age = (sheet["age"] - 60) / 10
    return np.exp(0.7 * sheet["f0"] + 0.2 * age) / 20, np.exp(0.9 * sheet["f1"] + 0.4 * age) / 20


def true_incidence(sheet, horizon):
    progression, death = rates(sheet)
    return progression / (progression + death) * -np.expm1(-(progression + death) * horizon)


def simulated(count, seed, features=4):
    random = np.random.default_rng(seed)
    sheet = pd.DataFrame(random.normal(size=(count, features))).add_prefix("f")
    sheet["age"] = random.normal(60, 10, count)
    times = [random.uniform(2, 50, count), *(random.exponential(1 / rate) for rate in rates(sheet))]
    return sheet.assign(
        id=[f"c{seed}-{row}" for row in range(count)],
        months=np.min(times, axis=0),
        status=np.array(["alive", "progressed", "dead"])[np.argmin(times, axis=0)],
    )
