"""Table 2 and Figures 2 to 4 of DeVries et al. (2023), for any number of sites."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from radstudy.report.exhibit import Tables, show_figure, show_table

_RATES = {"mcr": "MCR, %", "fnr": "FNR, %", "fpr": "FPR, %"}
_LINE = ["part", "train", "test", "features"]
_MOST_PANELS, _MOST_SITES, _FEATURES_SHOWN = 15, 4, 15
_HIGHLY_IMPORTANT = 0.75

show_table(
    "multi_centre",
    "sites",
    "Does the model travel between sites?",
    "A: trained elsewhere. B: the same method, trained and tested within one site. C: trained on "
    "the pool. D: A with ComBat. E: D with only the features that matter at every training site. "
    "Only patients from one site are compared. The error rates (misclassified, false negative, "
    'false positive) are at thresholds fixed in training. Lines marked "as published" saw the '
    "test site, and are optimistic.",
    estimate="Score (95% interval)",
    plus_632="0.632+",
    **_RATES,
)
show_table(
    "multi_centre_pooled_draws",
    "sites",
    "The bootstrap, as DeVries et al. summarise it",
    "All draws' predictions count as one test set, with one threshold and all pairs of patients.",
    plus_632="0.632+",
    **_RATES,
)
show_table(
    "consolidated",
    "sites",
    "The features that matter at every site",
    "Ranked by their lowest importance. This list has seen every site's outcomes.",
)


@show_figure(
    "multi_centre_roc",
    "sites",
    "ROC curves across and within sites",
    "Means over splits, with 95% bands. Circles mark the operating points chosen in training.",
)
def multi_centre_roc(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    lines = tables["multi_centre"]
    lines = lines[~lines["part"].str.contains("consolidated|as published")]
    panels = list(lines.groupby(["part", "test"], sort=False))
    if len(panels) > _MOST_PANELS:  # each part's own summary, where it has one
        panels = [one for one in panels if one[0][1] in ("all sites", "each site in turn")]
    height = -(-len(panels) // 3)
    figure.set_size_inches(8.4, 2.8 * height + 0.4)
    colours = {name: f"C{n}" for n, name in enumerate(lines["features"].unique())}
    drawn = {}
    for place, ((part, test), own) in enumerate(panels, start=1):
        axes = _roc_axes(figure.add_subplot(height, 3, place), f"{part}\ntested on {test}")
        for _, line in own.iterrows():
            drawn[line["features"]] = _curve(axes, tables, line, colours[line["features"]])
    figure.legend(drawn.values(), drawn, loc="outside upper center", ncols=3)
    figure.supxlabel("False-positive rate", fontsize="medium")
    figure.supylabel("Sensitivity", fontsize="medium")


@show_figure(
    "site_importance",
    "sites",
    "Feature importance at each site",
    "Scaled from 0 to 1 and averaged over each site's own splits; the dashed line marks highly "
    "important features. Consolidated features are in orange, with their rank.",
)
def site_importance(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    top = tables.get("consolidated", pd.DataFrame(columns=["feature", "rank"]))
    ranks = dict(zip(top["feature"], top["rank"], strict=True))
    by_site = tables["site_importance"].pivot(index="feature", columns="site", values="importance")
    leading = by_site.max(axis=1).drop(list(ranks)).nlargest(_FEATURES_SHOWN)
    shown = by_site.loc[[*ranks, *leading.index[leading > 0]]]
    figure.set_size_inches(5 + 1.5 * min(shown.shape[1], 6), 1.2 + 0.22 * len(shown))
    panels = figure.subplots(1, shown.shape[1], sharey=True, squeeze=False)[0]
    colours = ["C1" if name in ranks else "C0" for name in shown.index]
    for axes, site in zip(panels, shown, strict=True):
        axes.barh(np.arange(len(shown)), shown[site], color=colours)
        axes.axvline(_HIGHLY_IMPORTANT, linestyle="--", color="grey", linewidth=1)
        axes.set(title=site, xlim=(0, 1.02), xticks=[0, 0.5, 1])
    names = [f"{ranks[name]}. {name}" if name in ranks else name for name in shown.index]
    panels[0].set_yticks(np.arange(len(shown)), names, fontsize="small")
    panels[0].invert_yaxis()
    figure.supxlabel("Importance", fontsize="medium")


@show_figure(
    "consolidation_sweep",
    "sites",
    "Harmonisation and consolidation",
    "Left: the score at held-out sites with all features, with ComBat, and with ComBat and only "
    "the top features. Right: the curves at the best number, which was picked on these same "
    "results and so flatters them.",
)
def consolidation(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    lines, parts = tables["multi_centre"], tables["consolidation_sweep"].groupby("part", sort=False)
    figure.set_size_inches(8.8, 3.5 * len(parts))
    panels = figure.subplots(len(parts), 2, squeeze=False, width_ratios=[3, 2])
    for (scores, curves), (part, sweep) in zip(panels, parts, strict=True):
        tests = list(sweep["test"].unique())
        tests = tests if len(tests) <= _MOST_SITES + 1 else tests[-1:]  # the last is their mean
        overall = sweep[sweep["test"] == tests[-1]].set_index("features")["estimate"]
        best = overall.fillna(0).idxmax()
        harmonised = part.replace("E: consolidated", "D: harmonised")
        _roc_axes(curves, f"Top {best}").set(xlabel="False-positive rate", ylabel="Sensitivity")
        drawn = []
        for place, test in enumerate(tests):
            colour = "black" if test == tests[-1] else f"C{place}"
            own, swept = lines[lines["test"] == test], sweep[sweep["test"] == test]
            before = own[own["features"] == "radiomic"].set_index("part")["estimate"]
            scores.plot([-2.5, -0.8], before.reindex(["A: model", harmonised]), "s", color=colour)
            drawn += scores.plot(swept["features"], swept["estimate"], "o-", color=colour)
            (line,) = own[(own["part"] == part) & (own["features"] == f"top {best}")].index
            _curve(curves, tables, own.loc[line], colour)
        scores.axhline(0.5, linestyle=":", color="grey")
        scores.set_xticks([-2.5, -0.8, *overall.index], ["All", "ComBat", *map(str, overall.index)])
        scores.set(title=part, xlabel="Features kept", ylabel="Score at the held-out site")
        curves.legend(drawn, tests, loc="lower right", fontsize="small")


def _roc_axes(axes: Axes, title: str) -> Axes:
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.set_title(title, fontsize="medium")
    return axes


def _curve(axes: Axes, tables: Tables, line: pd.Series, colour: str) -> Any:
    """The ROC curve of one line of `multi_centre`, with its band and its operating point."""
    curves = tables["multi_centre_roc"]
    curve = curves[(curves[_LINE] == line[_LINE]).all(axis=1)]
    rate = curve["false_positive_rate"]
    axes.fill_between(rate, curve["low"], curve["high"], color=colour, alpha=0.12, linewidth=0)
    axes.plot(line["fpr"] / 100, 1 - line["fnr"] / 100, "o", color=colour, fillstyle="none")
    return axes.plot([0, *rate], [0, *curve["estimate"]], color=colour)[0]
