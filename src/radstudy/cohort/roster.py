"""Who is in a study: cases, their patients and sites, and who was left out and why."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from radstudy.cohort.settings import CohortSettings, PatientPattern
from radstudy.cohort.sheets import Sheet, read_sheet
from radstudy.runtime.errors import RadstudyError, listing


@dataclass(frozen=True, eq=False)
class Roster:
    """The rows of the sheet that are still in the study."""

    sheet: Sheet
    ids: tuple[str, ...]
    excluded: Mapping[str, str] = field(default_factory=dict)  # case -> reason
    unselected: frozenset[str] = frozenset()  # those of `excluded` that the row filter removed
    same_scan: tuple[tuple[str, ...], ...] = ()  # groups of cases that have an image in common

    def without(self, reasons: Mapping[str, str]) -> "Roster":
        """Leave cases out, remembering why."""
        keep = np.array([case not in reasons for case in self.ids], dtype=bool)
        if not keep.any():
            found = listing((f"{case}: {reason}" for case, reason in reasons.items()), most=3)
            raise RadstudyError(f"every case of {self.sheet.name} is left out ({found})")
        ids = tuple(case for case in self.ids if case not in reasons)
        excluded = {**self.excluded, **reasons}
        return replace(self, sheet=self.sheet.where(keep), ids=ids, excluded=excluded)

    @property
    def lost(self) -> dict[str, str]:
        """The cases that the study asked for and had to leave out, with the reasons."""
        return {case: why for case, why in self.excluded.items() if case not in self.unselected}

    def patients(self, settings: CohortSettings) -> list[str]:
        """The patient of each case. Cases that have an image in common are one patient."""
        declared = self._declared_patients(settings)
        patient_of = dict(zip(self.ids, declared, strict=True))
        tied: dict[str, set[str]] = {}
        for cases in self.same_scan:
            patients = {patient_of[case] for case in cases if case in patient_of}
            patients = patients.union(*(tied.get(patient, ()) for patient in patients))
            tied |= dict.fromkeys(patients, patients)
        return [min(tied.get(patient, [patient])) for patient in declared]

    def warnings(self, settings: CohortSettings) -> list[str]:
        """On cases that the sheet takes for different patients, although they share an image."""
        patient_of = dict(zip(self.ids, self._declared_patients(settings), strict=True))
        groups = [[case for case in cases if case in patient_of] for cases in self.same_scan]
        return [
            f"The cases {listing(cases)} have the same image. They count as one patient, on one "
            "side of every split. If that is a mistake in the files, mend it."
            for cases in groups
            if len({patient_of[case] for case in cases}) > 1
        ]

    def _declared_patients(self, settings: CohortSettings) -> list[str]:
        if settings.patient is None:
            return list(self.ids)
        if not isinstance(settings.patient, PatientPattern):
            return filled_column(self.sheet, settings.patient)
        pattern, patients = settings.patient.pattern, []
        for text in filled_column(self.sheet, settings.patient.column):
            match = pattern.search(text)
            if match is None:
                raise RadstudyError(f"cohort.patient: '{pattern.pattern}' does not match '{text}'")
            patients.append(match.group(1 if pattern.groups else 0))
        return patients

    def sites(self, settings: CohortSettings) -> list[str] | None:
        """The site of each case, if the study has sites."""
        return None if settings.site is None else filled_column(self.sheet, settings.site)


def read_roster(settings: CohortSettings, folder: Path) -> Roster:
    """Read the study's sheet, and apply its row filter."""
    sheet = read_sheet(folder / settings.table)
    if settings.id is None:
        ids = [str(number) for number in range(1, len(sheet) + 1)]
    else:
        ids = unique_ids(sheet, settings.id)
    roster = Roster(sheet, tuple(ids))
    for column, values in settings.include.items():
        kept = roster.sheet.matches(column, values)
        reason = f"{column} is not {' or '.join(map(str, values))}"
        roster = roster.without({roster.ids[row]: reason for row in np.flatnonzero(~kept)})
    return replace(roster, unselected=frozenset(roster.excluded))


def filled_column(sheet: Sheet, column: str) -> list[str]:
    """A column of text in which nothing may be missing."""
    cells = sheet.text(column)
    if empty := [line for line, cell in zip(sheet.lines, cells, strict=True) if not cell]:
        raise RadstudyError(f"{sheet.name}: column '{column}' is empty in row {listing(empty)}")
    return cells


def unique_ids(sheet: Sheet, column: str) -> list[str]:
    """A column that names each row once."""
    ids = filled_column(sheet, column)
    if repeated := [case for case, count in Counter(ids).items() if count > 1]:
        raise RadstudyError(
            f"{sheet.name}: column '{column}' has {listing(repeated)} more than once. Each row "
            "needs its own id; cohort.patient ties several rows to one patient."
        )
    return ids
