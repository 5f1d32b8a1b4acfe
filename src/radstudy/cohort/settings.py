"""The `[cohort]` and `[outcome]` sections of the study file."""

import re
from typing import Literal, Self

from pydantic import PositiveFloat, model_validator

from radstudy.runtime.settings import Settings, Several

Cell = str | bool | int | float


class PatientPattern(Settings):
    """Finds the patient within a longer text, such as `P01` in `P01_scan2`."""

    column: str
    pattern: re.Pattern[str]
    """A regular expression. Its first group, or else its whole match, is the patient."""


class CohortSettings(Settings):
    """Who is in the study, and which columns may predict."""

    table: str
    """The sheet, with one row for each lesion or scan."""
    id: str | None = None
    """The column that names each case; without it, the row number from 1."""
    patient: str | PatientPattern | None = None
    """The column that ties rows to one patient; without it, each row is a patient."""
    site: str | None = None
    """The column that names the centre or scanner."""
    include: dict[str, Several[Cell]] = {}
    """Keeps the rows that have one of the listed values in every named column."""
    clinical: Several[str] = ()
    """Columns of the sheet that are clinical predictors."""
    feature_columns: Several[str] = ()
    """Globs for columns of the sheet that are ready-made features."""
    feature_tables: Several[str] = ()
    """Globs for sheets of ready-made features, joined on their first column."""
    exclude: Several[str] = ()
    """Globs for columns to leave out, from any table."""
    allow_outcome_like: Several[str] = ()
    """Predictors to keep although they all but reproduce the outcome."""
    volume: str | None = None
    """The column for the volume baseline; with images, the first region's volume."""
    subgroups: Several[str] = ()
    """Columns by whose values the results are also given."""
    on_bad_case: Literal["stop", "exclude"] = "stop"
    """Whether a case that cannot be measured stops the study, or is listed and left out."""


class Label(Settings):
    """A diagnosis."""

    column: str
    positive: Several[Cell]
    negative: Literal["rest"] | Several[Cell] | None = None
    """Required when the column has more than two values. Rows in neither class are left out."""


class Event(Settings):
    """The values of a status column that mean the event happened. Others are censored."""

    column: str
    value: Several[Cell]


class OutcomeSettings(Settings):
    """What to predict: a `label`, or a `time` with an `event`."""

    label: Label | None = None
    time: Several[str] = ()
    """The column of times; with several columns, the first that is filled in."""
    event: Literal["all"] | Event | None = None
    """The status column, or "all" when nobody is censored."""
    unit: str = "days"
    """The unit of `time`."""
    horizons: Several[PositiveFloat] = ()
    """Times at which survival is predicted and judged."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.label is None) == (not self.time):
            raise ValueError("give either 'label' (a diagnosis) or 'time' (survival)")
        if self.time and self.event is None:
            raise ValueError(
                'survival needs \'event\', such as { column = "status", value = "dead" }, '
                'or "all" if nobody is censored'
            )
        if self.label is not None and (self.event is not None or self.horizons):
            raise ValueError("'event' and 'horizons' go with 'time', not with 'label'")
        return self

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that the outcome is read from."""
        coded = [
            part.column for part in (self.label, self.event) if isinstance(part, Label | Event)
        ]
        return (*self.time, *coded)
