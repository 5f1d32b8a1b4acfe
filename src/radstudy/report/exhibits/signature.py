"""Exhibits of a stable survival signature."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from radstudy.analyses.survival.risk_groups import draw_risk_group_panels
from radstudy.report.exhibit import Tables, show_figure, show_table

show_table(
    "cohort_comparison",
    "cohort",
    "The training and validation cohorts",
    "A patient censored before a stated time counts as missing for it.",
)
show_table(
    "clinical_correlations",
    "model",
    "Features against clinical predictors",
    "Absolute Spearman correlations in the training cohort, after the filters.",
    related="Features at 0.3 or more",
)
show_table(
    "signature_features",
    "model",
    "The features of each selector",
    "The share of the runs, all within the training cohort, that picked each feature.",
    pool="Features ever picked",
)


@show_figure(
    "signature_grid",
    "comparison",
    "Each selector with each learner",
    "Mean C-index within the training cohort. In the CV panels each run uses the features that it "
    "picked itself. The last panel uses the final features, which were chosen on all training "
    "patients, so it is optimistic.",
    size=(10, 3.4),
)
def signature_grid(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    table = tables["signature_grid"]
    panels = table.groupby("panel", sort=False)
    row = figure.subplots(1, len(panels), sharey=True)
    for axes, (title, panel) in zip(row, panels, strict=True):
        cells = panel.pivot(index="learner", columns="selector", values="c_index")
        cells = cells.loc[panel["learner"].unique(), panel["selector"].unique()]
        axes.imshow(cells, cmap="Blues", vmin=0.5, vmax=1, aspect="auto")
        for (line, place), value in np.ndenumerate(cells):
            colour = "white" if value > 0.8 else "black"
            axes.text(place, line, f"{value:.2f}", ha="center", va="center", color=colour)
        axes.set_xticks(range(cells.shape[1]), cells.columns)
        axes.set_yticks(range(len(cells)), cells.index)
        axes.set_title(title, size="medium")
        axes.spines[:].set_visible(False)


show_table(
    "signature_scores",
    "comparison",
    "Clinical, radiomic and combined models",
    "Only the validation rows show how a model does on new patients.",
)
show_table(
    "signature_hazards",
    "comparison",
    "Cox regression in each cohort",
    "Each model uses the cases that have all of its predictors. A category is set against its "
    "reference, and a feature is taken after the model's transforms. In the training cohort the "
    "p-values of features are too small, because the features were chosen there.",
    per="For a rise of",
    model_p="p, whole model",
    problem="Why missing",
)


@show_figure(
    "signature_curves",
    "comparison",
    "Risk groups in each cohort",
    "Both cohorts are split at the threshold of the training cohort.",
)
def signature_curves(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    draw_risk_group_panels(figure, tables["signature_curves"], settings["outcome"]["unit"])
