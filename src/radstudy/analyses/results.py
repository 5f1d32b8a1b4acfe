"""What analyses hand to the report: result tables, and remarks in plain words."""

from dataclasses import dataclass, field

import pandas as pd

from radstudy.analyses.facts import Facts


@dataclass(eq=False)
class Results:
    """Every number in a report comes from `tables`, each of which is also written as a CSV file."""

    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)  # what should worry the reader
    notes: list[str] = field(default_factory=list)  # what the reader should merely know
    methods: list[str] = field(default_factory=list)  # sentences for the Methods paragraph
    facts: Facts = field(default_factory=Facts)  # what ran, for the checklists

    @property
    def performance(self) -> pd.DataFrame:
        return self.tables["performance"]

    @property
    def predictions(self) -> pd.DataFrame:
        return self.tables["predictions"]

    @property
    def headline(self) -> pd.Series:
        """The main model's AUC or C-index, with its interval."""
        return self.performance.iloc[0]

    def add(self, name: str, table: pd.DataFrame) -> None:
        """Start a table, or append rows to it."""
        before = self.tables.get(name)
        self.tables[name] = (
            table if before is None else pd.concat([before, table], ignore_index=True)
        )

    def went_without(self, what: str, why: str) -> None:
        """Record something that was asked for, and that this cohort cannot support."""
        self.add("went_without", pd.DataFrame({"what": [what], "why": [why]}))
