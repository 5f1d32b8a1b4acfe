"""Duman's modelling against scikit-survival, and Molina-García's search against NumPy."""

import tempfile
import tomllib
from importlib.resources import files
from itertools import islice, product
from pathlib import Path

import numpy as np
import pandas as pd
from harness import ask_peer, cpu_seconds, data_folder, print_ratio, python_peer
from scipy.stats import rankdata

from radstudy.cohort.outcomes import Survival
from radstudy.cohort.table import Column
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.learners.score_search import ScoreSearch, cox_seed
from radstudy.statistics.outcomes.base import kinds
from radstudy.statistics.tuning.settings import ModelSettings

PRESET = files("radstudy.study.file") / "presets" / "duman-2024.toml"


def upenn(patients: int, features: int) -> Dataset:
    """Age and a seeded sample of UPenn's features, with medians in the gaps."""
    folder = data_folder() / "data/tables/upenn-gbm"
    sheet = pd.read_csv(folder / "outcomes_baseline.csv", index_col=0).head(patients)
    tables = [pd.read_csv(path, index_col=0) for path in sorted(folder.glob("Radiomic*.csv"))]
    table = pd.concat(tables, axis=1).reindex(sheet.index)
    table = table.loc[:, table.nunique() > 10].sample(features, axis=1, random_state=0)
    values = np.column_stack([sheet["age"], table.fillna(table.median())])
    columns = (Column("age", "clinical"), *(Column(name, "table") for name in table))
    outcome = Survival(sheet["time_days"].to_numpy(float), sheet["event"].to_numpy(bool))
    return Dataset(Cases(values), columns, outcome, np.arange(patients))


def duman() -> None:
    data = upenn(231, 660)
    settings = ModelSettings.model_validate(tomllib.loads(PRESET.read_text("utf-8"))["model"])
    settings, _ = settings.for_cohort(data)
    settings.model_copy(update={"tuning_bootstraps": 2}).recipe(kinds()["survival"]).fit(
        data, 0
    )  # compiles
    ours = cpu_seconds(lambda: settings.recipe(kinds()["survival"]).fit(data, 0), 1, warm_up=False)
    peer = python_peer("sksurv", "3.11", "scikit-survival", "pandas")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.npz"
        np.savez(path, values=data.values, time=data.outcome.time, event=data.outcome.event)
        theirs = ask_peer(peer, Path(__file__).with_name("duman_peer.py"), path, str(PRESET))
    job = "Duman's modelling, 231 x 660 (peer timed on 3 of 99 runs and 3 of 200 draws)"
    print_ratio(job, "scikit-survival", theirs, ours, 10)


def score_search() -> None:
    data = upenn(311, 3)
    start, dead = cox_seed(data), data.outcome.event
    ours = cpu_seconds(lambda: ScoreSearch().search(data, start), 1)
    terms, sample = data.values[dead] * start, 30**3
    lateness = rankdata(data.outcome.time[dead]) - (len(terms) + 1) / 2
    low = np.arange(1, len(terms))[:, None]
    grid = np.array([*islice(product(np.linspace(0.75, 1.25, 30), repeat=4), sample)])

    def with_numpy() -> float:
        """The same running sum of ranks, with a fresh sort for each score."""
        sums = (lateness[(block @ terms.T).argsort()].cumsum(1) for block in np.split(grid, 30))
        return max((block[:, :-1] / (low * (len(terms) - low)).T).max() for block in sums)

    job = "Molina-García's 30^4 search, 311 patients (peer timed on 30^3 scores)"
    print_ratio(job, "NumPy", cpu_seconds(with_numpy) * 30**4 / sample, ours, 2)
    print_ratio("The same search", "its limit", 10, ours, 1)


if __name__ == "__main__":
    duman()
    score_search()
