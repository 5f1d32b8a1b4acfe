"""A trial is one validation in a multi-centre study, and a line in each of its tables."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from radstudy.analyses.base import Design, ValidatedStudy
from radstudy.runtime.arrays import Bools, Floats
from radstudy.runtime.errors import listing
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Fit
from radstudy.statistics.selection.consolidation import scaled_importance, stands_alone
from radstudy.statistics.stats.curves import FALSE_POSITIVE_GRID
from radstudy.statistics.stats.intervals import Estimate
from radstudy.statistics.stats.operating_point import (
    RATES,
    error_rates,
    nearest_top_left,
    sensitivities,
)
from radstudy.statistics.tuning.readouts import Workflow
from radstudy.statistics.tuning.search import Search
from radstudy.statistics.validation.engine import Evaluation, evaluate
from radstudy.statistics.validation.plans import Plan, Split
from radstudy.statistics.validation.summary import (
    HeldOut,
    mean_of,
    summarise_632,
    summarise_concordance,
    summarise_shares,
    tested_rows,
)

# The five parts of Table 2 in DeVries et al. (2023).
MODEL, METHODOLOGY, POOLED = "A: model", "B: methodology", "C: pooled"
HARMONISED, CONSOLIDATED = "D: harmonised", "E: consolidated"
EVERY_SITE, EACH_SITE, THE_REST = "all sites", "each site in turn", "the rest"


class Label(NamedTuple):
    """The columns that name a line of the tables."""

    part: str
    train: str
    test: str
    features: str


@dataclass(frozen=True, eq=False)
class Trial:
    """A recipe, the rows and columns that it is given, and a plan of splits of those rows."""

    label: Label
    recipe: Search
    data: Dataset
    plan: Plan

    @property
    def ranks_features(self) -> bool:
        """Whether it also measures importance, as one site's model of the features alone does."""
        return (self.label.part, self.label.features) == (METHODOLOGY, "radiomic")

    def run(self, seed: int, workers: Workers) -> Evaluation:
        workflow = Workflow(self.recipe, seed=seed, out_of_fold=True)
        measure = _importance if self.ranks_features else None
        stage = f"{self.label.part}, tested on {self.label.test}"
        return evaluate(
            workflow, self.data, self.plan, seed, measure=measure, workers=workers, label=stage
        )

    def apparent(self, seed: int) -> Floats | None:
        """For the bootstrap's 0.632+ estimate, the scores of a fit on all the rows."""
        if self.plan[0].chosen != "with replacement":
            return None
        return self.recipe.fit(self.data, seed).score(self.data.cases)


def _importance(fit: Fit, training: Dataset) -> Floats:
    return scaled_importance(fit.model, training)


def across_sites(
    part: str, features: str, recipe: Search, versions: Mapping[Split, Dataset]
) -> list[Trial]:
    """A trial for each split by site, on that split's own version of the columns."""
    trials = []
    for split, data in versions.items():
        assert data.site is not None
        trained, tested = np.unique(data.site[split.train]), np.unique(data.site[split.test])
        train = listing(trained) if len(trained) <= 2 else THE_REST
        label = Label(part, train, listing(tested, most=len(tested)), features)
        trials.append(Trial(label, recipe, data, (split,)))
    return trials


def add_across(
    study: ValidatedStudy, trials: Sequence[Trial], workers: Workers, intervals: bool = True
) -> Estimate:
    """Add a line for each test site that stands alone, and one for the mean, which is returned."""
    data, held_out = study.design.data, []
    for trial in trials:
        evaluation = trial.run(study.design.seed, workers)
        held_out += evaluation.results
        if len(trials) == 1:
            return add_line(study, trial.label, evaluation, intervals=intervals)
        if stands_alone(data, trial.plan[0].test):
            add_line(study, trial.label, evaluation, intervals=intervals)
    label = trials[0].label._replace(train=THE_REST, test=EACH_SITE)
    return add_line(study, label, Evaluation(data, held_out), intervals=False)


def add_sweep(
    study: ValidatedStudy,
    part: str,
    recipe: Search,
    ranked: Mapping[Split, Dataset],
    workers: Workers,
) -> list[Estimate]:
    """Test across sites with the first 1, 2, ... columns. Each split has its own, best first."""
    estimates = []
    for count in range(1, min(len(data.columns) for data in ranked.values()) + 1):
        top = {split: data.select(range(count)) for split, data in ranked.items()}
        trials = across_sites(part, f"top {count}", recipe, top)
        estimates.append(add_across(study, trials, workers, intervals=False))
    lines = study.results.tables["multi_centre"]
    lines = lines[lines["part"] == part]
    counts = lines["features"].str.removeprefix("top ").astype(int)
    study.results.add("consolidation_sweep", lines.assign(features=counts))
    return estimates


def add_line(
    study: ValidatedStudy,
    label: Label,
    evaluation: Evaluation,
    apparent: Floats | None = None,
    among: Bools | None = None,
    intervals: bool = True,
) -> Estimate:
    """Add a line to `multi_centre`, with its error rates and ROC curve. Returns its headline."""
    results, names, bounds = study.results, label._asdict(), ["estimate", "low", "high"]
    (headline,) = summarise_concordance(evaluation, True, among)
    points = at_operating_point(evaluation, horizon_of(study.design), among, intervals)
    figures = pd.DataFrame(map(astuple, points), columns=bounds)
    rates, curve = 100 * figures[: len(RATES)], figures[len(RATES) :]
    plus_632 = np.nan
    if apparent is not None and among is None:
        plus_632 = summarise_632(evaluation, apparent, within_site=True).value
    line = names | dict(zip(bounds, astuple(headline), strict=True)) | {"plus_632": plus_632}
    line |= dict(zip(RATES, rates["estimate"], strict=True))
    results.add("multi_centre", pd.DataFrame([line]))
    results.add("multi_centre_errors", pd.DataFrame(names | {"rate": RATES} | dict(rates)))
    grid = {"false_positive_rate": FALSE_POSITIVE_GRID}
    results.add("multi_centre_roc", pd.DataFrame(names | grid | dict(curve)))
    return headline


def horizon_of(design: Design) -> float:
    """The time by which an event is positive: the study's first, or else the events' median."""
    data, horizons = design.data, design.outcome.horizons
    return horizons[0] if horizons else data.kind.typical_time(data.outcome)


def at_operating_point(
    evaluation: Evaluation, horizon: float, among: Bools | None = None, intervals: bool = True
) -> list[Estimate]:
    """`RATES` at the threshold of each split's training rows, then the ROC's sensitivities."""
    outcome, rows = evaluation.data.outcome, tested_rows(evaluation, among)
    known_status = evaluation.data.kind.status_by
    positive, _ = known_status(outcome[rows], np.zeros(rows.sum()), horizon)
    prevalence = positive.mean() if len(positive) else np.nan
    thresholds = [
        nearest_top_left(*known_status(outcome[result.split.train], unseen, horizon))
        for result, unseen in zip(evaluation.results, evaluation.unseen, strict=True)
    ]

    def statistic(test: HeldOut) -> Floats:
        event, score = known_status(test.outcome, test.scores[:, 0], horizon)
        rates = error_rates(event, score, thresholds[test.split], prevalence)
        return np.append(rates, sensitivities(event, score))

    if not intervals:
        return list(map(Estimate, mean_of(evaluation, statistic, among).tolist()))
    counts = [len(positive), positive.sum(), (~positive).sum()]
    counts += [positive.sum()] * len(FALSE_POSITIVE_GRID)
    return summarise_shares(evaluation, statistic, counts, among)
