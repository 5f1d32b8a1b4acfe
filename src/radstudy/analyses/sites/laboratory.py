"""Runs the experiments of a multi-centre study, and writes their lines into its findings."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from radstudy.analyses.base import Design
from radstudy.analyses.core.performance import COLUMNS
from radstudy.analyses.results import Results
from radstudy.analyses.sites.experiments import Experiment, TrainingView
from radstudy.cohort.outcomes import Binary, Survival
from radstudy.runtime.arrays import Bools, Floats, Ints
from radstudy.runtime.errors import listing
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.selection.consolidation import mean_importance, stands_alone
from radstudy.statistics.stats.curves import FALSE_POSITIVE_GRID
from radstudy.statistics.stats.intervals import Estimate
from radstudy.statistics.stats.metrics import HEADLINE
from radstudy.statistics.stats.operating_point import RATES
from radstudy.statistics.validation.engine import Evaluation, Recipe, evaluate
from radstudy.statistics.validation.plans import Plan, Split, scarcest_count
from radstudy.statistics.validation.settings import ValidationSettings


@dataclass(frozen=True, eq=False)
class Laboratory:
    design: Design
    results: Results
    workers: Workers
    recipe: Recipe
    resampling: ValidationSettings  # within a site, and over the pool
    _importances: dict[bytes, Floats] = field(default_factory=dict)  # by the rows behind them

    @property
    def horizon(self) -> float:
        """The study's first, or else the median time of an event."""
        outcome, horizons = self.design.data.outcome, self.design.outcome.horizons
        if not isinstance(outcome, Survival):
            return np.nan
        return horizons[0] if horizons else float(np.median(outcome.time[outcome.event]))

    def run(
        self, data: Dataset, plan: Plan, label: str, with_importance: bool = False
    ) -> Experiment:
        recipe, seed = self.recipe, self.design.seed
        keep = partial(TrainingView.of, seed, with_importance)
        evaluation = evaluate(
            recipe, data, plan, seed, keep=keep, workers=self.workers, label=label
        )
        drawn = plan[0].chosen == "with replacement"
        apparent = recipe.fit(data, seed).score(data.cases) if drawn else None
        return Experiment(evaluation, self.horizon, apparent)

    def across(self, versions: Mapping[Split, Dataset]) -> Experiment:
        """Each split by site, on its own version of the columns."""
        runs = [self.run(data, (split,), "Across sites") for split, data in versions.items()]
        results = [run.evaluation.results[0] for run in runs]
        return Experiment(Evaluation(self.design.data, results), self.horizon)

    def can_resample(self, rows: Ints) -> bool:
        """Whether these rows are enough for a model and a validation of their own."""
        data = self.design.data
        return stands_alone(data, rows) and self.resampling.suits(scarcest_count(data, rows))

    def within(self, rows: Ints, columns: Ints, label: str) -> Experiment:
        """These rows alone, resampled. With just the features, it measures their importance."""
        whole = self.design.data
        data, radiomic = whole.rows(rows).select(columns), not whole.clinical[columns].any()
        experiment = self.run(data, self.resampling.plan(data, self.design.seed), label, radiomic)
        if radiomic:
            draws = [result.kept.importance for result in experiment.evaluation.results]
            self._importances[rows.tobytes()] = mean_importance(draws)
        return experiment

    def importance(self, rows: Ints) -> Floats:
        """Of each feature, in models of these rows alone."""
        if rows.tobytes() not in self._importances:
            self.within(rows, self.design.data.feature_positions, "Ranking features")
        return self._importances[rows.tobytes()]

    def report(
        self,
        experiment: Experiment,
        labels: dict[str, str],
        among: Bools | None = None,
        intervals: bool = True,
    ) -> Estimate:
        """Add a line to `multi_centre` and its companions, and return its headline."""
        headline = experiment.headline(among)
        *rates, curve = np.split(
            np.array([astuple(one) for one in experiment.at_operating_point(among, intervals)]),
            range(1, len(RATES) + 1),
        )
        percent = 100 * np.vstack(rates)
        bounds = ["estimate", "low", "high"]
        line = labels | dict(zip(bounds, astuple(headline), strict=True))
        line |= {
            "plus_632": experiment.plus_632(among),
            **dict(zip(RATES, percent[:, 0], strict=True)),
        }
        self.results.add("multi_centre", pd.DataFrame([line]))
        for table, key, values in (
            ("multi_centre_errors", {"rate": RATES}, percent),
            ("multi_centre_roc", {"false_positive_rate": FALSE_POSITIVE_GRID}, curve),
        ):
            columns = dict(zip(bounds, values.T, strict=True))
            self.results.add(table, pd.DataFrame(labels | key | columns))
        if experiment.apparent is not None and isinstance(self.design.data.outcome, Binary):
            pooled = labels | experiment.pooled_over_draws(among)
            self.results.add("multi_centre_pooled_draws", pd.DataFrame([pooled]))
        return headline

    def report_across(
        self, experiment: Experiment, part: str, features: str, intervals: bool = True
    ) -> Estimate:
        """A line for each test site that stands alone, and one for the mean over all of them."""
        data, results = self.design.data, experiment.evaluation.results
        assert data.site is not None
        labels = {
            "part": part,
            "train": "the rest",
            "test": "each site in turn",
            "features": features,
        }
        for place, result in enumerate(results):
            if stands_alone(data, result.split.test) or len(results) == 1:
                trained, tested = (
                    np.unique(data.site[rows]) for rows in (result.split.train, result.split.test)
                )
                own = {"test": listing(tested, most=len(tested))}
                own |= {"train": listing(trained)} if len(trained) <= 2 else {}
                estimate = self.report(experiment.only(place), labels | own, None, intervals)
        return self.report(experiment, labels, None, False) if results[1:] else estimate

    def report_as_published(self, scheme: str, estimate: Estimate, why: str) -> None:
        """The first such figure stands beside the headline."""
        first = "as_published" not in set(self.results.tables["performance"]["model"])
        metric = HEADLINE[self.design.data.outcome.kind]
        row = ("as_published", scheme, "all" if first else "consolidated", metric.name)
        bounded = astuple(estimate.within(*metric.bounds))
        self.results.add("performance", pd.DataFrame([row + bounded], columns=COLUMNS))
        self.results.notes.append(f"As published: {why}")
