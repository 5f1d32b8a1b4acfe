"""Exhibits that account for every study: its cases, its settings and its checklists."""

from textwrap import fill, shorten
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from radstudy.report.exhibit import MODEL_TITLES, Tables, headline_title, show_figure, show_table

_BOX = {"boxstyle": "round,pad=0.5", "facecolor": "#eef5fa", "edgecolor": "#56616d"}
_ARROW = {"arrowstyle": "<-", "color": "#56616d"}
_REASONS_DRAWN = 6


@show_figure(
    "flow", "cohort", "Patient flow", "Every row of the sheet is accounted for.", (5.6, 2.8)
)
def patient_flow(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    flow = tables["flow"]
    reasons = [
        f"{row.cases:,}: {shorten(row.reason, 44, placeholder='...')}"
        for row in flow[1:-1].itertuples()
    ]
    if len(reasons) > _REASONS_DRAWN:
        reasons[_REASONS_DRAWN:] = ["and others; see the exclusions"]
    axes = figure.add_subplot()
    axes.set_axis_off()
    first, last = (f"{row.cases:,} cases\n{row.stage}" for row in flow.iloc[[0, -1]].itertuples())
    centred: dict[str, Any] = {"ha": "center", "va": "center", "bbox": _BOX}
    top = axes.text(0.16, 0.85, first, **centred)
    axes.annotate(last, (0.5, -0.2), (0.16, 0.15), top, "data", _ARROW, **centred)
    left_out = "\n".join(["Left out", *reasons]) if reasons else "None left out"
    axes.annotate(
        left_out,
        (0.16, 0.5),
        (0.34, 0.5),
        arrowprops=_ARROW | {"relpos": (0, 0.5)},
        va="center",
        size=9,
        bbox=_BOX,
    )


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


@show_figure("pipeline", "methods", "The pipeline", "What ran, in order.", (10.5, 1.7))
def pipeline(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    stages = tables["pipeline"]
    axes = figure.add_subplot()
    axes.set_axis_off()
    axes.set_xlim(-0.5, len(stages) - 0.5)
    for place, row in enumerate(stages.itertuples()):
        axes.add_patch(Rectangle((place - 0.43, 0.04), 0.86, 0.92, facecolor=_BOX["facecolor"]))
        axes.text(place, 0.84, row.stage, ha="center", weight="bold")
        axes.text(
            place,
            0.74,
            fill(shorten(row.what, 120, placeholder="..."), 22),
            ha="center",
            va="top",
            size=9,
        )
        if place:
            axes.annotate("", (place - 0.57, 0.5), (place - 0.43, 0.5), arrowprops=_ARROW)


show_table(
    "cohort",
    "cohort",
    "Patients and outcomes",
    "For a diagnosis, the events are the positive cases.",
)
show_table("exclusions", "cohort", "Exclusions", "Each case that was left out.")
show_table("predictors", "cohort", "Predictors", "What the model could choose from.")
show_table(
    "acquisition",
    "cohort",
    "Acquisition",
    "From the image headers: the median and range, or counts.",
)
show_table(
    "automatic_masks",
    "cases",
    "Automatic masks",
    "Model-labelled, the doubtful first. Agreement is the mean Dice between the network's three "
    "views. The figures are those of the draft, before any correction.",
    set_aside_ml="Set aside, mL",
)
show_table("columns_left", "model", "Columns left after each step", "In the locked model.")
show_table(
    "coefficients",
    "model",
    "Coefficients of the locked model",
    "Log odds or log hazard ratios, for one unit of each term after the steps.",
)
show_table("settings", "methods", "Settings", "Every setting used, apart from the paths of files.")
show_table("checklist_metrics", "checklists", "METRICS", "Kocak and others, 2024.")
show_table("checklist_clear", "checklists", "CLEAR", "Kocak and others, 2023.")
show_table("checklist_tripod_ai", "checklists", "TRIPOD+AI", "Collins and others, 2024.")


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
show_table(
    "out_of_range",
    "cohort",
    "Predictors outside the training range",
    "The model has no experience of such values. An adapted site's are harmonised first.",
)
