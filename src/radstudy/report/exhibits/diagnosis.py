"""Exhibits of every diagnosis study."""

from typing import Any

from matplotlib.figure import Figure

from radstudy.report.exhibit import MODEL_TITLES, Tables, show_figure, show_table


@show_figure(
    "roc", "performance", "ROC curves", "Held-out patients, averaged over splits, with a 95% band."
)
def roc(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    axes = figure.add_subplot()
    axes.plot([0, 1], [0, 1], ":", color="grey")
    for name, curve in tables["roc"].groupby("model", sort=False):
        points = [0, *curve["false_positive_rate"]], [0, *curve["sensitivity"]]
        (line,) = axes.plot(
            *points, linewidth=2.5 if name == "main" else 1.2, label=MODEL_TITLES.get(name, name)
        )
        if name == "main" and "low" in curve:
            band = curve["false_positive_rate"], curve["low"], curve["high"]
            axes.fill_between(*band, color=line.get_color(), alpha=0.15, linewidth=0)
    axes.set(xlabel="False-positive rate", ylabel="Sensitivity")
    axes.legend(loc="lower right", fontsize="small")


show_table(
    "classification",
    "performance",
    "Calls and probabilities",
    "Held-out patients. A lower Brier score is better. A calibration slope below 1 means that the "
    "probabilities are too extreme, and an intercept below 0 that they are too high.",
)


show_table(
    "confusion_matrix",
    "performance",
    "Confusion matrix",
    "Held-out cases, each called at a threshold that was fixed without it. A case counts once: if "
    "several splits held it out, their calls share it, and the sums are rounded.",
)
show_table(
    "predictive_values",
    "performance",
    "Predictive values",
    "The share of positive calls, and of negative calls, that were right. They hold only where "
    "positive cases are as common as in this cohort.",
)


@show_figure(
    "calibration",
    "performance",
    "Calibration",
    "Held-out patients in groups of similar probability, with 95% intervals. Right probabilities "
    "lie on the diagonal.",
)
def calibration(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    axes, bins = figure.add_subplot(), tables["calibration"]
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.vlines(bins["predicted"], bins["low"], bins["high"], color="C0", alpha=0.5)
    axes.plot(bins["predicted"], bins["observed"], "o-", color="C0")
    axes.set(xlabel="Predicted probability", ylabel="Share that was positive")


@show_figure(
    "decision_curve",
    "performance",
    "Decision curve",
    "The net share of held-out patients who gain if everyone above a probability is treated as "
    "positive. A model is of use where it lies above both treating all and treating none.",
)
def decision_curve(figure: Figure, tables: Tables, settings: dict[str, Any]) -> None:
    axes, curves = figure.add_subplot(), tables["decision_curve"]
    for name, curve in curves.groupby("model", sort=False):
        style: dict[str, Any] = {"linewidth": 2.5 if name == "main" else 1.2}
        if name == "treat all":
            style |= {"color": "grey", "linestyle": "--"}
        label = MODEL_TITLES.get(name, name.capitalize())
        axes.plot(curve["threshold"], curve["net_benefit"], label=label, **style)
    axes.axhline(0, color="grey", linestyle=":", label="Treat none")
    top = max(curves["net_benefit"].max(), 0.05)
    axes.set(xlabel="Threshold probability", ylabel="Net benefit", ylim=(-top / 5, top * 1.05))
    figure.legend(loc="outside lower center", ncols=2, fontsize="small")
