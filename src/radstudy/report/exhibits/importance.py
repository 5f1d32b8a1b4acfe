"""Exhibits of which predictors matter."""

from typing import Any

from matplotlib.figure import Figure

from radstudy.report.exhibit import Tables, show_figure

_SHOWN, _LONGEST_NAME = 20, 56


def shortened(name: str) -> str:
    """Feature names differ at both ends, so a long one loses its middle."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


@show_figure(
    "importance",
    "model",
    "Importance and selection frequency",
    "The leading predictors, with the most important at 100, and the share of splits whose model "
    "used each. A category's levels count together. Of several alike features, any one "
    "may stand for the rest.",
)
def importance(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    top = tables["importance"].head(_SHOWN)
    figure.set_size_inches(9, 1 + 0.24 * len(top))
    weight, use = figure.subplots(1, 2, sharey=True)
    weight.barh(range(len(top)), top["importance"])
    use.barh(range(len(top)), 100 * top["selected"], color="C2")
    weight.set_yticks(range(len(top)), map(shortened, top["feature"]), size="small")
    by_shuffling = top["method"].iloc[0] == "permutation"
    weight.set(xlabel="Permutation importance" if by_shuffling else "Importance", xlim=(0, 100))
    weight.set_ylim(len(top) - 0.5, -0.5)
    use.set(xlabel="Splits that used it (%)", xlim=(0, 100))


@show_figure(
    "feature_boxes",
    "model",
    "The leading predictors by class",
    "All cases: medians, quartiles, and the 5th and 95th percentiles.",
)
def feature_boxes(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    features = tables["feature_boxes"].groupby("feature", sort=False)
    figure.set_size_inches(5.6, 0.2 + 1.15 * len(features))
    names = {"group": "label", "p5": "whislo", "p25": "q1", "median": "med", "p75": "q3"}
    panels = figure.subplots(len(features), squeeze=False).ravel()
    for axes, (name, boxes) in zip(panels, features, strict=True):
        quantiles = boxes.rename(columns=names | {"p95": "whishi"}).to_dict("records")
        axes.bxp(quantiles, widths=0.6, showfliers=False, orientation="horizontal")
        axes.set_title(shortened(name), size="small", loc="left")
        axes.tick_params(labelsize="small")
