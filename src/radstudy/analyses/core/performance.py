"""The headline, the baselines beside it, and how they differ."""

from collections.abc import Mapping
from dataclasses import astuple

import numpy as np
import pandas as pd

from radstudy.analyses.results import Results
from radstudy.runtime.arrays import Floats
from radstudy.statistics.stats.curves import FALSE_POSITIVE_GRID
from radstudy.statistics.stats.intervals import Estimate
from radstudy.statistics.stats.metrics import HEADLINE
from radstudy.statistics.stats.operating_point import sensitivities
from radstudy.statistics.validation.engine import Evaluation
from radstudy.statistics.validation.summary import (
    HeldOut,
    mean_of,
    per_split,
    side_by_side,
    summarise_632,
    summarise_concordance,
    summarise_differences,
    summarise_shares,
    tested_rows,
)

COLUMNS = ["model", "scheme", "subset", "metric", "estimate", "low", "high"]


def add_performance(results: Results, evaluations: Mapping[str, Evaluation], scheme: str) -> None:
    """Add the tables `performance`, `split_scores`, and `differences` of `main` from the others.

    With sites, subset `all` counts only pairs from one site, and `pooled` counts every pair.
    """
    main = evaluations["main"]
    metric, has_sites = HEADLINE[main.data.outcome.kind], main.data.site is not None
    performance, differences = [], []
    for subset in ("all", "pooled") if has_sites else ("all",):
        within_site = has_sites and subset == "all"
        # Within a site, the site baseline gives everyone one score, so it always uses all pairs.
        names = [name for name in evaluations if not (name == "site" and within_site)]
        together = side_by_side([evaluations[name] for name in names])
        rows = [(name, scheme, subset, metric.name) for name in names]
        for row, estimate in zip(rows, summarise_concordance(together, within_site), strict=True):
            shown = ("site", scheme, "all", metric.name) if row[0] == "site" else row
            performance.append(shown + astuple(estimate))
        gains = summarise_differences(together, within_site) if rows[1:] else []
        differences += [row + astuple(gain) for row, gain in zip(rows[1:], gains, strict=True)]
    results.add("performance", pd.DataFrame(performance, columns=COLUMNS))
    results.add("differences", pd.DataFrame(differences, columns=COLUMNS))
    splits = [result.split.name for result in main.results]
    for name, evaluation in evaluations.items():
        values = per_split(evaluation, metric, name != "site")[:, 0]
        if len(splits) > 1:
            scores = pd.DataFrame({"model": name, "split": splits, "value": values})
            results.add("split_scores", scores)
        if name == "main" and (unscored := int(np.isnan(values).sum())):
            results.warnings.append(
                f"In {unscored} of {len(splits)} splits, no two test patients"
                f"{' from one site' if has_sites else ''} can be compared, so those splits add "
                f"nothing to the {metric.title}."
            )


def add_roc(results: Results, evaluations: Mapping[str, Evaluation]) -> None:
    """Add `roc`: each model's mean held-out curve over all pairs, with a 95% band for `main`."""

    def curve(test: HeldOut) -> Floats:
        return sensitivities(test.outcome.event, test.scores[:, 0])

    for name, evaluation in evaluations.items():
        if name == "main":
            positives = evaluation.data.outcome.event[tested_rows(evaluation)].sum()
            points = summarise_shares(evaluation, curve, positives)
        else:
            points = list(map(Estimate, mean_of(evaluation, curve).tolist()))
        table = pd.DataFrame(map(astuple, points), columns=["sensitivity", "low", "high"])
        table.insert(0, "false_positive_rate", FALSE_POSITIVE_GRID)
        table.insert(0, "model", name)
        results.add("roc", table)


def add_632(results: Results, name: str, evaluation: Evaluation, apparent: Floats) -> None:
    """Add a model's 0.632+ estimate to `performance`."""
    metric = f"{HEADLINE[evaluation.data.outcome.kind].name}_632plus"
    estimate = summarise_632(evaluation, apparent, within_site=name != "site")
    row = (name, "bootstrap", "all", metric, *astuple(estimate))
    results.add("performance", pd.DataFrame([row], columns=COLUMNS))
