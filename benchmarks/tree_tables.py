"""The real tables on which the tree learners meet their peers."""

import numpy as np
import pandas as pd
from harness import data_folder

from radstudy.cohort.outcomes import Binary, Survival
from radstudy.cohort.table import Column
from radstudy.statistics.models.dataset import Cases, Dataset


def _dataset(sheet, outcome):
    """Gaps are filled and values rounded as the peers round them, so that all see one table."""
    sheet = (
        sheet.select_dtypes("number").replace([np.inf, -np.inf], np.nan).dropna(axis=1, how="all")
    )
    values = sheet.fillna(sheet.median()).clip(-1e30, 1e30).to_numpy(np.float32)
    columns = tuple(Column(name, "image") for name in sheet)
    return Dataset(Cases(values), columns, outcome, np.arange(len(sheet)))


def diagnosis_tables():
    folder, tables = data_folder() / "data/tables", {}
    for pattern, label in (("an-2021/*_cohort.csv", "Label"), ("radmlbench/*.csv.gz", "Target")):
        for path in sorted(folder.glob(pattern)):
            sheet = pd.read_csv(path).drop(columns="ID", errors="ignore")
            outcome = Binary(sheet.pop(label).to_numpy() == 1)
            tables[path.name.split(".")[0]] = _dataset(sheet, outcome)
    return tables


def survival_tables():
    """Age and one table of features: UPenn's enhancing tumour on T1ce, and UCSF's grade 4."""
    folder = data_folder() / "data/tables"
    features = pd.read_csv(folder / "upenn-gbm/Radiomic_Features_CaPTk_automaticsegm_T1GD_ET.csv")
    upenn = pd.read_csv(folder / "upenn-gbm/outcomes_baseline.csv").merge(features, on="SubjectID")
    ucsf = pd.read_csv(folder / "ucsf-pdgm/joined_features_outcomes.csv")
    ucsf = ucsf[(ucsf["WHO CNS Grade"] == 4) & ucsf["OS"].notna()]
    return {
        name: _dataset(
            sheet.filter(regex=predictors),
            Survival(sheet[time].to_numpy(float), sheet[event].to_numpy() == 1),
        )
        for name, sheet, predictors, time, event in (
            ("UPenn", upenn, "^age$|^T1GD_ET", "time_days", "event"),
            ("UCSF", ucsf, "^Age at MRI$|^original_", "OS", "1-dead 0-alive"),
        )
    }
