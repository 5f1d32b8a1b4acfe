"""Exhibits that account for every study: its cases, its settings and its checklists."""

from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from radstudy.report.exhibit import MODEL_TITLES, Tables, headline_title, show_figure, show_table

_BOX = {"boxstyle": "round,pad=0.5", "facecolor": "#eef5fa", "edgecolor": "#56616d"}
_ARROW = {"arrowstyle": "<-", "color": "#56616d"}
_REASONS_DRAWN = 6


@show_figure(
    "split_scores",
    "performance",
    "The spread over splits",
    "Each dot is one held-out set, and each bar the mean.",
)
def spread_over_splits(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    axes = figure.add_subplot()
    models = dict(list(tables["split_scores"].groupby("model", sort=False)["value"]))
    for place, values in enumerate(models.values()):
        axes.plot(
            values, place + np.linspace(-0.2, 0.2, len(values)), "o", alpha=0.45, markersize=4
        )
        axes.plot([values.mean()] * 2, [place - 0.3, place + 0.3], color="black")
    axes.axvline(0.5, color="grey", linestyle=":")
    axes.set_yticks(range(len(models)), [fill(MODEL_TITLES.get(name, name), 20) for name in models])
    axes.invert_yaxis()
    axes.set_xlabel(headline_title(settings))


show_table(
    "cohort",
    "cohort",
    "Patients and outcomes",
    "For a diagnosis, the events are the positive cases.",
)
show_table("columns_left", "model", "Columns left after each step", "In the locked model.")
show_table(
    "coefficients",
    "model",
    "Coefficients of the locked model",
    "Log odds or log hazard ratios, for one unit of each term after the steps.",
)


_EACH_CASE = "Tests treat each case as independent, and are not corrected for their number."
show_table("cohort_by_outcome", "cohort", "The cohort by outcome", _EACH_CASE)
show_table("cohort_by_site", "cohort", "The cohort by site", _EACH_CASE)
show_table(
    "univariate_clinical",
    "cohort",
    "Each clinical predictor against outcome and site",
    f"P-values. {_EACH_CASE}",
)
show_table(
    "univariate_families",
    "cohort",
    "Features against outcome and site",
    "The number with p < 0.05; chance alone gives one in twenty. univariate.csv has every p.",
)
show_table(
    "by_site",
    "sites",
    "Results by site",
    "The headline score among each site's held-out patients.",
    level="Site",
)
show_table(
    "by_subgroup",
    "performance",
    "Results by subgroup",
    'The headline score among held-out patients. Rare values are merged into "Other".',
)
show_table(
    "error_rates",
    "performance",
    "Errors at the threshold",
    "Shares of held-out cases, at a threshold that was fixed on the training side.",
)
show_table(
    "threshold",
    "model",
    "Threshold",
    "A score from here up is called positive. The rule was applied to the training cases.",
    scores="Training scores",
)
