"""The score from which a locked diagnosis model calls a case positive, and how often it errs."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import partial
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from radstudy.runtime.arrays import Array, Floats, Ints
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Model, Readout
from radstudy.statistics.models.learners.trees.out_of_bag import has_bags
from radstudy.statistics.protocols.confusion import add_confusion
from radstudy.statistics.protocols.findings import Findings
from radstudy.statistics.protocols.performance import COLUMNS
from radstudy.statistics.protocols.protocol import Analysis, Design, Protocol
from radstudy.statistics.stats.operating_point import RATES, nearest_top_left
from radstudy.statistics.tuning.unseen import unseen_scores
from radstudy.statistics.validation.engine import Evaluation
from radstudy.statistics.validation.summary import (
    HeldOut,
    has_fixed_test_sets,
    summarise_means,
    tested_rows,
)

_TITLES = ("Misclassified", "Positive cases missed", "Negative cases called positive")


@dataclass(frozen=True, eq=False)
class Threshold(Readout, kind="threshold"):
    threshold: float

    def columns(self, scores: Floats) -> dict[str, Array]:
        return {"call": np.where(scores >= self.threshold, "positive", "negative")}


class OperatingPoint(Protocol):
    """Locks the threshold nearest the top left of the training ROC curve, and tests the rule."""

    name: Literal["operating-point"] = "operating-point"
    outcomes: ClassVar[tuple[str, ...]] = ("binary",)
    every_split: bool = False
    """Test the rule in every split, even where that takes five more fits in each."""

    @classmethod
    def is_automatic(cls, design: Design) -> bool:
        return True

    def run(self, analysis: Analysis, workers: Workers) -> None:
        design, main, findings = analysis.design, analysis.evaluations["main"], analysis.findings
        cheap = has_fixed_test_sets(main) or all(has_bags(r.kept.model) for r in main.results)
        tested = main.results if cheap or self.every_split else []
        fits = [(result.kept.model, result.split.train) for result in tested]
        if len(analysis.plan) > 1:
            fits.append((analysis.model, analysis.training_rows))
        thresholds = workers.map(partial(_threshold, design.data, design.seed), fits, "Thresholds")
        analysis.readouts.append(Threshold(thresholds[-1]))
        source = "out-of-bag" if has_bags(analysis.model) else "cross-validated"
        findings.add("threshold", pd.DataFrame({"threshold": thresholds[-1:], "scores": source}))
        findings.methods.append(
            "The threshold for a positive call was the point nearest the top left of the ROC curve "
            f"of {source} training scores."
        )
        if tested:
            add_error_rates(findings, main, thresholds, design.validation.scheme)


def _threshold(data: Dataset, seed: int, fit: tuple[Model, Ints]) -> float:
    training = data.rows(fit[1])
    return nearest_top_left(training.outcome.event, unseen_scores(fit[0], training, seed))


def add_error_rates(
    findings: Findings, evaluation: Evaluation, thresholds: Sequence[float], scheme: str
) -> None:
    """Add the table `error_rates` and its rows of `performance`, at each split's own threshold."""
    add_confusion(findings, evaluation, thresholds)
    event = evaluation.data.outcome.event[tested_rows(evaluation)]

    def errors(test: HeldOut) -> Floats:
        """As `RATES`. The first is weighted to the mix of classes among all tested cases."""
        positive = test.outcome.event
        wrong = (test.scores[:, 0] >= thresholds[test.split]) != positive
        mix = np.bincount(event, minlength=2)[positive * 1] / np.bincount(positive)[positive * 1]
        by_class = (np.where(members, wrong, np.nan) for members in (positive, ~positive))
        return np.column_stack([wrong * mix / mix.mean(), *by_class])

    estimates = summarise_means(evaluation, errors, calls=True)
    rows = [
        ("main", scheme, "all", rate, *astuple(estimate))
        for rate, estimate in zip(RATES, estimates, strict=True)
    ]
    findings.add("performance", table := pd.DataFrame(rows, columns=COLUMNS))
    findings.add(
        "error_rates", pd.concat([pd.Series(_TITLES, name="error"), table[COLUMNS[-3:]]], axis=1)
    )
