"""Finds rows that may be one patient under two ids."""

from hashlib import blake2b

import numpy as np

from radstudy.cohort.case_list import CaseList
from radstudy.cohort.cells import comparable
from radstudy.cohort.doubts import AGE_COLUMN, SEX_COLUMN
from radstudy.cohort.outcomes import Survival
from radstudy.cohort.settings import CohortSettings
from radstudy.cohort.table import FeatureTable
from radstudy.runtime.errors import listing

_TELLING_VALUES = 8  # so many different fractions do not agree by chance


def feature_marks(table: FeatureTable) -> dict[str, list[str]]:
    """For each case, a hash of its features, if they are many enough to tell it from others."""
    features = np.flatnonzero([not column.clinical for column in table.columns])
    varying = np.fmax.reduce(table.values, axis=0) > np.fmin.reduce(table.values, axis=0)
    some = table.values[:, features[varying[features]][:200]]
    return {
        case: [blake2b(row[features].tobytes()).hexdigest()]
        for case, row, sample in zip(table.ids, table.values, some, strict=True)
        if len(np.unique(sample[sample % 1 > 0])) >= _TELLING_VALUES
    }


def probable_repeats(case_list: CaseList, settings: CohortSettings, outcome: Survival) -> list[str]:
    """A warning on different patients who are alike in age, sex and survival."""
    sheet = case_list.sheet
    ages = [name for name in sheet.columns if AGE_COLUMN.search(name)][:1]
    sexes = [name for name in sheet.columns if SEX_COLUMN.search(name)][:1]
    if not ages:
        return []
    cells = [sheet.cells.column(sheet.columns.index(name)) for name in ages + sexes]
    alike: dict[tuple[object, ...], dict[str, str]] = {}
    for place, patient in enumerate(case_list.patients(settings)):
        facts = [comparable(column[sheet.rows[place]]) for column in cells]
        if facts[0][:1].isdecimal():
            key = (*facts, outcome.time[place], outcome.event[place])
            alike.setdefault(key, {}).setdefault(patient, case_list.ids[place])
    groups = [" and ".join(cases.values()) for cases in alike.values() if len(cases) > 1]
    if not groups:
        return []
    return [
        f"Probable repeats, alike in {', '.join(ages + sexes)} and survival: "
        f"{listing(groups, most=50)}. If they are one patient, tie them with cohort.patient."
    ]
