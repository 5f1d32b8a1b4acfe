"""The held-out ROC curves of a diagnosis."""

from collections.abc import Mapping
from dataclasses import astuple

import pandas as pd

from radstudy.analyses.results import Results
from radstudy.cohort.outcomes import Binary
from radstudy.report.drawing import Context, Figure, model_line
from radstudy.report.table import Table
from radstudy.runtime.arrays import Floats
from radstudy.statistics.stats.curves import FALSE_POSITIVE_GRID
from radstudy.statistics.stats.intervals import Estimate
from radstudy.statistics.stats.operating_point import sensitivities
from radstudy.statistics.validation.engine import Evaluation
from radstudy.statistics.validation.summary import HeldOut, mean_of, summarise_shares, tested_rows

ROC = Table(
    "roc",
    "model false_positive_rate sensitivity low high",
    "ROC curves",
    "Held-out patients, averaged over splits, with a 95% band.",
    "performance",
)


def add_roc(results: Results, evaluations: Mapping[str, Evaluation]) -> None:
    """Add `roc`: each model's mean held-out curve over all pairs, with a 95% band for `main`."""

    def curve(test: HeldOut) -> Floats:
        return sensitivities(Binary.of(test.outcome).event, test.scores[:, 0])

    for name, evaluation in evaluations.items():
        if name == "main":
            positives = Binary.of(evaluation.data.outcome).event[tested_rows(evaluation)].sum()
            points = summarise_shares(evaluation, curve, positives)
        else:
            points = list(map(Estimate, mean_of(evaluation, curve).tolist()))
        along = zip(FALSE_POSITIVE_GRID, points, strict=True)
        results.add(ROC, [(name, rate, *astuple(point)) for rate, point in along])


@ROC.figure()
def roc(figure: Figure, rows: pd.DataFrame, context: Context) -> None:
    axes = figure.add_subplot()
    axes.plot([0, 1], [0, 1], ":", color="grey")
    for name, curve in rows.groupby("model", sort=False):
        points = [0, *curve["false_positive_rate"]], [0, *curve["sensitivity"]]
        (line,) = axes.plot(*points, **model_line(str(name)))
        if name == "main":
            band = curve["false_positive_rate"], curve["low"], curve["high"]
            axes.fill_between(*band, color=line.get_color(), alpha=0.15, linewidth=0)
    axes.set(xlabel="False-positive rate", ylabel="Sensitivity")
    axes.legend(loc="lower right", fontsize="small")
