"""One line of a multi-centre table: a validation, judged at thresholds fixed in training."""

from dataclasses import dataclass, replace

import numpy as np

from radstudy.cohort.outcomes import Binary
from radstudy.runtime.arrays import Bools, Floats
from radstudy.runtime.storable import Storable
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Model
from radstudy.statistics.selection.consolidation import scaled_importance
from radstudy.statistics.stats.concordance import concordance
from radstudy.statistics.stats.curves import FALSE_POSITIVE_GRID
from radstudy.statistics.stats.intervals import Estimate
from radstudy.statistics.stats.operating_point import (
    RATES,
    error_rates,
    known_status,
    nearest_top_left,
    sensitivities,
)
from radstudy.statistics.tuning.out_of_fold import unseen_scores
from radstudy.statistics.validation.engine import Evaluation
from radstudy.statistics.validation.summary import (
    HeldOut,
    held_out,
    mean_of,
    summarise_632,
    summarise_concordance,
    summarise_shares,
    tested_rows,
)

_THRESHOLD_STEPS = 1000  # the grid on which DeVries et al. place a threshold pooled over draws


@dataclass(frozen=True, eq=False)
class TrainingView(Storable, kind="training-view"):
    """What a split's model shows on its own training rows."""

    unseen: Floats  # a score for each row, from a fit that left its patient out
    importance: Floats | None = None

    @classmethod
    def of(
        cls, seed: int, with_importance: bool, model: Model, training: Dataset
    ) -> "TrainingView":
        importance = scaled_importance(model, training) if with_importance else None
        return cls(unseen_scores(model, training, seed), importance)


@dataclass(frozen=True, eq=False)
class Experiment:
    """An evaluation whose splits each kept a `TrainingView`."""

    evaluation: Evaluation
    horizon: float = np.nan  # for survival, the time by which an event makes a case positive
    apparent: Floats | None = None  # for the bootstrap: the scores of a fit on all the cases

    def only(self, place: int) -> "Experiment":
        """One of its splits."""
        data, results = self.evaluation.data, self.evaluation.results
        return replace(self, evaluation=Evaluation(data, [results[place]]))

    def headline(self, among: Bools | None = None) -> Estimate:
        return summarise_concordance(self.evaluation, True, among)[0]

    def at_operating_point(
        self, among: Bools | None = None, intervals: bool = True
    ) -> list[Estimate]:
        """`RATES` at each split's own threshold, then the ROC curve's sensitivities."""
        data, prevalence = self.evaluation.data, self._prevalence(among)
        thresholds = [
            nearest_top_left(
                *known_status(data.outcome[r.split.train], r.kept.unseen, self.horizon)
            )
            for r in self.evaluation.results
        ]

        def statistic(test: HeldOut) -> Floats:
            event, score = known_status(test.outcome, test.scores[:, 0], self.horizon)
            rates = error_rates(event, score, thresholds[test.split], prevalence)
            return np.append(rates, sensitivities(event, score))

        if intervals:
            rows = tested_rows(self.evaluation, among)
            event, _ = known_status(data.outcome[rows], np.zeros(rows.sum()), self.horizon)
            counts = [len(event), event.sum(), (~event).sum()]
            counts += [event.sum()] * len(FALSE_POSITIVE_GRID)
            return summarise_shares(self.evaluation, statistic, counts, among)
        return list(map(Estimate, mean_of(self.evaluation, statistic, among).tolist()))

    def pooled_over_draws(self, among: Bools | None = None) -> dict[str, float]:
        """A diagnosis as DeVries et al. summarise it: all draws' predictions as one test set."""
        event, results = self.evaluation.data.outcome.event, self.evaluation.results
        unseen = np.concatenate([result.kept.unseen for result in results])
        threshold = nearest_top_left(
            event[np.concatenate([result.split.train for result in results])],
            np.floor(unseen * _THRESHOLD_STEPS) / _THRESHOLD_STEPS,
        )
        tests = held_out(self.evaluation, among)
        truth = np.concatenate([test.outcome.event for test in tests])
        scores = np.vstack([test.scores for test in tests])
        rates = error_rates(truth, scores[:, 0], threshold, self._prevalence(among))
        return {
            "auc": float(concordance(Binary(truth), scores)[0]),
            "plus_632": self.plus_632(among, within_site=False),
            **dict(zip(RATES, 100 * rates, strict=True)),
        }

    def plus_632(self, among: Bools | None = None, within_site: bool = True) -> float:
        if self.apparent is None or among is not None:
            return np.nan
        return summarise_632(self.evaluation, self.apparent, within_site).value

    def _prevalence(self, among: Bools | None) -> float:
        rows = tested_rows(self.evaluation) & (True if among is None else among)
        event, _ = known_status(self.evaluation.data.outcome[rows], rows[rows] * 0.0, self.horizon)
        return float(event.mean()) if len(event) else np.nan
