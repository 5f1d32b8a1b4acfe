"""Exhibits of a leaderboard."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from radstudy.report.drawing import shortened
from radstudy.report.exhibit import Tables, headline_title, show_figure, show_table

_BOXES, _FEATURES = 15, 30
_ENTRY = ["feature_set", "reducer", "learner"]


def _heat_map(axes: Axes, cells: pd.DataFrame, low: float, high: float, digits: int) -> AxesImage:
    image = axes.imshow(cells.to_numpy(float), vmin=low, vmax=high, cmap="cividis", aspect="auto")
    for (row, column), value in np.ndenumerate(cells.to_numpy(float)):
        if not np.isnan(value):
            colour = "black" if value > (low + high) / 2 else "white"
            text = f"{value:.{digits}f}"
            axes.text(column, row, text, ha="center", va="center", size="small", color=colour)
    axes.set_xticks(range(cells.shape[1]), cells.columns, rotation=35, ha="right", size="small")
    axes.set_yticks(range(len(cells)), map(shortened, cells.index), size="small")
    axes.spines[:].set_visible(False)
    return image


@show_figure(
    "leaderboard",
    "comparison",
    "The leaderboard",
    "The held-out score of each learner after each reducer, on identical splits. The best cell is "
    "optimistic, because these splits chose it. The headline is not: it makes the choice inside "
    "each training set.",
)
def leaderboard(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    table = tables["leaderboard"]
    learners, reducers = table["learner"].unique(), table["reducer"].unique()
    sets = table.groupby("feature_set", sort=False)
    panels = figure.subplots(len(sets), squeeze=False, sharex=True).ravel()
    figure.set_size_inches(
        max(4.5, 2.6 + 0.58 * len(learners)), 1 + len(sets) * (0.4 + 0.3 * len(reducers))
    )
    low, high = table["estimate"].min(), table["estimate"].max()
    for axes, (name, own) in zip(panels, sets, strict=True):
        cells = own.pivot(index="reducer", columns="learner", values="estimate")
        image = _heat_map(axes, cells.reindex(reducers, columns=learners), low, high, 3)
        axes.set_title(name, size="medium", loc="left")
    figure.colorbar(image, ax=panels, label=headline_title(settings), aspect=12 * len(sets) ** 0.7)


show_table(
    "leaderboard_top",
    "comparison",
    "The leading combinations",
    "Means over held-out splits, with calls at a probability of 0.5. Each p-value compares the "
    "score with that of the first row; it allows for overlapping training sets and for the number "
    "of combinations.",
    feature_set="Features",
    estimate="Score",
    sd="SD",
    chosen="Share of splits that chose it",
    adjusted_p="Adjusted p",
)


@show_figure(
    "leaderboard_splits",
    "comparison",
    "The leading combinations, split by split",
    "Their order means little where the boxes overlap.",
)
def leaderboard_boxes(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    table = tables["leaderboard_splits"]
    varied = [key for key in reversed(_ENTRY) if table[key].nunique() > 1]
    entries = list(table.groupby(varied, sort=False)["value"])[:_BOXES]
    figure.set_size_inches(7.5, 1 + 0.28 * len(entries))
    axes, labels = figure.add_subplot(), [shortened(", ".join(names)) for names, _ in entries]
    values = [scores.dropna() for _, scores in entries]
    axes.boxplot(values, tick_labels=labels, orientation="horizontal", flierprops={"markersize": 3})
    axes.invert_yaxis()
    axes.tick_params("y", labelsize="small")
    axes.set_xlabel(f"Held-out {headline_title(settings)}")


show_table(
    "feature_sets",
    "comparison",
    "Feature sets",
    "The honest score chooses the set's reducer and learner inside each training set.",
    feature_set="Features",
    estimate="Honest score",
    learner="Best learner",
    reducer="Its reducer",
    best_estimate="Its score (optimistic)",
)
show_table(
    "feature_set_tests",
    "comparison",
    "Differences between feature sets",
    "The best combination of each set, by paired tests that allow for overlapping training sets. "
    "The adjustment is Benjamini and Hochberg's.",
    adjusted_p="Adjusted p",
)


@show_figure(
    "leaderboard_importance",
    "comparison",
    "Importance in the leading combinations",
    "From 0 to 100 in each, by standardised coefficient or fall in impurity. A feature is shown if "
    "it passes 40 in any of them.",
)
def leaderboard_importance(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    table = tables["leaderboard_importance"]
    cells = table.pivot(index="feature", columns="entry", values="importance")
    cells = cells.reindex(table["feature"].unique()[:_FEATURES], columns=table["entry"].unique())
    figure.set_size_inches(5 + 0.5 * cells.shape[1], 1.8 + 0.22 * len(cells))
    _heat_map(figure.add_subplot(), cells, 0, 100, 0)
