"""An's sweep and Priya's 45 combinations. Both sides are timed on a sample, and scaled up."""

from pathlib import Path
from tempfile import TemporaryDirectory

import diagnosis_peer
import numpy as np
import pandas as pd
from harness import ask_peer, cpu_seconds, data_folder, print_ratio, r_peer

from radstudy.analyses.comparison.split_variability.draws import draw
from radstudy.cohort.outcomes import Binary
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.pipeline import PipelineTree
from radstudy.statistics.outcomes.base import kinds
from radstudy.statistics.stats.metrics import AUC
from radstudy.statistics.tuning.settings import ModelSettings
from radstudy.statistics.validation.engine import evaluate
from radstudy.statistics.validation.plans import cross_validation, holdout
from radstudy.statistics.validation.summary import per_split
from radstudy.study.file.preset import with_preset
from radstudy.study.python.frames import dataset_of_frame

TABLES = data_folder() / "data/tables"


def preset_model(name):
    return ModelSettings.parse(with_preset({"preset": name})[0]["model"], name)


def an_sweep():
    sheet, model = pd.read_csv(TABLES / "an-2021/GvM_cohort.csv"), preset_model("an-2021")
    label, costs = sheet.pop("Label").to_numpy() == 1, model.learner[0].cost
    data = dataset_of_frame(sheet, Binary(label))
    plan = holdout(data, 0.3, 20, 0)
    sweep = cpu_seconds(lambda: draw(model, data, plan, 0, Workers(1), "", range(1, 51)), 1)
    ours, train, test = sweep / len(plan) * 1000, plan[0].train, plan[0].test
    folds = [(train[s.train], train[s.test]) for s in cross_validation(data.rows(train), 5, 1, 0)]
    job = "An: 1,000 splits x 50 feature counts (from 20 splits; the peer from 1)"
    theirs = cpu_seconds(
        lambda: diagnosis_peer.an_split(data.values, label, folds, train, test, costs), 1, False
    )
    print_ratio(job, "scikit-learn", 1000 * theirs, ours, 30)
    fold = np.zeros(len(data), int)
    for number, (_, held_out) in enumerate(folds, start=1):
        fold[held_out] = number
    with TemporaryDirectory() as folder:
        table = Path(folder, "table.csv")
        pd.concat([pd.DataFrame({"label": label * 1, "fold": fold}), sheet], axis=1).to_csv(
            table, index=False
        )
        script = Path(__file__).with_name("diagnosis_peer.R")
        print_ratio(
            job, "glmnet", 1000 * ask_peer(r_peer(), script, table, *map(str, costs)), ours, 10
        )


def priya_combinations():
    """120 UPenn patients and 1,070 features; the label is survival beyond their median."""
    folder, model = TABLES / "upenn-gbm", preset_model("priya-2021")
    days = pd.read_csv(folder / "outcomes_baseline.csv", index_col=0)["time_days"][:120]
    sheets = [pd.read_csv(path, index_col=0) for path in sorted(folder.glob("Radiomic_*.csv"))]
    sheet = pd.concat(sheets, axis=1).reindex(days.index).iloc[:, :1070]
    data = dataset_of_frame(sheet, Binary((days > days.median()).to_numpy()))
    training = data.rows(cross_validation(data, 5, 1, 0)[0].train)
    folds = cross_validation(training, 5, 1, 0)
    grid = PipelineTree(model.recipe(kinds()["binary"]).candidates(data.columns).pipelines)
    evaluate(grid, training, folds[-1:])
    ours = cpu_seconds(lambda: per_split(evaluate(grid, training, folds[:3]), AUC), 1, False) / 3
    known, new = training.rows(folds[0].train), training.rows(folds[0].test)
    fold = known.values, known.outcome.event, new.values, new.outcome.event
    theirs = cpu_seconds(lambda: diagnosis_peer.priya_fold(*fold, model.learner), 1, False)
    job = "Priya: 45 combinations in 125 tuning folds, 120 x 1,070 (from 3 folds; the peer from 1)"
    print_ratio(job, "scikit-learn", 125 * theirs, 125 * ours, 15)


if __name__ == "__main__":
    an_sweep()
    priya_combinations()
