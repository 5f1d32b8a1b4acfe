"""The headline, the baselines beside it, and how they differ."""

from collections.abc import Mapping
from dataclasses import astuple
from textwrap import fill

import numpy as np
import pandas as pd

from radstudy.analyses.results import Results
from radstudy.report.drawing import MODEL_TITLES, Context, Figure
from radstudy.report.table import Table
from radstudy.runtime.arrays import Floats
from radstudy.statistics.stats.metrics import HEADLINE
from radstudy.statistics.validation.engine import Evaluation
from radstudy.statistics.validation.summary import (
    per_split,
    side_by_side,
    summarise_632,
    summarise_concordance,
    summarise_differences,
)

COLUMNS = ["model", "scheme", "subset", "metric", "estimate", "low", "high"]

DIFFERENCES = Table(
    "differences",
    "model scheme subset metric estimate low high",
    "Gains over the baselines",
    "The main model's headline less that of each baseline, on the same held-out patients.",
)
SPLIT_SCORES = Table(
    "split_scores",
    "model split value",
    "The spread over splits",
    "Each dot is one held-out set, and each bar the mean.",
    "performance",
)


def add_performance(results: Results, evaluations: Mapping[str, Evaluation], scheme: str) -> None:
    """Add the tables `performance`, `split_scores`, and `differences` of `main` from the others.

    With sites, subset `all` counts only pairs from one site, and `pooled` counts every pair.
    """
    main = evaluations["main"]
    metric, has_sites = HEADLINE[main.data.outcome.kind], main.data.site is not None
    differences = []
    for subset in ("all", "pooled") if has_sites else ("all",):
        within_site = has_sites and subset == "all"
        # Within a site, the site baseline gives everyone one score, so it always uses all pairs.
        names = [name for name in evaluations if not (name == "site" and within_site)]
        together = side_by_side([evaluations[name] for name in names])
        for name, estimate in zip(names, summarise_concordance(together, within_site), strict=True):
            shown = "all" if name == "site" else subset
            results.add_estimate(metric.name, estimate, model=name, scheme=scheme, subset=shown)
        rows = [(name, scheme, subset, metric.name) for name in names[1:]]
        gains = summarise_differences(together, within_site) if rows else []
        differences += [row + astuple(gain) for row, gain in zip(rows, gains, strict=True)]
    results.add(DIFFERENCES, differences)
    splits = [result.split.name for result in main.results]
    for name, evaluation in evaluations.items():
        values = per_split(evaluation, metric, name != "site")[:, 0]
        if len(splits) > 1:
            results.add(SPLIT_SCORES, {"model": name, "split": splits, "value": values})
        if name == "main" and (unscored := int(np.isnan(values).sum())):
            results.warnings.append(
                f"In {unscored} of {len(splits)} splits, no two test patients"
                f"{' from one site' if has_sites else ''} can be compared, so those splits add "
                f"nothing to the {metric.title}."
            )


def add_632(results: Results, name: str, evaluation: Evaluation, apparent: Floats) -> None:
    """Add a model's 0.632+ estimate to `performance`."""
    metric = f"{HEADLINE[evaluation.data.outcome.kind].name}_632plus"
    estimate = summarise_632(evaluation, apparent, within_site=name != "site")
    results.add_estimate(metric, estimate, model=name)


@SPLIT_SCORES.figure()
def spread_over_splits(figure: Figure, rows: pd.DataFrame, context: Context) -> None:
    axes = figure.add_subplot()
    models = dict(list(rows.groupby("model", sort=False)["value"]))
    for place, values in enumerate(models.values()):
        axes.plot(
            values, place + np.linspace(-0.2, 0.2, len(values)), "o", alpha=0.45, markersize=4
        )
        axes.plot([values.mean()] * 2, [place - 0.3, place + 0.3], color="black")
    axes.axvline(context.chance, color="grey", linestyle=":")
    axes.set_yticks(range(len(models)), [fill(MODEL_TITLES.get(name, name), 20) for name in models])
    axes.invert_yaxis()
    axes.set_xlabel(context.metric)
